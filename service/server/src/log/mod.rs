//! Where sessions are kept. A session is entry 0, its header; entries from 1, its calls; and a
//! head, which changes with every commit. All three are opaque text here.

mod batch;
mod redis;
mod sql;

use std::{ops::Range, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;

pub use self::{
    redis::{RedisLog, RedisSettings},
    sql::SqlLog,
};
use crate::error::Result;

/// A session's name in the store: its workspace, environment and id.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key(Arc<str>);

impl Key {
    pub fn new(workspace_id: &str, env_id: &str, session_id: &str) -> Self {
        Self(["mockyard:", workspace_id, "/", env_id, "/", session_id].concat().into())
    }

    /// What the keys of an environment's sessions start with, or those of a whole workspace's.
    pub fn prefix(workspace_id: &str, env_id: Option<&str>) -> String {
        format!("mockyard:{workspace_id}/{}", env_id.map_or_default(|id| format!("{id}/")))
    }

    /// From a name that [`SessionLog::list`] gave.
    pub fn listed(name: String) -> Self {
        Self(name.into())
    }

    pub fn session_id(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

pub struct Creation<'a> {
    pub key: &'a Key,
    pub workspace_id: &'a str,
    pub header: String,
    pub head: String,
    pub keep_for: Duration,
    /// The most live sessions that the workspace may have.
    pub quota: Option<u64>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Created {
    Yes,
    AlreadyExists,
    OverQuota,
}

/// Takes effect whole, and only if the head is still `expected`.
pub struct Commit {
    pub key: Key,
    pub expected: String,
    pub head: String,
    /// Drops every call first.
    pub clear: bool,
    pub first_seq: u64,
    pub entries: Vec<String>,
    pub keep_for: Duration,
}

/// Read at one instant.
pub struct Page {
    pub head: String,
    /// Those of the entries asked for that exist, up to the first that does not.
    pub entries: Vec<String>,
}

pub trait SessionLog: Send + Sync {
    fn create<'a>(&'a self, creation: Creation<'a>) -> BoxFuture<'a, Result<Created>>;

    /// True if it took effect and is as safe as the store can make it. Otherwise it may still be in the log.
    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<bool>>;

    fn read<'a>(&'a self, key: &'a Key, entries: Range<u64>) -> BoxFuture<'a, Result<Option<Page>>>;

    /// Says whether there was such a session.
    fn delete<'a>(&'a self, key: &'a Key, workspace_id: &'a str) -> BoxFuture<'a, Result<bool>>;

    /// The key and head of each live session whose key starts with `prefix`, those that expire last first.
    fn list<'a>(&'a self, workspace_id: &'a str, prefix: &'a str) -> BoxFuture<'a, Result<Vec<(String, String)>>>;

    /// Frees what expired sessions took.
    fn sweep(&self) -> BoxFuture<'_, Result<()>>;

    /// Whether it would take a write.
    fn require_ready(&self) -> BoxFuture<'_, Result<()>>;

    /// For a log apart from the database: a count that grows whenever it may have lost writes.
    fn upsets(&self) -> Option<u64>;
}
