//! The inputs of a crew or a Flow.

use itertools::Itertools;
use mockyard_spec::{json::Object, read::Source};
use serde_json::json;

use super::{PLACEHOLDER, Setting};
use crate::{
    agent::{Access, Agent, Driven, is_message},
    frameworks::Framework,
    python::{Code, Form, Scope, Site, parent},
    types::{Types, stating_required},
};

impl<'a> Setting<'a> {
    pub(super) fn read_inputs(&mut self, code: &Code<'a>, agent: &Agent<'a>) {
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
        self.inputs = inputs.clone();
        self.fields.extend(inputs.into_iter().filter(|(key, _)| !self.is_pipeline && Some(key) != message.as_ref()));
        self.options.extend(message.map(|message| ("message", message.into())));
    }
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
    let declared = state.map_or_default(|state| stating_required(Types::default().fields(state)));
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
