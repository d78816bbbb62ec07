//! Entity types from the models that tools return, and how the tools connect through them.

use heck::ToSnakeCase;
use indexmap::IndexMap;
use itertools::Itertools;
use mockyard_spec::{
    json::{Object, filled},
    words,
};
use serde_json::{Value, json};

use crate::{
    docstring::Docstring,
    frameworks::among,
    python::Scope,
    tools::Tool,
    types::{Types, model_in, stating_required},
};

const READS: &str = "get fetch read retrieve lookup look load show view describe check find list browse search query filter track count calculate";

fn entity_name(model: Scope) -> String {
    let name = model.name().to_snake_case();
    let bare = ["_model", "_record", "_schema", "_out", "_dto", "_info", "_details"]
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix));
    bare.map_or_else(|| name.clone(), str::to_owned)
}

/// `None` for a model that has no id of its own, and so is a result and not a record.
fn entity(model: Scope) -> Option<(String, Value)> {
    let (name, fields) = (entity_name(model), stating_required(Types::default().fields(model)));
    let is_usual = |key: &&String| *key == "id" || words::squash(key) == words::squash(&format!("{name}_id"));
    let is_own = |key: &&String| {
        let (of, kind) = key.rsplit_once('_').unwrap_or((&name, key));
        among(kind, "id sku code number")
            && name.split('_').any(|word| word == of || of == name)
            && !among(name.rsplit('_').next().unwrap_or_default(), "result response status")
    };
    let key = if fields.keys().any(|key| is_usual(&key)) { None } else { Some(fields.keys().find(is_own)?) };
    let description = model.block.doc.as_deref().map(|doc| Docstring::read(doc).description);
    Some((name.clone(), filled(json!({ "description": description, "key": key, "fields": fields }))))
}

/// A page of results holds the records in a field.
fn entities_in(model: Scope) -> Vec<(String, Value)> {
    let held =
        model.block.statements.iter().filter_map(|statement| model_in(model.site(statement.annotation.as_ref()?)));
    entity(model).map_or_else(|| held.filter_map(entity).collect(), |own| vec![own])
}

/// `world_state.entity_types` and `tool_graph`.
pub fn of(tools: &[Tool]) -> (Object, Object) {
    let returned: IndexMap<_, _> =
        tools.iter().map(|tool| (&tool.name, tool.model().map_or_default(entities_in))).collect();
    let entities: Object = returned.values().flatten().unique_by(|(name, _)| name).cloned().collect();
    let links = tools.iter().filter_map(|tool| {
        let (name, arguments) = (tool.name.to_snake_case(), tool.arguments.names());
        let own = returned[&tool.name]
            .iter()
            .map(|(entity, _)| entity)
            .chain(entities.keys().filter(|entity| name.contains(*entity)))
            .unique()
            .collect_vec();
        let referred = entities.keys().filter(|entity| {
            arguments.iter().any(|argument| words::squash(argument) == words::squash(&format!("{entity}_id")))
        });
        let writes = if name.split('_').any(|word| among(word, READS)) { Vec::new() } else { own.clone() };
        let reads = own.into_iter().filter(|entity| !writes.contains(entity)).chain(referred).unique().collect_vec();
        (!reads.is_empty() || !writes.is_empty())
            .then(|| (tool.name.clone(), filled(json!({ "reads": reads, "writes": writes }))))
    });
    let links = links.collect();
    (entities, links)
}
