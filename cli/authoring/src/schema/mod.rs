//! From JSON Schema, in the dialects of OpenAPI 3.0 and later, to the config's own form.

mod fields;
mod plain;
mod result;

use mockyard_spec::{json::Problem, words};
use serde_json::{Value, json};

/// Of `$ref` after `$ref`, with nothing between.
const MOST_HOPS: usize = 32;

/// The schemas of one document, which `$ref` points into.
#[derive(Clone, Copy)]
pub struct Schemas<'a>(&'a Value);

impl<'a> Schemas<'a> {
    pub fn within(document: &'a Value) -> Self {
        Self(document)
    }

    fn target(self, reference: &str) -> Result<&'a Value, Problem> {
        let (shown, pointer) = (words::clip(reference, 200), reference.strip_prefix('#'));
        let pointer = pointer
            .ok_or_else(|| Problem::new(format!("is `{shown}`, outside the document; bundle it into one file first")));
        let found = self.0.pointer(
            &percent_encoding::percent_decode_str(pointer.map_err(|problem| problem.under("$ref"))?)
                .decode_utf8_lossy(),
        );
        found.ok_or_else(|| Problem::new(format!("is `{shown}`, which leads nowhere")).under("$ref"))
    }

    /// What `value` stands for: itself, unless it is a `$ref`.
    pub fn follow(self, mut value: &'a Value) -> Result<&'a Value, Problem> {
        for _ in 0..MOST_HOPS {
            let Some(reference) = value["$ref"].as_str() else { return Ok(value) };
            value = self.target(reference)?;
        }
        Err(Problem::new("leads back to itself").under("$ref"))
    }

    /// A descriptor with `args` where they say all that the schema does, and otherwise with `input_schema`.
    pub fn descriptor(self, description: Option<&str>, arguments: &Value) -> Result<Value, Problem> {
        let (mut descriptor, schema) = (json!({}), plain::standalone(self, arguments)?);
        if schema.get("type").is_some_and(|kind| kind != "object") {
            return Err(Problem::new("must be `object`: a tool's arguments are named").under("type"));
        }
        if let Some(description) = description.map(str::trim).filter(|text| !text.is_empty()) {
            descriptor["description"] = description.into();
        }
        match fields::arguments(&schema) {
            Some(args) => descriptor["args"] = args,
            None => descriptor["input_schema"] = schema,
        }
        Ok(descriptor)
    }

    /// A form whose every value fits `schema`, as far as one can. It is finite, whatever the schema's recursion.
    pub fn result(self, schema: &Value) -> Result<Value, Problem> {
        result::form(self, schema)
    }
}

/// Whether `value` is one that the schema allows.
fn allows(schema: &Value, value: &Value) -> bool {
    mockyard_spec::shape::Shape::new(Default::default(), schema).is_ok_and(|shape| shape.validate(value).is_ok())
}

/// Its types, without null, and whether null is among them.
fn types(schema: &Value) -> (Vec<&str>, bool) {
    let listed = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    let (null, others): (Vec<&str>, _) = listed.iter().filter_map(Value::as_str).partition(|name| *name == "null");
    (others, !null.is_empty() || schema["nullable"] == true)
}

fn is_required(schema: &Value, name: &str) -> bool {
    schema["required"].as_array().is_some_and(|names| names.iter().any(|listed| listed == name))
}

/// Those that JSON Schema and the config spell alike.
const CONSTRAINTS: [&str; 15] = [
    "const",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "format",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
];
