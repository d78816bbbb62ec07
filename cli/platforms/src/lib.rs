//! Agents that no harness can import: those on a platform, behind an endpoint, or in a command. Each is handed its
//! attempt's session, and calls its tools there itself.

pub mod agentforce;
pub mod claude;
mod declared;
pub mod n8n;
mod process;

pub use self::process::Group;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    sync::Arc,
};

use mockyard_engine::{grade, revision::Revision};
use mockyard_spec::{
    failure::Failure,
    read::Source,
    run::{Finding, Rendered},
    wire::{OpenedSession, ToolError},
};
use serde::Deserialize;
use serde_json::Value;

/// The values of `agent.framework` that need no harness.
pub const FRAMEWORKS: [&str; 5] = ["http", "command", n8n::FRAMEWORK, claude::FRAMEWORK, agentforce::FRAMEWORK];

pub struct Setup {
    pub revision: Arc<Revision>,
    pub root: PathBuf,
    /// `plurai_sim/`, and the working environment's folder.
    pub project: PathBuf,
    pub folder: PathBuf,
    /// `.plurai/`.
    pub local_state: PathBuf,
    pub service: String,
    /// The environment that an agent may have.
    pub variables: Vec<(OsString, OsString)>,
    /// Whether what it prints goes to this process's standard error.
    pub shows_output: bool,
}

pub enum Platform {
    Declared(declared::Declared),
    N8n(n8n::Instance),
    Claude(claude::Claude),
    Agentforce(Box<agentforce::Agentforce>),
}

