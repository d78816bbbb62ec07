//! The one form shared by arguments, return fields, entity fields and context fields.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Number, Value, json};

use crate::{
    config::or_text,
    json::{self, Object},
};

pub type Fields = IndexMap<String, Field>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[serde(alias = "str")]
    String,
    #[serde(alias = "int")]
    Integer,
    #[serde(alias = "float")]
    Number,
    #[serde(alias = "bool")]
    Boolean,
    #[serde(alias = "list")]
    Array,
    #[serde(alias = "dict")]
    Object,
    Date,
    Datetime,
    #[default]
    Any,
}

impl Kind {
    pub fn is_time(self) -> bool {
        matches!(self, Self::Date | Self::Datetime)
    }

    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Integer | Self::Number)
    }
}

fn kind_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({ "enum": [
        "str", "string", "int", "integer", "float", "number", "bool", "boolean",
        "list", "array", "dict", "object", "date", "datetime", "any",
    ] })
}

/// A value's type and constraints. A type's name alone is short for `{ type: NAME }`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(transform = or_text)]
pub struct Field {
    #[serde(rename = "type")]
    #[schemars(schema_with = "kind_schema")]
    pub kind: Kind,
    pub description: Option<String>,
    /// An argument is required unless this is `false` or it has a `default`.
    pub required: Option<bool>,
    /// Allows null.
    pub nullable: bool,
    #[serde(deserialize_with = "json::present", skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    #[serde(rename = "enum")]
    pub choices: Option<Vec<Value>>,
    /// The form of a list's items.
    pub items: Option<Box<Field>>,
    /// The fields of an object. Undeclared keys are kept.
    pub fields: Fields,
    /// The entity type whose id this field holds.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    /// For a context field: every scenario must give it a non-empty value.
    pub precondition: bool,

    pub title: Option<String>,
    pub examples: Option<Vec<Value>>,
    #[serde(rename = "const")]
    pub constant: Option<Value>,
    #[serde(deserialize_with = "bound")]
    pub minimum: Option<Number>,
    #[serde(deserialize_with = "bound")]
    pub maximum: Option<Number>,
    #[serde(deserialize_with = "bound")]
    pub exclusive_minimum: Option<Number>,
    #[serde(deserialize_with = "bound")]
    pub exclusive_maximum: Option<Number>,
    #[serde(deserialize_with = "bound")]
    pub multiple_of: Option<Number>,
    pub min_length: Option<u64>,
    pub max_length: Option<u64>,
    pub pattern: Option<String>,
    pub format: Option<String>,
    pub min_items: Option<u64>,
    pub max_items: Option<u64>,
    pub unique_items: Option<bool>,
    pub min_properties: Option<u64>,
    pub max_properties: Option<u64>,
    pub additional_properties: Option<Value>,
}

/// YAML's `1e6` and `+5` arrive as text, since they may as well be an id or a phone number.
fn bound<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Number>, D::Error> {
    let Some(given) = Option::<Value>::deserialize(deserializer)? else { return Ok(None) };
    let number = given.as_number().cloned().or_else(|| given.as_str()?.trim_prefix('+').parse().ok());
    number.map(Some).ok_or_else(|| de::Error::custom(format!("must be a number, not {}", json::describe(&given))))
}

/// Keys of the form that JSON Schema spells differently or lacks.
const OWN_KEYS: [&str; 7] = ["type", "required", "nullable", "items", "fields", "ref", "precondition"];

impl Field {
    pub fn object(fields: Fields) -> Self {
        Self { kind: Kind::Object, fields, ..Self::default() }
    }

    pub fn is_required(&self) -> bool {
        self.required == Some(true)
    }

    /// Whether any list or object of its type fits it, whatever it holds.
    pub fn ignores_content(&self) -> bool {
        let sizes = [self.min_items, self.max_items, self.min_properties, self.max_properties];
        let has_rule = self.choices.is_some()
            || self.constant.is_some()
            || self.unique_items.is_some()
            || self.additional_properties.is_some();
        self.fields.is_empty() && self.items.is_none() && !has_rule && sizes == [None; 4]
    }

