//! The form of a result. Where a schema allows several shapes, this is one of them.

use mockyard_spec::json::{Object, Problem};
use serde_json::{Value, json};

use super::{CONSTRAINTS, Schemas, allows, is_required, plain, types};

/// Deeper than this, only what is required is kept.
const OPTIONAL_DEPTH: usize = 1;
/// Deeper than this, what may be null or empty is.
const FULL_DEPTH: usize = 2;
const DEEPEST: usize = 10;
const MOST_FIELDS: usize = 2_000;

struct Former<'a> {
    schemas: Schemas<'a>,
    fields: usize,
}

pub fn form(schemas: Schemas, schema: &Value) -> Result<Value, Problem> {
    Former { schemas, fields: 0 }.form(schema, 0)
}

impl Former<'_> {
    /// One mapping of keywords, with its `$ref`, all of its `allOf` and the first of its choices.
    fn flat(&mut self, schema: &Value, hops: usize) -> Result<Object, Problem> {
        let mut flat = schema.as_object().cloned().unwrap_or_default();
        self.fields += hops.min(1);
        if hops > DEEPEST || self.fields > 4 * MOST_FIELDS {
            return Ok(flat);
        }
        let mut parts: Vec<(Vec<String>, &Value)> = Vec::new();
        parts.extend(
            schema["$ref"]
                .as_str()
                .map(|reference| self.schemas.target(reference))
                .transpose()?
                .map(|target| (Vec::new(), target)),
        );
        for key in ["allOf", "oneOf", "anyOf"] {
            let listed = schema[key].as_array().into_iter().flatten().enumerate();
            let (nulls, others): (Vec<_>, Vec<_>) = listed.partition(|(_, part)| part["type"] == "null");
            flat.extend((!nulls.is_empty()).then(|| ("nullable".to_owned(), true.into())));
            let taken = others.into_iter().take(if key == "allOf" { usize::MAX } else { 1 });
            parts.extend(taken.map(|(index, part)| (vec![index.to_string(), key.to_owned()], part)));
        }
        for (place, part) in parts {
            for (key, value) in
                self.flat(part, hops + 1).map_err(|problem| place.iter().fold(problem, Problem::under))?
            {
                match (flat.get_mut(&key), value) {
                    (Some(Value::Array(held)), Value::Array(more)) if key == "required" => held.extend(more),
                    (Some(Value::Object(held)), Value::Object(more)) if key == "properties" => {
                        for (name, schema) in more {
                            let both = held.get(&name).map(|own| json!({ "allOf": [own, schema] }));
                            held.insert(name, both.unwrap_or(schema));
                        }
                    }
                    (Some(held), value) if key == "items" => *held = json!({ "allOf": [held.take(), value] }),
                    (Some(_), _) => {}
                    (None, value) => drop(flat.insert(key, value)),
                }
            }
        }
        Ok(flat)
    }

    fn form(&mut self, schema: &Value, depth: usize) -> Result<Value, Problem> {
        let schema = Value::Object(self.flat(schema, 0)?);
        let (names, is_nullable) = types(&schema);
        let implied =
            [("properties", "object"), ("items", "array")].into_iter().find(|(key, _)| schema.get(key).is_some());
        let kind = names.first().copied().or(implied.map(|(_, kind)| kind)).unwrap_or("any");
        self.fields += 1;
        let is_spent = depth > DEEPEST || self.fields > MOST_FIELDS;
        if is_nullable
            && (names.is_empty() && implied.is_none() || kind == "object" && (depth >= FULL_DEPTH || is_spent))
        {
            return Ok(json!({ "type": "any", "enum": [null] }));
        }

        let kept = CONSTRAINTS.iter().filter_map(|key| Some((key.to_string(), schema.get(key)?.clone())));
        let mut form = plain::modern([("type".to_owned(), kind.into())].into_iter().chain(kept).collect());
        let fitting = |form: &Value, values: &[Value]| -> Vec<Value> {
            values.iter().filter(|value| !value.is_null() && (kind == "any" || allows(form, value))).cloned().collect()
        };
        let examples = schema["examples"].as_array().map_or(std::slice::from_ref(&schema["example"]), Vec::as_slice);
        match kind {
            "object" => {
                let is_kept = |name: &str, property: &Value| {
                    !is_spent && property["writeOnly"] != true && (depth < OPTIONAL_DEPTH || is_required(&schema, name))
                };
                let mut fields = Object::new();
                for (name, property) in schema["properties"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .filter(|(name, property)| is_kept(name, property))
                {
                    let mut field =
                        self.form(property, depth + 1).map_err(|problem| problem.under(name).under("properties"))?;
                    if !is_required(&schema, name) {
                        field["required"] = false.into();
                    }
                    fields.insert(name.clone(), field);
                }
                for name in schema["required"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str)
                    .filter(|name| schema["properties"].get(name).is_none())
                {
                    fields.insert(name.to_owned(), json!({ "type": "any" }));
                }
                if !fields.is_empty() {
                    form["fields"] = fields.into();
                }
            }
            "array" if is_spent || (depth > FULL_DEPTH && schema["minItems"].as_u64().unwrap_or(0) == 0) => {
                form["examples"] = json!([[]])
            }
            // A result that is a list is as deep as one of its items.
            "array" => {
                form["items"] =
                    self.form(&schema["items"], depth + depth.min(1)).map_err(|problem| problem.under("items"))?
            }
            _ => {
                let (key, listed) =
                    schema["enum"].as_array().map_or(("examples", examples), |choices| ("enum", choices));
                let values = fitting(&form, listed);
                if !values.is_empty() {
                    form[key] = values.into();
                }
            }
        }
        if is_nullable {
            form["nullable"] = true.into();
        }
        Ok(form)
    }
}
