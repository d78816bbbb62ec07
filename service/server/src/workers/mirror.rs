//! What a worker holds of one session, so that a call sends only the writes since the last.

use mockyard_engine::{
    session::{Entry, Session},
    world::Write,
};
use mockyard_spec::json::Json;

use super::protocol::WorldUpdate;

pub struct Mirror {
    key: u64,
    worker: Option<u64>,
    version: u64,
    unsent: Vec<Write>,
}

impl Default for Mirror {
    fn default() -> Self {
        Self { key: rand::random(), worker: None, version: 0, unsent: Vec::new() }
    }
}

impl Mirror {
    pub fn worker(&self) -> Option<u64> {
        self.worker
    }

    /// Adds an entry that the journal now has to `session`, noting its writes for the worker.
    pub fn apply(&mut self, session: &mut Session, entry: &mut Entry) {
        // A session that has stopped calling handlers should not hoard writes for them.
        if self.unsent.len() >= 256 {
            self.forget();
        } else if self.worker.is_some() {
            self.unsent.extend_from_slice(&entry.writes);
        }
        session.apply(entry);
    }

    pub fn forget(&mut self) {
        (self.worker, self.unsent) = (None, Vec::new());
    }

    pub fn update(&mut self, worker: u64, session: &Session, anew: bool) -> WorldUpdate {
        let anew = self.worker.replace(worker) != Some(worker) || anew;
        let unsent = std::mem::take(&mut self.unsent);
        self.version += 1;
        WorldUpdate {
            key: self.key,
            version: self.version,
            anew: anew.then(|| (session.start.now, Json::of(&session.start.context))),
            writes: if anew { session.world.snapshot() } else { unsent },
        }
    }
}
