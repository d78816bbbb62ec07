//! Spells a standalone schema as the config's fields, if nothing is lost by that.

use mockyard_spec::json::Object;
use serde_json::{Value, json};

use super::{CONSTRAINTS, allows, is_required, types};

pub fn arguments(schema: &Value) -> Option<Value> {
    let says_no_more = |(key, value): (&String, &Value)| {
        ["type", "properties", "required", "title", "description"].contains(&key.as_str())
            || (key == "additionalProperties" && value == false)
    };
    schema.as_object()?.iter().all(says_no_more).then(|| named(schema))?
}

fn named(schema: &Value) -> Option<Value> {
    let mut required = schema["required"].as_array().into_iter().flatten();
    required.try_for_each(|name| schema["properties"].get(name.as_str()?).map(drop))?;
    let properties = schema["properties"].as_object().into_iter().flatten();
    let field = |(name, property): (&String, &Value)| {
        let mut field = field(property)?;
        if !is_required(schema, name) && !field.contains_key("default") {
            field.insert("required".to_owned(), false.into());
        }
        Some((name.clone(), Value::Object(field)))
    };
    properties.map(field).collect()
}

fn field(schema: &Value) -> Option<Object> {
    let (keywords, (names, is_nullable)) = (schema.as_object()?, types(schema));
    if let Some([one, other]) = schema["anyOf"].as_array().map(Vec::as_slice) {
        // How pydantic and zod write an optional value.
        let null = json!({ "type": "null" });
        let mut merged =
            [(one, other), (other, one)].into_iter().find(|(_, other)| **other == null)?.0.as_object()?.clone();
        merged.extend(
            keywords.iter().filter(|(key, _)| *key != "anyOf").map(|(key, value)| (key.clone(), value.clone())),
        );
        merged.insert("nullable".to_owned(), true.into());
        return field(&merged.into());
    }
    let mut spelt = Object::new();
    match names[..] {
        [name @ ("string" | "integer" | "number" | "boolean" | "array" | "object")] => {
            drop(spelt.insert("type".to_owned(), name.into()))
        }
        [] if !is_nullable => {}
        _ => return None,
    }
    for (key, value) in keywords {
        let (key, value) = match key.as_str() {
            "type" | "required" | "nullable" => continue,
            "items" if names == ["array"] => ("items", field(value)?.into()),
            "properties" if names == ["object"] => ("fields", named(schema)?),
            "additionalProperties" if !value.to_string().contains("$ref") => ("additionalProperties", value.clone()),
            "enum" => {
                let mut others = schema.clone();
                others.as_object_mut()?.retain(|key, _| key == "type" || CONSTRAINTS.contains(&key.as_str()));
                value
                    .as_array()?
                    .iter()
                    .all(|choice| choice.is_null() || allows(&others, choice))
                    .then(|| ("enum", value.clone()))?
            }
            key @ ("description" | "title") if value.is_string() => (key, value.clone()),
            key @ ("default" | "examples") => (key, value.clone()),
            key if CONSTRAINTS.contains(&key) => (key, value.clone()),
            _ => return None,
        };
        spelt.insert(key.to_owned(), value);
    }
    spelt.extend(is_nullable.then(|| ("nullable".to_owned(), true.into())));
    (schema.get("required").is_none() || named(schema).is_some()).then_some(spelt)
}
