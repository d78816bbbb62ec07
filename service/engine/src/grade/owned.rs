//! Records that the agent's own store holds, which only the harness can read.

use indexmap::IndexMap;
use mockyard_spec::{
    config::Owner,
    definition::OBSERVATION,
    json::{self, Json},
};
use serde_json::Value;

use super::{Evidence, Shortfall};
use crate::{pack::TypeId, revision::Revision, world::Write};

/// `None` if the mock holds the whole world.
pub fn owned_types(revision: &Revision) -> Option<Vec<TypeId>> {
    let (world, pack) = (&revision.config.world_state, &revision.pack);
    let is_owned = |of: &TypeId| match &pack.entity(*of).name {
        name if world.owned_types.is_empty() => name != OBSERVATION,
        name => world.owned_types.contains(name),
    };
    (world.owner != Owner::Mock || !world.owned_types.is_empty()).then(|| pack.types().filter(is_owned).collect())
}

impl Evidence {
    /// Lays what `read_state` returned over the final world.
    pub fn take_owned(&mut self, state: &Value) -> Result<(), String> {
        for of in owned_types(&self.end.revision).unwrap_or_default() {
            let (world, entity) = (&self.end.world, self.end.world.entity(of));
            let table: Option<IndexMap<String, &Value>> = match &state[&entity.name] {
                Value::Object(records) => Some(records.iter().map(|(id, record)| (id.clone(), record)).collect()),
                Value::Array(records) => records.iter().map(|record| Some((entity.id_in(record)?, record))).collect(),
                _ => None,
            };
            let table = table.ok_or_else(|| {
                format!("`read_state` must give `{}`, as records by id or as a list of records with ids", entity.name)
            })?;
            let write = |id: &str, record| Write { entity: entity.name.clone(), id: id.to_owned(), record };
            let gone =
                world.all(of).filter(|stored| !table.contains_key(stored.id)).map(|stored| write(stored.id, None));
            let changed = (table.iter())
                .filter(|(id, record)| world.get(of, id).is_none_or(|stored| !json::same(&stored.parse(), record)))
                .map(|(id, record)| write(id, Some(Json::of(record))));
            let writes: Vec<Write> = gone.chain(changed).collect();
            self.end.world.apply(writes);
        }
        self.knows_owned = true;
        Ok(())
    }

    pub(super) fn can_see(&self, of: TypeId) -> bool {
        self.knows_owned || owned_types(&self.end.revision).is_none_or(|owned| !owned.contains(&of))
    }

    pub(super) fn unread(name: &str) -> Shortfall {
        Shortfall::unmeasured(format!("the agent's own store holds `{name}`, and the harness has no `read_state`"))
    }
}
