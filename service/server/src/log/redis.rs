//! Sessions in Redis. Each is one hash, so it expires, or is lost, as a whole.

use std::{ops::Range, sync::LazyLock, time::Duration};

use futures_util::future::BoxFuture;
use redis::{
    AsyncCommands, IntoConnectionInfo, Script,
    aio::{ConnectionManager, ConnectionManagerConfig},
    io::tcp::TcpSettings,
};

use super::{Commit, Created, Creation, Key, Page, SessionLog, batch::Batches};
use crate::{error::Result, now_ms};

static CREATE: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "if redis.call('EXISTS', KEYS[1]) == 1 then return 0 end
         redis.call('HSET', KEYS[1], 'head', ARGV[1], '0', ARGV[2])
         return redis.call('PEXPIRE', KEYS[1], ARGV[3])",
    )
});

/// Arguments for each key: the expected head, the new head, the lifetime, whether to clear,
/// and how many follow, as numbers and entries.
static COMMIT: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "local landed, at = {}, 1
         for index, key in ipairs(KEYS) do
             local last = at + 4 + ARGV[at + 4]
             landed[index] = 0
             if redis.call('HGET', key, 'head') == ARGV[at] then
                 if ARGV[at + 3] == '1' then
                     local header = redis.call('HGET', key, '0')
                     redis.call('UNLINK', key)
                     redis.call('HSET', key, '0', header)
                 end
                 redis.call('HSET', key, 'head', ARGV[at + 1], unpack(ARGV, at + 5, last))
                 landed[index] = redis.call('PEXPIRE', key, ARGV[at + 2])
             end
             at = last + 1
         end
         return landed",
    )
});

const BATCH: usize = 64;

async fn write_batch(mut connection: ConnectionManager, commits: Vec<Commit>) -> Result<Vec<bool>> {
    let mut script = COMMIT.prepare_invoke();
    for commit in &commits {
        script
            .key(commit.key.as_str())
            .arg(&commit.expected)
            .arg(&commit.head)
            .arg(commit.keep_for.as_millis() as u64)
            .arg(commit.clear)
            .arg(2 * commit.entries.len());
        for (seq, entry) in (commit.first_seq..).zip(&commit.entries) {
            script.arg(seq).arg(entry);
        }
    }
    Ok(script.invoke_async(&mut connection).await?)
}

/// Takes a place among a workspace's sessions, scored by when it is next worth looking at.
static ADMIT: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "if not redis.call('ZSCORE', KEYS[1], ARGV[1]) and redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[3]) then return 0 end
         redis.call('ZADD', KEYS[1], ARGV[2], ARGV[1])
         return redis.call('PEXPIRE', KEYS[1], ARGV[4])",
    )
});

pub struct RedisLog {
    hot: ConnectionManager,
    /// For pages of entries, which would hold up the calls behind them.
    bulk: ConnectionManager,
    batches: Batches,
}

impl RedisLog {
    pub async fn connect(url: &str) -> anyhow::Result<Self> {
        let client = redis::Client::open(
            url.into_connection_info()?.set_tcp_settings(TcpSettings::default().set_nodelay(true)),
        )?;
        let config = ConnectionManagerConfig::new()
            .set_response_timeout(Some(Duration::from_secs(10)))
            .set_connection_timeout(Some(Duration::from_secs(2)))
            .set_number_of_retries(2);
        let connect = || ConnectionManager::new_with_config(client.clone(), config.clone());
        let (hot, bulk) = (connect().await?, connect().await?);
        let writer = hot.clone();
        Ok(Self { hot, bulk, batches: Batches::start(BATCH, move |commits| write_batch(writer.clone(), commits)) })
    }

    /// Calls renew a session without touching the roster, so a place that looks expired is checked.
    async fn admit(&self, creation: &Creation<'_>, quota: u64) -> Result<bool> {
        let (mut connection, roster) = (self.hot.clone(), roster(creation.workspace_id));
        let due: Vec<String> = connection.zrangebyscore_limit(&roster, "-inf", now_ms(), 0, 64).await?;
        for key in due {
            match connection.pttl::<_, i64>(&key).await? {
                ..0 => connection.zrem::<_, _, ()>(&roster, &key).await?,
                left => connection.zadd(&roster, &key, now_ms() + left).await?,
            }
        }
        let mut admit = ADMIT.key(&roster);
        admit.arg(creation.key.as_str()).arg(now_ms() + creation.keep_for.as_millis() as i64).arg(quota);
        Ok(admit.arg(mockyard_spec::limits::SESSION_LIFETIME.as_millis() as u64).invoke_async(&mut connection).await?)
    }
}

fn roster(workspace_id: &str) -> String {
    format!("mockyard:{workspace_id}:sessions")
}

impl SessionLog for RedisLog {
    fn create<'a>(&'a self, creation: Creation<'a>) -> BoxFuture<'a, Result<Created>> {
        Box::pin(async move {
            if !self.admit(&creation, creation.quota.unwrap_or(u32::MAX.into())).await? {
                return Ok(Created::OverQuota);
            }
            let mut create = CREATE.key(creation.key.as_str());
            create.arg(&creation.head).arg(&creation.header).arg(creation.keep_for.as_millis() as u64);
            Ok(if create.invoke_async(&mut self.hot.clone()).await? { Created::Yes } else { Created::AlreadyExists })
        })
    }

    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<bool>> {
        Box::pin(async move {
            match commit.entries.len() {
                0 | 1 => self.batches.commit(commit).await,
                _ => Ok(write_batch(self.bulk.clone(), vec![commit]).await? == [true]),
            }
        })
    }

    fn read<'a>(&'a self, key: &'a Key, entries: Range<u64>) -> BoxFuture<'a, Result<Option<Page>>> {
        Box::pin(async move {
            let mut read = redis::cmd("HMGET");
            read.arg(key.as_str()).arg("head").arg(entries.collect::<Vec<_>>());
            let fields: Vec<Option<String>> = read.query_async(&mut self.bulk.clone()).await?;
            let mut fields = fields.into_iter().map_while(|field| field);
            Ok(fields.next().map(|head| Page { head, entries: fields.collect() }))
        })
    }

    fn delete<'a>(&'a self, key: &'a Key, workspace_id: &'a str) -> BoxFuture<'a, Result<bool>> {
        Box::pin(async move {
            let mut both = redis::pipe();
            both.unlink(key.as_str()).zrem(roster(workspace_id), key.as_str()).ignore();
            let (existed,) = both.query_async(&mut self.hot.clone()).await?;
            Ok(existed)
        })
    }

    fn list<'a>(&'a self, workspace_id: &'a str, prefix: &'a str) -> BoxFuture<'a, Result<Vec<(String, String)>>> {
        Box::pin(async move {
            let (mut connection, mut live) = (self.bulk.clone(), Vec::new());
            let mut keys: Vec<String> = connection.zrevrange(roster(workspace_id), 0, -1).await?;
            keys.retain(|key| key.starts_with(prefix));
            for keys in keys.chunks(1_000) {
                let mut reads = redis::pipe();
                keys.iter().for_each(|key| _ = reads.hget(key, "head"));
                let heads: Vec<Option<String>> = reads.query_async(&mut connection).await?;
                live.extend(keys.iter().zip(heads).filter_map(|(key, head)| Some((key.clone(), head?))));
            }
            Ok(live)
        })
    }

    fn sweep(&self) -> BoxFuture<'_, Result<()>> {
        // Redis expires them itself.
        Box::pin(async { Ok(()) })
    }

    fn ping(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async { Ok(self.hot.clone().ping().await?) })
    }
}
