//! Makes a schema stand alone, in today's JSON Schema.

use indexmap::IndexMap;
use mockyard_spec::json::{Object, Problem};
use serde_json::{Value, json};

use super::{Schemas, allows};

/// Past these, a `$ref` is kept under `$defs`, so that schemas which refer to each other cannot multiply.
const MOST_INLINED: usize = 100;
const DEEPEST_INLINED: usize = 12;
const DEEPEST: usize = 24;

struct Copier<'a> {
    schemas: Schemas<'a>,
    open: Vec<String>,
    inlined: usize,
    /// The name under `$defs` for each reference.
    kept: IndexMap<String, String>,
}

pub fn standalone(schemas: Schemas, schema: &Value) -> Result<Value, Problem> {
    let mut copier = Copier { schemas, open: vec!["#".to_owned()], inlined: 0, kept: IndexMap::new() };
    let (mut copy, mut definitions) = (copier.copy(schema, 0)?, Object::new());
    while let Some((reference, name)) =
        copier.kept.get_index(definitions.len()).map(|(reference, name)| (reference.clone(), name.clone()))
    {
        copier.open = vec![reference.clone()];
        definitions.insert(name, copier.copy(schemas.follow(schemas.target(&reference)?)?, 0)?);
    }
    if !definitions.is_empty() {
        copy["$defs"] = definitions.into();
    }
    Ok(copy)
}

impl Copier<'_> {
    fn copy(&mut self, schema: &Value, depth: usize) -> Result<Value, Problem> {
        let Value::Object(keywords) = schema else {
            return Ok(if schema.is_boolean() { schema.clone() } else { json!({}) });
        };
        if depth > DEEPEST {
            return Err(Problem::new(format!("is nested more than {DEEPEST} schemas deep")));
        }
        let mut copy = match schema["$ref"].as_str() {
            Some(reference) => self.refer(reference, depth)?,
            None => Object::new(),
        };
        for (key, value) in keywords {
            let mut inner = |schema: &Value| self.copy(schema, depth + 1);
            let copied: Result<Value, Problem> = match (key.as_str(), value) {
                (
                    "$ref" | "$defs" | "definitions" | "$schema" | "$id" | "$comment" | "example" | "xml"
                    | "externalDocs",
                    _,
                ) => continue,
                ("discriminator" | "deprecated" | "readOnly" | "writeOnly", _) | ("required", Value::Bool(_)) => {
                    continue;
                }
                ("examples", Value::Object(_)) | (_, Value::Null) if key != "default" && key != "const" => continue,
                _ if key.starts_with("x-") => continue,
                ("properties" | "patternProperties" | "dependentSchemas", Value::Object(named)) => named
                    .iter()
                    .map(|(name, schema)| Ok((name.clone(), inner(schema).map_err(|problem| problem.under(name))?)))
                    .collect(),
                ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(listed)) => listed
                    .iter()
                    .enumerate()
                    .map(|(index, schema)| inner(schema).map_err(|problem| problem.under(index)))
                    .collect(),
                (
                    "items"
                    | "additionalProperties"
                    | "additionalItems"
                    | "not"
                    | "if"
                    | "then"
                    | "else"
                    | "contains"
                    | "propertyNames",
                    _,
                ) => inner(value),
                _ => Ok(value.clone()),
            };
            copy.insert(key.clone(), copied.map_err(|problem| problem.under(key))?);
        }
        // A client need not send what only the server sets.
        let is_servers = |name: &Value| {
            self.schemas
                .follow(&schema["properties"][name.as_str().unwrap_or_default()])
                .is_ok_and(|property| property["readOnly"] == true)
        };
        copy.get_mut("required")
            .and_then(Value::as_array_mut)
            .into_iter()
            .for_each(|names| names.retain(|name| !is_servers(name)));
        Ok(modern(copy))
    }

    fn refer(&mut self, reference: &str, depth: usize) -> Result<Object, Problem> {
        let target = self.schemas.follow(self.schemas.target(reference)?)?;
        if self.open.iter().any(|open| open == reference) || self.inlined >= MOST_INLINED || depth > DEEPEST_INLINED {
            let last: String =
                reference.rsplit('/').next().unwrap_or_default().chars().filter(char::is_ascii_alphanumeric).collect();
            let name = format!("{last}_{}", self.kept.len() + 1);
            let name = self.kept.entry(reference.to_owned()).or_insert(name);
            return Ok(Object::from_iter([("$ref".to_owned(), format!("#/$defs/{name}").into())]));
        }
        self.inlined += 1;
        self.open.push(reference.to_owned());
        let mut copy = self.copy(target, depth)?;
        self.open.pop();
        Ok(copy.as_object_mut().map_or_default(std::mem::take))
    }
}

/// Respells OpenAPI 3.0's keywords, and drops a default or a pattern that could never be used.
pub(super) fn modern(mut schema: Object) -> Value {
    for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(is_exclusive) = schema.get(exclusive).and_then(Value::as_bool) {
            schema.shift_remove(exclusive);
            let bound = is_exclusive.then(|| schema.shift_remove(bound)).flatten();
            schema.extend(bound.map(|bound| (exclusive.to_owned(), bound)));
        }
    }
    if schema.get("items").is_some_and(Value::is_array) {
        let (first, rest) = (schema.shift_remove("items"), schema.shift_remove("additionalItems"));
        schema.extend(
            [("prefixItems", first), ("items", rest)]
                .into_iter()
                .filter_map(|(key, value)| Some((key.to_owned(), value?))),
        );
    }
    if schema.shift_remove("nullable") == Some(true.into()) {
        for (key, null) in [
            ("type", json!("null")),
            ("enum", Value::Null),
            ("anyOf", json!({ "type": "null" })),
            ("oneOf", json!({ "type": "null" })),
        ] {
            match schema.get_mut(key) {
                Some(Value::Array(listed)) if !listed.contains(&null) => listed.push(null),
                Some(name @ Value::String(_)) => *name = vec![name.take(), null].into(),
                _ => {}
            }
        }
    }
    if schema.get("pattern").is_some_and(|pattern| !allows(&json!({ "pattern": pattern }), &Value::Null)) {
        schema.shift_remove("pattern");
    }
    let mut schema = Value::Object(schema);
    if schema.get("default").is_some_and(|default| !allows(&schema, default)) {
        schema.as_object_mut().map(|keywords| keywords.shift_remove("default"));
    }
    schema
}
