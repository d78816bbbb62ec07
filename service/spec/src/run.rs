//! Runs and their attempts, as the runner sends them and the service keeps them.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    json::Json,
    sets::{SetKind, SetVersion},
    wire::OpenedSession,
};

/// How many trials of each scenario.
pub type Plan = IndexMap<String, u64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunKind {
    Run,
    Replay,
}

/// What a run measures. It need not be deployed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Subject {
    pub kind: RunKind,
    pub revision: String,
    pub sets: BTreeMap<SetKind, SetVersion>,
    pub branch: Option<String>,
    pub commit: Option<String>,
    /// The fingerprint of each input file, the harness included. The run is stale once one changes.
    #[serde(default)]
    pub inputs: BTreeMap<String, String>,
}

impl Subject {
    /// The files that differ in `inputs`.
    pub fn changed(&self, inputs: &BTreeMap<String, String>) -> Vec<String> {
        let added = inputs.keys().filter(|name| !self.inputs.contains_key(*name));
        let edited = self.inputs.iter().filter(|(name, then)| inputs.get(*name) != Some(then)).map(|(name, _)| name);
        edited.chain(added).cloned().collect()
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewRun {
    pub subject: Subject,
    /// How many trials of each scenario.
    pub plan: IndexMap<String, u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Run {
    pub run_id: String,
    pub env_id: String,
    pub subject: Subject,
    #[schema(value_type = String)]
    pub created_at: Timestamp,
    /// As of when its runner last stopped. Null until then.
    pub summary: Option<Summary>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    pub tally: Tally,
    /// Planned, and not made.
    pub missing: u64,
    /// pass^1.
    pub pass_rate: Option<f64>,
    /// What stopped the runner.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct RunEnd {
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    pub pass: u64,
    pub fail: u64,
    pub error: u64,
}

impl Tally {
    pub fn add(&mut self, verdict: Verdict) {
        *match verdict {
            Verdict::Pass => &mut self.pass,
            Verdict::Fail => &mut self.fail,
            Verdict::Error => &mut self.error,
        } += 1;
    }

    pub fn measured(self) -> u64 {
        self.pass + self.fail
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} passed, {} failed, {} not measured", self.pass, self.fail, self.error)
    }
}

/// The greatest of an attempt's parts is its verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Fail,
    /// Not measured.
    Error,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// Something about the set-up that a person should know.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub kind: String,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// A fix to the harness that was not applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

impl Finding {
    pub fn new(kind: &str, message: impl Into<String>) -> Self {
        Self { kind: kind.to_owned(), message: message.into(), hint: None, diff: None }
    }

    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewAttemptSession {
    pub scenario: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AttemptSession {
    pub session: OpenedSession,
    pub context: Value,
    /// The starting records of the types that the agent's own store holds, as `{type: {id: record}}`.
    pub owned_state: Option<Value>,
}

/// One turn: what the user gave, and all that the agent did about it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Exchange {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Value>,
    pub replies: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interrupt: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rendered: Vec<Rendered>,
    /// The session's last call when the turn ended.
    pub last_seq: u64,
}

/// The turn, from 1, in which a call was made.
pub fn turn_of(transcript: &[Exchange], seq: u64) -> usize {
    (transcript.partition_point(|exchange| exchange.last_seq < seq) + 1).min(transcript.len())
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Rendered {
    pub name: String,
    #[serde(default)]
    pub args: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    /// `agent`, `user` or `judge`.
    pub role: String,
    pub model: String,
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Usage {
    /// Keeps one total for each role and model.
    pub fn add_to(self, totals: &mut Vec<Self>) {
        match totals.iter_mut().find(|total| total.role == self.role && total.model == self.model) {
            Some(total) => {
                total.calls = total.calls.saturating_add(self.calls);
                total.input_tokens = total.input_tokens.saturating_add(self.input_tokens);
                total.output_tokens = total.output_tokens.saturating_add(self.output_tokens);
            }
            None => totals.push(self),
        }
    }
}

/// What came of one check.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Checked {
    pub name: String,
    pub verdict: Verdict,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The turn that shows it, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<u64>,
    /// The call that shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
}

impl Checked {
    pub fn new(name: &str, verdict: Verdict, message: impl Into<String>) -> Self {
        Self { name: name.to_owned(), verdict, message: message.into(), turn: None, seq: None, differences: Vec::new() }
    }
}

/// A place where a value is not the expected one.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    /// For the world: the entity type, the id and the field, joined by dots.
    pub path: String,
    /// As JSON text, cut if long. Null if absent.
    pub expected: Option<String>,
    pub actual: Option<String>,
    /// The call that wrote or returned the actual value.
    pub seq: Option<u64>,
    pub tool: Option<String>,
}

impl std::fmt::Display for Difference {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [expected, actual] = [&self.expected, &self.actual].map(|value| value.as_deref().unwrap_or("nothing"));
        write!(formatter, "{}: expected {expected}, got {actual}", self.path)?;
        match self.seq.zip(self.tool.as_ref()) {
            Some((seq, tool)) => write!(formatter, " (call {seq}, {tool})"),
            None => Ok(()),
        }
    }
}

/// How the mock's answers compare with a recording's.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Fidelity {
    pub total: u64,
    pub matched: u64,
    /// `expected` is what was recorded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
}

/// A finished conversation, to be graded.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct NewAttempt {
    pub scenario: String,
    /// Counts from 0.
    pub trial: u64,
    /// Null if none could be opened.
    pub session: Option<String>,
    pub transcript: Vec<Exchange>,
    /// Why the conversation was cut short, if it was.
    pub cut_short: Option<Checked>,
    /// One for each `judge` that applies, in order.
    pub judgements: Vec<Checked>,
    /// What the harness's `read_state` returned.
    pub owned_state: Option<Value>,
    pub usage: Vec<Usage>,
    pub findings: Vec<Finding>,
    pub calls: Option<Fidelity>,
    pub duration_ms: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Attempt {
    pub attempt_id: String,
    pub scenario: String,
    pub trial: u64,
    pub verdict: Verdict,
    pub checks: Vec<Checked>,
    pub duration_ms: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub usage: Vec<Usage>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<Fidelity>,
}

impl Attempt {
    pub fn shortfalls(&self) -> impl Iterator<Item = &Checked> {
        self.checks.iter().filter(|checked| checked.verdict != Verdict::Pass)
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AttemptDetail {
    pub attempt: Attempt,
    pub transcript: Vec<Exchange>,
    /// The entries of its session's journal.
    #[schema(value_type = Vec<Object>)]
    pub journal: Json,
}
