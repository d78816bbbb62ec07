//! Sessions in SQL. A batch of commits is one transaction.

use std::{collections::HashMap, ops::Range};

use futures_util::future::BoxFuture;
use sqlx::AssertSqlSafe;

use super::{Commit, Created, Creation, Key, Page, SessionLog, batch::Batches};
use crate::{
    error::Result,
    now_ms,
    store::{Database, Writing, rows_of},
};

/// Each batch size is a prepared statement of its own, and a connection caches a hundred.
const BATCH: usize = 40;

pub struct SqlLog {
    database: Database,
    batches: Batches,
}

impl SqlLog {
    pub fn new(database: Database) -> Self {
        let writer = database.clone();
        Self { database, batches: Batches::start(BATCH, move |commits| write_batch(writer.clone(), commits)) }
    }
}

async fn write_batch(database: Database, commits: Vec<Commit>) -> Result<Vec<bool>> {
    let mut writing = database.write().await?;
    let now = now_ms();
    let mut advance = sqlx::query_as(AssertSqlSafe(format!(
        "UPDATE sessions SET head = given.column3, expires_at = given.column4 FROM (VALUES {}) AS given
         WHERE name = given.column1 AND head = given.column2 AND expires_at > ${} RETURNING name, head, log_id",
        rows_of(commits.len(), 4),
        commits.len() * 4 + 1,
    )));
    for commit in &commits {
        advance = advance
            .bind(commit.key.as_str())
            .bind(&commit.expected)
            .bind(&commit.head)
            .bind(now + commit.keep_for.as_millis() as i64);
    }
    let advanced: Vec<(String, String, i64)> = advance.bind(now).fetch_all(writing.connection()).await?;
    let mut advanced: HashMap<(&str, &str), i64> =
        advanced.iter().map(|(name, head, log_id)| ((name.as_str(), head.as_str()), *log_id)).collect();
    let logs: Vec<Option<i64>> =
        commits.iter().map(|commit| advanced.remove(&(commit.key.as_str(), commit.head.as_str()))).collect();

    let mut rows = Vec::new();
    for (commit, log_id) in commits.into_iter().zip(&logs).filter_map(|(commit, log_id)| Some((commit, (*log_id)?))) {
        if commit.clear {
            sqlx::query("DELETE FROM session_entries WHERE log_id = $1 AND seq > 0")
                .bind(log_id)
                .execute(writing.connection())
                .await?;
        }
        rows.extend((commit.first_seq..).zip(commit.entries).map(|(seq, entry)| (log_id, seq, entry)));
    }
    insert_entries(&mut writing, rows).await?;
    writing.commit().await?;
    Ok(logs.iter().map(Option::is_some).collect())
}

async fn insert_entries(writing: &mut Writing, mut rows: Vec<(i64, u64, String)>) -> sqlx::Result<()> {
    while !rows.is_empty() {
        let count = rows.len().min(BATCH);
        let insert = sqlx::query(AssertSqlSafe(format!(
            "INSERT INTO session_entries (log_id, seq, entry) VALUES {}",
            rows_of(count, 3)
        )));
        let insert = rows
            .drain(..count)
            .fold(insert, |insert, (log_id, seq, entry)| insert.bind(log_id).bind(seq as i64).bind(entry));
        insert.execute(writing.connection()).await?;
    }
    Ok(())
}

/// Removes the session if it expires no later than `by`, and says when it expires.
async fn remove(writing: &mut Writing, name: &str, by: i64) -> sqlx::Result<Option<i64>> {
    let session =
        sqlx::query_as("DELETE FROM sessions WHERE name = $1 AND expires_at <= $2 RETURNING log_id, expires_at")
            .bind(name)
            .bind(by);
    let Some((log_id, expires_at)): Option<(i64, i64)> = session.fetch_all(writing.connection()).await?.pop() else {
        return Ok(None);
    };
    sqlx::query("DELETE FROM session_entries WHERE log_id = $1").bind(log_id).execute(writing.connection()).await?;
    Ok(Some(expires_at))
}

