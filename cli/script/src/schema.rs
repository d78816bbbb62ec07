//! From a zod schema, or JSON Schema written as an object, to JSON Schema. What cannot be read takes any value.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use indexmap::IndexMap;
use itertools::Itertools;
use mockyard_spec::json::Object;
use serde_json::{Value, json};

use crate::{
    program::Program,
    syntax::{Expr, Kind},
};

/// Schemas that refer to each other can unfold without end.
const MOST_READS: usize = 5_000;

#[derive(Default)]
struct Trail {
    /// The schemas that the one being read is inside.
    open: RefCell<Vec<Expr>>,
    reads: Cell<usize>,
}

#[derive(Default)]
struct Read {
    schema: Object,
    is_optional: bool,
}

/// `None` if nothing of it can be read.
pub fn json_schema(program: &Program, expr: &Expr) -> Option<Value> {
    read(program, expr, &Trail::default()).map(|read| read.schema.into())
}

fn of(schema: Value) -> Read {
    Read { schema: schema.as_object().cloned().unwrap_or_default(), is_optional: false }
}

fn read(program: &Program, expr: &Expr, trail: &Trail) -> Option<Read> {
    let resolved = program.resolve(expr);
    trail.reads.update(|reads| reads + 1);
    if trail.reads.get() > MOST_READS || trail.open.borrow().iter().any(|outer| Rc::ptr_eq(outer, &resolved)) {
        return None;
    }
    trail.open.borrow_mut().push(resolved.clone());
    let whole = program.deeper(|| match &resolved.kind {
        // A TypeScript enum, as a type, has no `type`.
        Kind::Object(_) => program.constant(&resolved).map(|object| {
            if object.get("type").is_some() || object.get("properties").is_some() {
                of(object)
            } else {
                choice(object.as_object().into_iter().flat_map(Object::values).cloned().collect())
            }
        }),
        Kind::Member(shape, name) => fields(program, shape, trail).0.swap_remove(name),
        Kind::Call(callee, arguments) => {
            let callee = program.resolve(callee);
            let Kind::Member(holder, name) = &callee.kind else { return None };
            match read(program, holder, trail) {
                Some(schema) => Some(refine(program, schema, name, arguments, trail)),
                None if program.origin(holder)?.0.starts_with("zod") => Some(make(program, name, arguments, trail)),
                // Such as `jsonSchema(…)` and `zodSchema(…)`.
                None => read(program, arguments.first().filter(|_| name.to_lowercase().contains("schema"))?, trail),
            }
        }
        _ => None,
    });
    trail.open.borrow_mut().pop();
    whole
}

fn choice(values: Vec<Value>) -> Read {
    of(if values.iter().all(Value::is_string) {
        json!({ "type": "string", "enum": values })
    } else {
        json!({ "enum": values })
    })
}

/// With whether it may have more, which could not be read.
fn fields(program: &Program, shape: &Expr, trail: &Trail) -> (IndexMap<String, Read>, bool) {
    let field = |value: &Expr| read(program, value, trail).unwrap_or(Read { is_optional: true, ..Read::default() });
    let (mut all, mut is_open) = (IndexMap::new(), false);
    match &program.resolve(shape).kind {
        Kind::Member(owner, name) if name == "shape" => {
            let owner = Value::from(field(owner).schema);
            let required = owner["required"].as_array().cloned().unwrap_or_default();
            for (name, schema) in owner["properties"].as_object().into_iter().flatten() {
                all.insert(
                    name.clone(),
                    Read { is_optional: !required.iter().any(|own| own == name), ..of(schema.clone()) },
                );
            }
            is_open = owner.get("properties").is_none();
        }
        Kind::Object(entries) => {
            for (key, value) in entries {
                let (more, is_partial) = match key {
                    Some(key) => (IndexMap::from([(key.clone(), field(value))]), false),
                    None => program.deeper(|| Some(fields(program, value, trail))).unwrap_or_default(),
                };
                all.extend(more);
                is_open |= is_partial;
            }
        }
        _ => is_open = true,
    }
    (all, is_open)
}

