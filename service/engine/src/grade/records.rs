//! Rules on the world that an attempt leaves.

use mockyard_spec::{json::Json, run::Difference, scenario::StatePatch};
use serde_json::Value;

use super::{
    Evidence, Graded, Shortfall,
    compare::{self, Match, Place},
};
use crate::{pack::TypeId, world::World};

impl Evidence {
    pub(super) fn has_records(&self, expected: &StatePatch) -> Graded {
        let (start, mut differences) = (self.end.restarted().world, Vec::new());
        for (name, records) in expected {
            let of = start.pack().type_named(name).map_err(Shortfall::unmeasured)?;
            if !self.can_see(of) {
                return Err(Self::unread(name));
            }
            for (id, wanted) in records {
                let held = self.end.world.get(of, id).map(|stored| stored.parse());
                let places = compare::places(Some(wanted), held.as_ref(), Match::Subset);
                differences.extend(places.iter().map(|place| self.blame(&start, of, id, place)));
            }
        }
        Shortfall::unless_same("the world differs", differences)
    }

    /// Names the last call that changed this place in the record.
    pub(super) fn blame(&self, start: &World, of: TypeId, id: &str, place: &Place) -> Difference {
        let name = &start.entity(of).name;
        let step = |value: Value, key: &String| match value {
            Value::Array(mut items) => items.get_mut(key.parse::<usize>().ok()?).map(Value::take),
            mut value => value.get_mut(key).map(Value::take),
        };
        let at_place = |record: Option<Value>| place.0.iter().try_fold(record?, step);
        let (mut held, mut writer) = (at_place(start.get(of, id).map(|stored| stored.parse())), None);
        for entry in &self.entries {
            if let Some(write) = entry.writes.iter().rfind(|write| write.id == id && write.entity == *name) {
                let written = at_place(write.record.as_ref().map(Json::parse));
                if !compare::places(held.as_ref(), written.as_ref(), Match::Whole).is_empty() {
                    (held, writer) = (written, Some(entry));
                }
            }
        }
        let (seq, tool) = writer.map(|entry| (entry.seq, entry.tool.clone())).unzip();
        Difference { seq, tool, ..compare::describe(&format!("{name}.{id}"), place) }
    }
}
