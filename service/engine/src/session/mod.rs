//! A session is a header and a log. Its state is what the log's entries add up to;
//! catching up applies their writes and never runs a handler.

mod call;
mod faults;
mod observe;
mod start;
mod view;

use std::{hash::BuildHasher, sync::Arc};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use jiff::Timestamp;
use mockyard_spec::{
    config::Mode,
    json::{self, Json, Object},
    scenario::Fault,
    wire::{CallReply, ToolError},
};
use serde::{Deserialize, Serialize};

pub(crate) use self::start::check_scenario;
pub use self::{
    call::{Call, Decision, Refusal, Step},
    start::start,
};
use crate::{
    corpus::Library,
    pack::TypeId,
    revision::Revision,
    transaction::{Circumstances, Draws, Notification, Outcome, Returned},
    world::{World, Write},
};

/// What a session starts from. Stored as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Start {
    pub seed: u64,
    pub now: Timestamp,
    pub context: serde_json::Value,
    /// The starting patch, already merged with the default records.
    pub writes: Vec<Write>,
    pub faults: Vec<Fault>,
}

/// One call in the journal. It is stored and shown as JSON.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub seq: u64,
    pub tool: String,
    pub args: Json,
    #[serde(default, deserialize_with = "json::present", skip_serializing_if = "Option::is_none")]
    pub result: Option<Json>,
    /// In a new entry, where `result` is among the default records, if it is one of them.
    #[serde(skip)]
    pub shared: Option<(TypeId, usize)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<ToolError>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: Mode,
    /// An injected fault gave the error.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fault: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<Write>,
    /// For each of `writes`, the call that last wrote its record, or 0. Empty if all are 0.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notifications: Vec<Notification>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    pub now: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    pub draws: Draws,
    /// Lets a replica know its own append when the store's reply was lost.
    pub call_id: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn record_key(write: &Write) -> u64 {
    foldhash::quality::FixedState::default().hash_one((&write.entity, &write.id))
}

impl Entry {
    pub fn into_reply(self) -> CallReply {
        CallReply { seq: self.seq, result: self.result, error: self.error, warnings: self.warnings }
    }
}

#[derive(Clone)]
pub struct Session {
    pub revision: Arc<Revision>,
    pub start: Arc<Start>,
    pub library: Library,
    pub world: World,
    /// The number of calls applied.
    pub seq: u64,
    /// The `call_id` of the last of them.
    pub last_call_id: u64,
    draws: Draws,
    /// By the tool's position in the config.
    calls_by_tool: HashMap<usize, u64>,
    idempotency_keys: HashMap<blake3::Hash, u64>,
    /// The last call that wrote each record, by [`record_key`].
    writers: HashMap<u64, u64>,
    /// Records that a mocked call wrote, by type and id, while the revision has `observe` tools.
    mocked: Option<HashSet<(String, String)>>,
}

impl Session {
    pub fn new(revision: Arc<Revision>, start: Arc<Start>, library: Library) -> Self {
        let mut world = World::new(revision.pack.clone(), start.now);
        world.apply(start.writes.iter().cloned());
        let mocked = revision.observes.then(HashSet::default);
        let (draws, calls_by_tool, idempotency_keys, writers) = Default::default();
        Self {
            revision,
            start,
            library,
            world,
            seq: 0,
            last_call_id: 0,
            draws,
            calls_by_tool,
            idempotency_keys,
            writers,
            mocked,
        }
    }

    /// The same session before its first call.
    #[must_use]
    pub fn restarted(&self) -> Self {
        Self::new(self.revision.clone(), self.start.clone(), self.library.clone())
    }

    /// Takes the entry's writes.
    pub fn apply(&mut self, entry: &mut Entry) {
        (self.seq, self.last_call_id) = (entry.seq, entry.call_id);
        self.draws.clone_from(&entry.draws);
        if let Some(index) = self.revision.tools.get_index_of(&entry.tool) {
            *self.calls_by_tool.entry(index).or_default() += 1;
        }
        if let Some(key) = &entry.idempotency_key {
            self.idempotency_keys.insert(blake3::hash(key.as_bytes()), entry.seq);
        }
        if let Some(mocked) = self.mocked.as_mut().filter(|_| entry.mode == Mode::Mock) {
            mocked.extend(entry.writes.iter().map(|write| (write.entity.clone(), write.id.clone())));
        }
        self.writers.extend(entry.writes.iter().map(|write| (record_key(write), entry.seq)));
        self.world.apply(entry.writes.drain(..));
    }

    /// The call that first used this idempotency key.
    pub fn seq_of_key(&self, key: &str) -> Option<u64> {
        self.idempotency_keys.get(&blake3::hash(key.as_bytes())).copied()
    }

    pub fn circumstances(&self, now: Timestamp) -> Circumstances {
        Circumstances { seed: self.start.seed, now, draws: self.draws.clone() }
    }

    /// The ids that `new_id` has drawn, whether or not they were free.
    pub(crate) fn drawn_ids(&self) -> impl Iterator<Item = (TypeId, String)> {
        let pack = self.world.pack();
        let drawn = self.draws.ids.iter().filter_map(|(name, count)| Some((pack.type_named(name).ok()?, name, *count)));
        drawn.sorted().flat_map(move |(of, name, count)| {
            (0..count).map(move |position| (of, pack.id_style(of).nth(name, self.start.seed, position)))
        })
    }

    /// Roughly the bytes that this session holds of its own.
    pub fn weight(&self) -> usize {
        let start: usize = self.start.context.as_object().map_or(0, Object::len) * 256;
        size_of::<Self>() + start + self.world.weight() + self.idempotency_keys.len() * 64 + self.writers.len() * 24
    }

    fn without_effect(&self, result: Result<Json, ToolError>) -> Outcome {
        Outcome::without_effect(result.map(Returned::Text), self.draws.clone())
    }
}
