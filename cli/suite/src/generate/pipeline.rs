//! Scenarios for a pipeline whose input has fields. It is not told which tool to call, and its tools do not say what it
//! should change, so only the look-ups that its input implies are expected.

use mockyard_engine::{
    answer::{ServedTool, names},
    revision::Revision,
    session::Session,
};
use mockyard_spec::{
    config::AgentShape,
    field::{Field, Kind},
    json::{Object, filled},
    shape,
    tool::Tool,
};
use serde_json::{Value, json};

use super::{probe::Trial, values::Maker};

pub const NOTE: &str = "a pipeline gets a scenario only for each tool that looks its input up; \
    what it should change or return is yours to write, under `expect.actions` or `output`";

pub fn has_fields(revision: &Revision) -> bool {
    revision.config.shape == AgentShape::Pipeline && !revision.config.agent_io.fields.is_empty()
}

/// Whether the tool only reads, and the input has all that it needs.
pub fn is_asked_by_input(revision: &Revision, served: &ServedTool) -> bool {
    let mut needed = served.tool.arguments.fields().iter().filter(|(_, field)| field.is_required()).peekable();
    names::only_reads(&served.tool.name)
        && needed.peek().is_some()
        && needed.all(|(name, argument)| {
            revision
                .config
                .agent_io
                .fields
                .get(name)
                .is_some_and(|given| [argument.kind, Kind::Any].contains(&given.kind))
        })
}

/// Puts an input in place of a dialog's turns.
pub fn recast(scenario: &mut Value, start: &Session, tool: &Tool, trial: &Trial, seed: u64) {
    let (situation, mut maker) = (&trial.situation, Maker::new(seed, &tool.name, 0));
    let fields = &start.revision.config.agent_io.fields;
    let mut value_of = |name: &String, field: &Field| {
        let mut value = situation.args.get(name).cloned().unwrap_or_else(|| {
            maker.value(name, field, &mut |name, field, stream| situation.known(start, name, field, stream))
        });
        shape::resolve_dates(field, &mut value, start.start.now);
        value
    };
    let wanted =
        fields.iter().filter(|(name, field)| field.required != Some(false) || situation.args.contains_key(*name));
    scenario["input"] = wanted.map(|(name, field)| (name.clone(), value_of(name, field))).collect();
    scenario["turns"] = Value::Null;

    let args: Object = situation.args.clone().into_iter().filter(|(name, _)| fields.contains_key(name)).collect();
    scenario["expect"] = json!({ "checks": [{ "called": filled(json!({ "tool": tool.name, "args": args })) }] });
    if trial.outcome.is_err() {
        scenario["expect"]["actions"] = json!([]);
    }
}
