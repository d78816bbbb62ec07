//! What a harness sends.

use std::{fmt::Display, path::PathBuf};

use mockyard_platforms::{Turn, Used};
use mockyard_spec::{
    run::{Finding, Rendered},
    wire::ToolError,
    words,
};
use serde::Deserialize;
use serde_json::Value;

use super::Desk;

pub(super) const CRASHED: &str = "harness_crashed";
const ATTEMPT_FAILED: &str = "attempt_failed";

/// Any message. serde's tagged enums cannot carry exact numbers, so this has the keys of all of them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Message {
    #[serde(rename = "type")]
    pub kind: String,
    pub id: Value,
    pub tool: String,
    pub args: Value,
    pub result: Value,
    pub error: Option<ToolError>,
    pub state: Option<Value>,
    pub message: String,
    pub traceback: String,
    pub traceparent: Option<String>,
    /// Of a `notice` or a `problem`.
    #[serde(rename = "kind")]
    topic: String,
    subject: String,
    hint: Option<String>,
    fix: Option<Fix>,
    replies: Option<Vec<String>>,
    output: Option<Value>,
    interrupt: Option<Value>,
    render_actions: Option<Vec<Rendered>>,
    tool_trail: Option<Vec<Dispatch>>,
    usage: Option<Vec<Used>>,
}

#[derive(Default)]
pub(crate) struct Reply {
    pub replies: Vec<String>,
    pub output: Option<Value>,
    pub interrupt: Option<Value>,
    pub render_actions: Vec<Rendered>,
    pub tool_trail: Vec<Dispatch>,
    pub usage: Vec<Used>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Dispatch {
    pub tool: String,
    pub args: Value,
    pub result: Value,
}

/// Why a harness cannot go on.
pub struct Problem {
    pub kind: String,
    pub message: String,
    pub hint: Option<String>,
    pub fix: Option<Box<Fix>>,
}

/// A file's whole new text.
#[derive(Deserialize)]
pub struct Fix {
    pub path: PathBuf,
    pub text: String,
}

impl From<Turn> for Message {
    fn from(Turn { replies, output, interrupt, render_actions, usage, raised, .. }: Turn) -> Self {
        let (kind, message) = raised.map_or(("reply", String::new()), |message| ("raised", message));
        let (replies, render_actions, usage) = (Some(replies), Some(render_actions), Some(usage));
        Self { kind: kind.to_owned(), message, replies, output, interrupt, render_actions, usage, ..Self::default() }
    }
}

impl Message {
    pub fn observed(tool: String, args: Value, outcome: Result<Value, ToolError>) -> Self {
        let (result, error) = outcome.map_or_else(|error| (Value::Null, Some(error)), |result| (result, None));
        Self { kind: "observed".to_owned(), tool, args, result, error, ..Self::default() }
    }

    pub fn reply(self) -> Reply {
        Reply {
            replies: self.replies.unwrap_or_default(),
            output: self.output,
            interrupt: self.interrupt,
            render_actions: self.render_actions.unwrap_or_default(),
            tool_trail: self.tool_trail.unwrap_or_default(),
            usage: self.usage.unwrap_or_default(),
        }
    }

    pub(super) fn problem(self) -> Problem {
        Problem {
            hint: self.hint,
            fix: self.fix.map(Box::new),
            ..Problem::new(&self.topic, words::clip(&self.message, 4_000))
        }
    }

    pub(super) fn notify(self, desk: &impl Desk) {
        let subject = words::clip(&self.subject, 300);
        match self.topic.as_str() {
            "egress_blocked" => {
                let finding = Finding::new(&self.topic, format!("the agent tried to reach {subject}, and was blocked"));
                desk.notice(
                    finding.hint("mock or stub what needs it, or list it under `egress.allow_hosts`"),
                    Some(&subject),
                );
            }
            "stub_used" => desk.notice(
                Finding::new(&self.topic, format!("the agent used the stub `{subject}`, which does nothing real")),
                None,
            ),
            "state_not_written" => {
                let message = format!(
                    "the state update `{subject}` was skipped: the mock's result lacks its field, or the call had no state"
                );
                let hint = "add the field to the tool's `returns`, or give the key `{value: …}` under `state_updates`";
                desk.notice(Finding::new(&self.topic, message).hint(hint), None);
            }
            topic => desk.notice(Finding::new(topic, subject), None),
        }
    }
}

impl Problem {
    pub(super) fn new(kind: &str, message: impl Into<String>) -> Self {
        Self { kind: kind.to_owned(), message: message.into(), hint: None, fix: None }
    }

    pub(super) fn garbled(cause: impl Display) -> Self {
        Self::unmeasured(format!("a message from the harness cannot be read: {cause}"))
    }

    pub(crate) fn unmeasured(message: String) -> Self {
        Self::new(ATTEMPT_FAILED, message)
    }

    pub(crate) fn stops_run(&self) -> bool {
        ![ATTEMPT_FAILED, CRASHED].contains(&self.kind.as_str())
    }

    pub fn finding(&self) -> Finding {
        Finding { hint: self.hint.clone(), ..Finding::new(&self.kind, &self.message) }
    }
}
