//! What the mock's routes and their clients send each other.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    config::Mode,
    diagnostic::Diagnostic,
    json::{self, Json},
    scenario::{Fault, StatePatch},
    time::Moment,
};

pub const SESSION_HEADER: &str = "mockyard-session";
/// Carries the last `seq` that the client saw.
pub const SEQ_HEADER: &str = "mockyard-seq";
pub const IDEMPOTENCY_HEADER: &str = "idempotency-key";
/// In a session's URL, stands for the token's own default session.
pub const DEFAULT_SESSION: &str = "~default";

/// The HTTP statuses that go with errors' codes.
const STATUSES: [(u16, &str); 12] = [
    (400, "invalid_arguments"),
    (422, "invalid_arguments"),
    (401, "unauthorized"),
    (403, "forbidden"),
    (404, "not_found"),
    (409, "already_exists"),
    (409, "precondition_failed"),
    (409, "conflict"),
    (429, "rate_limited"),
    (500, "internal"),
    (503, "unavailable"),
    (504, "timeout"),
];

/// An error that the agent sees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolError {
    #[serde(default = "ToolError::default_code")]
    pub code: String,
    pub message: String,
}

impl ToolError {
    pub const DEFAULT_CODE: &str = "tool_error";

    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }

    pub fn invalid_arguments(message: impl Into<String>) -> Self {
        Self::new("invalid_arguments", message)
    }

    /// Where no error case says. A code may be a status itself.
    pub fn usual_status(&self) -> u16 {
        let listed = STATUSES.iter().find(|(_, code)| *code == self.code).map(|(status, _)| *status);
        listed.or(self.code.parse().ok().filter(|status| (400..600).contains(status))).unwrap_or(400)
    }

    pub fn usual_code(status: u16) -> String {
        STATUSES
            .iter()
            .find(|(listed, _)| *listed == status)
            .map_or_else(|| format!("http_{status}"), |(_, code)| (*code).to_owned())
    }

    fn default_code() -> String {
        Self::DEFAULT_CODE.to_owned()
    }
}

/// Has a `result` or an `error`.
#[derive(Debug, Serialize, Deserialize)]
pub struct CallReply {
    pub seq: u64,
    #[serde(default, deserialize_with = "json::present", skip_serializing_if = "Option::is_none")]
    pub result: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<ToolError>,
    /// For an observed call: what could not be captured, and why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// The service's own error.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ErrorReply {
    pub error: ServiceError,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ServiceError {
    pub code: String,
    pub message: String,
    pub hint: Option<String>,
    /// For `handler_failed`: the line of `mocks.star`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// For `invalid_files`: what is wrong with them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenSession {
    pub id: Option<String>,
    pub revision: Option<String>,
    pub scenario: Option<String>,
    pub state: StatePatch,
    pub context: IndexMap<String, Value>,
    pub seed: Option<u64>,
    pub now: Option<Moment>,
    pub faults: Option<Vec<Fault>>,
    pub ttl_seconds: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct OpenedSession {
    pub id: String,
    pub url: String,
    pub token: String,
}

/// How a tool will be answered.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ToolReport {
    pub name: String,
    pub mode: Mode,
    pub answered_by: AnsweredBy,
    /// The decision, in words.
    pub detail: String,
    /// Where the mock may differ from the real tool.
    pub flags: Vec<String>,
    /// The entity types that it is known to touch.
    pub reads: BTreeSet<String>,
    pub writes: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AnsweredBy {
    Handler,
    Behavior,
    Inferred,
    Seeded,
    /// The tool's own code, outside the service.
    Real,
}

impl std::fmt::Display for AnsweredBy {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
