//! What a scan prints.

use std::{path::Path, process::ExitCode};

use anyhow::Context;
use itertools::Itertools;
use mockyard_authoring::{Folder, merge::Change, scanned::Scan};
use mockyard_spec::{config::Config, failure::Failure, words};
use serde_json::json;

use super::place;
use crate::{
    commands::drift,
    output::{Output, tool_table, wrote},
};

pub fn list(root: &Path, output: &Output) -> Result<ExitCode, Failure> {
    let folder = root.canonicalize().ok().filter(|folder| folder.is_dir());
    let root = folder.ok_or_else(|| Failure::usage(format!("{} is not a folder", root.display())))?;
    let listed = [mockyard_scan::list(&root), mockyard_script::list(&root)].into_iter().collect::<Result<Vec<_>, _>>();
    let (tools, findings): (Vec<_>, Vec<_>) = listed.context("cannot start the scan")?.into_iter().unzip();
    let (tools, findings) = (tools.concat(), findings.concat());
    place::show(&root, &findings, output);
    let text = |key: &str, tool: &serde_json::Value| tool[key].as_str().unwrap_or_default().to_owned();
    let lines = tools
        .iter()
        .map(|tool| format!("{:40}  {}:{}", text("name", tool), text("file", tool), tool["line"]))
        .join("\n");
    output.result(&json!({ "tools": tools, "findings": findings }), &lines);
    Ok(ExitCode::SUCCESS)
}

fn surroundings(config: &Config) -> String {
    let (stubs, egress) = (&config.stubs, &config.egress);
    let gated = config.tools.iter().filter(|(_, tool)| tool.needs_approval).map(|(name, _)| name);
    let rows = [
        ("Records", config.world_state.entity_types.keys().join(", ")),
        ("Context", config.agent_context.fields.keys().join(", ")),
        ("Approval", { gated }.join(", ")),
        ("Guards", config.guards.iter().filter_map(|guard| guard.name.as_ref()).join(", ")),
        ("Stubbed", stubs.modules.iter().chain(&stubs.attributes).chain(stubs.env.keys()).join(", ")),
        ("Blocked", egress.block_hosts.join(", ")),
        ("Models at", egress.model_hosts.join(", ")),
        ("Runner", config.harness.entry_wrapper.clone().unwrap_or_default()),
    ];
    rows.into_iter().filter(|(_, text)| !text.is_empty()).map(|(label, text)| format!("{label:10} {text}\n")).collect()
}

/// The mocking map, from the files as they now are.
pub async fn show(
    folder: &Folder,
    scan: &Scan,
    written: &[&str],
    changes: &[Change],
    output: &Output,
) -> Result<(), Failure> {
    let checked = crate::publish::examine(&folder.read()?.without_sets()).await?;
    let Some(revision) = checked.revision else { return Err(Failure::invalid_files(checked.diagnostics)) };
    output.diagnostics(&checked.diagnostics);
    let (tools, config) = (revision.report(), &revision.config);
    let (agent, made) = (&config.agent, changes.iter().filter(|change| change.is_made()));
    let symbol = agent.graph_variable.as_ref().or(agent.entry_point.as_ref());
    let title = agent.module.as_ref().zip(symbol).map(|(module, symbol)| {
        format!("Agent: {module}:{symbol} ({})\n\n", agent.framework.as_deref().unwrap_or_default())
    });
    let updated: String = made
        .filter(|change| change.path.len() > 1)
        .map(|change| format!("Updated: {}\n", drift::describe(change, "the code")))
        .collect();
    let wrote = wrote(written, folder);
    let text = format!(
        "{}{}\n{}\n{updated}Read {}. {wrote}",
        title.unwrap_or_default(),
        tool_table(&tools),
        surroundings(config),
        words::count(scan.files, scan.file_kind)
    );
    let about = json!({ "framework": agent.framework, "module": agent.module, "name": symbol });
    let document = json!({ "dir": folder.path().to_string_lossy(), "written": written, "files": scan.files, "agent": about, "tools": tools, "changes": changes, "findings": scan.findings });
    output.result(&document, &text);
    Ok(())
}
