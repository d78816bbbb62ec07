//! The pages under `artifacts/`, for whoever reviews the suite.

use itertools::Itertools;
use mockyard_authoring::generated::Draft;
use mockyard_server::Rehearsal;
use mockyard_spec::{json, scenario::Scenario, words};
use serde_json::json;

use super::Generated;

/// Of the scenarios in one cell, and of one field's values.
const SHOWN: usize = 12;

fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| format!("| {} |\n", cells.iter().map(|cell| words::markdown(cell)).join(" | "));
    format!("| {} |\n|{}\n{}", head.join(" | "), "---|".repeat(N), rows.map(line).join(""))
}

fn some_of(names: &[String]) -> String {
    let others = (names.len() > SHOWN).then(|| format!("{} others", names.len() - SHOWN));
    names.iter().take(SHOWN).cloned().chain(others).join(", ")
}

pub fn add(draft: &mut Draft, rehearsal: &Rehearsal, generated: &Generated) {
    draft.put_artifact("data_profile.md", data_profile(rehearsal));
    draft.put_artifact("scenarios.md", scenarios(rehearsal, generated));
    draft.put_artifact("evals.md", evals(rehearsal));
    draft.put_artifact("pre_generation_findings.md", findings(rehearsal, &generated.notes));
    draft.put_artifact("verification.json", format!("{:#}\n", json!(generated.audit)));
}

/// It has counts, and no value that a record holds but those of an `enum`.
fn data_profile(rehearsal: &Rehearsal) -> String {
    let pack = &rehearsal.revision.pack;
    let section = |of| {
        let entity = pack.entity(of);
        let mut counts = vec![(0, std::collections::BTreeMap::<String, usize>::new()); entity.shape.field.fields.len()];
        for record in (0..pack.count(of)).map(|position| json::parse_trusted(pack.record(of, position).text)) {
            for ((name, field), (filled, values)) in entity.shape.field.fields.iter().zip(&mut counts) {
                *filled += usize::from(!record[name].is_null());
                json::scalar_text(&record[name])
                    .filter(|_| field.choices.is_some())
                    .into_iter()
                    .for_each(|value| *values.entry(value.into()).or_default() += 1);
            }
        }
        let rows = entity.shape.field.fields.iter().zip(counts).map(|((name, field), (filled, values))| {
            let target = pack
                .referred_by(name, field)
                .filter(|target| *target != of)
                .map(|target| format!("ids of {}", pack.entity(target).name));
            let values = values.iter().map(|(value, count)| format!("{value} ({count})")).chain(target).collect_vec();
            [
                name.clone(),
                json!(field.kind).as_str().unwrap_or_default().to_owned(),
                filled.to_string(),
                some_of(&values),
            ]
        });
        format!(
            "\n## {}\n\n{}.\n\n{}",
            words::markdown(&entity.name),
            words::count(pack.count(of), "record"),
            table(["Field", "Type", "Filled", "Values"], rows)
        )
    };
    format!("# Default records\n{}", pack.types().map(section).join(""))
}

fn scenarios(rehearsal: &Rehearsal, generated: &Generated) -> String {
    let coverage = generated.coverage.sections().map(|(title, rows)| {
        table([title, "Scenarios"], rows.iter().map(|row| [row.name.clone(), some_of(&row.scenarios) + row.remark()]))
    });
    let row = |scenario: &Scenario| {
        let opening = scenario.turns.first().and_then(|turn| turn.message.as_ref()).or(scenario.goal.as_ref());
        let actions = scenario
            .expect
            .actions
            .iter()
            .flatten()
            .map(|action| format!("{}{}", action.tool, if action.error { " (refused)" } else { "" }));
        [
            scenario.id.clone(),
            scenario.tags.join(", "),
            words::clip(opening.map_or("", String::as_str), 160),
            { actions }.join(", "),
        ]
    };
    let all = table(["Scenario", "Tags", "The user", "Reference"], rehearsal.scenarios.values().map(row));
    format!("# Scenarios\n\n## Coverage\n\n{}\n## Each scenario\n\n{all}", { coverage }.join("\n"))
}

fn evals(rehearsal: &Rehearsal) -> String {
    let rows = rehearsal.evals.checks.iter().map(|check| {
        let applies = rehearsal.scenarios.values().filter(|scenario| check.applies_to(scenario)).count();
        let rules = check.rules().map(|(key, _)| key).chain((!check.ignore.is_empty()).then_some("ignore")).join(", ");
        [check.id.clone().unwrap_or_default(), rules, words::count(applies, "scenario")]
    });
    format!(
        "# Evals\n\nThese apply besides each scenario's own `expect`.\n\n{}",
        table(["Check", "Rules", "Applies to"], rows)
    )
}

fn findings(rehearsal: &Rehearsal, notes: &[String]) -> String {
    let flags = rehearsal
        .revision
        .tools
        .values()
        .flat_map(|served| served.report.flags.iter().map(|flag| format!("{}: {flag}", served.tool.name)));
    let lines = flags.chain(notes.iter().cloned()).map(|line| format!("- {}\n", words::markdown(&line))).join("");
    format!(
        "# Findings\n\nWhere the mock may differ from the real tools, and what could not be generated.\n\n{}",
        if lines.is_empty() { "None.\n" } else { &lines }
    )
}