    /// Applies `visit` to this field and to every one nested in it, outermost first.
    pub fn visit_mut(&mut self, path: &mut Vec<String>, visit: &mut impl FnMut(&[String], &mut Field)) {
        visit(path, self);
        let depth = path.len();
        if let Some(items) = &mut self.items {
            path.push("items".to_owned());
            items.visit_mut(path, visit);
            path.truncate(depth);
        }
        for (name, field) in &mut self.fields {
            path.extend(["fields".to_owned(), name.clone()]);
            field.visit_mut(path, visit);
            path.truncate(depth);
        }
    }

    /// The JSON Schema. With `optional_is_nullable`, a field that may be left out may be null.
    pub fn schema(&self, optional_is_nullable: bool) -> Value {
        self.schema_allowing_null(self.nullable, optional_is_nullable)
    }

    fn schema_allowing_null(&self, nullable: bool, optional_is_nullable: bool) -> Value {
        let mut schema = Object::new();
        let (name, format) = match self.kind {
            Kind::Any => (None, None),
            Kind::Date => (Some(json!("string")), Some("date")),
            Kind::Datetime => (Some(json!("string")), Some("date-time")),
            kind => (Some(json!(kind)), None),
        };
        schema.extend(name.map(|name| ("type".into(), if nullable { json!([name, "null"]) } else { name })));
        schema.extend(format.map(|format| ("format".into(), json!(format))));

        let flat = Self { items: None, fields: Fields::new(), ..self.clone() };
        let Value::Object(keys) = json!(flat) else { unreachable!("a struct is an object") };
        schema.extend(keys.into_iter().filter(|(key, value)| !value.is_null() && !OWN_KEYS.contains(&key.as_str())));

        if let Some(Value::Array(choices)) = schema.get_mut("enum")
            && nullable
            && !choices.contains(&Value::Null)
        {
            choices.push(Value::Null);
        }
        schema.extend(self.items.as_ref().map(|items| ("items".into(), items.schema(optional_is_nullable))));
        if self.kind == Kind::Object {
            let properties = self.fields.iter().map(|(name, field)| {
                let nullable = field.nullable || (optional_is_nullable && !field.is_required());
                (name.clone(), field.schema_allowing_null(nullable, optional_is_nullable))
            });
            let required = self.fields.iter().filter(|(_, field)| field.is_required() && field.default.is_none());
            schema.insert("properties".into(), properties.collect());
            schema.insert("required".into(), required.map(|(name, _)| name.as_str()).collect());
        }
        Value::Object(schema)
    }

    /// As much of a JSON Schema as this form can say. It guides defaults and inference;
    /// the schema itself does the validating.
    pub fn outline(schema: &Value) -> Self {
        let branches = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
        let mut names: Vec<&Value> = match &schema["type"] {
            Value::Array(names) => names.iter().collect(),
            Value::Null => branches.map(|branch| &branch["type"]).collect(),
            name => vec![name],
        };
        let nullable = names.extract_if(.., |name| *name == "null").count() > 0;
        let kind = match names[..] {
            [name] => Kind::deserialize(name).unwrap_or_default(),
            _ => Kind::Any,
        };
        let required = schema["required"].as_array().map_or_default(Vec::as_slice);
        let fields = schema["properties"].as_object().into_iter().flatten().map(|(name, property)| {
            let required = Some(required.iter().any(|listed| listed == name));
            (name.clone(), Self { required, ..Self::outline(property) })
        });
        Self {
            kind,
            nullable,
            default: schema.get("default").cloned(),
            choices: schema["enum"].as_array().cloned(),
            items: schema.get("items").map(|items| Box::new(Self::outline(items))),
            fields: fields.collect(),
            ..Self::default()
        }
    }
}
