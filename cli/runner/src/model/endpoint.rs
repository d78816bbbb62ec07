//! One model, behind OpenAI's Chat Completions or Anthropic's Messages.

use std::time::Duration;

use mockyard_client::{http_client, retrying, variable};
use mockyard_spec::{
    config::{Model, ModelApi},
    run::Finding,
    words,
};
use reqwest::{StatusCode, Url};
use serde_json::{Value, json};

use super::Said;

const TIMEOUT: Duration = Duration::from_secs(300);
const DEFAULT_MAX_TOKENS: u64 = 4_096;

pub struct Endpoint {
    pub model: String,
    pub max_tokens: u64,
    api: ModelApi,
    url: Url,
    key: Option<String>,
    temperature: Option<f64>,
    http: reqwest::Client,
}

pub struct Completion {
    pub text: String,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

pub enum Refusal {
    /// No other call would do better.
    Lasting(String),
    Passing(String),
}

impl Endpoint {
    pub fn new(model: &Model) -> Result<Self, Finding> {
        let api =
            model.api.unwrap_or(if model.model.starts_with("claude") { ModelApi::Anthropic } else { ModelApi::Openai });
        let (url_variable, home, path, key_variable) = match api {
            ModelApi::Openai => ("OPENAI_BASE_URL", "https://api.openai.com/v1", "chat/completions", "OPENAI_API_KEY"),
            ModelApi::Anthropic => {
                ("ANTHROPIC_BASE_URL", "https://api.anthropic.com", "v1/messages", "ANTHROPIC_API_KEY")
            }
        };
        let base = model.base_url.clone().or_else(|| variable(url_variable));
        let key = match (model.api_key_env.as_deref(), &model.base_url) {
            // A provider's key never goes to a server that only the config names.
            (None, Some(_)) => None,
            (None, None) if base.is_some() => variable(key_variable),
            (named, _) => {
                let name = named.unwrap_or(key_variable);
                let missing = || {
                    Finding::new(
                        "missing_key",
                        format!("the model `{}` needs a key, and {name} is not set", model.model),
                    )
                };
                Some(variable(name).ok_or_else(missing)?)
            }
        };
        let invalid =
            |reason: String| Finding::new("no_model", format!("the base URL of the model `{}` {reason}", model.model));
        let url = Url::parse(&format!("{}/{path}", base.as_deref().unwrap_or(home).trim_end_matches('/'))).ok();
        let url = url
            .filter(|url| ["http", "https"].contains(&url.scheme()))
            .ok_or_else(|| invalid(format!("is not a URL such as {home}")))?;
        let http = http_client(&url, TIMEOUT).map_err(|cause| invalid(format!("cannot be used: {cause}")))?;
        let max_tokens = model.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS);
        Ok(Self { model: model.model.clone(), max_tokens, api, url, key, temperature: model.temperature, http })
    }

    pub async fn complete(&self, brief: &str, chat: &[Said], longest: u64) -> Result<Completion, Refusal> {
        let messages = chat.iter().map(|said| match said {
            Said::Own(text) => json!({ "role": "assistant", "content": text }),
            Said::Other(text) => json!({ "role": "user", "content": text }),
        });
        let request = self.http.post(self.url.clone());
        let (request, mut body) = match self.api {
            ModelApi::Openai => {
                // OpenAI's own reasoning models refuse the older name, and some compatible servers lack the newer.
                let limit =
                    if self.url.host_str() == Some("api.openai.com") { "max_completion_tokens" } else { "max_tokens" };
                let messages: Value =
                    [json!({ "role": "system", "content": brief })].into_iter().chain(messages).collect();
                (
                    self.key.iter().fold(request, |request, key| request.bearer_auth(key)),
                    json!({ "messages": messages, limit: longest }),
                )
            }
            ModelApi::Anthropic => (
                self.key.iter().fold(request.header("anthropic-version", "2023-06-01"), |request, key| {
                    request.header("x-api-key", key)
                }),
                json!({ "system": brief, "messages": messages.collect::<Value>(), "max_tokens": longest }),
            ),
        };
        body["model"] = self.model.as_str().into();
        if let Some(temperature) = self.temperature {
            body["temperature"] = temperature.into();
        }

        let is_passing = |status: StatusCode| status.is_server_error() || [408, 409, 429].contains(&status.as_u16());
        let about = |what: String| {
            let what = self.key.iter().fold(what, |what, key| what.replace(key, "…"));
            format!(
                "the model `{}` at {} {}",
                self.model,
                self.url.origin().ascii_serialization(),
                words::clip(&what, 500)
            )
        };
        let unreachable = |cause: reqwest::Error| {
            let refusal = if cause.is_connect() { Refusal::Lasting } else { Refusal::Passing };
            refusal(about(format!("did not answer: {}", anyhow::Error::from(cause).root_cause())))
        };
        let response = retrying(request.json(&body), is_passing).await.map_err(unreachable)?;
        let (status, text) = (response.status(), response.text().await.map_err(unreachable)?);
        match serde_json::from_str(&text).ok().and_then(|reply| self.read(&reply)).filter(|_| status.is_success()) {
            Some(completion) => Ok(completion),
            None if [401, 402, 403, 404].contains(&status.as_u16()) => {
                Err(Refusal::Lasting(about(format!("answered {status}: {text}"))))
            }
            None => Err(Refusal::Passing(about(format!("gave no completion, but {status}: {text}")))),
        }
    }

    fn read(&self, reply: &Value) -> Option<Completion> {
        let (content, input, output) = match self.api {
            ModelApi::Openai => {
                (&reply["choices"].get(0)?.get("message")?["content"], "prompt_tokens", "completion_tokens")
            }
            ModelApi::Anthropic => (reply.get("content")?, "input_tokens", "output_tokens"),
        };
        let blocks = || content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str()).collect();
        let text = content.as_str().map_or_else(blocks, str::to_owned);
        Some(Completion {
            text,
            input_tokens: reply["usage"][input].as_u64(),
            output_tokens: reply["usage"][output].as_u64(),
        })
    }
}
