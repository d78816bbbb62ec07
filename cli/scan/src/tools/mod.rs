//! Finds an agent's tools, and describes each as the config does.

mod classes;
mod effects;
mod installed;
mod makers;
mod names;
mod plain;
mod registered;

use std::ops::Range;

use mockyard_authoring::scanned::business_rules;
use mockyard_spec::{
    diagnostic::Diagnostic,
    json::{Object, filled, filled_but},
};
use serde_json::{Value, json};

use self::names::config_name;
pub use self::{effects::approvals, installed::Installed, registered::Registry};
use crate::{
    docstring::{Docstring, flowed},
    frameworks::Framework,
    python::{Code, Module, Scope, Site},
    types::{Types, model_in},
};

#[derive(Clone)]
pub enum Arguments {
    Fields(Object),
    Schema(Value),
    Unknown,
}

/// What the harness must do to intercept a tool.
#[derive(Clone, Copy)]
pub enum Route<'a> {
    /// Nothing: its framework runs it by name.
    Dispatch,
    /// It is a variable of this module.
    Module(&'a Module),
    /// No framework runs it, and it goes by another name or is no variable.
    Function(Scope<'a>),
    /// There is no function to intercept.
    Inline,
}

#[derive(Clone)]
pub struct Tool<'a> {
    pub name: String,
    pub framework: Framework,
    pub module: &'a Module,
    pub span: Range<usize>,
    pub body: Option<Scope<'a>>,
    /// The call, decorator or dict that makes it.
    pub made: Option<Site<'a>>,
    /// The class that it is, or is part of.
    pub class: Option<Scope<'a>>,
    pub description: Option<String>,
    pub arguments: Arguments,
    pub route: Route<'a>,
    /// Its name for each parameter that its function calls otherwise.
    pub renamed: Object,
}

/// Every tool that `code` defines, whether or not an agent is given it.
pub fn defined<'a>(code: &Code<'a>) -> Vec<Tool<'a>> {
    let mut tools = [
        makers::decorated(code),
        makers::constructed(code),
        classes::all(code),
        plain::schemas(code),
        plain::decorated(code),
    ]
    .concat();
    tools.retain(|tool| !tool.name.is_empty());
    tools.sort_by_key(|tool| (&tool.module.path, tool.span.start));
    tools
}

impl<'a> Tool<'a> {
    /// Named and described by the function itself.
    fn of_function(framework: Framework, function: Scope<'a>) -> Self {
        let doc = Docstring::read(function.block.doc.as_deref().unwrap_or_default());
        Self {
            body: Some(function),
            description: Some(doc.description).filter(|text| !text.is_empty()),
            arguments: Arguments::of_function(framework, function),
            route: if function.is_top_level() && framework != Framework::Mcp {
                Route::Module(function.module)
            } else {
                Route::Dispatch
            },
            ..Self::bare(framework, function.name(), function.module, function.block.span.clone())
        }
    }

    fn bare(framework: Framework, name: &str, module: &'a Module, span: Range<usize>) -> Self {
        let (name, arguments, route) = (config_name(framework, name), Arguments::Unknown, Route::Dispatch);
        Self {
            name,
            framework,
            module,
            span,
            body: None,
            made: None,
            class: None,
            description: None,
            arguments,
            route,
            renamed: Object::new(),
        }
    }

    fn describe(&mut self, given: Option<Site>) {
        if let Some(text) = given.and_then(Site::text).filter(|text| !text.trim().is_empty()) {
            self.description = Some(flowed(&text));
        }
    }

    pub fn finding(&self, message: String, next: impl Into<String>) -> Diagnostic {
        self.module.finding(self.span.clone(), message, next)
    }

