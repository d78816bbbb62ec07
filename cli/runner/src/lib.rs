//! Drives agents through scenarios: the harness protocol, simulated users, judges and replays.
//! It decides no verdict but a judge's: the service grades what it sends.

mod agent;
mod attempt;
mod author;
mod conversation;
pub mod harness;
mod judge;
mod model;
mod parts;
pub mod replay;
mod schedule;
mod scrub;
mod trace;
mod user;

use std::{cell::OnceCell, path::PathBuf, sync::Arc};

use mockyard_client::Client;
use mockyard_engine::revision::Revision;
use mockyard_spec::{
    eval::Evals,
    failure::Failure,
    run::{Attempt, Checked, Finding, Verdict},
    scenario::Scenarios,
};

pub use self::{
    agent::{Agent, Driver},
    author::Author,
    model::{Cast, Said, json_in},
    parts::{check_playable, read_attachment},
    schedule::Pace,
    scrub::Scrubber,
};

/// A folder's files, checked.
pub struct Suite {
    pub revision: Arc<Revision>,
    pub scenarios: Scenarios,
    pub evals: Evals,
}

/// Makes the attempts of one stored run.
pub struct Runner<'a> {
    pub client: &'a Client,
    pub run_id: &'a str,
    pub env_id: &'a str,
    pub suite: &'a Suite,
    pub cast: Cast,
    pub scrubber: Scrubber,
    /// Where the scenarios' files are looked for.
    pub folders: &'a [PathBuf],
    /// Told of each attempt once it is stored.
    pub on_attempt: &'a dyn Fn(&Attempt),
    /// Once it is set, no new attempt starts.
    pub stop: OnceCell<Finding>,
}

/// Why a conversation ended before its time.
struct Cut {
    checked: Box<Checked>,
    /// The other attempts would fare no better.
    stops_run: Option<Box<Finding>>,
}

impl Cut {
    /// The agent's own doing.
    fn fail(name: &str, message: impl Into<String>) -> Self {
        Self { checked: Box::new(Checked::new(name, Verdict::Fail, message)), stops_run: None }
    }

    /// `source` is the part that failed.
    fn error(source: &str, message: impl Into<String>) -> Self {
        Self { checked: Box::new(Checked::new(source, Verdict::Error, message)), stops_run: None }
    }

    fn stop(source: &str, finding: Finding) -> Self {
        Self { stops_run: Some(Box::new(finding.clone())), ..Self::error(source, finding.message) }
    }
}

impl From<Failure> for Cut {
    fn from(failure: Failure) -> Self {
        Self::error("service", failure.error.message)
    }
}
