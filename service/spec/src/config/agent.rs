//! The keys that describe the agent and how it is run.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::or_text;
use crate::field::Fields;

/// How the runner drives the agent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentShape {
    /// A conversation.
    #[default]
    Dialog,
    /// One structured input, one structured output.
    Pipeline,
}

/// Where the agent lives and how it is built.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Agent {
    pub framework: Option<String>,
    pub module: Option<String>,
    pub graph_variable: Option<String>,
    pub state_class: Option<String>,
    pub checkpointer: Option<String>,
    pub entry_point: Option<String>,
    /// For `framework: http`: where each turn is posted. `${NAME}` is an environment variable.
    pub url: Option<String>,
    pub headers: IndexMap<String, String>,
    /// For `framework: command`: the program and its arguments. For `claude-code`: the command that takes the first message.
    #[schemars(schema_with = "super::world::key_schema")]
    pub command: Vec<String>,
    /// For `framework: n8n`: the export, from the project's root.
    pub workflow: Option<String>,
    /// For `framework: claude-code`: the plugin's folder, from the project's root.
    pub plugin: Option<String>,
    /// For `framework: claude-code`: each MCP server's tools.
    pub servers: IndexMap<String, Vec<String>>,
    /// For `framework: agentforce`: the agent's API name.
    pub name: Option<String>,
}

/// What the agent expects before the first turn, such as the signed-in user.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AgentContext {
    pub fields: Fields,
}

/// What the agent can be handed in a message. The key is `agent.io` at the root, dot included.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AgentIo {
    pub input: Vec<InputPart>,
    /// For a `pipeline`: the keys of its input.
    pub fields: Fields,
    /// The agent can start the conversation with no user message.
    pub(super) may_open: Option<bool>,
    /// The agent opens every conversation. Implies `may_open`.
    pub opens: Option<Opens>,
}

impl Default for AgentIo {
    fn default() -> Self {
        Self { input: vec![InputPart::Text], fields: Fields::new(), may_open: None, opens: None }
    }
}

impl AgentIo {
    pub fn may_open(&self) -> bool {
        self.opens.is_some() || self.may_open == Some(true)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum InputPart {
    Text,
    ImageUrl,
    File,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Opens {
    Always,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Harness {
    /// A runner of your own that `simulate.py` imports, relative to `plurai_sim/`.
    pub entry_wrapper: Option<String>,
}

/// A regular expression, alone or with a description.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(transform = or_text)]
pub struct Detector {
    pub pattern: String,
    pub description: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Guard {
    pub name: Option<String>,
    pub module: Option<String>,
    pub description: Option<String>,
    /// The tools or stores that it reads.
    pub reads: Vec<String>,
}

/// What is replaced at import time, so that the agent loads without production infrastructure.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Stubs {
    pub modules: Vec<String>,
    /// Single attributes, as `module.name`.
    pub attributes: Vec<String>,
    /// Environment variables, with their stand-in values.
    pub env: IndexMap<String, String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Egress {
    /// Production hosts that a run blocks.
    pub block_hosts: Vec<String>,
    /// Hosts that you deliberately leave reachable.
    pub allow_hosts: Vec<String>,
    /// Where the agent's own model is, if not at a well-known provider or in a base URL variable.
    pub model_hosts: Vec<String>,
}
