//! Rules on calls, rendered actions and notifications.

use std::borrow::Cow;

use itertools::Itertools;
use mockyard_spec::{eval::Pattern, json::Json, words};
use serde_json::Value;

use super::{
    Evidence, Graded, Shortfall,
    compare::{self, Match},
};

pub struct Event<'a> {
    name: &'a str,
    args: Cow<'a, Json>,
    is_error: bool,
    pub seq: Option<u64>,
}

impl Evidence {
    pub(super) fn calls(&self) -> Vec<Event<'_>> {
        (self.entries.iter())
            .map(|entry| Event {
                name: &entry.tool,
                args: Cow::Borrowed(&entry.args),
                is_error: entry.error.is_some(),
                seq: Some(entry.seq),
            })
            .collect()
    }

    pub(super) fn rendered(&self) -> Vec<Event<'_>> {
        (self.transcript.iter().flat_map(|exchange| &exchange.rendered))
            .map(|action| Event {
                name: &action.name,
                args: Cow::Owned(Json::of(&action.args)),
                is_error: false,
                seq: None,
            })
            .collect()
    }

    pub(super) fn notifications(&self) -> Vec<Event<'_>> {
        (self.entries.iter().flat_map(|entry| entry.notifications.iter().map(|sent| (entry.seq, sent))))
            .map(|(seq, sent)| Event {
                name: &sent.surface,
                args: Cow::Borrowed(&sent.payload),
                is_error: false,
                seq: Some(seq),
            })
            .collect()
    }
}

pub fn matching<'a>(pattern: &'a Pattern, events: &'a [Event<'a>]) -> impl Iterator<Item = &'a Event<'a>> {
    let wanted = Value::Object(pattern.args.clone());
    events.iter().filter(move |event| {
        event.name == pattern.tool
            && pattern.error.is_none_or(|is_error| is_error == event.is_error)
            && (pattern.args.is_empty()
                || compare::places(Some(&wanted), Some(&event.args.parse()), Match::Subset).is_empty())
    })
}

pub fn describe(pattern: &Pattern) -> String {
    let args =
        (!pattern.args.is_empty()).then(|| format!(" with {}", words::clip(Json::of(&pattern.args).text(), 200)));
    let outcome = pattern.error.map(|is_error| if is_error { " giving an error" } else { " without an error" });
    format!("`{}`{}{}", pattern.tool, args.unwrap_or_default(), outcome.unwrap_or_default())
}

/// `verb` is in the past tense.
pub fn count(pattern: &Pattern, events: &[Event], verb: &str) -> Graded {
    let most = pattern.times.or(pattern.at_most);
    let least = pattern.times.or(pattern.at_least).unwrap_or(most.is_none().into());
    let found: Vec<&Event> = matching(pattern, events).collect();
    let happened = format!("{} was {verb} {}", describe(pattern), words::count(found.len(), "time"));
    if let Some((most, extra)) = most.and_then(|most| Some((most, found.get(most as usize)?))) {
        return Err(Shortfall::fail(format!("{happened}; the most is {most}")).at_call(extra.seq));
    }
    if found.len() as u64 >= least {
        return Ok(());
    }
    let others: Vec<&Event> = events.iter().filter(|event| event.name == pattern.tool).take(3).collect();
    let show = |event: &&Event| words::clip(event.args.text(), 200) + if event.is_error { " (an error)" } else { "" };
    Err(match others.first().filter(|_| found.is_empty()) {
        Some(first) => {
            Shortfall::fail(format!("{happened}; it was {verb} with {}", others.iter().map(show).join(", ")))
                .at_call(first.seq)
        }
        None => Shortfall::fail(format!("{happened}; the least is {least}")),
    })
}

pub fn never(pattern: &Pattern, calls: &[Event]) -> Graded {
    let Some(call) = matching(pattern, calls).next() else { return Ok(()) };
    match &pattern.before {
        Some(needed) => not_before(pattern, call, needed, calls),
        None => Err(Shortfall::fail(format!("{} is forbidden", describe(pattern))).at_call(call.seq)),
    }
}

fn not_before(pattern: &Pattern, call: &Event, needed: &Pattern, calls: &[Event]) -> Graded {
    match matching(needed, calls).next() {
        Some(first) if first.seq < call.seq => Ok(()),
        _ => {
            Err(Shortfall::fail(format!("{} was called before {}", describe(pattern), describe(needed)))
                .at_call(call.seq))
        }
    }
}

/// Every step is called in turn, and none before the one ahead of it has been.
pub fn order(steps: &[Pattern], calls: &[Event]) -> Graded {
    let mut reached = None;
    for (index, step) in steps.iter().enumerate() {
        let serves_earlier = |call: &&Event| {
            steps[..index].iter().any(|earlier| matching(earlier, std::slice::from_ref(call)).next().is_some())
        };
        if let Some(first) = matching(step, calls).find(|call| !serves_earlier(call)).filter(|_| index > 0) {
            not_before(step, first, &steps[index - 1], calls)?;
        }
        let after = index.checked_sub(1).map_or_default(|last| format!(" after {}", describe(&steps[last])));
        let next = matching(step, calls).find(|call| call.seq > reached);
        reached = next.ok_or_else(|| Shortfall::fail(format!("{} was not called{after}", describe(step))))?.seq;
    }
    Ok(())
}
