//! Which worker takes a job. A worker serves one workspace, so one tenant's slow handlers
//! never stand in another's queue.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::sync::{Notify, Semaphore};

use super::link::Link;
use crate::error::{Error, Result};

/// A worker with this many jobs is worth relieving, if there are cores to spare.
const DEEP_QUEUE: usize = 32;
const FULL_QUEUE: usize = 1_024;
const MOST_WAITING: usize = 1_024;
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub struct Pool {
    links: Mutex<Vec<Arc<Link>>>,
    waiting: Mutex<HashMap<String, Arc<Semaphore>>>,
    /// A worker became free, or went.
    changed: Arc<Notify>,
    cores: usize,
}

impl Default for Pool {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { links: Mutex::default(), waiting: Mutex::default(), changed: Arc::default(), cores }
    }
}

impl Pool {
    pub async fn acquire(&self, workspace_id: &str, preferred: Option<u64>) -> Result<Arc<Link>> {
        if let Some(link) = self.pick(workspace_id, preferred)? {
            return Ok(link);
        }
        let overloaded = || Error::unavailable("this workspace's handlers are all busy");
        let waiting = || self.waiting.lock().expect("no panic holds it");
        let places =
            waiting().entry(workspace_id.to_owned()).or_insert_with(|| Arc::new(Semaphore::new(MOST_WAITING))).clone();
        let _place = places.try_acquire().map_err(|_| overloaded())?;
        let wait = async {
            loop {
                let changed = self.changed.notified();
                if let Some(link) = self.pick(workspace_id, preferred)? {
                    return Ok(link);
                }
                changed.await;
            }
        };
        tokio::time::timeout(LONGEST_WAIT, wait).await.map_err(|_| overloaded())?
    }

    fn pick(&self, workspace_id: &str, preferred: Option<u64>) -> Result<Option<Arc<Link>>> {
        let per_workspace = (2 * self.cores).max(6);
        let mut links = self.links.lock().expect("no panic holds it");
        links.retain(|link| link.is_alive());
        let own = || links.iter().filter(|link| link.workspace_id == workspace_id);
        let free = || own().filter(|link| !link.is_held_up() && link.jobs() < FULL_QUEUE);
        // The oldest worker with a short queue comes first, so that spare ones fall idle and go.
        let chosen = (free().find(|link| Some(link.id) == preferred))
            .or_else(|| free().find(|link| link.jobs() < DEEP_QUEUE))
            .or_else(|| free().min_by_key(|link| link.jobs()).filter(|_| free().count() >= self.cores / 2));
        if let Some(link) = chosen {
            return Ok(Some(link.clone()));
        }
        if own().count() >= per_workspace {
            return Ok(None);
        }
        if links.len() >= 4 * per_workspace {
            let Some(idle) = links.iter().position(|link| link.jobs() == 0 && Arc::strong_count(link) == 1) else {
                return Ok(None);
            };
            links.remove(idle);
        }
        let link = Arc::new(Link::spawn(workspace_id, self.changed.clone()).map_err(Error::internal)?);
        links.push(link.clone());
        Ok(Some(link))
    }
}
