//! The keys under `world_state`.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::or_text;
use crate::{diagnostic::Diagnostics, field::Fields, read::Place, time::Moment, words};

/// The records that the mock holds, and how they are reset.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct WorldState {
    pub entity_types: IndexMap<String, EntityConfig>,
    /// Where a session's clock starts. By default, at the real time.
    pub now: Option<Moment>,
    pub owner: Owner,
    /// With `owner: agent` or `external`: how many identical copies of the store exist.
    pub slots: Option<u64>,
    /// In a split world, the entity types that your own store holds.
    pub owned_types: Vec<String>,
    /// What a person sees or receives outside the chat. `[]` means nothing.
    pub user_surfaces: Option<Vec<UserSurface>>,
}

/// Who owns the state that a scenario changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    #[default]
    Mock,
    Agent,
    External,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EntityConfig {
    pub description: Option<String>,
    /// The field or fields that identify a record. By default `id`, else `<type>_id`.
    #[schemars(schema_with = "key_schema")]
    pub key: Vec<String>,
    pub fields: Fields,
    /// Default records: a list, a mapping from id to record, or the path of a JSON, JSON Lines, YAML or CSV file.
    #[schemars(schema_with = "records_schema")]
    pub records: Value,
}

pub(super) fn key_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({ "type": ["string", "array"], "items": { "type": "string" } })
}

fn records_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({ "type": ["string", "array", "object", "null"] })
}

/// A screen or a channel: its name, alone or with details.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(transform = or_text)]
pub struct UserSurface {
    pub name: String,
    /// Such as `screen`, `email` or `sms`.
    pub kind: Option<String>,
    pub description: Option<String>,
}

impl WorldState {
    pub(super) fn check(&self, place: &Place, found: &mut Diagnostics) {
        match self.slots {
            Some(0) => found.push(place.at("slots").error("`slots` must be 1 or more")),
            Some(_) if self.owner == Owner::Mock => {
                found.push(place.at("slots").error("`slots` applies only with `owner: agent` or `external`").warning());
            }
            _ => {}
        }
        for (index, name) in self.owned_types.iter().enumerate() {
            if !self.entity_types.contains_key(name) {
                let unknown = place.at("owned_types").at(index).error(format!("unknown entity type `{name}`"));
                found.push(unknown.help(words::suggest(name, self.entity_types.keys())));
            }
        }
    }
}
