//! Lists of tools, as OpenAI, Anthropic and MCP write them.

use mockyard_authoring::schema::Schemas;
use mockyard_spec::{json::Problem, words};
use serde_json::{Value, json};

use crate::Imported;

const SCHEMA_KEYS: [&str; 3] = ["parameters", "input_schema", "inputSchema"];

/// `document` is the list, one tool, or a request or reply that holds the list.
pub fn tools(document: &Value, is_wanted: &dyn Fn(&str) -> bool) -> Result<Imported, Problem> {
    let place = ["/result/tools", "/tools", "/functions"]
        .into_iter()
        .find(|place| document.pointer(place).is_some_and(Value::is_array));
    let listed = match place.and_then(|place| document.pointer(place)).unwrap_or(document) {
        Value::Array(listed) => listed.as_slice(),
        one if one.get("function").is_some() || SCHEMA_KEYS.iter().any(|key| one.get(key).is_some()) => {
            std::slice::from_ref(one)
        }
        _ => return Err(Problem::new("is not an OpenAPI document, a list of tools or a list of conversations")),
    };
    let mut imported = Imported::default();
    for (index, entry) in listed.iter().enumerate() {
        let placed = |problem: Problem| {
            let problem = if document.is_object() && place.is_none() { problem } else { problem.under(index) };
            place.unwrap_or_default().rsplit('/').filter(|step| !step.is_empty()).fold(problem, Problem::under)
        };
        add(entry, is_wanted, &mut imported).map_err(placed)?;
    }
    Ok(imported)
}

fn add(entry: &Value, is_wanted: &dyn Fn(&str) -> bool, imported: &mut Imported) -> Result<(), Problem> {
    if let Some(function) = entry.get("function") {
        return add(function, is_wanted, imported).map_err(|problem| problem.under("function"));
    }
    let schema = SCHEMA_KEYS.into_iter().find(|key| entry[key].is_object());
    if let Some(kind) = entry["type"].as_str().filter(|kind| schema.is_none() && *kind != "function") {
        imported.warnings.push(format!("a tool of type `{}` is left out, as it has no schema", words::clip(kind, 80)));
        return Ok(());
    }
    let name = entry["name"].as_str().ok_or_else(|| Problem::new("is not a tool, as it has no `name`"))?;
    if !words::is_identifier(name) {
        return Err(Problem::new(format!("cannot be a tool's name; {}", words::IDENTIFIER_RULE)).under("name"));
    } else if imported.tools.contains_key(name) {
        return Err(Problem::new("is the name of an earlier tool too").under("name"));
    } else if !is_wanted(name) {
        return Ok(());
    }
    let (key, none) = (schema.unwrap_or_default(), json!({}));
    let schema = entry.get(key).unwrap_or(&none);
    let mut descriptor = Schemas::within(schema)
        .descriptor(entry["description"].as_str(), schema)
        .map_err(|problem| problem.under(key))?;
    if let Some(output) = entry.get("outputSchema").filter(|output| output.is_object()) {
        descriptor["returns"] =
            Schemas::within(output).result(output).map_err(|problem| problem.under("outputSchema"))?;
    }
    imported.tools.insert(name.to_owned(), json!({ "mode": "mock", "descriptor": descriptor }));
    Ok(())
}
