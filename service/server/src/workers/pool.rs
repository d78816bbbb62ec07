//! Which worker takes a job. A worker serves one workspace, so one tenant's slow handlers
//! never stand in another's queue.

use std::{
    collections::HashMap,
    ops::Deref,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use tokio::{sync::Notify, time::Instant};

use super::link::Link;
use crate::error::{Error, Result};

/// A worker with this many jobs is worth relieving, if there are cores to spare.
const DEEP_QUEUE: usize = 32;
const FULL_QUEUE: usize = 1_024;
const LONGEST_WAIT: Duration = Duration::from_secs(15);
/// A line whose first job has waited this long takes no new one.
const BACKED_UP: Duration = Duration::from_secs(2);

pub struct Pool {
    links: Mutex<Vec<Arc<Link>>>,
    lines: Mutex<HashMap<String, Weak<Line>>>,
    /// A worker became free, or went.
    changed: Arc<Notify>,
    cores: usize,
    per_workspace: usize,
    most: usize,
}

/// A workspace's jobs that wait for a worker. Only the first one looks for it.
struct Line {
    first: tokio::sync::Mutex<()>,
    first_since: Mutex<Instant>,
}

pub struct Wish<'a> {
    pub workspace_id: &'a str,
    pub preferred: Option<u64>,
    pub since: Instant,
    /// It has been behind a slow job. It may be one too, so none is put behind it.
    pub was_passed_over: bool,
}

pub struct Lease {
    link: Arc<Link>,
    /// Set if the worker takes no other job meanwhile.
    reserved: Option<Arc<Notify>>,
}

impl Pool {
    pub fn new(most: Option<usize>) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let per_workspace = (2 * cores).max(6);
        let most = most.unwrap_or(8 * per_workspace);
        Self { links: Mutex::default(), lines: Mutex::default(), changed: Arc::default(), cores, per_workspace, most }
    }

    pub fn count(&self) -> usize {
        self.links.lock().expect("no panic holds it").iter().filter(|link| link.is_alive()).count()
    }

    pub async fn acquire(&self, wish: &Wish<'_>) -> Result<Lease> {
        match self.pick(wish)? {
            Some(lease) => Ok(lease),
            None => Box::pin(self.wait(wish)).await,
        }
    }

    async fn wait(&self, wish: &Wish<'_>) -> Result<Lease> {
        let overloaded = || Error::unavailable("this workspace's handlers are all busy");
        let line = self.line(wish.workspace_id);
        if !wish.was_passed_over && line.first_since.lock().expect("no panic holds it").elapsed() > BACKED_UP {
            return Err(overloaded());
        }
        let wait = async {
            let _first = line.first.lock().await;
            *line.first_since.lock().expect("no panic holds it") = wish.since;
            loop {
                let changed = self.changed.notified();
                if let Some(lease) = self.pick(wish)? {
                    return Ok(lease);
                }
                changed.await;
            }
        };
        tokio::time::timeout_at(wish.since + LONGEST_WAIT, wait).await.map_err(|_| overloaded())?
    }

    fn line(&self, workspace_id: &str) -> Arc<Line> {
        let mut lines = self.lines.lock().expect("no panic holds it");
        lines.get(workspace_id).and_then(Weak::upgrade).unwrap_or_else(|| {
            let line = Arc::new(Line { first: ().into(), first_since: Instant::now().into() });
            lines.retain(|_, line| line.strong_count() > 0);
            lines.insert(workspace_id.to_owned(), Arc::downgrade(&line));
            line
        })
    }

    fn pick(&self, wish: &Wish) -> Result<Option<Lease>> {
        let mut links = self.links.lock().expect("no panic holds it");
        links.retain(|link| link.is_alive());
        let link = match self.running(&links, wish) {
            Some(link) => Some(link),
            None => self.start(&mut links, wish.workspace_id)?,
        };
        Ok(link.map(|link| {
            link.set_reserved(wish.was_passed_over);
            Lease { link, reserved: wish.was_passed_over.then(|| self.changed.clone()) }
        }))
    }

    fn running(&self, links: &[Arc<Link>], wish: &Wish) -> Option<Arc<Link>> {
        let is_free =
            |link: &&Arc<Link>| link.workspace_id == wish.workspace_id && link.is_open() && link.jobs() < FULL_QUEUE;
        let free = || links.iter().filter(is_free);
        // The oldest worker with a short queue comes first, so that spare ones fall idle and go.
        (free().find(|link| Some(link.id) == wish.preferred))
            .or_else(|| free().find(|link| link.jobs() < DEEP_QUEUE))
            .or_else(|| free().min_by_key(|link| link.jobs()).filter(|_| free().count() >= self.cores / 2))
            .cloned()
    }

    fn start(&self, links: &mut Vec<Arc<Link>>, workspace_id: &str) -> Result<Option<Arc<Link>>> {
        // Half of the pool is kept for workspaces that have no worker, however many others flood it.
        let most = match links.iter().filter(|link| link.workspace_id == workspace_id).count() {
            0 => self.most,
            own if own < self.per_workspace => self.most / 2,
            _ => return Ok(None),
        };
        let is_idle = |link: &Arc<Link>| link.jobs() == 0 && Arc::strong_count(link) == 1;
        if links.iter().filter(|link| !is_idle(link)).count() >= most {
            return Ok(None);
        }
        if links.len() >= self.most {
            links.iter().position(is_idle).map(|idle| links.remove(idle));
        }
        let link = Arc::new(Link::spawn(workspace_id, self.changed.clone()).map_err(Error::internal)?);
        links.push(link.clone());
        Ok(Some(link))
    }
}

impl Deref for Lease {
    type Target = Link;

    fn deref(&self) -> &Link {
        &self.link
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(changed) = &self.reserved {
            self.link.set_reserved(false);
            changed.notify_waiters();
        }
    }
}
