//! One call's view of its world. The call sees its own writes, and the world is left as it was:
//! they count only once the journal has them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use mockyard_spec::{
    json::{Json, Problem},
    limits,
    shape::Reading,
    wire::ToolError,
    words,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    corpus::Library,
    draws::Stream,
    pack::{Pack, TypeId},
    world::{Stored, Undo, World, Write},
};

/// How far a session has drawn from its seed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Draws {
    pub random: u64,
    /// By entity type.
    pub ids: BTreeMap<String, u64>,
}

/// What a call starts from, besides the records.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Circumstances {
    pub seed: u64,
    #[serde(with = "jiff::fmt::serde::timestamp::nanosecond::required")]
    pub now: Timestamp,
    pub draws: Draws,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notification {
    pub surface: String,
    pub payload: Json,
}

/// A call's result.
#[derive(Debug, Serialize, Deserialize)]
pub enum Returned {
    Text(Json),
    /// A default record, whole, by its position. It is the commonest result, and every process has the pack.
    Shared(TypeId, usize),
}

impl Returned {
    pub fn record(of: TypeId, stored: Stored) -> Self {
        match stored.shared {
            Some(position) => Self::Shared(of, position),
            None => Self::Text(Json::from_trusted(stored.text.into_owned())),
        }
    }

    pub fn into_json(self, pack: &Pack) -> Json {
        match self {
            Self::Text(json) => json,
            Self::Shared(of, position) => Json::from_trusted(pack.record(of, position).text.to_owned()),
        }
    }
}

/// All that came of a call.
#[derive(Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub result: Result<Returned, ToolError>,
    pub writes: Vec<Write>,
    pub notifications: Vec<Notification>,
    pub draws: Draws,
}

impl Outcome {
    pub fn without_effect(result: Result<Returned, ToolError>, draws: Draws) -> Self {
        Self { result, writes: Vec::new(), notifications: Vec::new(), draws }
    }
}

pub struct Transaction<'a> {
    pub world: &'a mut World,
    pub library: &'a Library,
    pub seed: u64,
    pub now: Timestamp,
    draws: Draws,
    ids_before: BTreeMap<String, u64>,
    undo: Vec<Undo>,
    writes: Vec<Write>,
    notifications: Vec<Notification>,
    effect_bytes: usize,
}

impl<'a> Transaction<'a> {
    pub fn begin(
        world: &'a mut World,
        library: &'a Library,
        Circumstances { seed, now, draws }: Circumstances,
    ) -> Self {
        let ids_before = draws.ids.clone();
        Self {
            world,
            library,
            seed,
            now,
            draws,
            ids_before,
            undo: Vec::new(),
            writes: Vec::new(),
            notifications: Vec::new(),
            effect_bytes: 0,
        }
    }

    /// Checks `record` against its entity type and stores it, under its own id if none is given.
    pub fn put(&mut self, of: TypeId, id: Option<&str>, record: &mut Value, reading: Reading) -> Result<(), Problem> {
        let id = self.world.entity(of).admit(id, record, reading, self.now)?;
        self.put_checked(of, id, Json::of(record))
    }

    /// For a record that is known to fit its type as it stands.
    pub fn put_checked(&mut self, of: TypeId, id: String, record: Json) -> Result<(), Problem> {
        if record.text().len() > limits::RECORD_BYTES {
            return Err(Problem::new(format!("is larger than {}", limits::size(limits::RECORD_BYTES))));
        }
        self.write(of, id, Some(record)).map_err(Problem::new)
    }

    /// Says whether there was such a record.
    pub fn delete(&mut self, of: TypeId, id: &str) -> Result<bool, Problem> {
        let exists = self.world.get(of, id).is_some();
        if exists {
            self.write(of, id.to_owned(), None).map_err(Problem::new)?;
        }
        Ok(exists)
    }

    pub fn new_id(&mut self, of: TypeId) -> String {
        let pack = self.world.pack();
        let name = &pack.entity(of).name;
        let position = self.draws.ids.entry(name.clone()).or_default();
        loop {
            let id = pack.id_style(of).nth(name, self.seed, *position);
            *position += 1;
            if !self.world.is_taken(of, &id) {
                return id;
            }
        }
    }

    pub fn random(&mut self) -> f64 {
        self.draws.random += 1;
        Stream::new(self.seed, &["random"], self.draws.random).fraction()
    }

    pub fn notify(&mut self, surface: &str, payload: Json) -> Result<(), String> {
        if let Some(declared) =
            self.world.pack().surfaces().filter(|declared| !declared.iter().any(|name| name == surface))
        {
            return Err(format!("`{surface}` is not among `user_surfaces`; {}", words::suggest(surface, declared)));
        }
        self.spend(64 + surface.len() + payload.text().len())
            .map_err(|complaint| format!("the notification {complaint}"))?;
        self.notifications.push(Notification { surface: surface.to_owned(), payload });
        Ok(())
    }

    /// After an error nothing is written. Its random draws still count, or a handler that fails
    /// by chance would fail for ever.
    pub fn finish(&mut self, result: Result<Returned, ToolError>) -> Outcome {
        use std::mem::take;
        if result.is_err() {
            return Outcome::without_effect(
                result,
                Draws { random: self.draws.random, ids: take(&mut self.ids_before) },
            );
        }
        Outcome {
            result,
            writes: take(&mut self.writes),
            notifications: take(&mut self.notifications),
            draws: take(&mut self.draws),
        }
    }

    fn write(&mut self, of: TypeId, id: String, record: Option<Json>) -> Result<(), String> {
        let write = Write { entity: self.world.entity(of).name.clone(), id, record };
        self.spend(write.weight())?;
        self.undo.push(self.world.write(of, write.clone()));
        self.writes.push(write);
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.effect_bytes += bytes;
        match self.effect_bytes > limits::EFFECT_BYTES {
            true => Err(format!("takes one call's writes past {}", limits::size(limits::EFFECT_BYTES))),
            false => Ok(()),
        }
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        self.undo.drain(..).rev().for_each(|undo| self.world.undo(undo));
    }
}
