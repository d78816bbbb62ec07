//! Checks a field's declaration, and decides what it leaves unsaid.

use jiff::Timestamp;

use super::{Reading, Shape, prepare, resolve_dates};
use crate::{
    diagnostic::Diagnostics,
    field::{Field, Kind},
    json::Problem,
    read::Place,
    words,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Arguments and results: a field is required unless it says otherwise.
    Call,
    /// Records and context: a field is optional unless it says otherwise.
    Data,
}

pub fn settle(field: &mut Field, role: Role, entities: &[String], place: &Place, found: &mut Diagnostics) {
    field.visit_mut(&mut Vec::new(), &mut |_, field| {
        field.required.get_or_insert(role == Role::Call && field.default.is_none());
        field.nullable |= field.default.as_ref().is_some_and(|default| default.is_null());
        if field.kind == Kind::Any && !field.fields.is_empty() {
            field.kind = Kind::Object;
        } else if field.kind == Kind::Any && field.items.is_some() {
            field.kind = Kind::Array;
        }
    });
    field.visit_mut(&mut Vec::new(), &mut |path, field| {
        if let Err(problem) = check(field, role, entities) {
            found.push(place.down(path).problem(&problem));
        }
    });
}

fn check(field: &mut Field, role: Role, entities: &[String]) -> Result<(), Problem> {
    if let Some(entity) = field.reference.as_ref().filter(|entity| !entities.contains(entity)) {
        let suggestion = words::suggest(entity, entities);
        return Err(Problem::new(format!("names the unknown entity type `{entity}`; {suggestion}")).under("ref"));
    }
    if !field.fields.is_empty() && field.kind != Kind::Object {
        return Err(Problem::new("needs `type: dict`; a list's fields go under `items`").under("fields"));
    }
    if field.items.is_some() && field.kind != Kind::Array {
        return Err(Problem::new("needs `type: list`").under("items"));
    }
    if let Some(Err(error)) = field.pattern.as_deref().map(fancy_regex::Regex::new) {
        return Err(Problem::new(format!("is not a regular expression: {error}")).under("pattern"));
    }
    if let Some(mut choices) = field.choices.take() {
        let shape = Shape::of(Field { nullable: true, ..field.clone() })?;
        for (index, choice) in choices.iter_mut().enumerate() {
            shape.admit(choice, Reading::YAML).map_err(|problem| problem.under(index).under("enum"))?;
        }
        field.nullable |= choices.iter().any(|choice| choice.is_null());
        field.choices = Some(choices);
    }
    if let Some(mut default) = field.default.take() {
        prepare(field, &mut default, Reading::YAML).map_err(|problem| problem.under("default"))?;
        let mut resolved = default.clone();
        if role == Role::Data {
            resolve_dates(field, &mut resolved, Timestamp::UNIX_EPOCH);
        }
        Shape::of(field.clone())?.validate(&resolved).map_err(|problem| problem.under("default"))?;
        field.default = Some(default);
    }
    Ok(())
}
