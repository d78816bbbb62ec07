//! The bodies of `/api/v1`.

use std::{collections::BTreeMap, fmt};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    diagnostic::Diagnostic,
    sets::{SetKind, SetVersion},
    wire::ToolReport,
};

/// Newest first.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `after` that gives the next page.
    pub next: Option<String>,
}

impl<T> Page<T> {
    pub fn try_map<U, E>(self, convert: impl FnMut(T) -> Result<U, E>) -> Result<Page<U>, E> {
        Ok(Page { items: self.items.into_iter().map(convert).collect::<Result<_, _>>()?, next: self.next })
    }
}

/// Whether uploads are scrubbed of personal data. An environment or a set keeps that of its first upload.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Posture {
    /// The fingerprint of the key that the pseudonyms are made with. Null means raw.
    pub key_fingerprint: Option<String>,
}

impl Posture {
    pub fn is_anonymized(&self) -> bool {
        self.key_fingerprint.is_some()
    }

    /// Why an upload of this posture cannot join what is `stored`, and what to do.
    pub fn clash(&self, stored: &Self) -> Option<(String, &'static str)> {
        let hint = match (&self.key_fingerprint, &stored.key_fingerprint) {
            (given, stored) if given == stored => return None,
            (Some(_), Some(_)) => {
                "use the team's `plurai_sim/anonymize.key`, or start a new environment with `mockyard deploy --new`"
            }
            _ => "put `anonymize` back as it was, or start a new environment with `mockyard deploy --new`",
        };
        Some((format!("this upload is {self}, but earlier ones were {stored}"), hint))
    }
}

impl fmt::Display for Posture {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.key_fingerprint {
            Some(fingerprint) => write!(formatter, "anonymized with the key {fingerprint}"),
            None => formatter.write_str("raw"),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Upload {
    /// Each file as the hashes of its chunks, in order.
    pub files: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    pub posture: Posture,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Hashes {
    /// BLAKE3, in hexadecimal.
    pub hashes: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct NewEnvironment {
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Environment {
    pub env_id: String,
    pub workspace_id: String,
    pub name: String,
    pub url: String,
    /// Its page in the dashboard.
    pub page: String,
    /// The id of the workspace that owns it, if that is another one.
    pub shared_by: Option<String>,
    pub state: State,
    /// Null before its first upload.
    pub posture: Option<Posture>,
    /// The deployment in force.
    pub deployment: Option<Deployment>,
    #[schema(value_type = String)]
    pub created_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    NeverDeployed,
    Deployed,
    Stopped,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Deployment {
    /// Counts from 1.
    pub number: u64,
    pub revision: String,
    /// By kind: `scenario_set`, `eval_set`, `corpus`, `trace_set` or `doc_examples_set`.
    pub sets: BTreeMap<SetKind, SetVersion>,
    #[schema(value_type = String)]
    pub created_at: Timestamp,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewDeployment {
    pub revision: String,
    #[serde(default)]
    pub sets: BTreeMap<SetKind, SetVersion>,
    /// Deploy only if this is still the number of the deployment in force; 0 for none.
    pub replaces: Option<u64>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Rollback {
    /// A deployment's number. By default, the latest that differs from the one in force.
    pub to: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct UploadedRevision {
    pub revision: String,
    pub tools: Vec<ToolReport>,
    pub diagnostics: Vec<Diagnostic>,
}

/// A revision, a set or a version, in a list.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Item {
    pub id: String,
    #[schema(value_type = String)]
    pub created_at: Timestamp,
}

/// A passage of a corpus.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Hit {
    /// The document's name.
    pub source: String,
    pub text: String,
    pub score: f64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Hits {
    /// Best first.
    pub results: Vec<Hit>,
}
