//! From files to a revision. The service and `mockyard check` take the same path.

use std::collections::BTreeMap;

use mockyard_engine::{revision::Revision, star::Handlers};
use mockyard_spec::{
    diagnostic::{Diagnostic, Diagnostics},
    files::{self, Files},
    limits,
    sets::SetKind,
};

use crate::{blocking, error::Result, workers::Workers};

pub struct Checked {
    /// `None` if the revision's own files have an error.
    pub revision: Option<Revision>,
    pub scenarios: usize,
    pub diagnostics: Vec<Diagnostic>,
}

/// Validates a revision's files, its scenarios and its evals, with no store and no network.
pub async fn check(revision: Files, sets: &BTreeMap<SetKind, Files>) -> anyhow::Result<Checked> {
    let (revision, mut found) = compile(&Workers::default(), "", revision).await?;
    let scenarios = revision
        .as_ref()
        .zip(sets.get(&SetKind::ScenarioSet))
        .map_or(0, |(revision, files)| revision.scenarios(files, &mut found).len());
    if let Some(evals) = sets.get(&SetKind::EvalSet) {
        SetKind::EvalSet.check(evals, &mut found);
    }
    Ok(Checked { revision, scenarios, diagnostics: found.into_vec() })
}

pub async fn compile(workers: &Workers, workspace_id: &str, files: Files) -> Result<(Option<Revision>, Diagnostics)> {
    let handlers = match files.source(files::HANDLERS) {
        None => Ok(Handlers::default()),
        Some(Ok(source)) if source.text.len() > limits::HANDLER_SOURCE_BYTES => Err(Diagnostic::error(
            files::HANDLERS,
            format!("this file is larger than {}", limits::size(limits::HANDLER_SOURCE_BYTES)),
        )),
        Some(Ok(source)) => workers.inspect(workspace_id, source.text).await?,
        Some(Err(undecodable)) => Err(undecodable),
    };
    blocking(move || {
        let mut found = Diagnostics::default();
        // The config is still checked when the handlers are faulty, so that one run shows both.
        let revision = Revision::compile(&files, handlers.clone().unwrap_or_default(), &mut found);
        (found.take(handlers).and(revision), found)
    })
    .await
}
