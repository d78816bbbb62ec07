//! From a call to its journal entry.

use std::time::Duration;

use jiff::Timestamp;
use mockyard_spec::{
    config::Mode,
    json::{self, Json},
    shape::Reading,
    wire::ToolError,
    words,
};
use serde_json::Value;

use super::{Entry, Session, faults, observe, record_key};
use crate::{
    answer::{Answer, BuiltIn},
    corpus::Library,
    transaction::{Outcome, Returned, Transaction},
};

pub struct Call {
    /// 0 until the service takes the call.
    pub id: u64,
    pub tool: String,
    /// As the client sent them.
    pub args: Value,
    pub idempotency_key: Option<String>,
    /// For a call that ran for real: what came of it.
    pub observed: Option<Result<Value, ToolError>>,
}

impl Call {
    pub fn new(tool: impl Into<String>, args: Value) -> Self {
        Self { id: 0, tool: tool.into(), args, idempotency_key: None, observed: None }
    }

    /// Whether `entry` is an earlier sending of this very call.
    pub fn repeats(&self, entry: &Entry) -> bool {
        entry.tool == self.tool && json::same(&entry.args.parse(), &self.args)
    }
}

/// A call that is not the agent's mistake, and is not journalled.
#[derive(Debug)]
pub enum Refusal {
    /// The tool runs for real, so the mock has no answer.
    NotMocked(Mode),
    /// The tool is mocked, so there is no real result to report.
    NotReal,
    CorpusDeleted,
    /// A real call of a tool that the config lacks.
    Unknown(String),
}

pub enum Step {
    Done(Outcome),
    /// A worker must run this function.
    Handler {
        function: String,
        line: usize,
        args: Json,
    },
}

/// What is settled about a call before its outcome is known.
pub struct Decision {
    pub delay: Duration,
    now: Timestamp,
    mode: Mode,
    fault: Option<ToolError>,
    warnings: Vec<String>,
}

impl Session {
    /// Works out as much of a call as needs no worker. The session is left as it was.
    pub fn decide(&mut self, call: &Call, now: Timestamp) -> Result<(Decision, Step), Refusal> {
        let mut decision = Decision { delay: Duration::ZERO, now, mode: Mode::Mock, fault: None, warnings: Vec::new() };
        let (revision, start) = (self.revision.clone(), self.start.clone());
        let Some((index, _, served)) = revision.tools.get_full(&call.tool) else {
            let nearest =
                words::nearest(&call.tool, revision.tools.keys()).map(|name| format!("; did you mean `{name}`?"));
            let message = format!("there is no tool `{}`{}", call.tool, nearest.unwrap_or_default());
            return match call.observed {
                Some(_) => Err(Refusal::Unknown(message)),
                None => Ok((decision, Step::Done(self.without_effect(Err(ToolError::new("unknown_tool", message)))))),
            };
        };
        decision.mode = served.tool.mode;
        let circumstances = self.circumstances(now);
        let built_in = match (&served.answer, &call.observed) {
            (Answer::Observed(named), Some(Ok(result))) => {
                let mut transaction = Transaction::begin(&mut self.world, &self.library, circumstances);
                let capture = observe::Capture { tool: &served.tool, named: *named, mocked: self.mocked.as_ref() };
                decision.warnings = capture.run(&call.args, result, &mut transaction);
                return Ok((decision, Step::Done(transaction.finish(Ok(Returned::Text(Json::of(result)))))));
            }
            (Answer::Observed(_) | Answer::Real, Some(result)) => {
                return Ok((
                    decision,
                    Step::Done(self.without_effect(result.as_ref().map(Json::of).map_err(Clone::clone))),
                ));
            }
            (Answer::Observed(_) | Answer::Real, None) => return Err(Refusal::NotMocked(served.tool.mode)),
            (_, Some(_)) => return Err(Refusal::NotReal),
            (Answer::BuiltIn(BuiltIn::Search(_)), None) if matches!(self.library, Library::Deleted) => {
                return Err(Refusal::CorpusDeleted);
            }
            (Answer::Handler(function), None) => Err(function),
            (Answer::BuiltIn(built_in), None) => Ok(built_in),
        };

        let nth = self.calls_by_tool.get(&index).copied().unwrap_or(0) + 1;
        let struck = faults::strike(&start, &call.tool, nth);
        (decision.delay, decision.fault) = (struck.delay, struck.error);
        if let Some(error) = decision.fault.clone().filter(|_| !struck.after_effect) {
            return Ok((decision, Step::Done(self.without_effect(Err(error)))));
        }

        let mut args = call.args.clone();
        let step = match (served.tool.arguments.admit(&mut args, Reading::Exact), built_in) {
            (Err(message), _) => Step::Done(self.without_effect(Err(ToolError::invalid_arguments(message)))),
            (Ok(()), Err(function)) => {
                Step::Handler { function: function.name.clone(), line: function.line, args: function.arguments(args) }
            }
            (Ok(()), Ok(built_in)) => {
                let mut transaction = Transaction::begin(&mut self.world, &self.library, circumstances);
                let result = built_in.run(&served.tool, &args, &start.context, &mut transaction);
                Step::Done(transaction.finish(result))
            }
        };
        Ok((decision, step))
    }

    /// Whether answering `tool` may read through many records, and so take long.
    pub fn may_scan(&self, tool: &str) -> bool {
        let scanned = self.revision.tools.get(tool).and_then(|served| served.answer.scans());
        scanned.is_some_and(|of| self.world.pack().count(of) + self.world.weight() / 256 > 500)
    }

    /// The entry that would come next in the journal.
    pub fn entry(&self, call: &Call, decision: Decision, outcome: Outcome) -> Entry {
        let fault = decision.fault.is_some();
        let (result, error) = match decision.fault.map_or(outcome.result, Err) {
            Ok(result) => (Some(result), None),
            Err(error) => (None, Some(error)),
        };
        let shared = if let Some(Returned::Shared(of, position)) = result { Some((of, position)) } else { None };
        let mut replaces: Vec<u64> =
            outcome.writes.iter().map(|write| self.writers.get(&record_key(write)).copied().unwrap_or(0)).collect();
        if replaces.iter().all(|seq| *seq == 0) {
            replaces.clear();
        }
        Entry {
            seq: self.seq + 1,
            tool: call.tool.clone(),
            args: Json::of(&call.args),
            result: result.map(|result| result.into_json(self.world.pack())),
            shared,
            error,
            mode: decision.mode,
            fault,
            writes: outcome.writes,
            replaces,
            notifications: outcome.notifications,
            warnings: decision.warnings,
            now: decision.now,
            draws: outcome.draws,
            call_id: call.id,
            idempotency_key: call.idempotency_key.clone(),
        }
    }
}
