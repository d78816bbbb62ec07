use std::process::ExitCode;

use mockyard_authoring::{Error, documents};
use mockyard_server::Checked;
use mockyard_spec::{
    config::NONINTERACTIVE_VARIABLE,
    failure::{Exit, Failure},
    json::Object,
    sets::SetKind,
    words::count,
};
use serde_json::json;

use crate::output::{Output, tool_table};

pub async fn run(output: &mut Output) -> Result<ExitCode, Failure> {
    let folder = output.folder()?;
    let contents = folder.read()?;
    folder.manifest()?;
    let Checked { revision, scenarios, evals, mut diagnostics } = crate::publish::examine(&folder, &contents).await?;
    let corpus = contents.sets.get(&SetKind::Corpus);
    if let Some(Err(Error::Invalid(unreadable))) = corpus.map(documents::texts) {
        diagnostics.extend(unreadable);
    }
    diagnostics.extend(contents.warnings);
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
