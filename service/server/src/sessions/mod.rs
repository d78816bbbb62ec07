//! Sessions as a replica holds them: caches of the log. Every request checks its cache against
//! the store, so any replica serves any session.

mod catch_up;
mod format;

use std::{
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use mockyard_engine::session::{Entry, Session};
use mockyard_spec::limits::MIB;
use tokio::sync::{Mutex, OwnedMutexGuard};

pub use self::{
    catch_up::catch_up,
    format::{Failure, Head, Header, decode, encode},
};
use crate::{
    error::{Code, Error, Result},
    log::{Commit, Key, SessionLog},
    revisions::{Indexed, Loaded, WeighedCache, weighed_cache},
    workers::Mirror,
};

const CACHE_BYTES: usize = 1_024 * MIB;
/// An idle session is dropped from memory, and read again from the log if it is used.
const CACHE_IDLE: Duration = Duration::from_secs(300);

pub struct Sessions {
    pub log: Box<dyn SessionLog>,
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
    pub loaded: Arc<Loaded>,
    pub corpus: Option<Arc<Indexed>>,
    pub session: Session,
    pub mirror: Mirror,
}

impl Sessions {
    pub fn new(log: Box<dyn SessionLog>) -> Self {
        Self { log, cache: weighed_cache(CACHE_BYTES) }
    }

    pub async fn lock(&self, key: &Key) -> OwnedMutexGuard<Slot> {
        let Ok((slot, _)) =
            self.cache.get_or_insert_with(key, || Ok::<_, std::convert::Infallible>((Arc::default(), 512)));
        let mut slot = slot.lock_owned().await;
        slot.used = Some(Instant::now());
        slot
    }

    /// Tells the cache if the session has grown, or has gone.
    pub fn unlock(&self, key: &Key, mut slot: OwnedMutexGuard<Slot>) {
        let Some(live) = &slot.live else { return self.forget(key) };
        let weight = (size_of::<Live>() + live.session.weight()).min(CACHE_BYTES / 2);
        if weight > slot.weight {
            slot.weight = weight + weight / 4;
            self.cache.insert(key.clone(), (OwnedMutexGuard::mutex(&slot).clone(), slot.weight));
        }
    }

    pub fn forget(&self, key: &Key) {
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
        let landed = self.log.commit(commit).await?;
        if landed {
            (live.head, live.head_text) = (head, text);
            if clear {
                (live.session, live.mirror) = (live.session.restarted(), Mirror::default());
            }
        }
        Ok(landed)
    }

    /// The next page of `wanted`, from the log that `head` ends. It is never empty.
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
    /// False while catching up has been cut short.
    pub fn is_level(&self) -> bool {
        !self.head_text.is_empty()
    }

    /// A copy that can be worked on without the session's lock. No commit from it can match.
    pub fn detached(&self) -> Self {
        Self {
            key: self.key.clone(),
            header: self.header.clone(),
            head: self.head.clone(),
            head_text: String::new(),
            loaded: self.loaded.clone(),
            corpus: self.corpus.clone(),
            session: self.session.clone(),
            mirror: Mirror::default(),
        }
    }

    pub fn apply(&mut self, entry: &mut Entry) {
        self.mirror.record(&entry.writes);
        self.session.apply(entry);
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