impl SessionLog for SqlLog {
    fn create<'a>(&'a self, creation: Creation<'a>) -> BoxFuture<'a, Result<Created>> {
        Box::pin(async move {
            let Creation { key, workspace_id, header, head, keep_for, quota } = creation;
            let (mut writing, log_id) = (self.database.write().await?, rand::random::<i64>());
            remove(&mut writing, key.as_str(), now_ms()).await?;
            let insert = sqlx::query(
                "INSERT INTO sessions (name, workspace_id, log_id, head, expires_at) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
            );
            let insert = insert
                .bind(key.as_str())
                .bind(workspace_id)
                .bind(log_id)
                .bind(head)
                .bind(now_ms() + keep_for.as_millis() as i64);
            if insert.execute(writing.connection()).await?.rows_affected() == 0 {
                return Ok(Created::AlreadyExists);
            }
            if let Some(quota) = quota {
                // Locks the workspace's row, so that two replicas cannot both take the last place.
                sqlx::query("UPDATE workspaces SET name = name WHERE id = $1")
                    .bind(workspace_id)
                    .execute(writing.connection())
                    .await?;
                let live =
                    sqlx::query_scalar("SELECT COUNT(*) FROM sessions WHERE workspace_id = $1 AND expires_at > $2");
                let live: i64 = live.bind(workspace_id).bind(now_ms()).fetch_one(writing.connection()).await?;
                if live as u64 > quota {
                    return Ok(Created::OverQuota);
                }
            }
            insert_entries(&mut writing, vec![(log_id, 0, header)]).await?;
            writing.commit().await?;
            Ok(Created::Yes)
        })
    }

    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<bool>> {
        Box::pin(self.batches.commit(commit))
    }

    fn read<'a>(&'a self, key: &'a Key, entries: Range<u64>) -> BoxFuture<'a, Result<Option<Page>>> {
        Box::pin(async move {
            let read = sqlx::query_as(
                "SELECT s.head, e.entry FROM sessions s
                 LEFT JOIN session_entries e ON e.log_id = s.log_id AND e.seq >= $1 AND e.seq < $2
                 WHERE s.name = $3 AND s.expires_at > $4 ORDER BY e.seq",
            );
            let read = read.bind(entries.start as i64).bind(entries.end as i64).bind(key.as_str()).bind(now_ms());
            let rows: Vec<(String, Option<String>)> = read.fetch_all(self.database.reader()).await?;
            let head = rows.first().map(|(head, _)| head.clone());
            Ok(head.map(|head| Page { head, entries: rows.into_iter().filter_map(|(_, entry)| entry).collect() }))
        })
    }

    fn delete<'a>(&'a self, key: &'a Key, _: &'a str) -> BoxFuture<'a, Result<bool>> {
        Box::pin(async move {
            let mut writing = self.database.write().await?;
            let expires_at = remove(&mut writing, key.as_str(), i64::MAX).await?;
            writing.commit().await?;
            Ok(expires_at.is_some_and(|expires_at| expires_at > now_ms()))
        })
    }

    fn list<'a>(&'a self, workspace_id: &'a str, prefix: &'a str) -> BoxFuture<'a, Result<Vec<(String, String)>>> {
        Box::pin(async move {
            let live = sqlx::query_as(
                "SELECT name, head FROM sessions WHERE workspace_id = $1 AND expires_at > $2 AND substr(name, 1, length($3)) = $3
                ORDER BY expires_at DESC",
            );
            Ok(live.bind(workspace_id).bind(now_ms()).bind(prefix).fetch_all(self.database.reader()).await?)
        })
    }

    fn sweep(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let expired = sqlx::query_scalar("SELECT name FROM sessions WHERE expires_at <= $1").bind(now_ms());
            let expired: Vec<String> = expired.fetch_all(self.database.reader()).await?;
            // A few at a time, so that calls get their turns in between.
            for names in expired.chunks(16) {
                let mut writing = self.database.write().await?;
                for name in names {
                    remove(&mut writing, name, now_ms()).await?;
                }
                writing.commit().await?;
            }
            Ok(())
        })
    }

    fn require_ready(&self) -> BoxFuture<'_, Result<()>> {
        // The store's own check covers the same database.
        Box::pin(async { Ok(()) })
    }

    fn upsets(&self) -> Option<u64> {
        None
    }
}
