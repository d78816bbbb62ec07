//! `plurai.config.yaml`, as it is written. Doc comments here become the JSON Schema's descriptions.

mod agent;
mod models;
mod tool;
mod world;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, json_schema};
use serde::Deserialize;
use serde_json::Value;

pub use self::{agent::*, models::*, tool::*, world::*};
use crate::{diagnostic::Diagnostics, json::Problem, read::Document, time::Moment};

pub const NONINTERACTIVE_VARIABLE: &str = "PLURAI_SIM_NONINTERACTIVE";

/// Describes an agent, its tools and its mock environment.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "plurai.config.yaml")]
pub struct Config {
    /// With `true`, personal data must be scrubbed before anything is uploaded.
    pub anonymize: Option<bool>,
    /// Approves fixes to the harness when nobody can be asked. Only the boolean `true` approves.
    #[schemars(with = "Option<bool>")]
    approve_harness_edits: Value,
    pub workspace: Workspace,
    /// The name of the project under test.
    pub project: Option<String>,
    pub shape: AgentShape,
    pub agent: Agent,
    pub agent_context: AgentContext,
    #[serde(rename = "agent.io")]
    pub agent_io: AgentIo,
    /// The agent's tools, by name.
    pub tools: IndexMap<String, ToolConfig>,
    /// Actions that the agent emits which are not tool calls. `[]` declares that there are none.
    pub render_actions: Option<Vec<String>>,
    pub world_state: WorldState,
    pub harness: Harness,
    /// A record of the documents pasted into the agent's prompt. Nothing reads it.
    pub knowledge: Value,
    /// Patterns that recognise members of a closed set, by the set's name.
    pub closed_class_detectors: IndexMap<String, Detector>,
    /// How tools connect through shared records, by tool.
    pub tool_graph: IndexMap<String, ToolLinks>,
    /// Middleware in the agent that reads a tool's result or a store.
    pub guards: Vec<Guard>,
    pub stubs: Stubs,
    pub egress: Egress,
    pub models: Models,
    /// When the scan ran.
    pub scanned_at: Option<Moment>,
    /// For an Agentforce agent: whether to use articles published outside its audience.
    pub knowledge_out_of_audience: Option<Inclusion>,
}

/// The workspace's label, alone or with who runs the commands. The token decides the workspace.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(transform = or_text)]
pub struct Workspace {
    pub name: Option<String>,
    pub run_driver: Option<RunDriver>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunDriver {
    Interactive,
    /// Every question takes its default.
    Headless,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Inclusion {
    Include,
    Exclude,
}

impl Config {
    pub fn read(document: &Document, found: &mut Diagnostics) -> Option<Self> {
        let root = document.root();
        let config: Self = root.read(&found.take(document.yaml())?, found)?;
        if !matches!(config.approve_harness_edits, Value::Bool(_) | Value::Null) {
            let message = "`approve_harness_edits` is not a boolean, so it approves nothing";
            found.push(root.at("approve_harness_edits").error(message).help("write `true`, without quotes").warning());
        }
        if config.agent_io.opens.is_some() && config.agent_io.may_open == Some(false) {
            let message = "`opens: always` implies `may_open: true`, so this has no effect";
            found.push(root.down(["agent.io", "may_open"]).error(message).warning());
        }
        for (name, detector) in &config.closed_class_detectors {
            if let Err(error) = fancy_regex::Regex::new(&detector.pattern) {
                let problem = Problem::new(format!("is not a regular expression: {error}"));
                found.push(root.down(["closed_class_detectors", name, "pattern"]).problem(&problem));
            }
        }
        config.world_state.check(&root.at("world_state"), found);
        Some(config)
    }

    pub fn approves_harness_edits(&self) -> bool {
        self.approve_harness_edits == Value::Bool(true)
    }

    /// `variable` is the value of [`NONINTERACTIVE_VARIABLE`]. What the file says wins over it.
    pub fn run_driver(&self, variable: Option<&str>) -> RunDriver {
        let unattended = if variable == Some("1") { RunDriver::Headless } else { RunDriver::Interactive };
        self.workspace.run_driver.unwrap_or(unattended)
    }

    /// The JSON Schema, for editors.
    pub fn schema() -> Value {
        let close = |schema: &mut Schema| {
            if schema.get("properties").is_some() {
                schema.insert("additionalProperties".to_owned(), false.into());
            }
            schema.remove("default");
        };
        let settings = schemars::generate::SchemaSettings::draft07();
        let settings = settings.with_transform(schemars::transform::RecursiveTransform(close));
        settings.into_generator().into_root_schema_for::<Self>().to_value()
    }
}

/// Lets the schema take the one-scalar form that `read::typed` reads.
pub(crate) fn or_text(schema: &mut Schema) {
    let description = schema.remove("description").unwrap_or_default();
    *schema = json_schema!({ "description": description, "anyOf": [{ "type": "string" }, schema] });
}
