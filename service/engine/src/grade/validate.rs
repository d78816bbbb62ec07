//! Refuses checks that could not fail, or could not pass, because of a slip of the pen.

use mockyard_spec::{
    config::{AgentShape, InputPart, Mode},
    diagnostic::Diagnostics,
    eval::{Check, Expression, Pattern, Rule},
    field::{Field, Kind},
    json::{self, Problem},
    read::Place,
    scenario::{Attachment, Scenario},
    words,
};

use serde_json::Value;

use super::{owned_types, replies};
use crate::revision::Revision;

type Validity = Result<(), Problem>;

pub fn check_eval(revision: &Revision, check: &Check, place: &Place, found: &mut Diagnostics) {
    if check.rules().next().is_none() && check.ignore.is_empty() {
        let help = "give it a rule, such as `called`, `never`, `world`, `says` or `judge`";
        found.push(place.error("this check checks nothing").help(help));
    }
    check_ignored(revision, &check.ignore, place, found);
    for (key, rule) in check.rules() {
        if let Err(problem) = validate(revision, rule) {
            found.push(place.down([key.to_owned()].iter().chain(&problem.path)).error(problem.under(key).sentence("")));
        }
    }
}

pub(crate) fn check_expectations(revision: &Revision, scenario: &Scenario, place: &Place, found: &mut Diagnostics) {
    for (index, check) in scenario.expect.checks.iter().enumerate() {
        check_eval(revision, check, &place.down(["expect", "checks"]).at(index), found);
    }
    check_ignored(revision, &scenario.expect.ignore, &place.at("expect"), found);
    for (index, action) in scenario.expect.actions.iter().flatten().enumerate() {
        if revision.tools.get(&action.tool).is_some_and(|served| served.tool.mode == Mode::Real)
            && owned_types(revision).is_none()
        {
            let message =
                format!("`{}` runs for real and changes no record, so this action demands nothing", action.tool);
            let help = format!("to demand the call, add `checks: [{{ called: {} }}]`", action.tool);
            found.push(place.down(["expect", "actions"]).at(index).error(message).help(help).warning());
        }
    }
    let says = scenario.expect.says.first().map_or(Ok(()), |_| validate(revision, Rule::Says(&scenario.expect.says)));
    if let Err(problem) =
        says.map_err(|problem| problem.under("says").under("expect")).and(playable(revision, scenario))
    {
        found.push(place.down(&problem.path).error(format!("scenario `{}`: {}", scenario.id, problem.sentence("it"))));
    }
}

fn check_ignored(revision: &Revision, paths: &[String], place: &Place, found: &mut Diagnostics) {
    let types = || revision.config.world_state.entity_types.keys();
    for (index, path) in paths.iter().enumerate() {
        let (place, first) = (place.at("ignore").at(index), path.split('.').next().unwrap_or_default());
        if path.split('.').all(|step| step == "*") {
            found.push(place.error("this ignores the whole world").help("leave out `actions` instead"));
        } else if let Some(meant) = words::slip_for(first, types()).filter(|_| !types().any(|name| name == first)) {
            found.push(
                place
                    .error(format!("`{first}` is not an entity type"))
                    .help(format!("did you mean `{meant}`?"))
                    .warning(),
            );
        }
    }
}

