//! The ways in which a reference solution is broken.

use mockyard_engine::answer::names;
use mockyard_server::Rehearsal;
use mockyard_spec::{json, scenario::Action, wire::AnsweredBy};
use serde_json::Value;

use super::play::Played;

/// For a write that only some records can take.
const OTHER_RECORDS: usize = 8;

pub struct Variant {
    pub kind: &'static str,
    pub message: String,
    /// The first that can be played counts.
    pub ways: Vec<Vec<Action>>,
    /// A way in which the mock refuses the changed call shows nothing.
    pub must_work: bool,
    /// It is wrong, though the mock cannot show it.
    pub leaves_no_trace: bool,
}

pub fn of(rehearsal: &Rehearsal, actions: &[Action], reference: &Played) -> Vec<Variant> {
    let mut variants = Vec::new();
    for (index, (action, acted)) in actions.iter().zip(&reference.acted).enumerate() {
        let Some(acted) = *acted else { continue };
        let replaced = |by: Vec<Action>| [&actions[..index], &by, &actions[index + 1..]].concat();
        let variant = |kind, wrong: &str, ways| Variant {
            kind,
            message: format!("an agent passes that {wrong} `{}` (action {})", action.tool, index + 1),
            ways,
            must_work: kind != "dropped_write_passes",
            leaves_no_trace: !acted,
        };
        let is_seeded = rehearsal.revision.tools[&action.tool].report.answered_by == AnsweredBy::Seeded;
        if acted || (is_seeded && !names::only_reads(&action.tool)) {
            variants.push(variant("dropped_write_passes", "leaves out", vec![replaced(Vec::new())]));
        }
        if acted {
            variants.push(variant("doubled_write_passes", "repeats", vec![replaced(vec![action.clone(); 2])]));
            for (name, ways) in misdirected(rehearsal, action) {
                let ways = ways.into_iter().map(|other| replaced(vec![other])).collect();
                variants.push(variant("misdirected_write_passes", &format!("gives another `{name}` to"), ways));
            }
        }
    }
    variants
}

/// For each argument that is a record's id: the action, aimed at other records of that type.
fn misdirected<'a>(rehearsal: &'a Rehearsal, action: &'a Action) -> impl Iterator<Item = (&'a String, Vec<Action>)> {
    let (pack, served) = (&rehearsal.revision.pack, &rehearsal.revision.tools[&action.tool]);
    action.args.iter().filter_map(move |(name, value)| {
        let (id, field) = (json::scalar_text(value)?, served.tool.arguments.fields().get(name)?);
        let holding = || {
            pack.types()
                .find(|of| served.report.writes.contains(&pack.entity(*of).name) && pack.position(*of, &id).is_some())
        };
        let of = pack.referred_by(name, field).or_else(holding)?;
        let others = (0..pack.count(of)).map(|position| pack.record(of, position).id).filter(|other| *other != id);
        let aimed = |other: &str| {
            let mut action = action.clone();
            action.args[name] =
                other.parse().ok().filter(|_| value.is_number()).map_or_else(|| other.into(), Value::Number);
            action
        };
        Some((name, others.take(OTHER_RECORDS).map(aimed).collect()))
    })
}
