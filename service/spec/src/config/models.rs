//! The models that play the user and the judge, and that write a suite. Only the command line calls them.

use schemars::JsonSchema;
use serde::Deserialize;

use super::or_text;

/// Give one model, and it plays both parts.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Models {
    pub user: Option<Model>,
    pub judge: Option<Model>,
    /// Writes handlers, scenarios and rubrics for `mockyard generate`.
    pub generator: Option<Model>,
    /// The most tokens that they may use in one command.
    pub token_budget: Option<u64>,
}

impl Models {
    /// The one that plays a part which has none of its own.
    pub fn any(&self) -> Option<&Model> {
        self.user.as_ref().or(self.judge.as_ref()).or(self.generator.as_ref())
    }
}

/// A model's name, alone or with details.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(transform = or_text)]
pub struct Model {
    pub model: String,
    /// By default `anthropic` for a name that starts with `claude`, and otherwise `openai`.
    pub api: Option<ModelApi>,
    pub base_url: Option<String>,
    /// The variable that holds the key. With `base_url`, no key is sent unless this is given.
    pub api_key_env: Option<String>,
    pub temperature: Option<f64>,
    /// The longest reply, in tokens.
    pub max_tokens: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ModelApi {
    /// Chat Completions, from any compatible server.
    Openai,
    Anthropic,
}
