//! Salesforce Agentforce. A sandbox org gets copies of the agent's components whose mocked actions call the attempt's
//! session, and the agent is driven through the Agent API. None of this has met a live org.

mod builder;
pub mod knowledge;
mod org;
mod proof;
pub mod sandbox;
mod scan;
mod script;
mod source;

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use mockyard_spec::{
    config::{AgentShape, Inclusion},
    failure::Failure,
    run::{Finding, Rendered},
    wire::OpenedSession,
    words,
};
use reqwest::Method;
use serde_json::{Value, json};
use uuid::Uuid;

pub use self::scan::scan;
use self::{org::Org, source::Agent};
use crate::{Setup, Trouble, Turn, items, refuse_files, text, text_of};

pub const FRAMEWORK: &str = "agentforce";
/// The conversation's variables that carry the session's URL and token.
const VARIABLES: [&str; 2] = ["mockyardUrl", "mockyardToken"];
const ESCALATE: &str = "escalate";
const SESSION_ENDED: &str = "session_ended";

pub struct Agentforce {
    setup: Setup,
    agent: Agent,
    /// The Apex that the org must have, by class.
    classes: BTreeMap<String, String>,
    org: Org,
    /// The bot, and its active version, as they were proven.
    proven: OnceCell<(Value, Value)>,
    /// The Agent API's sessions, by ours.
    open: RefCell<HashMap<String, String>>,
}

pub struct Chat<'a> {
    org: &'a Org,
    id: String,
    greeting: Value,
    sent: u64,
    is_over: bool,
}

impl Agentforce {
    pub(crate) fn new(setup: Setup) -> Result<Self, Failure> {
        let config = &setup.revision.config;
        let agent = Agent::named_by(config, &setup.root)?;
        if config.shape == AgentShape::Pipeline {
            return Err(Failure::usage("an Agentforce agent holds a dialog, and cannot be a `pipeline`"));
        } else if config.knowledge_out_of_audience != Some(Inclusion::Include)
            && setup.folder.join(knowledge::OUTSIDE).read_dir().is_ok_and(|mut files| files.next().is_some())
        {
            return Err(Failure::usage("the corpus has articles from outside the agent's audience, and `knowledge_out_of_audience` is not `include`")
                .hint("run `mockyard agentforce knowledge`"));
        }
        Ok(Self {
            classes: sandbox::classes(&agent, config)?,
            org: Org::from_environment()?,
            agent,
            proven: OnceCell::new(),
            open: RefCell::default(),
            setup,
        })
    }

    pub(crate) async fn begin(&self, session: &OpenedSession, context: &Value) -> Result<Chat<'_>, Trouble> {
        let (org, (bot, version)) = (&self.org, self.proven.get().expect("a run proves the agent first"));
        if self.active_version(bot).await? != *version {
            return Err(Trouble::stop(
                "not_intercepted",
                "the agent's active version has changed during the run",
                "run again",
            ));
        }
        let handles = [(VARIABLES[0], json!(session.url)), (VARIABLES[1], json!(session.token))];
        let reach = json!({ "inputs": [Value::from_iter(handles.clone())] });
        let (_, reached) = org
            .send(Method::POST, &org.data_url("actions/custom/apex/MockyardSession"), |request| request.json(&reach))
            .await?;
        if reached[0]["isSuccess"] != true {
            let message = format!(
                "the org cannot reach the mock: {}",
                words::clip(&reached.to_string().replace(&session.token, "…"), 500)
            );
            return Err(Trouble::stop(
                "agent_unreachable",
                message,
                "deploy what `mockyard agentforce sandbox` writes for this service",
            ));
        }

