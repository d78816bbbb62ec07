//! Checks that nothing can fail. `check` refuses those that show it on their face.

use mockyard_engine::grade;
use mockyard_server::Rehearsal;
use mockyard_spec::{
    config::Mode,
    eval::{Check, Rule},
    wire::AnsweredBy,
};

use super::Finding;

pub fn that_cannot_fail(rehearsal: &Rehearsal, has_failed: impl Fn(&Check) -> bool) -> Vec<Finding> {
    let shared = rehearsal.evals.checks.iter().map(|check| (None, check));
    let own = rehearsal
        .scenarios
        .values()
        .flat_map(|scenario| scenario.expect.checks.iter().map(move |check| (Some(scenario), check)));
    let mut findings = Vec::new();
    for (scenario, check) in shared.chain(own).filter(|(_, check)| !has_failed(check)) {
        let is_unused = scenario.is_none() && !rehearsal.scenarios.values().any(|scenario| check.applies_to(scenario));
        for (key, rule) in check.rules() {
            let Some(reason) =
                is_unused.then_some("it applies to no scenario").or_else(|| always_holds(rehearsal, rule))
            else {
                continue;
            };
            let message = format!("nothing can fail the check `{}`, as {reason}", check.id.as_deref().unwrap_or(key));
            findings.push(Finding {
                scenario: scenario.map(|scenario| scenario.id.clone()),
                kind: "check_cannot_fail".to_owned(),
                message,
            });
        }
    }
    findings
}

/// For a rule that every play has passed.
fn always_holds(rehearsal: &Rehearsal, rule: Rule) -> Option<&'static str> {
    let revision = &rehearsal.revision;
    match rule {
        Rule::World(records) if grade::owned_types(revision).is_none() => {
            // A handler that names no type in so many words may write any.
            let may_write = |name: &String| {
                revision.tools.values().map(|served| &served.report).any(|report| {
                    let is_opaque = report.answered_by == AnsweredBy::Handler
                        && report.writes.is_empty()
                        && report.reads.is_empty();
                    report.writes.contains(name) || is_opaque || report.mode == Mode::Observe
                })
            };
            (!records.keys().any(may_write)).then_some("it holds at the start, and no tool writes those records")
        }
        Rule::Starlark(name) => {
            let defined = &rehearsal.check_functions;
            let function = defined.functions.get(name)?;
            let mut lines = defined.source[function.span.end..]
                .lines()
                .skip(1)
                .take_while(|line| !line.starts_with(char::is_alphabetic));
            let may_object = function.uses.iter().any(|used| used == "fail" || defined.functions.contains_key(used))
                || lines.any(|line| {
                    line.split_once("return ").is_some_and(|(_, value)| !["True", "None"].contains(&value.trim()))
                });
            match function.parameters.iter().any(|parameter| function.uses.contains(&parameter.name)) {
                false => Some("its function looks at neither the world nor the attempt"),
                true => (!may_object).then_some("its function never returns False or calls `fail`"),
            }
        }
        _ => None,
    }
}