/// Whether the agent can be handed what the scenario gives it.
fn playable(revision: &Revision, scenario: &Scenario) -> Validity {
    let (io, wrong) = (&revision.config.agent_io, |key: &str, complaint: &str| Err(Problem::new(complaint).under(key)));
    let accepts = |files: &[Attachment]| match files.iter().find(|file| file.part(io).is_none()) {
        Some(file) => wrong("files", &format!("has `{}`, which `agent.io` does not list a way to take", file.0)),
        None => Ok(()),
    };
    if scenario.agent_opens && !io.may_open() {
        return wrong("agent_opens", "needs `may_open: true` under `agent.io`");
    } else if scenario.max_turns == Some(0) {
        return wrong("max_turns", "must be 1 or more");
    } else if revision.config.shape == AgentShape::Pipeline && scenario.turns.len() > 1 {
        return wrong("turns", "has several turns, but a `pipeline` takes one `input`");
    }
    let lacks = |name: &&String| scenario.input.as_ref().is_none_or(|input| input.get(name).is_none());
    let is_idle = scenario.turns.is_empty() && scenario.goal.is_none();
    match (
        revision.config.shape,
        io.fields.iter().filter(|(_, field)| field.is_required()).map(|(name, _)| name).find(lacks),
    ) {
        (AgentShape::Dialog, _) if scenario.input.is_some() && is_idle => {
            return wrong("input", "is for `shape: pipeline`; a dialog takes `turns`, or a `goal`");
        }
        (AgentShape::Pipeline, Some(name)) if scenario.input.is_some() || !is_idle => {
            return wrong("input", &format!("needs `{name}`, which `agent.io` requires"));
        }
        _ => {}
    }
    accepts(&scenario.files)?;
    scenario.turns.iter().enumerate().try_for_each(|(index, turn)| {
        let checked = match &turn.message {
            None if turn.files.is_empty() && turn.choice.is_none() => {
                Err(Problem::new("needs a `message`, `files` or a `choice`"))
            }
            Some(_) if !io.input.contains(&InputPart::Text) => {
                Err(Problem::new("is text, which `agent.io` does not list"))
            }
            _ => accepts(&turn.files),
        };
        checked.map_err(|problem| problem.under(index).under("turns"))
    })
}

fn validate(revision: &Revision, rule: Rule) -> Validity {
    const COUNTS: &[&str] = &["times", "at_least", "at_most"];
    let (config, pack) = (&revision.config, &revision.pack);
    let require_some =
        |is_empty: bool| if is_empty { Err(Problem::new("is empty, so it checks nothing")) } else { Ok(()) };
    let declared = |pattern: &Pattern, kind: &str, names: Option<&[String]>| {
        only_keys(pattern, COUNTS)?;
        names.map_or(Ok(()), |names| Problem::unless_known(&pattern.tool, kind, names.iter()))
    };
    match rule {
        Rule::World(records) => {
            require_some(records.values().all(|records| records.is_empty()))?;
            records.iter().try_for_each(|(name, records)| {
                let of =
                    pack.type_named(name).map_err(|unknown| Problem::new(format!("is an {unknown}")).under(name))?;
                let declared = &pack.entity(of).shape.field.fields;
                let mut given = records
                    .iter()
                    .flat_map(|(id, record)| record.as_object().into_iter().flatten().map(move |field| (id, field)));
                // Undeclared fields are allowed, but a misspelt one is always absent.
                match given.find(|(_, (key, value))| {
                    value.is_null() && !declared.contains_key(*key) && words::slip_for(key, declared.keys()).is_some()
                }) {
                    Some((id, (key, _))) => Problem::unless_known(key, "field", declared.keys())
                        .map_err(|problem| problem.under(id).under(name)),
                    None => Ok(()),
                }
            })
        }
        Rule::Called(pattern) => call(revision, pattern, COUNTS),
        Rule::Never(pattern) => call(revision, pattern, &["before"]),
        Rule::Confirmed(pattern) => call(revision, pattern, &["by"]),
        Rule::Order(steps) => require_some(steps.is_empty()).and_then(|()| {
            steps
                .iter()
                .enumerate()
                .try_for_each(|(index, step)| call(revision, step, &[]).map_err(|problem| problem.under(index)))
        }),
        Rule::Rendered(pattern) => declared(pattern, "render action", config.render_actions.as_deref()),
        Rule::Notified(pattern) => declared(pattern, "surface", pack.surfaces()),
        Rule::Says(phrases) | Rule::NeverSays(phrases) => {
            require_some(phrases.is_empty() || !phrases.iter().all(|phrase| replies::is_sayable(phrase)))
        }
        Rule::Mentions(name) | Rule::NeverMentions(name) | Rule::Grounded(name) => {
            Problem::unless_known(name, "detector", config.closed_class_detectors.keys())
        }
        Rule::Matches(expression) | Rule::NeverMatches(expression) => discerning(expression),
        Rule::Judge(text) | Rule::Starlark(text) => require_some(text.trim().is_empty()),
        Rule::Output(expected) => require_some(expected.as_object().is_some_and(|fields| fields.is_empty())),
    }
}

