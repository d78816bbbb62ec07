//! Writes to sessions, each of which counts only once a Redis replica has it, if there is one.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use redis::{Cmd, Pipeline, Value};

use super::connection::Connection;
use crate::{
    error::{Error, Result},
    log::{Commit, Creation},
};

/// A Cluster's client sends a command again if its reply is lost, so this may find its own header.
const CREATE: &str = "local header = redis.call('HGET', KEYS[1], '0')
    if header then return header == ARGV[2] and 1 or 0 end
    redis.call('HSET', KEYS[1], 'head', ARGV[1], '0', ARGV[2])
    return redis.call('PEXPIRE', KEYS[1], ARGV[3])";

/// Arguments for each key: the expected head, the new head, the lifetime, whether to clear,
/// and how many follow, as numbers and entries.
const COMMIT: &str = "local landed, at = {}, 1
    for index, key in ipairs(KEYS) do
        local last = at + 4 + ARGV[at + 4]
        landed[index] = 0
        if redis.call('HGET', key, 'head') == ARGV[at] then
            if ARGV[at + 3] == '1' then
                local header = redis.call('HGET', key, '0')
                redis.call('UNLINK', key)
                redis.call('HSET', key, '0', header)
            end
            if ARGV[at] ~= ARGV[at + 1] or last > at + 4 then
                redis.call('HSET', key, 'head', ARGV[at + 1], unpack(ARGV, at + 5, last))
            end
            landed[index] = redis.call('PEXPIRE', key, ARGV[at + 2])
        end
        at = last + 1
    end
    return landed";

/// Says of each key whether a field still has its value. `WAIT` covers only what was written up to
/// its own connection's last write, so this writes the value again.
const REWRITE: &str = "local kept = {}
    for index, key in ipairs(KEYS) do
        local field, value = ARGV[2 * index - 1], ARGV[2 * index]
        kept[index] = redis.call('HGET', key, field) == value and 1 + redis.call('HSET', key, field, value) or 0
    end
    return kept";

const WAIT_MS: u64 = 1_000;

pub struct Writer {
    /// `WAIT` blocks its connection, so it has several of its own. There are none if nothing is waited for.
    waiting: Vec<Connection>,
    turn: AtomicUsize,
}

/// A key, a field and its value.
type Written<'a> = (&'a str, String, &'a str);

/// `EVAL` sends the text each time, so a server that has just started or been promoted needs nothing loaded.
/// `bytes` is room for the arguments that will follow.
pub fn script<'a>(text: &str, keys: impl ExactSizeIterator<Item = &'a str>, bytes: usize) -> Pipeline {
    let mut command = Cmd::with_capacity(8 * keys.len(), text.len() + bytes);
    command.arg("EVAL").arg(text).arg(keys.len());
    keys.for_each(|key| _ = command.arg(key));
    let mut pipeline = redis::pipe();
    pipeline.add_command(command);
    pipeline
}

impl Writer {
    pub fn new(waiting: Vec<Connection>) -> Self {
        Self { waiting, turn: 0.into() }
    }

    pub async fn create(&self, connection: &Connection, creation: &Creation<'_>) -> Result<bool> {
        let (key, header) = (creation.key.as_str(), creation.header.as_str());
        let mut create = script(CREATE, [key].into_iter(), 0);
        create.arg(&creation.head).arg(header).arg(creation.keep_for.as_millis() as u64);
        let (is_created, has_replicas): (bool, _) = self.write(connection, create).await?;
        if is_created && has_replicas && self.replicate(&[(key, "0".to_owned(), header)]).await? != [true] {
            return Err(Error::unavailable("Redis lost the session as it was opened"));
        }
        Ok(is_created)
    }

    pub async fn commit(&self, connection: &Connection, commits: &[Commit]) -> Result<Vec<bool>> {
        let bytes = commits.iter().map(|commit| 512 + commit.entries.iter().map(String::len).sum::<usize>()).sum();
        let mut commit_all = script(COMMIT, commits.iter().map(|commit| commit.key.as_str()), bytes);
        for commit in commits {
            commit_all.arg(&commit.expected).arg(&commit.head).arg(commit.keep_for.as_millis() as u64);
            commit_all.arg(commit.clear).arg(2 * commit.entries.len());
            for (seq, entry) in (commit.first_seq..).zip(&commit.entries) {
                commit_all.arg(seq).arg(entry);
            }
        }
        let (mut landed, has_replicas): (Vec<bool>, _) = self.write(connection, commit_all).await?;
        if has_replicas && landed.contains(&true) {
            let written = commits.iter().zip(&landed).filter(|(_, landed)| **landed).map(|(commit, _)| proof(commit));
            let kept = self.replicate(&written.collect::<Vec<_>>()).await?;
            landed.iter_mut().filter(|landed| **landed).zip(kept).for_each(|(landed, is_kept)| *landed = is_kept);
        }
        Ok(landed)
    }

    /// With whether the server that took it has a replica to wait for.
    async fn write<T: redis::FromRedisValue>(&self, connection: &Connection, mut write: Pipeline) -> Result<(T, bool)> {
        if self.waiting.is_empty() {
            return Ok((connection.run::<(T,)>(&write).await?.0, false));
        }
        let (reply, role): (T, Vec<Value>) = connection.run(write.cmd("ROLE")).await?;
        Ok((reply, role.get(2).and_then(Value::as_sequence).is_some_and(|replicas| !replicas.is_empty())))
    }

    /// Says of each whether it is there, on the primary and on a replica.
    async fn replicate(&self, written: &[Written<'_>]) -> Result<Vec<bool>> {
        let mut rewrite = script(REWRITE, written.iter().map(|(key, ..)| *key), 0);
        written.iter().for_each(|(_, field, value)| _ = rewrite.arg(field).arg(value));
        let connection = &self.waiting[self.turn.fetch_add(1, Relaxed) % self.waiting.len()];
        match connection.run(rewrite.cmd("WAIT").arg(1).arg(WAIT_MS)).await? {
            (_, 0) => Err(Error::unavailable("no Redis replica confirmed the write in time")),
            (kept, _) => Ok(kept),
        }
    }
}

/// An entry stays when others commit after it; a head does not.
fn proof(commit: &Commit) -> Written<'_> {
    match commit.entries.first() {
        Some(entry) => (commit.key.as_str(), commit.first_seq.to_string(), entry),
        None => (commit.key.as_str(), "head".to_owned(), &commit.head),
    }
}
