//! Redis can lose writes and show no sign of it, so the database is told how far each session has got.
//! It is told in batches, shortly after the calls, which do not wait for it.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use itertools::Itertools;

use super::Header;
use crate::{
    error::Result,
    log::Key,
    now_ms,
    ops::sessions::is_generated,
    store::{Mark, Store},
};

pub const MARK_EVERY: Duration = Duration::from_millis(100);

pub struct Marks {
    pub store: Store,
    unwritten: Mutex<HashMap<Key, Mark>>,
}

impl Mark {
    /// Made before the write that it stands for, so that it expires before the session does.
    pub fn of(header: &Header, version: u64, keep_for: Duration) -> Self {
        Self { instance: header.instance, version, expires_at: now_ms() + keep_for.as_millis() as i64 }
    }
}

impl Marks {
    pub fn new(store: Store) -> Self {
        Self { store, unwritten: Mutex::default() }
    }

    /// Does nothing for a session that the stable URL would not make again.
    pub async fn name(&self, key: &Key, mark: Mark) -> Result<()> {
        if is_generated(key.session_id()) { Ok(()) } else { self.store.name_session(key, mark).await }
    }

    /// The latest version that is known to have been answered.
    pub async fn version(&self, key: &Key, header: &Header) -> Result<u64> {
        match self.store.marked_version(key, header.instance).await? {
            Some(version) => Ok(version),
            // Whoever opened it may have been cut off before naming it.
            None => self.name(key, Mark::of(header, 0, Duration::from_secs(1))).await.map(|()| 0),
        }
    }

    pub fn note(&self, key: &Key, mark: Mark) {
        self.unwritten.lock().expect("no panic holds it").insert(key.clone(), mark);
    }

    pub fn forget(&self, key: &Key) {
        self.unwritten.lock().expect("no panic holds it").remove(key);
    }

    pub async fn write(&self) {
        let marks = std::mem::take(&mut *self.unwritten.lock().expect("no panic holds it"));
        // Replicas lock rows in one order, so that they do not deadlock.
        let marks =
            marks.into_iter().sorted_by(|(left, _), (right, _)| left.as_str().cmp(right.as_str())).collect_vec();
        if self.store.advance_marks(&marks).await.is_err() {
            {
                let mut unwritten = self.unwritten.lock().expect("no panic holds it");
                marks.into_iter().for_each(|(key, mark)| _ = unwritten.entry(key).or_insert(mark));
            }
            tokio::time::sleep(10 * MARK_EVERY).await;
        }
    }
}