    /// The model that it returns, by its hint or else by what it builds.
    pub fn model(&self) -> Option<Scope<'a>> {
        let body = self.body?;
        let hinted = |function: Scope<'a>| model_in(function.header(function.block.returns.as_ref()?));
        let built = |part: Site<'a>| {
            let call = part.meaning().value().filter(|call| call.callee().is_some())?;
            call.called().class().or_else(|| hinted(call.called().function()?))
        };
        hinted(body).or_else(|| body.returned().rev().flat_map(Site::parts).find_map(built))
    }

    fn returns(&self) -> Option<Value> {
        let body = self.body?;
        let hint = body.block.returns.as_ref().map(|hint| body.header(hint));
        let mut field = Types::default().field(hint?);
        field.shift_remove("nullable");
        match field["type"].as_str()? {
            // Such a tool gives JSON text or prose, and the mock's whole record serves for either.
            "any" | "str" => None,
            // A field called `type` would be taken for the form's own key.
            "dict" if field.get("fields")?.get("type").is_none() => field.shift_remove("fields"),
            _ => Some(field.into()),
        }
    }

    /// Its entry under `tools`.
    pub fn entry(&self) -> Value {
        let (key, arguments) = match &self.arguments {
            Arguments::Fields(fields) => ("args", json!(fields)),
            Arguments::Schema(schema) => ("input_schema", schema.clone()),
            Arguments::Unknown => ("input_schema", json!({ "type": "object", "additionalProperties": true })),
        };
        let errors = self.body.map(effects::error_cases);
        let rules = self.description.as_deref().map(business_rules);
        let descriptor = json!({ "description": self.description, key: arguments, "returns": self.returns(), "business_rules": rules, "error_cases": errors });
        let updates = self.body.map(effects::state_updates);
        let mode = if self.body.is_some_and(effects::only_steers) { "real" } else { "mock" };
        let (approval, asks) = (
            effects::asks_first(self).then_some(true),
            self.body.is_some_and(effects::asks_for_approval).then_some(true),
        );
        filled(
            json!({ "mode": mode, "needs_approval": approval, "asks": asks, "descriptor": filled_but(&[key], descriptor), "state_updates": updates }),
        )
    }
}

impl Arguments {
    fn of_function(framework: Framework, function: Scope) -> Self {
        let left_out = match framework {
            Framework::Langchain | Framework::Langgraph => "run_manager callbacks",
            Framework::GoogleAdk => "tool_context input_stream",
            Framework::Strands => "agent tool_context",
            _ => "",
        };
        match Types::default().parameters(function, left_out) {
            fields if fields.is_empty() && function.block.takes_keywords => Self::Unknown,
            fields => Self::Fields(fields),
        }
    }

    /// From a model, a JSON Schema, or a dict of names and types.
    fn of_schema(given: Site) -> Option<Self> {
        let given = given.entry("json").unwrap_or(given);
        let call = given.outcome().value().filter(|call| call.callee().is_some());
        let of_model =
            call.filter(|call| ["model_json_schema", "schema"].contains(&call.node.last_name())).and_then(Site::owner);
        let default =
            call.filter(|call| call.node.last_name() == "Field").and_then(|call| call.argument(&["0", "default"]));
        if let Some(model) = of_model.or(default).unwrap_or(given).outcome().class() {
            return Some(Self::Fields(Types::default().fields(model)));
        }
        let entries = given.entries();
        if entries.iter().any(|(key, value)| key == "type" && value.text().is_some())
            || given.entry("properties").is_some()
        {
            return Some(json_schema(given, 0)).filter(Value::is_object).map(Self::Schema);
        }
        let is_dict = given.json().is_some_and(|value| value.is_object()) || !entries.is_empty();
        is_dict.then(|| {
            Self::Fields(entries.into_iter().map(|(name, hint)| (name, Types::default().field(hint).into())).collect())
        })
    }

    pub fn names(&self) -> Vec<&String> {
        match self {
            Self::Fields(fields) => fields.keys().collect(),
            Self::Schema(schema) => schema["properties"].as_object().into_iter().flat_map(Object::keys).collect(),
            Self::Unknown => Vec::new(),
        }
    }
}

/// Leaves out the keywords whose values are computed, which only makes it looser.
fn json_schema(given: Site, depth: usize) -> Value {
    given.json().unwrap_or_else(|| match given.entries() {
        entries if entries.is_empty() || depth > 8 => Value::Null,
        entries => {
            let read = entries.into_iter().map(|(key, value)| (key, json_schema(value, depth + 1)));
            // At odd depths the keys are the names of properties.
            read.filter_map(|(key, value)| match value {
                Value::Null => (depth % 2 == 1).then(|| (key, json!({}))),
                value => Some((key, value)),
            })
            .collect()
        }
    })
}
