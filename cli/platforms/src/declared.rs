//! Any agent, through an HTTP endpoint or a command that the config declares.

use std::path::Path;

use mockyard_spec::{config::AgentShape, failure::Failure, limits, wire::OpenedSession, words};
use regex::Regex;
use reqwest::{
    Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use serde_json::{Value, json};
use tokio::{io::AsyncReadExt, process::Command};

use crate::{Setup, Trouble, Turn, http_client, lost, parse_url, process::Running, text_of};

const REPLY_KEYS: [&str; 6] = ["reply", "replies", "output", "interrupt", "render_actions", "usage"];

pub struct Declared {
    setup: Setup,
    /// `None` for a command.
    endpoint: Option<(reqwest::Client, Url, HeaderMap)>,
}

pub struct Chat<'a> {
    agent: &'a Declared,
    session: OpenedSession,
    history: Vec<Value>,
}

/// Fills in each `${NAME}`.
fn expanded(text: &str) -> Result<String, Failure> {
    let (mut whole, mut done) = (String::new(), 0);
    for found in Regex::new(r"\$\{(\w+)\}").expect("a valid pattern").captures_iter(text) {
        whole.extend([&text[done..found.get_match().start()], &crate::required_variable(&found[1])?]);
        done = found.get_match().end();
    }
    Ok(whole + &text[done..])
}

impl Declared {
    pub fn new(setup: Setup) -> Result<Self, Failure> {
        let agent = &setup.revision.config.agent;
        if agent.framework.as_deref() == Some("command") {
            return match &agent.command[..] {
                [] => Err(Failure::usage("`framework: command` needs `agent.command`")),
                [only] if only.contains(' ') && !setup.root.join(only).is_file() => {
                    Err(Failure::usage("`agent.command` is run with no shell")
                        .hint("write it as a list, such as `[python, agent.py]`"))
                }
                _ => Ok(Self { setup, endpoint: None }),
            };
        }
        let url = parse_url(
            &expanded(agent.url.as_ref().ok_or_else(|| Failure::usage("`framework: http` needs `agent.url`"))?)?,
            "`agent.url`",
        )?;
        let header = |(name, value): (&String, &String)| {
            let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(expanded(value)?).ok());
            parsed.ok_or_else(|| Failure::usage(format!("`agent.headers.{name}` cannot be sent as a header")))
        };
        let headers = agent.headers.iter().map(header).collect::<Result<_, _>>()?;
        Ok(Self { endpoint: Some((http_client(&url)?, url, headers)), setup })
    }

    pub fn begin(&self, session: &OpenedSession) -> Chat<'_> {
        Chat { agent: self, session: session.clone(), history: Vec::new() }
    }
}

impl Chat<'_> {
    pub async fn turn(&mut self, payload: &Value) -> Result<Turn, Trouble> {
        let mut request = payload.clone();
        (request["thread_id"], request["history"]) = (self.session.id.as_str().into(), self.history.clone().into());
        request["session"] = json!({ "url": self.session.url, "token": self.session.token });
        let answered = match &self.agent.endpoint {
            Some(endpoint) => post(endpoint, &request).await?,
            None => self.run(&request).await?,
        };
        let turn = match answered {
            Ok(body) => read(String::from_utf8_lossy(&body).trim(), self.agent.setup.revision.config.shape)?,
            Err(raised) => Turn { raised: Some(raised), ..Turn::default() },
        };
        self.history.extend(text_of(payload).map(|text| json!({ "role": "user", "content": text })));
        self.history.extend(turn.replies.iter().map(|text| json!({ "role": "assistant", "content": text })));
        Ok(turn)
    }

    /// The inner error is the agent's own.
    async fn run(&self, request: &Value) -> Result<Result<Vec<u8>, String>, Trouble> {
        let (setup, session) = (&self.agent.setup, &self.session);
        let (program, arguments) = setup.revision.config.agent.command.split_first().expect("it was checked");
        let mut command =
            Command::new(if program.contains('/') { setup.root.join(program) } else { Path::new(program).to_owned() });
        command.args(arguments).current_dir(&setup.root).env_clear().envs(setup.variables.iter().cloned());
        command.envs([
            ("MOCKYARD_SESSION_URL", &session.url),
            ("MOCKYARD_SESSION_TOKEN", &session.token),
            ("MOCKYARD_THREAD_ID", &session.id),
        ]);
        let mut running = Running::start(&mut command, format!("{request}\n"), setup).map_err(|cause| {
            let is_denied = cause.kind() == std::io::ErrorKind::PermissionDenied;
            let hint = if is_denied { "make it executable, with `chmod +x`" } else { "check `agent.command`" };
            Trouble::stop("agent_unreachable", format!("cannot start `{program}`: {cause}"), hint)
        })?;
        let mut output = Vec::new();
        running.stdout.read_to_end(&mut output).await.map_err(|cause| Trouble::Unmeasured(cause.to_string()))?;
        Ok(running.failure().await.map_or(Ok(output), Err))
    }
}

