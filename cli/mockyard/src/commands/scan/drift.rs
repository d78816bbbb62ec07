//! How the code differs from the config, and which scenarios that touches.

use std::{collections::HashSet, process::ExitCode};

use itertools::Itertools;
use mockyard_authoring::{Folder, scanned::Scanned};
use mockyard_scan::merge::{Change, How};
use mockyard_spec::{
    diagnostic::Diagnostic, eval::Rule, failure::Exit, files, read::Source, scenario::Scenario, words,
};
use serde_json::json;

use super::place::Place;
use crate::output::Output;

/// What the user has built on the config.
#[derive(Default)]
pub struct Uses {
    handlers: String,
    /// Each scenario's id, with the tools, entity types and detectors that it and its checks name.
    scenarios: Vec<(String, HashSet<String>)>,
}

fn named_by(rule: Rule) -> Vec<String> {
    match rule {
        Rule::Called(pattern) | Rule::Never(pattern) | Rule::Confirmed(pattern) | Rule::Rendered(pattern) => {
            std::iter::successors(Some(pattern), |pattern| pattern.before.as_deref())
                .map(|pattern| pattern.tool.clone())
                .collect()
        }
        Rule::Order(patterns) => patterns.iter().map(|pattern| pattern.tool.clone()).collect(),
        Rule::World(patch) => patch.keys().cloned().collect(),
        Rule::Mentions(name) | Rule::NeverMentions(name) | Rule::Grounded(name) => vec![name.to_owned()],
        _ => Vec::new(),
    }
}

impl Uses {
    /// Files that are missing or invalid use nothing.
    pub async fn read(folder: &Folder) -> Self {
        let Ok(contents) = folder.read() else { return Self::default() };
        let handlers = contents
            .revision
            .source(files::HANDLERS)
            .and_then(Result::ok)
            .map(|source| source.text)
            .unwrap_or_default();
        let checked = mockyard_server::check(contents.revision, &contents.sets).await.unwrap_or_default();
        let names = |scenario: &Scenario| {
            let actions = scenario.expect.actions.iter().flatten().map(|action| action.tool.clone());
            let own = actions
                .chain(scenario.faults.iter().map(|fault| fault.tool.clone()))
                .chain(scenario.state.keys().cloned());
            (
                scenario.id.clone(),
                own.chain(checked.evals.rules(scenario).flat_map(|(_, rule)| named_by(rule))).collect(),
            )
        };
        Self { handlers, scenarios: checked.scenarios.values().map(names).collect() }
    }

    pub fn has_tool(&self, tool: &str) -> bool {
        self.handlers.contains(&format!("def {tool}(")) || self.scenarios.iter().any(|(_, names)| names.contains(tool))
    }

    fn affected_by(&self, change: &Change) -> Vec<&str> {
        let subject = match &change.path.iter().map(String::as_str).collect_vec()[..] {
            ["tools" | "closed_class_detectors", name, ..] | ["world_state", "entity_types", name, ..] => Some(*name),
            ["agent" | "agent_context" | "shape", ..] => None,
            _ => return Vec::new(),
        };
        self.scenarios
            .iter()
            .filter(|(_, names)| subject.is_none_or(|subject| names.contains(subject)))
            .map(|(id, _)| id.as_str())
            .collect()
    }
}

pub fn describe(change: &Change) -> String {
    let told = match change.change {
        How::Added => "is new in the code",
        How::Changed => "has changed in the code",
        How::Removed | How::Orphaned => "is not in the code",
        How::Contested => "has changed both in the code and in the config",
    };
    format!("`{}` {told}", change.path.join("."))
}

/// For a change that the scan has not made.
pub fn finding(change: &Change, before: &Scanned, place: &Place) -> Option<Diagnostic> {
    let help = match change.change {
        How::Orphaned => "it was kept; once nothing of yours needs it, delete it",
        How::Contested => {
            "yours was kept; to take the code's, delete the key and the scan's artifacts/scan_contract.json"
        }
        _ => return None,
    };
    let name = std::path::absolute(place.folder.path().join(files::CONFIG)).ok()?.to_string_lossy().into_owned();
    let source = Source { name, text: before.config_text.clone()? };
    Some(source.whole().root().down(&change.path).key_error(describe(change)).help(help).warning())
}

pub fn report(
    changes: &[Change],
    harness_has_drifted: bool,
    uses: &Uses,
    findings: &[Diagnostic],
    output: &Output,
) -> ExitCode {
    let line = |change: &Change| match &uses.affected_by(change)[..] {
        [] => describe(change),
        scenarios => format!("{}\n  affects {}", describe(change), words::all_of(scenarios)),
    };
    let of_harness = harness_has_drifted.then(|| format!("{} no longer fits the code", files::HARNESS));
    let lines = changes.iter().map(line).chain(of_harness).collect_vec();
    let scenarios = changes.iter().flat_map(|change| uses.affected_by(change)).unique().collect_vec();
    let drift = changes
        .iter()
        .map(|change| json!({ "path": change.path, "change": change.change, "scenarios": uses.affected_by(change) }))
        .collect_vec();
    let document = json!({ "ok": lines.is_empty(), "drift": drift, "harness_drifted": harness_has_drifted, "scenarios": scenarios, "findings": findings });
    if lines.is_empty() {
        output.result(&document, "The config matches the code.");
        return ExitCode::SUCCESS;
    }
    output.result(&document, &lines.join("\n"));
    output.note("\n`mockyard scan` updates the config.");
    Exit::FellShort.into()
}
