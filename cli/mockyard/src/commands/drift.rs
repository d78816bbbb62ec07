//! How the code, or an imported source, differs from the config, and which scenarios that touches.

use std::collections::HashSet;

use itertools::Itertools;
use mockyard_authoring::{
    Folder,
    merge::{Change, How},
};
use mockyard_engine::star::function_name;
use mockyard_spec::{eval::Rule, files, scenario::Scenario, words};
use serde_json::{Value, json};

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
        let handlers =
            contents.revision.source(files::HANDLERS).and_then(Result::ok).map_or_default(|source| source.text);
        let checked = crate::publish::examine(&contents).await.unwrap_or_default();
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
        self.handlers.contains(&format!("def {}(", function_name(tool)))
            || self.scenarios.iter().any(|(_, names)| names.contains(tool))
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

/// `origin` is what the config is held against.
pub fn describe(change: &Change, origin: &str) -> String {
    let told = match change.change {
        How::Added => format!("is new in {origin}"),
        How::Changed => format!("has changed in {origin}"),
        How::Removed | How::Orphaned => format!("is not in {origin}"),
        How::Contested => format!("has changed both in {origin} and in the config"),
    };
    format!("`{}` {told}", change.path.join("."))
}

/// As text, and as JSON.
pub fn report(changes: &[Change], origin: &str, uses: &Uses) -> (String, Value) {
    let line = |change: &Change| match &uses.affected_by(change)[..] {
        [] => describe(change, origin),
        scenarios => format!("{}\n  affects {}", describe(change, origin), words::all_of(scenarios)),
    };
    let scenarios = changes.iter().flat_map(|change| uses.affected_by(change)).unique().collect_vec();
    let drift = changes
        .iter()
        .map(|change| json!({ "path": change.path, "change": change.change, "scenarios": uses.affected_by(change) }));
    (
        changes.iter().map(line).join("\n"),
        json!({ "ok": changes.is_empty(), "drift": drift.collect_vec(), "scenarios": scenarios }),
    )
}

/// An orphan is remembered as the code's, so that it goes on counting as drift until the user deals with it.
pub fn remembered(mut found: Value, last: &Value, changes: &[Change]) -> Value {
    for change in changes.iter().filter(|change| change.change == How::Orphaned && change.path.len() == 2) {
        if let Some(tool) = last["tools"].get(&change.path[1]) {
            found["tools"][&change.path[1]] = tool.clone();
        }
    }
    found
}
