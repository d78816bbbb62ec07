//! How many requests a replica works on at once, shared so that no workspace can crowd out another.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::sync::{OnceCell, OwnedSemaphorePermit, Semaphore};

use crate::error::{Error, Result};

/// A body counts as one more request for each of these.
const BODY_UNIT: usize = 64 * 1024;
const TURNS: usize = 16;
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub(crate) struct Capacity {
    total: usize,
    used: AtomicUsize,
}

/// One workspace's part of it.
pub(crate) struct Share {
    used: AtomicUsize,
    /// For work that takes the database's connections, a core or much memory.
    turns: Arc<Semaphore>,
}

/// Held for as long as a request is worked on.
pub(crate) struct Place {
    capacity: Arc<Capacity>,
    share: Arc<Share>,
    size: usize,
    turn: OnceCell<OwnedSemaphorePermit>,
}

impl Default for Share {
    fn default() -> Self {
        Self { used: 0.into(), turns: Arc::new(Semaphore::new(TURNS)) }
    }
}

impl Capacity {
    pub fn new(total: usize) -> Arc<Self> {
        Arc::new(Self { total, used: 0.into() })
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// A workspace may have as much as it leaves free, so there is always room for one more.
    pub fn admit(self: &Arc<Self>, share: &Arc<Share>, body_bytes: usize) -> Result<Place> {
        let size = 1 + body_bytes / BODY_UNIT;
        let (all, own) = (self.used.fetch_add(size, Relaxed), share.used.fetch_add(size, Relaxed));
        let place = Place { capacity: self.clone(), share: share.clone(), size, turn: OnceCell::new() };
        let fits = if own == 0 { all < self.total } else { own + size <= self.total.saturating_sub(all + size) };
        if fits { Ok(place) } else { Err(too_many()) }
    }
}

impl Place {
    pub async fn take_turn(&self) -> Result<()> {
        let wait = || async {
            let turn = tokio::time::timeout(LONGEST_WAIT, self.share.turns.clone().acquire_owned()).await;
            turn.ok().and_then(Result::ok).ok_or_else(too_many)
        };
        self.turn.get_or_try_init(wait).await.map(drop)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.capacity.used.fetch_sub(self.size, Relaxed);
        self.share.used.fetch_sub(self.size, Relaxed);
    }
}

fn too_many() -> Error {
    Error::unavailable("this workspace has too many requests under way")
}
