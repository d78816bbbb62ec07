//! The keys under `tools`.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::or_text;
use crate::{
    field::{Field, Fields},
    json::{self, Object},
    route::Http,
};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ToolConfig {
    pub mode: Mode,
    pub descriptor: Option<Descriptor>,
    pub behavior: Option<Behavior>,
    /// Where else it is served, under a session's URL.
    pub http: Option<Http>,
    /// For an `observe` tool: the entity type that its results hold.
    pub capture: Option<String>,
    /// The keys of the agent's own state that the tool writes: each with the result field that fills it, or with `{value: …}`.
    pub state_updates: StateUpdates,
    /// The agent's framework asks the user before the tool runs, which judges then do not take for a re-ask.
    pub needs_approval: bool,
    /// It is the tool's own code that asks, so the harness asks in its place.
    pub asks: bool,
    /// How the tool's error reaches the agent.
    pub on_error: OnError,
}

/// A list of keys stands for the result's fields of the same names.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(inline, !try_from)]
pub struct StateUpdates(#[schemars(schema_with = "state_updates_schema")] pub Object);

impl TryFrom<Value> for StateUpdates {
    type Error = &'static str;

    fn try_from(given: Value) -> Result<Self, Self::Error> {
        let is_source = |source: &Value| match source {
            Value::Object(fixed) => fixed.keys().eq(["value"]),
            field => field.is_string(),
        };
        let updates = match given {
            Value::Null => Some(Object::new()),
            Value::Array(keys) => keys.into_iter().map(|key| Some((key.as_str()?.to_owned(), key))).collect(),
            Value::Object(sources) => sources.values().all(is_source).then_some(sources),
            _ => None,
        };
        updates.map(Self).ok_or("must list keys, or give each key a result field's name or `{value: …}`")
    }
}

fn state_updates_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({
        "type": ["object", "array"],
        "items": { "type": "string" },
        "additionalProperties": { "type": ["string", "object"], "required": ["value"] },
    })
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// The mock environment answers.
    #[default]
    Mock,
    /// The tool's real code runs.
    Real,
    /// The tool's real code runs, and its results are captured into the world.
    Observe,
}

impl std::fmt::Display for Mode {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnError {
    /// As the framework's error result.
    #[default]
    Result,
    /// As an exception.
    Raise,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Descriptor {
    pub description: Option<String>,
    pub args: Option<Fields>,
    /// A whole JSON Schema, in place of `args`.
    pub input_schema: Option<Object>,
    /// The result's fields by name, or one field's form for a result that is not an object.
    #[schemars(schema_with = "returns_schema")]
    pub returns: Option<Value>,
    pub business_rules: Vec<String>,
    pub error_cases: Vec<ErrorCase>,
}

fn returns_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({ "anyOf": [generator.subschema_for::<Fields>(), generator.subschema_for::<Field>()] })
}

/// An error that the tool can give.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(transform = or_text)]
pub struct ErrorCase {
    pub when: Option<String>,
    pub message: Option<String>,
    pub code: Option<String>,
    /// At the tool's `http` route: the response's status.
    pub status: Option<u16>,
    /// At the tool's `http` route: the response's body, in which `$message` and `$status` are filled in.
    pub body: Option<Value>,
}

impl ErrorCase {
    /// What the tool says.
    pub fn text(&self) -> Option<&str> {
        self.message.as_deref().or(self.when.as_deref())
    }
}

/// How a tool is answered without code. Give one of the first nine keys.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Behavior {
    /// Returns one record of this entity type.
    pub get: Option<String>,
    /// Returns the records whose fields equal the arguments.
    pub list: Option<String>,
    /// As `list`, and a text argument must match words in the record.
    pub search: Option<String>,
    pub create: Option<String>,
    pub update: Option<String>,
    pub delete: Option<String>,
    /// Searches the corpus for the words of a text argument.
    pub corpus: bool,
    /// Sends the arguments to this one of `user_surfaces`.
    pub notify: Option<String>,
    /// Always returns this.
    #[serde(deserialize_with = "json::present")]
    pub result: Option<Value>,
    /// The field that an argument stands for, where their names differ.
    pub map: IndexMap<String, String>,
    /// Field values that a record must have: a filter for reads, a precondition for writes.
    #[serde(rename = "where")]
    pub conditions: Object,
    /// The error's message when a record fails `where`.
    pub otherwise: Option<String>,
    /// Field values that `create` or `update` always writes.
    pub set: Object,
}

/// The entity types that a tool touches.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ToolLinks {
    pub reads: Vec<String>,
    pub writes: Vec<String>,
}
