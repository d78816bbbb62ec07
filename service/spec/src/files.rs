//! The files of a `plurai_sim` folder, in memory.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::{diagnostic::Diagnostic, read::Source};

pub const CONFIG: &str = "plurai.config.yaml";
pub const HANDLERS: &str = "mocks.star";
pub const MANIFEST: &str = "plurai.env.yaml";
pub const SCENARIOS: [&str; 3] = ["scenarios.yaml", "scenarios.yml", "scenarios.jsonl"];
pub const EVALS: [&str; 2] = ["evals.yaml", "evals.yml"];
pub const CHECKS: &str = "checks.star";
pub const HARNESS: &str = "simulate.py";
pub const NODE_HARNESS: &str = "simulate.mjs";
/// What each imported source last gave.
pub const IMPORTS: &str = "imports.json";
pub const TRACE_BRIEF: &str = "traces/brief.md";
/// Stored with a revision, though serving does not read them.
pub const INPUTS: [&str; 7] = [
    "simulation_prd.md",
    "scenario_variables.yaml",
    "scenario_state_schema.yaml",
    "eval_intent.yaml",
    "policies_config.yaml",
    HARNESS,
    NODE_HARNESS,
];

/// Contents by path. Paths are relative, with `/` between their parts.
#[derive(Clone, Debug, Default)]
pub struct Files(pub BTreeMap<String, Bytes>);

impl Files {
    pub fn source(&self, path: &str) -> Option<Result<Source, Diagnostic>> {
        self.0.get(path).map(|bytes| Source::decode(path, bytes))
    }

    /// The content hash, which names a revision or a set's version.
    pub fn fingerprint(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for (path, bytes) in &self.0 {
            hasher.update(blake3::hash(path.as_bytes()).as_bytes());
            hasher.update(blake3::hash(bytes).as_bytes());
        }
        hasher.finalize().to_hex()[..32].to_owned()
    }
}

pub fn chunk_hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex().to_string()
}

/// The one spelling of a path inside the folder, or `None` if it leaves the folder.
pub fn inner_path(path: &str) -> Option<String> {
    let parts: Vec<&str> = path.split(['/', '\\']).filter(|part| *part != ".").collect();
    let is_plain = |part: &&str| !part.is_empty() && *part != ".." && !part.contains([':', '\0']);
    (!parts.is_empty() && parts.iter().all(is_plain)).then(|| parts.join("/"))
}
