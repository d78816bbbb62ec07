//! `plurai.env.yaml`: what a folder was last deployed as.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::sets::{SetKind, SetVersion};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub format: u64,
    pub env_id: Option<String>,
    pub scenario_set_id: Option<String>,
    pub eval_set_id: Option<String>,
    pub corpus_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_set_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doc_examples_set_id: Option<String>,
    pub revision: Option<String>,
    /// Of each set, by its id.
    pub versions: BTreeMap<String, String>,
    /// The fingerprints of files as they were pulled from an anonymized environment. They hold pseudonyms.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pulled_scrubbed: BTreeMap<String, String>,
    /// Of each input file, and of each folder that stays out of git.
    pub fingerprints: BTreeMap<String, String>,
}

impl Manifest {
    pub const FORMAT: u64 = 1;

    pub fn set_id(&self, kind: SetKind) -> Option<&String> {
        match kind {
            SetKind::ScenarioSet => &self.scenario_set_id,
            SetKind::EvalSet => &self.eval_set_id,
            SetKind::Corpus => &self.corpus_id,
            SetKind::TraceSet => &self.trace_set_id,
            SetKind::DocExamplesSet => &self.doc_examples_set_id,
        }
        .as_ref()
    }

    pub fn set(&self, kind: SetKind) -> Option<SetVersion> {
        let set_id = self.set_id(kind)?;
        Some(SetVersion { set_id: set_id.clone(), version: self.versions.get(set_id)?.clone() })
    }

    /// The stored versions of the folders that stay out of git.
    pub fn content_sets(&self) -> BTreeMap<SetKind, SetVersion> {
        SetKind::ALL
            .into_iter()
            .filter(|kind| kind.folder().is_some())
            .filter_map(|kind| Some((kind, self.set(kind)?)))
            .collect()
    }

    /// With no fingerprints yet.
    pub fn new(env_id: Option<String>, revision: Option<String>, sets: &BTreeMap<SetKind, SetVersion>) -> Self {
        let [scenario_set_id, eval_set_id, corpus_id, trace_set_id, doc_examples_set_id] =
            SetKind::ALL.map(|kind| sets.get(&kind).map(|set| set.set_id.clone()));
        let versions = sets.values().map(|set| (set.set_id.clone(), set.version.clone())).collect();
        let (format, pulled_scrubbed, fingerprints) = (Self::FORMAT, BTreeMap::new(), BTreeMap::new());
        Self {
            format,
            env_id,
            scenario_set_id,
            eval_set_id,
            corpus_id,
            trace_set_id,
            doc_examples_set_id,
            revision,
            versions,
            pulled_scrubbed,
            fingerprints,
        }
    }
}
