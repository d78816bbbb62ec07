//! Checks a tool's `behavior`.

use jiff::Timestamp;
use mockyard_spec::{
    config::Behavior,
    entity::Entity,
    json::{self, Json, Object, Problem},
    shape::{self, Reading, Shape},
    tool::Tool,
    words,
};

use super::{
    BuiltIn, Surroundings,
    bind::{self, Request},
    operation::{self, Verb},
    search::Search,
};
use crate::pack;

pub fn compile(behavior: &Behavior, tool: &Tool, around: &Surroundings) -> Result<BuiltIn, Problem> {
    let Behavior { get, list, search, create, update, delete, .. } = behavior;
    let verbs = [
        (Verb::Get, get),
        (Verb::List, list),
        (Verb::Search, search),
        (Verb::Create, create),
        (Verb::Update, update),
        (Verb::Delete, delete),
    ];
    let given: Vec<(Verb, &String)> =
        verbs.into_iter().filter_map(|(verb, entity)| Some((verb, entity.as_ref()?))).collect();
    let (verb, name) = match (&given[..], &behavior.result, behavior.corpus, &behavior.notify) {
        (&[one], None, false, None) => one,
        ([], None, false, Some(_)) if !(behavior.conditions.is_empty() && behavior.set.is_empty()) => {
            return Err(Problem::new("takes no `where` or `set`; a handler can both notify and write").under("notify"));
        }
        ([], None, false, Some(surface)) => {
            let known = around.surfaces.map_or(Ok(()), |known| Problem::unless_known(surface, "surface", known.iter()));
            return known.map(|()| BuiltIn::Notify(surface.clone())).map_err(|problem| problem.under("notify"));
        }
        ([], None, true, None) => {
            return Search::bind(tool, false)
                .map(BuiltIn::Search)
                .ok_or_else(|| Problem::new("needs a text argument to search for"));
        }
        ([], Some(result), false, None) => {
            let mut result = result.clone();
            json::normalize(&mut result).map_err(|problem| problem.under("result"))?;
            return Ok(BuiltIn::Fixed(Json::of(&result)));
        }
        _ => {
            return Err(Problem::new(
                "needs exactly one of `get`, `list`, `search`, `create`, `update`, `delete`, `corpus`, `notify` or `result`",
            ));
        }
    };
    let of = pack::type_named(around.entities, name)
        .map_err(|unknown| Problem::new(format!("names an {unknown}")).under(verb))?;
    let entity = &around.entities[of.0];

    for (argument, field) in &behavior.map {
        if !tool.arguments.fields().contains_key(argument) {
            let suggestion = words::suggest(argument, tool.arguments.fields().keys());
            return Err(Problem::new(format!("is not an argument; {suggestion}")).under(argument).under("map"));
        }
        check_field(entity, field).map_err(|problem| problem.under(argument).under("map"))?;
    }
    if !behavior.set.is_empty() && !matches!(verb, Verb::Create | Verb::Update) {
        return Err(Problem::new("applies only to `create` and `update`").under("set"));
    }
    if !behavior.conditions.is_empty() && verb == Verb::Create {
        return Err(Problem::new("does not apply to `create`").under("where"));
    }
    let request = Request {
        map: behavior.map.clone(),
        conditions: field_values(entity, &behavior.conditions, true).map_err(|problem| problem.under("where"))?,
        otherwise: behavior.otherwise.clone(),
        set: field_values(entity, &behavior.set, false).map_err(|problem| problem.under("set"))?,
        ..Request::new(verb, of)
    };
    let operation = bind::bind(&request, tool, around);
    let operation = operation
        .map_err(|reason| Problem::new(format!("cannot work: {reason}; `map` ties an argument to a field")))?;
    Ok(BuiltIn::Operation(Box::new(operation)))
}

fn check_field(entity: &Entity, name: &str) -> Result<(), Problem> {
    let fields = &entity.shape.field.fields;
    let is_known = fields.is_empty() || fields.contains_key(name) || entity.key.iter().any(|part| part == name);
    is_known.ok_or_else(|| {
        Problem::new(format!("names no field of `{}`; {}", entity.name, words::suggest(name, fields.keys())))
    })
}

/// Gives each value its field's type. With `any_of`, a list may stand for a choice of values.
fn field_values(entity: &Entity, values: &Object, any_of: bool) -> Result<Object, Problem> {
    let mut values = values.clone();
    for (name, value) in &mut values {
        check_field(entity, name).map_err(|problem| problem.under(name))?;
        let field = entity.field(name).cloned().unwrap_or_default();
        let choices = match value {
            serde_json::Value::Array(choices) if any_of && operation::is_scalar(&field) => choices.as_mut_slice(),
            one => std::slice::from_mut(one),
        };
        for choice in choices.iter_mut().filter(|choice| !(any_of && choice.is_null())) {
            shape::prepare(&field, choice, Reading::YAML).map_err(|problem| problem.under(name))?;
            let mut resolved = choice.clone();
            if !any_of {
                shape::resolve_dates(&field, &mut resolved, Timestamp::UNIX_EPOCH);
            }
            Shape::of(field.clone())?.validate(&resolved).map_err(|problem| problem.under(name))?;
        }
    }
    Ok(values)
}