fn object(program: &Program, shape: Option<&Expr>, trail: &Trail) -> Read {
    let (fields, is_open) = shape.map_or((IndexMap::new(), true), |shape| fields(program, shape, trail));
    let required = fields.iter().filter(|(_, field)| !field.is_optional).map(|(name, _)| name).collect_vec();
    let properties: Object = fields.iter().map(|(name, field)| (name.clone(), field.schema.clone().into())).collect();
    let mut object = of(json!({ "type": "object", "properties": properties, "required": required }));
    object.schema.extend(is_open.then(|| ("additionalProperties".to_owned(), true.into())));
    object
}

fn make(program: &Program, maker: &str, arguments: &[Expr], trail: &Trail) -> Read {
    let inner = |expr: Option<&Expr>| expr.and_then(|expr| read(program, expr, trail)).unwrap_or_default();
    let given = arguments.first().and_then(|first| program.constant(first));
    match (maker, given) {
        ("string" | "number" | "boolean" | "null", _) => of(json!({ "type": maker })),
        ("float32" | "float64", _) => of(json!({ "type": "number" })),
        ("uuidv4" | "uuidv7" | "guid" | "ulid" | "cuid" | "cuid2" | "ipv4" | "ipv6" | "time", _) => {
            of(json!({ "type": "string" }))
        }
        ("int" | "int32" | "uint32" | "bigint", _) => of(json!({ "type": "integer" })),
        ("email" | "uuid" | "url" | "datetime" | "date", _) => {
            refine(program, of(json!({ "type": "string" })), maker, &[], trail)
        }
        ("undefined", _) => Read { is_optional: true, ..of(json!({ "type": "undefined" })) },
        ("literal" | "enum" | "nativeEnum", Some(Value::Array(values))) => choice(values),
        ("literal", Some(value)) => choice(vec![value]),
        ("enum" | "nativeEnum", Some(Value::Object(members))) => choice(members.into_values().collect()),
        ("array", _) => of(json!({ "type": "array", "items": inner(arguments.first()).schema })),
        ("tuple", _) => of(json!({ "type": "array" })),
        ("record", _) => of(json!({ "type": "object", "additionalProperties": true })),
        ("object" | "strictObject", _) => object(program, arguments.first(), trail),
        ("looseObject", _) => refine(program, object(program, arguments.first(), trail), "loose", &[], trail),
        ("optional" | "nullable" | "nullish", _) => refine(program, inner(arguments.first()), maker, &[], trail),
        ("preprocess", _) => inner(arguments.last()),
        ("union" | "discriminatedUnion", _) => union(
            arguments
                .last()
                .and_then(|options| program.items(options))
                .unwrap_or_default()
                .iter()
                .map(|option| inner(Some(option)))
                .collect(),
        ),
        _ => Read::default(),
    }
}

fn union(mut options: Vec<Read>) -> Read {
    let is_optional = options.iter().any(|option| option.is_optional);
    let mut take = |kind: &str| {
        options.extract_if(.., |option| option.schema.get("type").is_some_and(|own| own == kind)).count() > 0
    };
    let (_, is_nullable) = (take("undefined"), take("null"));
    let listed: Option<Vec<&Vec<Value>>> = options.iter().map(|option| option.schema.get("enum")?.as_array()).collect();
    let mut whole = match (listed, &options[..]) {
        (_, []) => Read::default(),
        (_, [only]) => of(only.schema.clone().into()),
        (Some(listed), _) => choice(listed.into_iter().flatten().cloned().collect()),
        (None, several) => of(json!({ "anyOf": several.iter().map(|option| &option.schema).collect_vec() })),
    };
    whole.schema.extend(is_nullable.then(|| ("nullable".to_owned(), true.into())));
    Read { is_optional, ..whole }
}

