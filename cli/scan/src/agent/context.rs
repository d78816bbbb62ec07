//! What the agent needs besides the user's message, and the options that the harness hands it over with.

use std::sync::LazyLock;

use indexmap::IndexMap;
use itertools::Itertools;
use mockyard_spec::{diagnostic::Diagnostic, json::Object, read::Source};
use regex::Regex;
use serde_json::{Value, json};

use super::{
    Access, Agent, Driven, Signature,
    graph::{Graph, written_by},
    is_message,
};
use crate::{
    frameworks::{Framework, among},
    python::{Code, Form, HOLE, Kind, Scope, Site, parent},
    surroundings::reaches_out,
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
    /// The keys of a pipeline's input.
    pub inputs: Vec<String>,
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

    fn read_graph(&mut self, code: &Code<'a>, built: Site<'a>, state_updates: &[String]) {
        let graph = Graph::of(code, built);
        let (class, loaders) = (graph.state.and_then(|state| state.meaning().class()), graph.context_nodes(code));
        let state = class.map(|class| stating_required(Types::default().fields(class))).unwrap_or_default();
        let saver = built.keyword("checkpointer").map(|given| {
            given.outcome().value().map_or_else(|| given.source().to_owned(), |made| made.called_path()).to_lowercase()
        });
        let kind = saver.map(|saver| {
            ["memory", "postgres", "sqlite", "redis", "mongodb"]
                .into_iter()
                .find(|kind| saver.contains(kind))
                .unwrap_or("custom")
        });
        let about = json!({ "state_class": graph.state.map(|state| state.node.last_name()), "checkpointer": kind, "entry_point": graph.opening().first() });
        self.about = crate::config::filled(about).as_object().cloned().unwrap_or_default();

        let is_inherited =
            class.is_none_or(|class| class.library_bases().iter().any(|base| Framework::of(base).is_some()));
        if !is_inherited && !state.contains_key("messages") {
            let reply = state
                .keys()
                .find(|key| among(key, "answer response reply output result generation final_answer final_response"));
            match state.keys().find(|key| is_message(key)).zip(reply) {
                Some((message, reply)) => self.options.extend([("message", json!(message)), ("reply", json!(reply))]),
                None => (self.is_pipeline, self.inputs) = (true, state.keys().cloned().collect()),
            }
        }
        let own = graph.functions().filter(|(name, _)| !loaders.contains_key(*name)).collect_vec();
        let written =
            own.iter().flat_map(|(_, node)| written_by(*node)).chain(state_updates.iter().cloned()).collect_vec();
        self.inputs.retain(|key| !written.contains(key));
        let is_given = |key: &str| {
            key == "messages"
                || self.options.get("message").is_some_and(|own| own == key)
                || written.iter().any(|own| own == key)
        };
        let reads = code.expressions().filter_map(|site| Some((site.owner()?, site.key_read()?))).collect_vec();
        let of_state = reads.iter().filter(|(of, (key, _))| {
            of.source().ends_with("state") && state.contains_key(*key) && !is_given(key) && !self.is_pipeline
        });
        let needed = of_state
            .map(|(_, read)| *read)
            .chain(loaders.values().flatten().map(|key| (key.as_str(), false)))
            .collect_vec();
        for key in needed.iter().map(|(key, _)| *key).unique() {
            self.need(key, state.get(key), needed.contains(&(key, true)));
        }
        let is_configurable =
            |of: Site| of.meaning().value().unwrap_or(of).key_read().is_some_and(|(key, _)| key == "configurable");
        for (_, (key, is_required)) in
            reads.iter().filter(|(of, (key, _))| is_configurable(*of) && !among(key, "thread_id checkpoint_id"))
        {
            self.need(key, None, *is_required);
        }
        let schema =
            graph.start.argument(&["context_schema", "config_schema"]).and_then(|schema| schema.meaning().class());
        self.fields.extend(schema.into_iter().flat_map(|schema| stating_required(Types::default().fields(schema))));

        let stops = built.keyword("interrupt_before").and_then(Site::json).unwrap_or_default();
        let stops = stops.as_array().into_iter().flatten().filter_map(Value::as_str);
        let tools_of = |node: &str| {
            graph.nodes.get(node).map_or_else(
                || built.argument(&["tools", "1"]),
                |action| action.outcome().value()?.argument(&["0", "tools"]),
            )
        };
        let stops = stops.collect_vec();
        let bodies = |node: &str| {
            tools_of(node).into_iter().flat_map(|list| code.items(list)).filter_map(|tool| tool.outcome().function())
        };
        let ungated = graph
            .nodes
            .keys()
            .filter(|node| !stops.contains(&node.as_str()))
            .flat_map(|node| bodies(node))
            .collect_vec();
        self.gated = stops.iter().flat_map(|node| bodies(node)).filter(|body| !ungated.contains(body)).collect();
        for (name, node) in own {
            let mut calls = code.run_by(node).into_iter().flat_map(|scope| code.calls_in(scope));
            self.findings.extend(calls.find(|call| reaches_out(call)).map(|call| {
                let next = "a run blocks the connection; stub its module, or add the function under `tools` and to `apply_mocks`";
                call.site.finding(format!("the node `{name}` reaches outside the process, and not through a tool"), next)
            }));
        }
        self.options.extend((!loaders.is_empty()).then(|| ("context_nodes", json!(loaders))));
    }

    fn read_run_context(&mut self, code: &Code<'a>) {
        let hints = code.scopes().flat_map(|scope| {
            scope.block.parameters.iter().filter_map(move |given| Some(scope.header(given.annotation.as_ref()?)))
        });
        let typed = hints
            .chain(code.calls.iter().filter_map(|call| call.site.callee()))
            .filter(|hint| among(hint.node.last_name(), "RunContextWrapper ToolContext Agent"));
        let given =
            code.calls.iter().filter_map(|call| call.site.keyword("context")?.outcome().value()?.called().class());
        self.context_class = typed
            .flat_map(Site::subscripts)
            .filter_map(|inner| inner.meaning().class())
            .chain(given)
            .find(|class| class.is_top_level());
        self.fields
            .extend(self.context_class.into_iter().flat_map(|class| stating_required(Types::default().fields(class))));
    }

    fn read_session_state(&mut self, code: &Code<'a>, state_updates: &[String]) {
        let keyword = |name: &'static str| code.calls.iter().filter_map(move |call| call.site.keyword(name)?.text());
        let targets = code.scopes().flat_map(|scope| {
            scope
                .block
                .statements
                .iter()
                .filter_map(move |statement| Some(scope.site(statement.target.as_ref()?).key_read()?.0.to_owned()))
        });
        let written = keyword("output_key").chain(targets).chain(state_updates.iter().cloned()).collect_vec();
        let instructions = keyword("instruction").collect_vec();
        let placeholders = instructions
            .iter()
            .flat_map(|text| PLACEHOLDER.captures_iter(text))
            .map(|found| (found[1].to_owned(), found.get(2).is_none()));
        let is_state = |site: &Site| {
            site.owner().is_some_and(|of| matches!(of.kind(), Kind::Attribute(_, name) if name == "state"))
        };
        let reads =
            code.expressions().filter(is_state).filter_map(Site::key_read).map(|(key, _)| (key.to_owned(), false));
        placeholders
            .chain(reads)
            .filter(|(key, _)| !written.contains(key))
            .for_each(|(key, is_required)| self.need(&key, None, is_required));
    }

    /// LlamaIndex's and Strands' state, which a scenario may preset.
    fn read_own_state(&mut self, code: &Code<'a>) {
        let preset = code
            .calls
            .iter()
            .filter(|call| Framework::of(&call.path).is_some())
            .filter_map(|call| call.site.argument(&["initial_state", "state"]));
        let is_state = |site: &Site| {
            site.owner()
                .is_some_and(|of| of.source().ends_with("invocation_state") || of.source().ends_with("agent.state"))
        };
        let read = code.expressions().filter(is_state).filter_map(Site::key_read).map(|(key, _)| key.to_owned());
        preset.flat_map(Site::entries).map(|(key, _)| key).chain(read).for_each(|key| self.need(&key, None, false));
    }

    fn read_inputs(&mut self, code: &Code<'a>, agent: &Agent<'a>) {
        let flow = match (agent.access, agent.driven) {
            (Access::Call(class), Driven::Object(None)) => Some(class),
            (_, Driven::Object(Some(built))) if built.node.last_name() == "Agent" => return,
            (_, Driven::Object(Some(built))) => built.called().class(),
            _ => None,
        };
        let inputs = flow.map_or_else(|| placeholders(code), flow_inputs);
        let message = inputs
            .keys()
            .find(|key| is_message(key))
            .or(inputs.keys().exactly_one().ok().filter(|key| !key.ends_with("id")))
            .cloned();
        self.is_pipeline = message.is_none() && flow.is_none_or(|flow| flow.member("conversational").value().is_none());
        self.inputs = inputs.keys().cloned().collect();
        self.fields.extend(inputs.into_iter().filter(|(key, _)| !self.is_pipeline && Some(key) != message.as_ref()));
        self.options.extend(message.map(|message| ("message", message.into())));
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

/// The fields of a Flow's state that it reads and never sets.
fn flow_inputs(flow: Scope) -> Object {
    let state = flow
        .block
        .bases
        .iter()
        .flat_map(|base| flow.header(base).subscripts())
        .find_map(|state| state.meaning().class());
    let key = |site: Site| {
        let name = site.key_read().map_or(site.node.last_name(), |(key, _)| key).to_owned();
        site.owner().filter(|of| of.source() == "self.state" && name != "get").map(|_| name)
    };
    let methods = flow.family();
    let set = methods
        .iter()
        .flat_map(|method| {
            method.block.statements.iter().filter_map(|statement| key(method.site(statement.target.as_ref()?)))
        })
        .collect_vec();
    let declared = state.map(|state| stating_required(Types::default().fields(state))).unwrap_or_default();
    let read = methods
        .iter()
        .flat_map(|method| method.expressions())
        .filter_map(key)
        .filter(|key| !set.contains(key) && key != "id");
    read.map(|key| {
        (key.clone(), declared.get(&key).cloned().unwrap_or_else(|| json!({ "type": "any", "required": false })))
    })
    .collect()
}

/// A crew's inputs, in its agents' and tasks' texts and in their YAML files.
fn placeholders(code: &Code) -> Object {
    let calls = code
        .calls
        .iter()
        .filter(|call| Framework::Crewai.has(&call.path, "Task") || Framework::Crewai.has(&call.path, "Agent"));
    let inline = calls.flat_map(|call| call.site.keywords()).filter_map(|(_, value)| value.text());
    let crews = code
        .scopes()
        .filter(|scope| scope.is(Form::Class) && scope.decorators().any(|made| made.node.last_name() == "CrewBase"));
    let files = crews.flat_map(|crew| {
        ["tasks", "agents"].map(|kind| {
            let named = crew
                .member(&format!("{kind}_config"))
                .value()
                .and_then(Site::text)
                .unwrap_or(format!("config/{kind}.yaml"));
            let bytes =
                std::fs::read(code.program.root.join(parent(&crew.module.path)).join(&named)).unwrap_or_default();
            // Through the parser, so that a comment names no input.
            Source::decode(&named, &bytes).and_then(|source| source.whole().yaml()).unwrap_or_default().to_string()
        })
    });
    let names = inline
        .chain(files)
        .flat_map(|text| PLACEHOLDER.captures_iter(&text).map(|found| found[1].to_owned()).collect_vec());
    names.map(|name| (name, json!({ "type": "any", "required": true }))).collect()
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
