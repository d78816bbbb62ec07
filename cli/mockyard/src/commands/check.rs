use std::process::ExitCode;

use mockyard_authoring::{Error, Folder, documents};
use mockyard_server::Checked;
use mockyard_spec::{
    config::{Config, NONINTERACTIVE_VARIABLE},
    diagnostic::Diagnostic,
    failure::{Exit, Failure},
    files,
    json::Object,
    sets::SetKind,
    words::count,
};
use serde_json::json;

use crate::{
    output::{Output, tool_table},
    runs::inputs::places,
};

pub async fn run(output: &mut Output) -> Result<ExitCode, Failure> {
    let folder = output.folder()?;
    let contents = folder.read()?;
    folder.manifest()?;
    let Checked { revision, scenarios, evals, mut diagnostics } = crate::publish::examine(&contents).await?;
    let corpus = contents.sets.get(&SetKind::Corpus);
    if let Some(Err(Error::Invalid(unreadable))) = corpus.map(documents::texts) {
        diagnostics.extend(unreadable);
    }
    diagnostics.extend(contents.warnings);
    if let Some(config) = revision.as_ref().map(|revision| &revision.config) {
        diagnostics.extend(missing_wrapper(&folder, config)?);
    }
    output.diagnostics(&diagnostics);
    let errors = diagnostics.iter().filter(|found| found.is_error()).count();
    let Some(revision) = revision.filter(|_| errors == 0) else {
        output.note(format_args!("Found {}.", count(errors, "error")));
        output.result(&json!({ "ok": false, "diagnostics": diagnostics }), "");
        return Ok(Exit::Invalid.into());
    };

    let (tools, pack, config) = (revision.report(), &revision.pack, &revision.config);
    let records: Object = pack.types().map(|of| (pack.entity(of).name.clone(), pack.count(of).into())).collect();
    let document = json!({
        "ok": true,
        "tools": tools,
        "records": records,
        "scenarios": scenarios.len(),
        "evals": evals.checks.len(),
        "documents": corpus.map_or(0, |corpus| corpus.0.len()),
        "settings": {
            "workspace": config.workspace.name,
            "run_driver": config.run_driver(std::env::var(NONINTERACTIVE_VARIABLE).ok().as_deref()),
            "approve_harness_edits": config.approves_harness_edits(),
            "anonymize": config.anonymize == Some(true),
            "shape": config.shape,
            "agent.io": { "input": config.agent_io.input, "may_open": config.agent_io.may_open(), "opens": config.agent_io.opens },
        },
        "diagnostics": diagnostics,
    });
    let (total, types) = (pack.types().map(|of| pack.count(of)).sum(), records.len());
    let summary = [
        count(tools.len(), "tool"),
        count(types, "entity type"),
        count(total, "record"),
        count(scenarios.len(), "scenario"),
    ];
    output.result(&document, &format!("{}\nValid: {}.", tool_table(&tools), summary.join(", ")));
    Ok(ExitCode::SUCCESS)
}

fn missing_wrapper(folder: &Folder, config: &Config) -> Result<Option<Diagnostic>, Failure> {
    let Some(name) = &config.harness.entry_wrapper else { return Ok(None) };
    let is_there = places(folder, config)?.entry_wrapper.is_some_and(|path| path.is_file());
    let message = format!("`harness.entry_wrapper` names `{name}`, which does not exist");
    Ok((!is_there).then(|| Diagnostic::error(files::CONFIG, message).help("give its path from plurai_sim/")))
}