/// One attempt's conversation.
pub enum Chat<'a> {
    Declared(declared::Chat<'a>),
    N8n(n8n::Chat<'a>),
    Claude(claude::Chat<'a>),
    Agentforce(agentforce::Chat<'a>),
}

/// It has the keys of the harness protocol's `reply`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Turn {
    pub replies: Vec<String>,
    pub output: Option<Value>,
    pub interrupt: Option<Value>,
    pub render_actions: Vec<Rendered>,
    pub usage: Vec<Used>,
    /// The agent's own failure.
    #[serde(skip)]
    pub raised: Option<String>,
    #[serde(skip)]
    pub observed: Vec<Observed>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Used {
    pub model: Option<String>,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

/// A call that ran for real.
pub struct Observed {
    pub tool: String,
    pub args: Value,
    pub outcome: Result<Value, ToolError>,
}

pub enum Trouble {
    /// No other attempt would fare better.
    Stop(Finding),
    Unmeasured(String),
}

impl Trouble {
    fn stop(kind: &str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Stop(Finding::new(kind, message).hint(hint))
    }
}

impl From<Trouble> for Failure {
    fn from(trouble: Trouble) -> Self {
        let finding = match trouble {
            Trouble::Stop(finding) => finding,
            Trouble::Unmeasured(message) => Finding::new("failed", message),
        };
        let mut failure = Self::new(mockyard_spec::failure::Exit::NotMeasured, &finding.kind, finding.message);
        failure.error.hint = finding.hint;
        failure
    }
}

impl Platform {
    /// `None` for an agent that has a harness. It makes no request.
    pub fn of(setup: Setup) -> Result<Option<Self>, Failure> {
        let revision = setup.revision.clone();
        let Some(framework) = revision.config.agent.framework.as_deref().filter(|name| FRAMEWORKS.contains(name))
        else {
            return Ok(None);
        };
        std::fs::remove_file(setup.local_state.join("logs/agent.log")).ok();
        if grade::owned_types(&revision).is_some() {
            return Err(Failure::usage(format!(
                "with `framework: {framework}` nothing can reset a store of the agent's own"
            ))
            .hint("let the mock be the `owner` of the whole world"));
        }
        Ok(Some(match framework {
            n8n::FRAMEWORK => Self::N8n(n8n::Instance::new(setup)?),
            claude::FRAMEWORK => Self::Claude(claude::Claude::new(setup)?),
            agentforce::FRAMEWORK => Self::Agentforce(Box::new(agentforce::Agentforce::new(setup)?)),
            _ => Self::Declared(declared::Declared::new(setup)?),
        }))
    }

    /// Once, before any attempt: whether the agent can be run with nothing real happening that should not.
    pub async fn prove(&self) -> Result<(), Trouble> {
        match self {
            Self::N8n(instance) => instance.prove().await,
            Self::Agentforce(agent) => agent.prove().await,
            Self::Declared(_) | Self::Claude(_) => Ok(()),
        }
    }

    /// Whatever comes of it, [`Self::clear`] must follow.
    pub async fn begin(&self, session: &OpenedSession, context: &Value) -> Result<Chat<'_>, Trouble> {
        Ok(match self {
            Self::Declared(agent) => Chat::Declared(agent.begin(session)),
            Self::N8n(instance) => Chat::N8n(instance.begin(session).await?),
            Self::Claude(claude) => Chat::Claude(claude.begin(session)?),
            Self::Agentforce(agent) => Chat::Agentforce(agent.begin(session, context).await?),
        })
    }

    /// Removes from the platform what was made for this session, or with `None` for any. Says what could not be.
    pub async fn clear(&self, session_id: Option<&str>) -> Vec<Finding> {
        match self {
            Self::N8n(instance) => instance.clear(session_id).await,
            Self::Agentforce(agent) => agent.clear(session_id).await,
            Self::Declared(_) | Self::Claude(_) => Vec::new(),
        }
    }
}

impl Chat<'_> {
    /// `payload` is what a harness's `invoke_agent` would get.
    pub async fn turn(&mut self, payload: &Value) -> Result<Turn, Trouble> {
        match self {
            Self::Declared(chat) => chat.turn(payload).await,
            Self::N8n(chat) => chat.turn(payload).await,
            Self::Claude(chat) => chat.turn(payload).await,
            Self::Agentforce(chat) => chat.turn(payload).await,
        }
    }
}

/// For an agent that takes only text. `None` when the agent is to open.
fn text_of(payload: &Value) -> Option<String> {
    // A choice alone is also given as the message.
    let is_choice = payload["interrupt_choice"]
        .as_bool()
        .is_some_and(|choice| payload["message"] == if choice { "true" } else { "false" });
    let given =
        [if is_choice { &Value::Null } else { &payload["message"] }, &payload["interrupt_choice"], &payload["input"]]
            .into_iter()
            .find(|given| !given.is_null() && *given != "")?;
    Some(match given {
        Value::String(text) => text.clone(),
        Value::Bool(is_yes) => if *is_yes { "Yes" } else { "No" }.to_owned(),
        other => other.to_string(),
    })
}

fn refuse_files(payload: &Value, agent: &str) -> Result<(), Trouble> {
    match items(&payload["parts"]).iter().any(|part| part["type"] != "text") {
        true => Err(Trouble::Unmeasured(format!("files cannot be handed to {agent}"))),
        false => Ok(()),
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or_default(Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// With its causes, and without its URL, which may hold a key.
fn lost(cause: reqwest::Error) -> String {
    format!("{:#}", anyhow::Error::from(cause.without_url()))
}

fn required_variable(name: &str) -> Result<String, Failure> {
    let unset = || Failure::usage(format!("{name} is not set")).hint("export it where `mockyard` runs");
    mockyard_client::variable(name).ok_or_else(unset)
}

fn parse_url(text: &str, name: &str) -> Result<reqwest::Url, Failure> {
    let url = reqwest::Url::parse(text.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    url.ok_or_else(|| Failure::usage(format!("{name} is not an http or https URL")))
}

/// A turn's own time limit ends a request long before this.
fn http_client(url: &reqwest::Url) -> Result<reqwest::Client, Failure> {
    mockyard_client::http_client(url, std::time::Duration::from_hours(24)).map_err(|cause| Failure::usage(lost(cause)))
}

fn source_at(path: &Path) -> Result<Source, Failure> {
    let bytes =
        std::fs::read(path).map_err(|cause| Failure::usage(format!("cannot read {}: {cause}", path.display())))?;
    Ok(Source::decode(&path.to_string_lossy(), &bytes)?)
}

fn json_at(path: &Path) -> Result<Value, Failure> {
    Ok(source_at(path)?.whole().json()?)
}
