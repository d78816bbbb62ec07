//! A session's records and changes, as JSON.

use indexmap::IndexMap;
use mockyard_spec::json::{self, Json};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::Session;
use crate::{pack::TypeId, world::Stored};

impl Session {
    /// `{type: {id: record}}`, for `types`.
    pub fn records(&self, types: impl Iterator<Item = TypeId>) -> Json {
        let tables = types.map(|of| (&self.world.entity(of).name, Table(self, of)));
        Json::of(&tables.collect::<IndexMap<_, _>>())
    }

    /// The same for what differs from the session's start. A deleted record is null.
    pub fn changes(&self, types: impl Iterator<Item = TypeId>) -> Json {
        let start = self.restarted().world;
        let changed = |of: TypeId| {
            let compared = self.world.written(of).map(|id| (id, start.get(of, id), self.world.get(of, id)));
            let differing = compared.filter(|(_, before, after)| match (before, after) {
                (Some(before), Some(after)) => {
                    before.text != after.text && !json::same(&before.parse(), &after.parse())
                }
                (before, after) => before.is_some() != after.is_some(),
            });
            differing.map(|(id, _, after)| (id, after.map(Record))).collect::<IndexMap<_, _>>()
        };
        let tables =
            types.map(|of| (&self.world.entity(of).name, changed(of))).filter(|(_, changed)| !changed.is_empty());
        Json::of(&tables.collect::<IndexMap<_, _>>())
    }
}

struct Table<'a>(&'a Session, TypeId);

impl Serialize for Table<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.world.all(self.1).map(|stored| (stored.id, Record(stored))))
    }
}

struct Record<'a>(Stored<'a>);

impl Serialize for Record<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(&self.0.text).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}