        let of_context = self.agent.context.iter().filter_map(|variable| {
            Some((
                variable.sent_as.as_str(),
                context.get(&variable.field.name).filter(|value| !value.is_null())?.clone(),
                variable.field.kind.as_str(),
            ))
        });
        let variables: Value = handles.into_iter().map(|(name, value)| (name, value, "")).chain(of_context).map(|(name, value, declared)| json!({ "name": name, "type": variable_type(&value, declared), "value": value })).collect();
        let start = json!({
            "externalSessionKey": Uuid::new_v4().to_string(),
            "instanceConfig": { "endpoint": org.instance },
            "streamingCapabilities": { "chunkTypes": ["Text"] },
            "bypassUser": !org::is_for_employees(bot),
            "variables": variables,
        });
        let (status, mut started) = org
            .send(Method::POST, &format!("{}/agents/{}/sessions", org.agent_api, text(&bot["Id"])), |request| {
                request.json(&start)
            })
            .await?;
        let Some(id) = started["sessionId"].as_str().filter(|_| status.is_success()).map(str::to_owned) else {
            let told = org::refusal("the Agent API", status, &started);
            return Err(if matches!(status.as_u16(), 400 | 403 | 404) {
                Trouble::stop("agent_unreachable", told, "check the client app's scopes")
            } else {
                Trouble::Unmeasured(told)
            });
        };
        self.open.borrow_mut().insert(session.id.clone(), id.clone());
        Ok(Chat { org, id, greeting: started["messages"].take(), sent: 0, is_over: false })
    }

    /// A session that cannot be ended has ended, or will expire.
    pub(crate) async fn clear(&self, session_id: Option<&str>) -> Vec<Finding> {
        let open: Vec<(String, String)> =
            self.open.borrow().clone().into_iter().filter(|(own, _)| session_id.is_none_or(|id| id == own)).collect();
        for (own, id) in open {
            let ending = |request: reqwest::RequestBuilder| {
                request.header("x-session-end-reason", "UserRequest").timeout(Duration::from_secs(10))
            };
            self.org.send(Method::DELETE, &format!("{}/sessions/{id}", self.org.agent_api), ending).await.ok();
            self.open.borrow_mut().remove(&own);
        }
        Vec::new()
    }
}

fn variable_type(value: &Value, declared: &str) -> &'static str {
    match (value, declared.to_lowercase().as_str()) {
        (Value::Bool(_), _) => "Boolean",
        (Value::Number(_), _) => "Number",
        (Value::Object(_), _) => "Json",
        (Value::Array(_), _) => "List",
        (_, "date") => "Date",
        (_, "datetime") => "DateTime",
        _ => "Text",
    }
}

impl Chat<'_> {
    pub(crate) async fn turn(&mut self, payload: &Value) -> Result<Turn, Trouble> {
        refuse_files(payload, "an Agentforce agent")?;
        let messages = match text_of(payload) {
            _ if self.is_over => json!([{ "type": "SessionEnded" }]),
            None => self.greeting.take(),
            Some(said) => {
                self.sent += 1;
                let message =
                    json!({ "message": { "sequenceId": self.sent, "type": "Text", "text": said }, "variables": [] });
                let (status, mut reply) = self
                    .org
                    .send(Method::POST, &format!("{}/sessions/{}/messages", self.org.agent_api, self.id), |request| {
                        request.json(&message)
                    })
                    .await?;
                if !status.is_success() || !reply["messages"].is_array() {
                    return Err(Trouble::Unmeasured(org::refusal("the Agent API", status, &reply)));
                }
                reply["messages"].take()
            }
        };
        let (mut turn, mut is_answered) = (Turn::default(), false);
        for message in items(&messages) {
            let (said, told) = (text(&message["message"]), || {
                message["message"].as_str().map_or_else(|| message.to_string(), str::to_owned)
            });
            match text(&message["type"]) {
                "Inform" | "Inquire" => {}
                "Confirm" => turn.interrupt = Some(json!({ "message": said, "choices": ["Yes", "No"] })),
                kind @ ("Escalate" | "SessionEnded") => {
                    self.is_over = true;
                    turn.render_actions.push(Rendered {
                        name: if kind == "Escalate" { ESCALATE } else { SESSION_ENDED }.to_owned(),
                        args: json!({}),
                    });
                }
                "Failure" => return Ok(Turn { raised: Some(told()), ..turn }),
                "Error" => return Err(Trouble::Unmeasured(format!("Agentforce failed: {}", told()))),
                _ => continue,
            }
            is_answered = true;
            turn.replies.extend((!said.is_empty()).then(|| said.to_owned()));
        }
        if is_answered {
            Ok(turn)
        } else {
            Err(Trouble::Unmeasured(format!(
                "the Agent API gave no message of a known type: {}",
                words::clip(&messages.to_string(), 300)
            )))
        }
    }
}
