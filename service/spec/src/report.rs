//! What a run adds up to.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::run::{Attempt, Checked, Fidelity, Finding, Run, Tally, Usage};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Report {
    pub run_id: String,
    pub run: Run,
    pub tally: Tally,
    /// Planned, and not made.
    pub missing: u64,
    /// pass^1, pass^2 and so on.
    pub pass_k: Vec<f64>,
    /// One for each of `pass_k`.
    pub intervals: Vec<Interval>,
    pub scenarios: IndexMap<String, ScenarioResult>,
    /// The run's own, and then each distinct one of its attempts.
    pub findings: Vec<Finding>,
    pub usage: Vec<Usage>,
    /// For a replay. Its differences are with the attempts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<Fidelity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Comparison>,
    /// The input files that have changed since. Only the command line can tell.
    #[serde(default)]
    pub stale: Vec<String>,
    /// What `--min-pass` and `--strict` came to.
    #[serde(default)]
    pub gates: Vec<Checked>,
    pub attempts: Vec<Attempt>,
}

/// 95%, for scenarios like these.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    pub scenarios: u64,
    /// Scenarios with too few measured trials.
    pub left_out: u64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ScenarioResult {
    pub planned: u64,
    pub tally: Tally,
    /// It both passed and failed.
    pub flaky: bool,
}

/// Over the scenarios that both runs measured.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Comparison {
    pub run_id: String,
    pub scenarios: u64,
    /// Those that only the baseline measured.
    pub left_out: u64,
    /// pass^1.
    pub before: f64,
    pub after: f64,
    /// The chance of doing this badly or worse if nothing had changed.
    pub p_value: f64,
    pub regressed: bool,
    /// Worst first.
    pub changes: Vec<Change>,
    /// The input files that differ between the two runs.
    pub stale: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub scenario: String,
    pub before: Tally,
    pub after: Tally,
    pub p_value: f64,
    /// This scenario alone is beyond noise.
    pub regressed: bool,
}