async fn post(
    (client, url, headers): &(reqwest::Client, Url, HeaderMap),
    request: &Value,
) -> Result<Result<Vec<u8>, String>, Trouble> {
    let (place, hint) =
        (url.origin().ascii_serialization(), "check `agent.url` and `agent.headers`, and that the agent is running");
    let failed = |cause: reqwest::Error| match cause.is_connect() {
        true => Trouble::stop("agent_unreachable", format!("cannot reach the agent at {place}: {}", lost(cause)), hint),
        false => Trouble::Unmeasured(format!("the connection to the agent was lost: {}", lost(cause))),
    };
    let response = client.post(url.clone()).json(request).headers(headers.clone()).send().await.map_err(failed)?;
    let status = response.status();
    let body = mockyard_client::body_within(response, limits::HARNESS_MESSAGE_BYTES).await.map_err(failed)?;
    let body = body.ok_or_else(|| {
        Trouble::Unmeasured(format!("the agent's reply is larger than {}", limits::size(limits::HARNESS_MESSAGE_BYTES)))
    })?;
    let told = || format!("{status}: {}", words::clip(String::from_utf8_lossy(&body).trim(), 1_000));
    match status.as_u16() {
        200..300 => Ok(Ok(body)),
        500 => Ok(Err(told())),
        401 | 403 | 404 | 405 => {
            Err(Trouble::stop("agent_unreachable", format!("the agent at {place} answered {}", told()), hint))
        }
        _ => Err(Trouble::Unmeasured(format!("the agent answered {}", told()))),
    }
}

fn read(body: &str, shape: AgentShape) -> Result<Turn, Trouble> {
    let said = |text: &str| Vec::from_iter(Some(text.to_owned()).filter(|text| !text.is_empty()));
    match (serde_json::from_str::<Value>(body), shape) {
        (Ok(mut reply @ Value::Object(_)), _) if REPLY_KEYS.iter().any(|key| reply.get(key).is_some()) => {
            reply.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
            let lone = reply.get("reply").or(reply
                .get("output")
                .filter(|output| output.is_string() && shape == AgentShape::Dialog && reply.get("replies").is_none()));
            if let Some(lone) = lone.cloned() {
                reply["replies"] = json!([lone]);
            }
            for action in reply
                .get_mut("render_actions")
                .and_then(Value::as_array_mut)
                .into_iter()
                .flatten()
                .filter(|action| action.is_string())
            {
                *action = json!({ "name": action });
            }
            serde_json::from_str(&reply.to_string())
                .map_err(|cause| Trouble::Unmeasured(format!("the agent's reply cannot be read: {cause}")))
        }
        (Ok(output), AgentShape::Pipeline) => Ok(Turn { output: Some(output), ..Turn::default() }),
        (Err(_), AgentShape::Pipeline) => Ok(Turn { output: Some(body.into()), ..Turn::default() }),
        (Ok(Value::String(text)), _) => Ok(Turn { replies: said(&text), ..Turn::default() }),
        _ => Ok(Turn { replies: said(body), ..Turn::default() }),
    }
}
