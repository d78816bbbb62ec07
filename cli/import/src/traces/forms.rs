//! The fields that a set of examples have.

use itertools::Itertools;
use mockyard_spec::json::Object;
use serde_json::{Value, json};

/// A field is required if every example has it.
pub fn fields(examples: &[&Value]) -> Object {
    let names = examples.iter().filter_map(|example| example.as_object()).flat_map(Object::keys).unique();
    let field = |name: &String| {
        let values: Vec<&Value> = examples.iter().filter_map(|example| example.get(name)).collect();
        let mut field = json!({ "type": kind(&values), "required": values.len() == examples.len() });
        if values.iter().any(|value| value.is_null()) {
            field["nullable"] = true.into();
        }
        (name.clone(), field)
    };
    names.map(field).collect()
}

/// A whole number among the examples does not rule out a fraction.
fn kind(values: &[&Value]) -> &'static str {
    let kinds = values.iter().filter_map(|value| match value {
        Value::Null => None,
        Value::Bool(_) => Some("boolean"),
        Value::Number(_) => Some("number"),
        Value::String(_) => Some("string"),
        Value::Array(_) => Some("array"),
        Value::Object(_) => Some("object"),
    });
    { kinds }.all_equal_value().unwrap_or("any")
}
