//! The JSON Schema that n8n shows the model, from the three ways in which a node can ask for arguments.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::{items, text};

static FROM_AI: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)\$fromAI\s*\(").expect("a valid pattern"));
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([A-Za-z0-9_-]+)\}").expect("a valid pattern"));

pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

fn empty() -> Value {
    json!({ "type": "object", "properties": {}, "required": [] })
}

/// A name that is there already stays as it is.
pub fn add(schema: &mut Value, name: &str, property: Value, is_required: bool) {
    if schema["properties"].get(name).is_none() {
        schema["properties"][name] = property;
        schema["required"].as_array_mut().filter(|_| is_required).into_iter().for_each(|names| names.push(name.into()));
    }
}

/// The arguments of the call that `rest` follows the opening parenthesis of, without their quotes.
fn call_arguments(rest: &str) -> Option<Vec<String>> {
    let (mut arguments, mut current, mut quote, mut depth, mut letters) =
        (Vec::new(), String::new(), None, 0, rest.chars());
    loop {
        match (letters.next()?, quote) {
            ('\\', _) => current.push(letters.next()?),
            (letter, Some(open)) if letter == open => quote = None,
            (letter @ ('\'' | '"' | '`'), None) if depth == 0 => quote = Some(letter),
            (letter @ (',' | ')'), None) if depth == 0 => {
                arguments.push(std::mem::take(&mut current).trim().to_owned());
                if letter == ')' {
                    return Some(arguments);
                }
            }
            (letter, _) => {
                depth += i32::from(quote.is_none() && "([{".contains(letter))
                    - i32::from(quote.is_none() && ")]}".contains(letter));
                current.push(letter);
            }
        }
    }
}

/// `$fromAI(key, description, type, default)`, anywhere in the parameters.
pub fn from_ai(parameters: &Value) -> Value {
    let mut schema = empty();
    for arguments in strings(parameters)
        .into_iter()
        .flat_map(|text| FROM_AI.find_iter(text).filter_map(|found| call_arguments(&text[found.end()..])))
    {
        let kind = arguments
            .get(2)
            .map(|kind| kind.to_lowercase())
            .filter(|kind| !kind.is_empty())
            .unwrap_or_else(|| "string".to_owned());
        let mut property = if kind == "json" {
            json!({ "oneOf": [{ "type": "object" }, { "type": "array" }] })
        } else {
            json!({ "type": kind })
        };
        if let Some(description) = arguments.get(1).filter(|text| !text.is_empty()) {
            property["description"] = description.as_str().into();
        }
        if let Some(default) = arguments.get(3) {
            property["default"] = serde_json::from_str(default)
                .ok()
                .filter(|_| kind != "string")
                .unwrap_or_else(|| default.as_str().into());
        }
        add(&mut schema, &arguments[0], property, arguments.len() < 4);
    }
    schema
}

/// A schema, or an example of the arguments. `None` if the node has neither.
pub fn specified(parameters: &Value, example_requires: bool) -> Result<Option<Value>, String> {
    let parsed = |key: &str, usual: Value| match &parameters[key] {
        Value::String(text) => {
            serde_json::from_str(text).map_err(|cause| format!("has a `{key}` that is not JSON: {cause}"))
        }
        Value::Null => Ok(usual),
        other => Ok(other.clone()),
    };
    match (parameters["specifyInputSchema"] == true, parameters["schemaType"] == "manual") {
        (false, _) => Ok(None),
        (true, true) => {
            parsed("inputSchema", json!({ "type": "object", "properties": { "some_input": { "type": "string" } } }))
                .map(Some)
        }
        (true, false) => {
            Ok(Some(of_example(&parsed("jsonSchemaExample", json!({ "some_input": "" }))?, example_requires)))
        }
    }
}

fn of_example(example: &Value, requires: bool) -> Value {
    match example {
        Value::Object(fields) => {
            let mut schema = empty();
            fields.iter().for_each(|(name, field)| add(&mut schema, name, of_example(field, requires), requires));
            schema
        }
        Value::Array(items) => {
            json!({ "type": "array", "items": items.first().map_or(json!({}), |item| of_example(item, requires)) })
        }
        Value::String(_) => json!({ "type": "string" }),
        Value::Number(_) => json!({ "type": "number" }),
        Value::Bool(_) => json!({ "type": "boolean" }),
        Value::Null => json!({ "type": "null" }),
    }
}

/// The older HTTP tool's `{placeholders}`.
pub fn placeholders(parameters: &Value) -> Value {
    let mut schema = empty();
    let defined = |name: &str| {
        let definition = items(&parameters["placeholderDefinitions"]["values"])
            .iter()
            .find(|definition| definition["name"] == name)
            .unwrap_or(&Value::Null);
        let kind = match text(&definition["type"]) {
            kind @ ("number" | "boolean") => kind,
            "json" => "object",
            _ => "string",
        };
        mockyard_spec::json::filled(
            json!({ "type": kind, "description": definition["description"].as_str().filter(|text| !text.is_empty()) }),
        )
    };
    let add_those_in = |schema: &mut Value, holder: &Value| {
        PLACEHOLDER.captures_iter(text(holder)).for_each(|found| add(schema, &found[1], defined(&found[1]), true))
    };
    add_those_in(&mut schema, &parameters["url"]);
    for (part, whole) in [("Query", "qs"), ("Headers", "headers"), ("Body", "body")]
        .into_iter()
        .filter(|(part, _)| parameters[format!("send{part}")] == true)
    {
        match text(&parameters[format!("specify{part}")]) {
            "json" => add_those_in(&mut schema, &parameters[format!("json{part}")]),
            "model" => add(
                &mut schema,
                whole,
                json!({ "type": "object", "description": format!("{part} parameters for request as key value pairs") }),
                true,
            ),
            _ => {
                for pair in items(&parameters[format!("parameters{part}")]["values"]) {
                    match text(&pair["valueProvider"]) {
                        "fieldValue" => add_those_in(&mut schema, &pair["value"]),
                        provider => add(
                            &mut schema,
                            text(&pair["name"]),
                            defined(text(&pair["name"])),
                            provider != "modelOptional",
                        ),
                    }
                }
            }
        }
    }
    schema
}
