//! From files to a revision and its suite. The service and `mockyard check` take the same path.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use mockyard_engine::{revision::Revision, star::Handlers};
use mockyard_spec::{
    diagnostic::{Diagnostic, Diagnostics},
    eval::{Evals, Rule},
    files::{self, Files},
    limits,
    scenario::Scenarios,
    sets::SetKind,
    words,
};

use crate::{blocking, error::Result, packs::Packs, workers::Workers};

#[derive(Default)]
pub struct Checked {
    /// `None` if the revision's own files have an error.
    pub revision: Option<Arc<Revision>>,
    pub scenarios: Scenarios,
    pub evals: Evals,
    pub diagnostics: Vec<Diagnostic>,
}

/// Validates a revision's files, its scenarios and its evals, with no store and no network.
pub async fn check(revision: Files, sets: &BTreeMap<SetKind, Files>, packs: Packs) -> anyhow::Result<Checked> {
    let workers = Workers::new(None);
    let (revision, found) = compile(&workers, "", revision, packs).await?;
    let Some(revision) = revision.map(Arc::new) else {
        return Ok(Checked { diagnostics: found.into_vec(), ..Checked::default() });
    };
    let (scenarios, evals, of_suite) = check_suite(&workers, "", revision.clone(), sets).await?;
    Ok(Checked {
        revision: Some(revision),
        scenarios,
        evals,
        diagnostics: [found.into_vec(), of_suite.into_vec()].concat(),
    })
}

pub async fn compile(
    workers: &Workers,
    workspace_id: &str,
    files: Files,
    packs: Packs,
) -> Result<(Option<Revision>, Diagnostics)> {
    let handlers = inspect(workers, workspace_id, &files, files::HANDLERS).await?;
    blocking(move || {
        let mut found = Diagnostics::default();
        // The config is still checked when the handlers are faulty, so that one run shows both.
        let sound = handlers.clone().unwrap_or_default();
        let revision = Revision::compile(&files, sound, |build| packs.get_or_build(&files, build), &mut found);
        (found.take(handlers).and(revision), found)
    })
    .await
}

/// Reads the scenarios and the evals among `sets`, and checks them against the revision.
pub async fn check_suite(
    workers: &Workers,
    workspace_id: &str,
    revision: Arc<Revision>,
    sets: &BTreeMap<SetKind, Files>,
) -> Result<(Scenarios, Evals, Diagnostics)> {
    let [scenario_files, eval_files] =
        [SetKind::ScenarioSet, SetKind::EvalSet].map(|kind| sets.get(&kind).cloned().unwrap_or_default());
    let functions = inspect(workers, workspace_id, &eval_files, files::CHECKS).await?;
    blocking(move || {
        let mut found = Diagnostics::default();
        let (scenarios, evals) =
            (revision.scenarios(&scenario_files, &mut found), revision.evals(&eval_files, &mut found));
        if let Some(functions) = found.take(functions) {
            check_references(&scenarios, &evals, &functions, &mut found);
        }
        (scenarios, evals, found)
    })
    .await
}

/// What one file of the suite names in another.
fn check_references(scenarios: &Scenarios, evals: &Evals, defined: &Handlers, found: &mut Diagnostics) {
    let checks = evals.checks.iter().chain(scenarios.values().flat_map(|scenario| &scenario.expect.checks));
    for (_, rule) in checks.flat_map(|check| check.rules()) {
        let Rule::Starlark(name) = rule else { continue };
        let error = |message| Diagnostic::error(files::CHECKS, message);
        match defined.functions.get(name) {
            _ if found.is_full() => return,
            None => found.push(
                error(format!("a check names the function `{name}`, which is not here"))
                    .help(words::suggest(name, defined.functions.keys())),
            ),
            Some(function) if function.parameters.get(1).is_none_or(|second| second.name != "attempt") => found.push(
                error(format!("`{name}` must take `(world, attempt)`")).at(&defined.source, function.span.clone()),
            ),
            Some(_) => {}
        }
    }
    if found.has_errors() {
        return;
    }
    for check in &evals.checks {
        let unknown = |message, help| Diagnostic::error(files::EVALS[0], message).help(help);
        for id in check.scenarios.iter().filter(|id| !scenarios.contains_key(*id)) {
            found.push(unknown(
                format!("a check names the unknown scenario `{id}`"),
                words::suggest(id, scenarios.keys()),
            ));
        }
        let tags = || scenarios.values().flat_map(|scenario| &scenario.tags);
        for tag in check.tags.iter().filter(|tag| !tags().any(|used| used == *tag)) {
            let used: BTreeSet<_> = tags().collect();
            let finding =
                unknown(format!("a check names the tag `{tag}`, which no scenario has"), words::suggest(tag, &used));
            found.push(if words::slip_for(tag, used).is_some() { finding } else { finding.warning() });
        }
    }
}

/// What the Starlark file of this name defines; nothing, if there is none.
pub async fn inspect(
    workers: &Workers,
    workspace_id: &str,
    files: &Files,
    name: &str,
) -> Result<Result<Handlers, Diagnostic>> {
    let inspected = match files.source(name) {
        None => Ok(Handlers::default()),
        Some(Ok(source)) if source.text.len() > limits::HANDLER_SOURCE_BYTES => Err(Diagnostic::error(
            name,
            format!("this file is larger than {}", limits::size(limits::HANDLER_SOURCE_BYTES)),
        )),
        Some(Ok(source)) => workers.inspect(workspace_id, source.text).await?,
        Some(Err(undecodable)) => Err(undecodable),
    };
    Ok(inspected.map_err(|found| Diagnostic { file: name.to_owned(), ..found }))
}
