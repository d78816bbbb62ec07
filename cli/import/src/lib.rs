//! Turns what a team already has into a config: API documents, tool lists and production traces.

mod catalogue;
pub mod mcp;
mod openapi;
mod resources;
pub mod traces;

use mockyard_spec::{diagnostic::Diagnostic, json::Object, read::Source};
use serde_json::{Value, json};

pub use self::catalogue::tools;

/// The keys of a config that a source gives.
#[derive(Default)]
pub struct Imported {
    pub tools: Object,
    pub entity_types: Object,
    pub warnings: Vec<String>,
}

pub enum Document {
    Catalogue(Imported),
    Traces(Vec<traces::Conversation>),
}

impl Imported {
    pub fn config(&self) -> Value {
        let mut config = json!({ "tools": self.tools });
        if !self.entity_types.is_empty() {
            config["world_state"] = json!({ "entity_types": self.entity_types });
        }
        config
    }
}

/// Tells the kind of file from its content. `is_wanted` picks among the tools of an API, by name.
pub fn read(source: &Source, is_wanted: &dyn Fn(&str) -> bool) -> Result<Document, Diagnostic> {
    let whole = source.whole();
    let value = match (
        source.text.trim_start().starts_with(['{', '[']),
        source.lines().next().map(|line| line.json::<Value>()),
    ) {
        (true, Some(Ok(first))) if source.lines().nth(1).is_some() && !first.is_array() => {
            source.lines().map(|line| line.json::<Value>()).collect::<Result<_, _>>()?
        }
        (true, _) => whole.json::<Value>().or_else(|error| whole.yaml().map_err(|_| error))?,
        (false, _) => whole.yaml()?,
    };
    if traces::are_in(&value) {
        return traces::read(value, source).map(Document::Traces);
    }
    let imported = match value.get("openapi").or(value.get("swagger")) {
        Some(_) => openapi::import(&value, is_wanted),
        None => tools(&value, is_wanted),
    };
    imported.map(Document::Catalogue).map_err(|problem| match problem.path.is_empty() {
        true => Diagnostic::error(&source.name, problem.sentence("this file")),
        false => whole.root().problem(&problem),
    })
}
