//! Sessions as a replica holds them: caches of the log. Every request checks its cache against
//! the store, so any replica serves any session.

mod catch_up;
pub mod entries;
mod format;
mod marks;

use std::{
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use mockyard_engine::session::{Entry, Session};
use tokio::sync::{Mutex, OwnedMutexGuard};

pub use self::{
    catch_up::catch_up,
    format::{Failure, Head, Header, decode, encode},
    marks::{MARK_EVERY, Marks},
};
use crate::{
    error::{Code, Error, Result},
    log::{Commit, Key, SessionLog},
    revisions::{Indexed, Loaded, WeighedCache, weighed_cache},
    store::{Mark, Store},
    workers::Mirror,
};

/// An idle session is dropped from memory, and read again from the log if it is used.
const CACHE_IDLE: Duration = Duration::from_secs(300);

pub struct Sessions {
    pub log: Box<dyn SessionLog>,
    /// For a log apart from the database.
    pub marks: Option<Marks>,
    cache: WeighedCache<Key, Arc<Mutex<Slot>>>,
}

/// Its lock orders one replica's requests to a session.
#[derive(Default)]
pub struct Slot {
    pub live: Option<Box<Live>>,
    used: Option<Instant>,
    /// What the cache was last told.
    weight: usize,
}

/// A session as of `head`.
pub struct Live {
    pub key: Key,
    pub header: Arc<Header>,
    pub head: Head,
    head_text: String,
    /// The latest version that is known to have been answered.
    vouched: u64,
    /// The log's [`SessionLog::upsets`] when it was last held against its mark.
    checked_at: Option<u64>,
    pub loaded: Arc<Loaded>,
    pub corpus: Option<Arc<Indexed>>,
    pub session: Session,
    pub mirror: Mirror,
}

impl Sessions {
    pub fn new(log: Box<dyn SessionLog>, store: &Store, cache_bytes: usize) -> Self {
        Self { marks: log.upsets().map(|_| Marks::new(store.clone())), log, cache: weighed_cache(cache_bytes) }
    }

    /// How many are in memory, and their bytes.
    pub fn cached(&self) -> (usize, usize) {
        (self.cache.len(), self.cache.weight() as usize)
    }

    /// False while catching up has been cut short, or if the log may have lost writes since.
    pub fn is_level(&self, live: &Live) -> bool {
        !live.head_text.is_empty() && live.checked_at == self.log.upsets() && live.head.version >= live.vouched
    }

    /// Whether a session of this name should be in the log, and is not.
    pub async fn is_lost(&self, key: &Key) -> Result<bool> {
        let Some(marks) = &self.marks else { return Ok(false) };
        // In this order, as a session is named after it is made.
        Ok(marks.store.expects_session(key).await? && self.log.read(key, 0..0).await?.is_none())
    }

    /// Says whether there was such a session, even a lost one.
    pub async fn delete(&self, key: &Key, workspace_id: &str) -> Result<bool> {
        let mut was_expected = false;
        if let Some(marks) = &self.marks {
            marks.forget(key);
            was_expected = marks.store.delete_mark(key).await?;
        }
        let existed = self.log.delete(key, workspace_id).await?;
        self.forget(key);
        Ok(existed || was_expected)
    }

    pub async fn lock(&self, key: &Key) -> OwnedMutexGuard<Slot> {
        let Ok((slot, _)) = self.cache.get_or_insert_with(key, || Ok::<_, !>((Arc::default(), 512)));
        let mut slot = slot.lock_owned().await;
        slot.used = Some(Instant::now());
        slot
    }

    /// Tells the cache if the session has grown, or has gone.
    pub fn unlock(&self, key: &Key, mut slot: OwnedMutexGuard<Slot>) {
        let Some(live) = &slot.live else { return self.forget(key) };
        let weight = (size_of::<Live>() + live.session.weight()).min(self.cache.capacity() as usize / 2);
        if weight > slot.weight {
            slot.weight = weight + weight / 4;
            self.cache.insert(key.clone(), (OwnedMutexGuard::mutex(&slot).clone(), slot.weight));
        }
    }

    fn forget(&self, key: &Key) {
        self.cache.remove(key);
    }

    /// The live sessions of one environment, or of all. For one environment, each comes with its id.
    pub async fn list(&self, workspace_id: &str, env_id: Option<&str>) -> Result<Vec<(String, Head)>> {
        let prefix = Key::prefix(workspace_id, env_id);
        let listed = self.log.list(workspace_id, &prefix).await?;
        listed.into_iter().map(|(mut key, head)| Ok((key.split_off(prefix.len()), decode(&head)?))).collect()
    }

    pub async fn sweep(&self) {
        let is_recent = |slot: &Slot| slot.used.is_some_and(|used| used.elapsed() < CACHE_IDLE);
        self.cache.retain(|_, (slot, _)| slot.try_lock().map_or(true, |slot| is_recent(&slot)));
        // A failure is logged where it happens, and the next sweep tries again.
        self.log.sweep().await.ok();
    }

    /// Makes `head` the session's, with `entries` appended, if nothing has changed since `live` was read.
    /// The caller then applies the entries.
    pub async fn commit(&self, live: &mut Live, head: Head, entries: Vec<String>) -> Result<bool> {
        let (text, clear) = (encode(&head), head.epoch != live.head.epoch);
        let commit = Commit {
            key: live.key.clone(),
            expected: live.head_text.clone(),
            head: text.clone(),
            clear,
            first_seq: live.head.calls + 1,
            entries,
            keep_for: live.header.keep_for(),
        };
        let mark = self.marks.as_ref().map(|marks| (marks, Mark::of(&live.header, head.version, commit.keep_for)));
        let landed = self.log.commit(commit).await?;
        if landed {
            mark.into_iter().for_each(|(marks, mark)| marks.note(&live.key, mark));
            (live.vouched, live.head, live.head_text) = (head.version, head, text);
            if clear {
                (live.session, live.mirror) = (live.session.restarted(), Mirror::default());
            }
        }
        Ok(landed)
    }

    /// The next page of `wanted`, as [`entries`] stores them, from the log that `head` ends. It is never empty.
    pub async fn page(&self, key: &Key, head: &Head, wanted: Range<u64>) -> Result<Vec<String>> {
        let page = self.log.read(key, wanted.start..wanted.end.min(wanted.start + head.page_length())).await?;
        match page {
            Some(page) if decode::<Head>(&page.head)?.epoch == head.epoch && !page.entries.is_empty() => {
                Ok(page.entries)
            }
            _ => Err(Error::unavailable("the session was reset or deleted while it was being read")),
        }
    }
}

impl Live {
    /// A copy that can be worked on without the session's lock. No commit from it can match.
    pub fn detached(&self) -> Self {
        Self {
            key: self.key.clone(),
            header: self.header.clone(),
            head: self.head.clone(),
            head_text: String::new(),
            vouched: self.vouched,
            checked_at: None,
            loaded: self.loaded.clone(),
            corpus: self.corpus.clone(),
            session: self.session.clone(),
            mirror: Mirror::default(),
        }
    }

    pub fn apply(&mut self, entry: &mut Entry) {
        self.mirror.apply(&mut self.session, entry);
    }

    pub fn require_intact(&self, seen_by_client: u64) -> Result<()> {
        let lost =
            |message: String| Err(Code::SessionLost.because(message).hint("reset the session, or open a new one"));
        if self.head.is_lost {
            lost("the store has lost calls of this session that had been answered".to_owned())
        } else if seen_by_client > self.head.calls {
            lost(format!("the client has seen call {seen_by_client}, but the session has only {}", self.head.calls))
        } else {
            Ok(())
        }
    }
}
