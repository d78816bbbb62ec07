//! Refuses checks that could not fail, or could not pass, because of a slip of the pen.

use mockyard_spec::{
    config::{AgentShape, InputPart},
    diagnostic::Diagnostics,
    eval::{Check, Pattern, Rule},
    json::Problem,
    read::Place,
    scenario::{Attachment, Scenario},
    words,
};

use super::replies;
use crate::revision::Revision;

type Validity = Result<(), Problem>;

pub fn check_eval(revision: &Revision, check: &Check, place: &Place, found: &mut Diagnostics) {
    if check.rules().next().is_none() && check.ignore.is_empty() {
        let help = "give it a rule, such as `called`, `never`, `world`, `says` or `judge`";
        found.push(place.error("this check checks nothing").help(help));
    }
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
    let says = scenario.expect.says.first().map_or(Ok(()), |_| validate(revision, Rule::Says(&scenario.expect.says)));
    if let Err(problem) =
        says.map_err(|problem| problem.under("says").under("expect")).and(playable(revision, scenario))
    {
        found.push(place.down(&problem.path).error(format!("scenario `{}`: {}", scenario.id, problem.sentence("it"))));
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

fn require_known<'a>(name: &str, kind: &str, known: impl Iterator<Item = &'a String> + Clone) -> Validity {
    match known.clone().any(|known| known == name) {
        true => Ok(()),
        false => Err(Problem::new(format!("names the unknown {kind} `{name}`; {}", words::suggest(name, known)))),
    }
}

fn validate(revision: &Revision, rule: Rule) -> Validity {
    const COUNTS: &[&str] = &["times", "at_least", "at_most"];
    let (config, pack) = (&revision.config, &revision.pack);
    let require_some =
        |is_empty: bool| if is_empty { Err(Problem::new("is empty, so it checks nothing")) } else { Ok(()) };
    let declared = |pattern: &Pattern, kind: &str, names: Option<&[String]>| {
        only_keys(pattern, COUNTS)?;
        names.map_or(Ok(()), |names| require_known(&pattern.tool, kind, names.iter()))
    };
    match rule {
        Rule::World(records) => {
            require_some(records.values().all(|records| records.is_empty()))?;
            records.keys().try_for_each(|name| {
                pack.type_named(name).map(drop).map_err(|unknown| Problem::new(format!("is an {unknown}")).under(name))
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
            require_known(name, "detector", config.closed_class_detectors.keys())
        }
        Rule::Matches(expression) | Rule::NeverMatches(expression) => require_some(expression.0.as_str().is_empty()),
        Rule::Judge(text) | Rule::Starlark(text) => require_some(text.trim().is_empty()),
        Rule::Output(expected) => require_some(expected.as_object().is_some_and(|fields| fields.is_empty())),
    }
}

fn call(revision: &Revision, pattern: &Pattern, allowed: &[&str]) -> Validity {
    require_known(&pattern.tool, "tool", revision.tools.keys())?;
    only_keys(pattern, allowed)?;
    let declared = revision.tools[&pattern.tool].tool.arguments.fields();
    for name in pattern.args.keys().filter(|_| !declared.is_empty()) {
        require_known(name, "argument", declared.keys()).map_err(|problem| problem.under("args"))?;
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