fn refine(
    program: &Program,
    Read { mut schema, mut is_optional }: Read,
    method: &str,
    arguments: &[Expr],
    trail: &Trail,
) -> Read {
    let (given, kind) = (
        arguments.first().and_then(|first| program.constant(first)),
        schema.get("type").and_then(Value::as_str).unwrap_or_default().to_owned(),
    );
    let bound = |end: &str| match kind.as_str() {
        "string" => format!("{end}Length"),
        "array" => format!("{end}Items"),
        _ => format!("{end}imum"),
    };
    let count = given.clone().filter(Value::is_number);
    let added: Vec<(String, Option<Value>)> = match method {
        "describe" => vec![("description".into(), given)],
        "meta" => vec![("description".into(), given.and_then(|meta| meta.get("description").cloned()))],
        "default" | "prefault" => vec![("default".into(), given)],
        "nullable" | "nullish" => vec![("nullable".into(), Some(true.into()))],
        "int" => vec![("type".into(), Some("integer".into()))],
        "min" | "gte" => vec![(bound("min"), count)],
        "max" | "lte" => vec![(bound("max"), count)],
        "length" => vec![(bound("min"), count.clone()), (bound("max"), count)],
        "nonempty" => vec![(bound("min"), Some(1.into()))],
        "gt" => vec![("exclusiveMinimum".into(), count)],
        "lt" => vec![("exclusiveMaximum".into(), count)],
        "positive" => vec![("exclusiveMinimum".into(), Some(0.into()))],
        "negative" => vec![("exclusiveMaximum".into(), Some(0.into()))],
        "nonnegative" => vec![("minimum".into(), Some(0.into()))],
        "multipleOf" => vec![("multipleOf".into(), count)],
        // With a flag, such as `i`, the pattern alone would refuse too much.
        "regex" => vec![(
            "pattern".into(),
            given.filter(|_| {
                arguments
                    .first()
                    .map(|pattern| program.resolve(pattern))
                    .is_some_and(|pattern| program.modules[pattern.module].text[pattern.span.clone()].ends_with('/'))
            }),
        )],
        "email" | "uuid" => vec![("format".into(), Some(method.into()))],
        "url" => vec![("format".into(), Some("uri".into()))],
        "datetime" => vec![("format".into(), Some("date-time".into()))],
        "passthrough" | "loose" | "catchall" => vec![("additionalProperties".into(), Some(true.into()))],
        "partial" => vec![("required".into(), Some(json!([])))],
        "keyof" => {
            let keys =
                schema.get("properties").and_then(Value::as_object).map(|fields| fields.keys().cloned().map_into());
            return keys.map_or_default(|keys| choice(keys.collect()));
        }
        "array" => return of(json!({ "type": "array", "items": schema })),
        "or" => {
            return union(vec![
                Read { schema, is_optional },
                arguments.first().and_then(|other| read(program, other, trail)).unwrap_or_default(),
            ]);
        }
        "extend" | "safeExtend" | "merge" | "and" | "pick" | "omit" => {
            return Read { is_optional, ..of(reshaped(program, schema.into(), method, arguments.first(), trail)) };
        }
        // The mock gets what the function makes, which may be anything.
        "transform" => {
            return Read { is_optional, schema: schema.into_iter().filter(|(key, _)| key == "description").collect() };
        }
        _ => Vec::new(),
    };
    is_optional |= ["optional", "nullish", "default", "prefault", "catch"].contains(&method);
    schema.extend(added.into_iter().filter_map(|(key, value)| Some((key, value?))));
    Read { schema, is_optional }
}

fn reshaped(program: &Program, mut schema: Value, method: &str, given: Option<&Expr>, trail: &Trail) -> Value {
    let other = Value::from(
        if ["merge", "and"].contains(&method) {
            given.and_then(|other| read(program, other, trail)).unwrap_or_default()
        } else {
            object(program, given, trail)
        }
        .schema,
    );
    let is_kept = |name: &str| other["properties"].get(name).is_some() == (method == "pick");
    let is_added = !["pick", "omit"].contains(&method);
    let fields = |schema: &Value| schema["properties"].as_object().cloned().unwrap_or_default().into_iter();
    let required = |schema: &Value| schema["required"].as_array().cloned().unwrap_or_default().into_iter();
    if is_added && (other["additionalProperties"] == true || other.get("properties").is_none()) {
        schema["additionalProperties"] = true.into();
    }
    schema["required"] = required(&schema)
        .filter(|name| name.as_str().is_some_and(is_kept))
        .chain(required(&other).filter(|_| is_added))
        .collect();
    schema["properties"] =
        fields(&schema).filter(|(name, _)| is_kept(name)).chain(fields(&other).filter(|_| is_added)).collect();
    schema
}