fn discerning(expression: &Expression) -> Validity {
    let text = expression.0.as_str();
    let complaint = match text.strip_prefix('/').and_then(|rest| rest.rsplit_once('/')) {
        Some((_, flags)) if flags.chars().all(|flag| "gimsux".contains(flag)) => {
            "is between slashes, which would have to be said too; write `(?i)` for any letter case"
        }
        _ if text.contains('\u{8}') => {
            "has a backspace, which is what `\\b` means between double quotes; use single ones"
        }
        _ if text.ends_with('\n') => {
            "ends with a line break, which would have to be said too; write `|-` in place of `|`"
        }
        _ if ["", "x", "0 ."].iter().all(|any| expression.0.is_match(any).unwrap_or(false)) => "matches any text",
        _ => return Ok(()),
    };
    Err(Problem::new(complaint))
}

/// Whether a valid call could have this value.
fn possible(field: &Field, wanted: &Value) -> Validity {
    let is_like = |choice: &Value| json::same(choice, wanted) || json::same_text(choice, wanted);
    match (wanted, &field.choices) {
        (Value::Null, _) if field.is_required() && !field.nullable => {
            Err(Problem::new("is null, but the argument is required"))
        }
        (Value::Array(_), _) if ![Kind::Array, Kind::Any].contains(&field.kind) => {
            Err(Problem::new("is a list, but the argument is not; write a check for each value"))
        }
        (_, Some(choices)) if !wanted.is_null() && !choices.iter().any(is_like) => {
            Err(Problem::new(format!("must be {}", words::one_of(choices.iter().filter_map(json::scalar_text)))))
        }
        _ => Ok(()),
    }
}

fn call(revision: &Revision, pattern: &Pattern, allowed: &[&str]) -> Validity {
    Problem::unless_known(&pattern.tool, "tool", revision.tools.keys())?;
    only_keys(pattern, allowed)?;
    let declared = revision.tools[&pattern.tool].tool.arguments.fields();
    for (name, wanted) in pattern.args.iter().filter(|_| !declared.is_empty()) {
        Problem::unless_known(name, "argument", declared.keys()).map_err(|problem| problem.under("args"))?;
        possible(&declared[name], wanted).map_err(|problem| problem.under(name).under("args"))?;
    }
    pattern
        .before
        .as_ref()
        .map_or(Ok(()), |before| call(revision, before, &[]).map_err(|problem| problem.under("before")))
}

fn only_keys(pattern: &Pattern, allowed: &[&str]) -> Validity {
    let Pattern { times, at_least, at_most, before, by, .. } = pattern;
    let given = [
        ("times", times.is_some()),
        ("at_least", at_least.is_some()),
        ("at_most", at_most.is_some()),
        ("before", before.is_some()),
        ("by", by.is_some()),
    ];
    match given.iter().find(|(key, is_given)| *is_given && !allowed.contains(key)) {
        Some((key, _)) => Err(Problem::new("does not apply to this rule").under(key)),
        None if times.and(at_least.or(*at_most)).is_some() => {
            Err(Problem::new("cannot go with a range").under("times"))
        }
        None if at_most.is_some_and(|most| Some(most) < *at_least) => {
            Err(Problem::new("is above `at_most`").under("at_least"))
        }
        None if *at_least == Some(0) && at_most.is_none() => {
            Err(Problem::new("is 0, so it checks nothing").under("at_least"))
        }
        None => Ok(()),
    }
}
