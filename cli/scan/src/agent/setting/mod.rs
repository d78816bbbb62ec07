//! What the agent needs besides the user's message, and the options that the harness hands it over with.

mod crew;
mod graph;
mod states;

use std::sync::LazyLock;

use indexmap::IndexMap;
use itertools::Itertools;
use mockyard_spec::{diagnostic::Diagnostic, json::Object};
use regex::Regex;
use serde_json::{Value, json};

use super::{Agent, Driven, Signature};
use crate::{
    frameworks::{Framework, among},
    python::{Code, Form, HOLE, Kind, Scope},
    types::{Types, stating_required},
};

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{+([A-Za-z_][\w:]*)(\?)?\}+").expect("valid"));

#[derive(Default)]
pub struct Setting<'a> {
    /// `agent_context.fields`.
    pub fields: Object,
    /// More keys of `agent`.
    pub about: Object,
    pub is_pipeline: bool,
    /// The fields of a pipeline's input.
    pub inputs: Object,
    /// For the harness's call, as JSON that is also Python.
    pub options: IndexMap<&'static str, Value>,
    /// The class of the run's context, which the harness imports.
    pub context_class: Option<Scope<'a>>,
    /// The functions of the tools that the graph always stops before.
    pub gated: Vec<Scope<'a>>,
    /// A module's variables that hold the conversation.
    pub kept: Vec<(Scope<'a>, &'a str)>,
    pub findings: Vec<Diagnostic>,
}

impl<'a> Setting<'a> {
    pub fn of(code: &Code<'a>, agent: &Agent<'a>, state_updates: &[String]) -> Self {
        let mut setting = Self::default();
        for (function, parameter) in agent.open_parameters() {
            setting.fields.extend(
                stating_required(Types::default().parameters(function, ""))
                    .into_iter()
                    .filter(|(name, _)| *name == parameter.name),
            );
        }
        match (agent.driven, agent.framework) {
            (Driven::Function(entry), _) => {
                let Signature { message, history, thread } = Signature::of(entry);
                let named = [("message", message), ("history", history), ("thread", thread)];
                setting.options.extend(named.into_iter().filter_map(|(option, name)| Some((option, name?.into()))));
                setting.options.extend(
                    history.and_then(|history| opening_messages(code, entry, history)).map(|start| ("start", start)),
                );
                setting.kept = kept_by(code, entry);
            }
            (Driven::Console(entry), _) => setting.kept = kept_by(code, entry),
            (Driven::Object(Some(built)), Framework::Langgraph) => setting.read_graph(code, built, state_updates),
            (_, Framework::OpenaiAgents) => setting.read_run_context(code),
            (_, Framework::GoogleAdk) => setting.read_session_state(code, state_updates),
            (_, Framework::Llamaindex | Framework::Strands) => setting.read_own_state(code),
            (_, Framework::Crewai) => setting.read_inputs(code, agent),
            _ => {}
        }
        setting.fields.retain(|name, field| field["required"] == true || !state_updates.contains(name));
        setting
    }

    fn need(&mut self, name: &str, typed: Option<&Value>, is_required: bool) {
        let field =
            self.fields.entry(name).or_insert_with(|| typed.cloned().unwrap_or_else(|| json!({ "type": "any" })));
        let was_required = field["required"] == true && typed.is_none();
        field["required"] = (is_required || was_required).into();
    }
}

/// What the agent's own caller starts a history with, such as a system prompt.
fn opening_messages<'a>(code: &Code<'a>, entry: Scope<'a>, history: &str) -> Option<Value> {
    let lists = code.calls_to(entry).filter_map(|call| call.given_for(history)?.meaning().value());
    let messages = lists
        .filter_map(|list| if let Kind::List(items) = list.kind() { list.beside(items.first()?).json() } else { None });
    messages
        .filter(|first| first["role"] != "user" && first["content"].as_str().is_some_and(|text| !text.contains(HOLE)))
        .map(|first| json!([first]))
        .next()
}

/// The modules' lists and dicts that running `entry` adds to.
fn kept_by<'a>(code: &Code<'a>, entry: Scope<'a>) -> Vec<(Scope<'a>, &'a str)> {
    let changed = code.run_by(entry).into_iter().flat_map(|scope| {
        let grown = code
            .calls_in(scope)
            .filter(|call| among(call.name(), "append extend insert setdefault"))
            .map(|call| call.site);
        grown.chain(
            scope.block.statements.iter().filter_map(move |statement| Some(scope.site(statement.target.as_ref()?))),
        )
    });
    let made = changed
        .filter_map(|site| site.owner()?.meaning().value())
        .filter(|made| made.scope.is(Form::Module) && matches!(made.kind(), Kind::List(_) | Kind::Dict(_)));
    made.unique()
        .filter_map(|made| {
            Some((made.scope, made.scope.statements().find(|(_, value)| *value == made)?.0.assigned_name()?))
        })
        .collect()
}
