//! Works out where a session starts, from a request and its scenario.

use indexmap::IndexMap;
use jiff::Timestamp;
use mockyard_spec::{
    diagnostic::Diagnostics,
    field::Fields,
    json::{self, Json, Problem},
    read::Place,
    scenario::{Scenario, StatePatch},
    shape::{self, Reading},
    wire::OpenSession,
    words,
};
use serde_json::{Value, json};

use super::{Start, faults};
use crate::{
    revision::Revision,
    world::{World, Write},
};

/// What the request gives comes over what its scenario gives.
pub fn start(
    revision: &Revision,
    scenario: Option<&Scenario>,
    request: &OpenSession,
    real_now: Timestamp,
) -> Result<Start, Problem> {
    let now = request.now.or(scenario.and_then(|scenario| scenario.now)).map(|moment| moment.0);
    let now = now.or(revision.start_time()).unwrap_or(real_now);
    let faults = request.faults.as_ref().or(scenario.map(|scenario| &scenario.faults)).cloned().unwrap_or_default();
    faults::check(&faults, revision).map_err(|problem| problem.under("faults"))?;

    let (mut world, mut writes, mut context) = (World::new(revision.pack.clone(), now), Vec::new(), json!({}));
    let layers = scenario.map(|scenario| (&scenario.state, &scenario.context, Reading::YAML));
    for (state, given, reading) in layers.into_iter().chain([(&request.state, &request.context, Reading::Exact)]) {
        patch(&mut world, state, reading, now, &mut writes).map_err(|problem| problem.under("state"))?;
        add_context(revision, &mut context, given, reading, now).map_err(|problem| problem.under("context"))?;
    }
    if scenario.is_some() {
        require_context(revision, &context).map_err(|problem| problem.under("context"))?;
    }
    let seed = request.seed.or(scenario.and_then(|scenario| scenario.seed)).unwrap_or(0);
    Ok(Start { seed, now, context, writes, faults })
}

fn patch(
    world: &mut World,
    state: &StatePatch,
    reading: Reading,
    now: Timestamp,
    writes: &mut Vec<Write>,
) -> Result<(), Problem> {
    for (name, patches) in state {
        let of =
            world.pack().type_named(name).map_err(|unknown| Problem::new(format!("is an {unknown}")).under(name))?;
        for (id, patch) in patches {
            let mut record = world.get(of, id).map_or_else(|| json!({}), |stored| stored.parse());
            merge(&mut record, patch);
            let entity = world.entity(of);
            // A merge patch cannot say null, which is what removing a required, nullable field must mean.
            for (field, _) in
                entity.shape.field.fields.iter().filter(|(_, field)| field.nullable && field.is_required())
            {
                if patch.get(field).is_some_and(Value::is_null) {
                    record[field] = Value::Null;
                }
            }
            if !patch.is_null() {
                entity.admit(Some(id), &mut record, reading, now).map_err(|problem| problem.under(id).under(name))?;
            }
            let write =
                Write { entity: name.clone(), id: id.clone(), record: (!patch.is_null()).then(|| Json::of(&record)) };
            world.apply([write.clone()]);
            writes.push(write);
        }
    }
    Ok(())
}

/// RFC 7386, keeping the order of the keys that stay.
fn merge(target: &mut Value, patch: &Value) {
    let Value::Object(patch) = patch else { return target.clone_from(patch) };
    let mut map = target.as_object_mut().map_or_default(std::mem::take);
    for (key, value) in patch {
        match value {
            Value::Null => drop(map.shift_remove(key)),
            value => merge(map.entry(key).or_insert(Value::Null), value),
        }
    }
    *target = Value::Object(map);
}

fn add_context(
    revision: &Revision,
    context: &mut Value,
    given: &IndexMap<String, Value>,
    reading: Reading,
    now: Timestamp,
) -> Result<(), Problem> {
    for (name, value) in given {
        context[name] = value.clone();
    }
    shape::prepare(&revision.context.field, context, reading)?;
    shape::resolve_dates(&revision.context.field, context, now);
    revision.context.validate(context)
}

fn require_context(revision: &Revision, context: &Value) -> Result<(), Problem> {
    for (name, field) in &revision.context.field.fields {
        let is_empty =
            [json!(null), json!(""), json!([]), json!({})].iter().any(|empty| json::same(empty, &context[name]));
        if field.is_required() && context.get(name).is_none() {
            return Err(Problem::new("is required by `agent_context`").under(name));
        } else if field.precondition && is_empty {
            return Err(Problem::new("is a precondition, so it needs a non-empty value").under(name));
        }
    }
    Ok(())
}

pub(crate) fn check_scenario(revision: &Revision, scenario: &Scenario, place: &Place, found: &mut Diagnostics) {
    if let Err(problem) = start(revision, Some(scenario), &OpenSession::default(), Timestamp::UNIX_EPOCH) {
        found.push(place.down(&problem.path).error(format!("scenario `{}`: {}", scenario.id, problem.sentence("it"))));
    }
    // Undeclared keys are kept, so a slip of the pen would otherwise pass in silence.
    let mut warn_of_slip = |path: &[&str], key: &String, declared: &Fields| {
        if let Some(meant) = (!declared.contains_key(key)).then(|| words::slip_for(key, declared.keys())).flatten() {
            found.push(
                place
                    .down(path)
                    .at(key)
                    .key_error(format!("`{key}` is not a declared field"))
                    .help(format!("did you mean `{meant}`?"))
                    .warning(),
            );
        }
    };
    scenario.context.keys().for_each(|key| warn_of_slip(&["context"], key, &revision.context.field.fields));
    for (name, of, patches) in
        scenario.state.iter().filter_map(|(name, patches)| Some((name, revision.pack.type_named(name).ok()?, patches)))
    {
        for (id, patch) in patches.iter().filter_map(|(id, patch)| Some((id, patch.as_object()?))) {
            patch
                .keys()
                .for_each(|key| warn_of_slip(&["state", name, id], key, &revision.pack.entity(of).shape.field.fields));
        }
    }
    for (index, action) in scenario.expect.actions.iter().flatten().enumerate() {
        let place = place.down(["expect", "actions"]).at(index);
        match revision.tools.get(&action.tool) {
            None => {
                let unknown = place
                    .at("tool")
                    .error(format!("scenario `{}` expects the unknown tool `{}`", scenario.id, action.tool));
                found.push(unknown.help(words::suggest(&action.tool, revision.tools.keys())));
            }
            Some(served) if !action.error => {
                if let Err(message) =
                    served.tool.arguments.admit(&mut Value::Object(action.args.clone()), Reading::YAML)
                {
                    found.push(place.at("args").error(format!("scenario `{}`: {message}", scenario.id)).warning());
                }
            }
            Some(_) => {}
        }
    }
}
