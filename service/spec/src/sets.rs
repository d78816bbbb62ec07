//! The kinds of content that are stored by id, beside an environment's revisions.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    diagnostic::{Diagnostic, Diagnostics},
    eval::Evals,
    files::{self, Files},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SetKind {
    ScenarioSet,
    EvalSet,
    Corpus,
    TraceSet,
    DocExamplesSet,
}

impl SetKind {
    pub const ALL: [Self; 5] = [Self::ScenarioSet, Self::EvalSet, Self::Corpus, Self::TraceSet, Self::DocExamplesSet];

    /// Its name in messages, and its part of the API's paths.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::ScenarioSet => ("scenario set", "scenario-sets"),
            Self::EvalSet => ("eval set", "eval-sets"),
            Self::Corpus => ("corpus", "corpora"),
            Self::TraceSet => ("trace set", "trace-sets"),
            Self::DocExamplesSet => ("document set", "document-sets"),
        }
    }

    pub fn collection(self) -> &'static str {
        self.names().1
    }

    /// Its name in JSON and in the database.
    pub fn key(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    /// Whether using the mock needs it. Traces and documents only feed generation.
    pub fn is_for_use(self) -> bool {
        matches!(self, Self::ScenarioSet | Self::EvalSet | Self::Corpus)
    }

    /// The folder that holds it, for the kinds that are customer content and stay out of git.
    pub fn folder(self) -> Option<&'static str> {
        match self {
            Self::ScenarioSet | Self::EvalSet => None,
            Self::Corpus => Some("rag_corpus/"),
            Self::TraceSet => Some("traces/"),
            Self::DocExamplesSet => Some("doc_examples/"),
        }
    }

    /// The files that hold it, for the other kinds.
    pub fn files(self) -> &'static [&'static str] {
        match self {
            Self::ScenarioSet => &files::SCENARIOS,
            Self::EvalSet => &[files::EVALS[0], files::EVALS[1], files::CHECKS],
            _ => &[],
        }
    }

    /// Whether a file of a folder, by its path there, is of this kind.
    pub fn holds(self, path: &str) -> bool {
        self.files().contains(&path) || self.folder().is_some_and(|folder| path.starts_with(folder))
    }

    /// Notes what would keep `files` from being a version of this kind.
    pub fn check(self, files: &Files, found: &mut Diagnostics) {
        let belongs = |path: &str| if self == Self::Corpus { path == CORPUS_FILE } else { self.holds(path) };
        for path in files.0.keys().filter(|path| !belongs(path)).take(1) {
            found.push(Diagnostic::error(path, format!("this file has no place in a {self}")));
        }
        match self {
            Self::ScenarioSet => drop(crate::scenario::read(files, found, |_, _, _| {})),
            Self::EvalSet => drop(Evals::read(files, found, |_, _, _| {})),
            Self::Corpus => drop(found.take(documents(files))),
            Self::TraceSet | Self::DocExamplesSet => {}
        }
    }
}

impl fmt::Display for SetKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.names().0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct SetVersion {
    pub set_id: String,
    pub version: String,
}

pub type SetVersions = BTreeMap<SetKind, SetVersion>;

/// A corpus is stored as this one file, with a [`CorpusDocument`] on each line.
/// The text is taken from PDF and the like before upload, so the service parses none of them.
pub const CORPUS_FILE: &str = "corpus.jsonl";

#[derive(Debug, Serialize, Deserialize)]
pub struct CorpusDocument {
    /// Its path within `rag_corpus/`.
    pub name: String,
    pub text: String,
}

pub fn documents(files: &Files) -> Result<Vec<CorpusDocument>, Diagnostic> {
    let Some(source) = files.source(CORPUS_FILE).transpose()? else { return Ok(Vec::new()) };
    source.lines().map(|line| line.json()).collect()
}
