//! A tool's arguments as a form, and back.

use mockyard_server::{Error, Result};
use mockyard_spec::{
    field::{Field, Kind},
    json::{self, Object},
    tool::Tool,
};
use serde_json::Value;

use crate::show;

/// The one field of a tool that declares no arguments.
const WHOLE: &str = "";

pub struct Input {
    pub name: String,
    pub label: String,
    pub help: String,
    pub is_required: bool,
    /// For a list to choose from.
    pub choices: Vec<String>,
    pub is_json: bool,
}

fn choices(field: &Field) -> Vec<Value> {
    field
        .choices
        .clone()
        .unwrap_or_else(|| if field.kind == Kind::Boolean { vec![true.into(), false.into()] } else { Vec::new() })
}

pub fn inputs(tool: &Tool) -> Vec<Input> {
    if tool.arguments.takes_any() {
        let (name, label, help) = (format!("arg.{WHOLE}"), "arguments".to_owned(), "A JSON object".to_owned());
        return vec![Input { name, label, help, is_required: false, choices: Vec::new(), is_json: true }];
    }
    let input = |(name, field): (&String, &Field)| {
        let is_json = matches!(field.kind, Kind::Array | Kind::Object);
        let kind = format!("{}{}", show::plain(&serde_json::json!(field.kind)), if is_json { ", as JSON" } else { "" });
        let help = [Some(kind), (!field.is_required()).then(|| "optional".to_owned()), field.description.clone()];
        Input {
            name: format!("arg.{name}"),
            label: name.clone(),
            help: help.into_iter().flatten().collect::<Vec<_>>().join(" · "),
            is_required: field.is_required(),
            choices: choices(field).iter().map(show::plain).collect(),
            is_json,
        }
    };
    tool.arguments.fields().iter().map(input).collect()
}

/// A field that is left empty is not sent. One that does not fit its type is, for the mock to refuse as it would an agent's.
pub fn arguments(tool: &Tool, form: Vec<(String, String)>) -> Result<Value> {
    let mut args = Object::new();
    for (name, text) in form
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .filter_map(|(name, text)| Some((name.strip_prefix("arg.")?, text)))
    {
        let (field, parsed) = (tool.arguments.fields().get(name), serde_json::from_str::<Value>(text));
        let chosen = field.and_then(|field| choices(field).into_iter().find(|choice| show::plain(choice) == *text));
        let value = match (field.map_or(Kind::Object, |field| field.kind), chosen) {
            (_, Some(chosen)) => chosen,
            (Kind::Array | Kind::Object, _) => parsed.map_err(|cause| {
                Error::invalid(format!("`{name}` is not valid JSON: {cause}").replace("``", "this"))
            })?,
            (Kind::String | Kind::Date | Kind::Datetime, _) => text.as_str().into(),
            _ => parsed.unwrap_or_else(|_| text.as_str().into()),
        };
        match value {
            Value::Object(whole) if name == WHOLE => args.extend(whole),
            value => drop(args.insert(name.to_owned(), value)),
        }
    }
    let args = Value::Object(args);
    if json::is_too_deep(&args) { Err(Error::invalid(format!("an argument {}", json::too_deep()))) } else { Ok(args) }
}
