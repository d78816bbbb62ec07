//! Sessions in Redis. Each is one hash, so it expires, moves between nodes, or is lost, as a whole.

mod connection;
mod health;
mod writer;

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use futures_util::future::{BoxFuture, try_join_all};
use mockyard_spec::limits::SESSION_LIFETIME;
use redis::Cmd;

pub use self::connection::RedisSettings;
use self::{
    connection::{Connection, Endpoint},
    writer::{Writer, script},
};
use super::{Commit, Created, Creation, Key, Page, SessionLog, batch::Batches};
use crate::{error::Result, now_ms};

const BATCH: usize = 64;
const WAITING_CONNECTIONS: usize = 8;

/// Takes a place among a workspace's sessions, scored by when it is next worth looking at.
const ADMIT: &str =
    "if not redis.call('ZSCORE', KEYS[1], ARGV[1]) and redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[3]) then return 0 end
    redis.call('ZADD', KEYS[1], ARGV[2], ARGV[1])
    return redis.call('PEXPIRE', KEYS[1], ARGV[4])";

pub struct RedisLog {
    hot: Connection,
    /// For pages of entries, which would hold up the calls behind them.
    bulk: Connection,
    writer: Arc<Writer>,
    /// None in a Cluster, where sessions are on different nodes.
    batches: Option<Batches>,
    upsets: Arc<AtomicU64>,
}

impl RedisLog {
    pub async fn connect(settings: &RedisSettings) -> anyhow::Result<Self> {
        let endpoint = Endpoint::find(settings).await?;
        let (hot, bulk) = (endpoint.connect().await?, endpoint.connect().await?);
        health::check_at_start(&bulk).await?;
        let waiting = (0..if settings.no_wait { 0 } else { WAITING_CONNECTIONS }).map(|_| endpoint.connect());
        let writer = Arc::new(Writer::new(try_join_all(waiting).await?));
        let batches = if hot.is_cluster() {
            tokio::spawn(health::watch(bulk.clone(), endpoint.upsets.clone()));
            None
        } else {
            let shared = (writer.clone(), hot.clone());
            Some(Batches::start(BATCH, move |commits| {
                let (writer, hot) = shared.clone();
                async move { writer.commit(&hot, &commits).await }
            }))
        };
        Ok(Self { hot, bulk, writer, batches, upsets: endpoint.upsets })
    }

    /// Calls renew a session without touching the roster, so a place that looks expired is checked.
    async fn admit(&self, creation: &Creation<'_>, quota: u64) -> Result<bool> {
        let roster = roster(creation.workspace_id);
        let due: Vec<String> = self.hot.one(&mut Cmd::zrangebyscore_limit(&roster, "-inf", now_ms(), 0, 64)).await?;
        let review = async |key: &String| {
            let mut update = match self.hot.one::<i64>(&mut Cmd::pttl(key)).await? {
                ..0 => Cmd::zrem(&roster, key),
                left => Cmd::zadd(&roster, key, now_ms() + left),
            };
            self.hot.one::<()>(&mut update).await
        };
        try_join_all(due.iter().map(review)).await?;
        let mut admit = script(ADMIT, [roster.as_str()].into_iter(), 0);
        admit.arg(creation.key.as_str()).arg(now_ms() + creation.keep_for.as_millis() as i64).arg(quota);
        Ok(self.hot.run::<(bool,)>(admit.arg(SESSION_LIFETIME.as_millis() as u64)).await?.0)
    }

    async fn heads(&self, keys: &[String]) -> Result<Vec<Option<String>>> {
        let mut reads = redis::pipe();
        keys.iter().for_each(|key| _ = reads.hget(key, "head"));
        Ok(self.bulk.run(&reads).await?)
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
            Ok(if self.writer.create(&self.hot, &creation).await? { Created::Yes } else { Created::AlreadyExists })
        })
    }

    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<bool>> {
        Box::pin(async move {
            let connection = match &self.batches {
                _ if commit.entries.len() > 1 => &self.bulk,
                Some(batches) => return batches.commit(commit).await,
                None => &self.hot,
            };
            Ok(Box::pin(self.writer.commit(connection, &[commit])).await? == [true])
        })
    }

    fn read<'a>(&'a self, key: &'a Key, entries: Range<u64>) -> BoxFuture<'a, Result<Option<Page>>> {
        Box::pin(async move {
            let mut read = redis::cmd("HMGET");
            read.arg(key.as_str()).arg("head").arg(entries.collect::<Vec<_>>());
            let mut fields =
                self.bulk.one::<Vec<Option<String>>>(&mut read).await?.into_iter().map_while(|field| field);
            Ok(fields.next().map(|head| Page { head, entries: fields.collect() }))
        })
    }

    fn delete<'a>(&'a self, key: &'a Key, workspace_id: &'a str) -> BoxFuture<'a, Result<bool>> {
        Box::pin(async move {
            let existed = self.hot.one(&mut Cmd::unlink(key.as_str())).await?;
            self.hot.one::<()>(&mut Cmd::zrem(roster(workspace_id), key.as_str())).await?;
            Ok(existed)
        })
    }

    fn list<'a>(&'a self, workspace_id: &'a str, prefix: &'a str) -> BoxFuture<'a, Result<Vec<(String, String)>>> {
        Box::pin(async move {
            let mut keys: Vec<String> = self.bulk.one(&mut Cmd::zrevrange(roster(workspace_id), 0, -1)).await?;
            keys.retain(|key| key.starts_with(prefix));
            let (mut live, together) = (Vec::new(), if self.bulk.is_cluster() { 1 } else { 256 });
            for keys in keys.chunks(256) {
                let heads = try_join_all(keys.chunks(together).map(|keys| self.heads(keys))).await?.concat();
                live.extend(keys.iter().zip(heads).filter_map(|(key, head)| Some((key.clone(), head?))));
            }
            Ok(live)
        })
    }

    fn sweep(&self) -> BoxFuture<'_, Result<()>> {
        // Redis expires them itself.
        Box::pin(async { Ok(()) })
    }

    fn require_ready(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(health::require_ready(&self.hot))
    }

    fn upsets(&self) -> Option<u64> {
        Some(self.upsets.load(Relaxed))
    }
}
