//! What the session log holds besides calls. It is JSON, and later releases must read it.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use mockyard_engine::session::Start;
use mockyard_spec::{
    limits::{MIB, SESSION_LIFETIME},
    sets::SetVersion,
};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

#[derive(Clone, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    /// Tells this session from an earlier one with the same id.
    pub instance: u64,
    pub revision: String,
    pub scenario: Option<String>,
    pub corpus: Option<SetVersion>,
    pub ttl_seconds: u64,
    /// When it expires however busy it is.
    pub ends: Timestamp,
    pub start: Arc<Start>,
}

impl Header {
    pub const FORMAT: u32 = 1;

    pub fn new(
        revision: String,
        scenario: Option<String>,
        corpus: Option<SetVersion>,
        ttl_seconds: u64,
        start: Arc<Start>,
    ) -> Self {
        let ends = Timestamp::now() + SESSION_LIFETIME;
        Self { format: Self::FORMAT, instance: rand::random(), revision, scenario, corpus, ttl_seconds, ends, start }
    }

    pub fn keep_for(&self) -> Duration {
        let left = self.ends.duration_since(Timestamp::now()).try_into().unwrap_or_default();
        Duration::from_secs(self.ttl_seconds).min(left)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Head {
    /// Random, and new with each change. A length alone would not show a log that was rewound and regrown.
    pub tip: u64,
    /// Grows with each change, resets included.
    pub version: u64,
    /// Random, and new with each reset.
    pub epoch: u64,
    pub calls: u64,
    /// Of the header and the calls, each with its result in full.
    pub bytes: u64,
    /// The session's clock.
    pub now: Timestamp,
    /// Names the request that last moved it, which must not do so twice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_by: Option<u64>,
    /// The first time that a handler failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Box<Failure>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_lost: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Failure {
    pub after_seq: u64,
    pub tool: String,
    pub message: String,
}

impl Head {
    /// Before the first call.
    pub fn new(header: &Header) -> Self {
        let (bytes, now) = (encode(header).len() as u64, header.start.now);
        Self {
            tip: rand::random(),
            version: 0,
            epoch: rand::random(),
            calls: 0,
            bytes,
            now,
            moved_by: None,
            failure: None,
            is_lost: false,
        }
    }

    #[must_use]
    pub fn changed(&self) -> Self {
        Self { tip: rand::random(), version: self.version + 1, ..self.clone() }
    }

    /// How many entries make a page of moderate size.
    pub fn page_length(&self) -> u64 {
        (2 * MIB as u64 * self.calls / self.bytes.max(1)).clamp(1, 1_000)
    }
}

pub fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the log's types serialize as JSON")
}

pub fn decode<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| Error::internal(format!("stored JSON cannot be read: {cause}")))
}
