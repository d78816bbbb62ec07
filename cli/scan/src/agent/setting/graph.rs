//! What a LangGraph graph needs.

use itertools::Itertools;
use mockyard_spec::json::Object;
use serde_json::{Value, json};

use super::Setting;
use crate::{
    agent::{
        graph::{Graph, written_by},
        is_message,
    },
    frameworks::{Framework, among},
    python::{Code, Site},
    surroundings::reaches_out,
    types::{Types, stating_required},
};

/// Whether this is `…["key"]` or `….get("key")`, or a name for it.
fn is_value_of(site: Site, key: &str) -> bool {
    site.meaning().value().unwrap_or(site).key_read().is_some_and(|(read, _)| read == key)
}

impl<'a> Setting<'a> {
    pub(super) fn read_graph(&mut self, code: &Code<'a>, built: Site<'a>, state_updates: &[String]) {
        let graph = Graph::of(code, built);
        let (class, loaders) = (graph.state.and_then(|state| state.meaning().class()), graph.context_nodes(code));
        let state = class.map_or_default(|class| stating_required(Types::default().fields(class)));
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
        self.about = mockyard_spec::json::filled(about).as_object().cloned().unwrap_or_default();

        let is_inherited =
            class.is_none_or(|class| class.library_bases().iter().any(|base| Framework::of(base).is_some()));
        if !is_inherited && !state.contains_key("messages") {
            let reply = state
                .keys()
                .find(|key| among(key, "answer response reply output result generation final_answer final_response"));
            match state.keys().find(|key| is_message(key)).zip(reply) {
                Some((message, reply)) => self.options.extend([("message", json!(message)), ("reply", json!(reply))]),
                None => (self.is_pipeline, self.inputs) = (true, state.clone()),
            }
        }
        let own = graph.functions().filter(|(name, _)| !loaders.contains_key(*name)).collect_vec();
        let written =
            own.iter().flat_map(|(_, node)| written_by(*node)).chain(state_updates.iter().cloned()).collect_vec();
        self.inputs.retain(|key, _| !written.contains(key));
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
            let inner = reads.iter().filter(|(of, _)| is_value_of(*of, key)).map(|(_, (inner, _))| *inner);
            let inner: Object =
                inner.map(|inner| (inner.to_owned(), json!({ "type": "any", "required": true }))).collect();
            if !inner.is_empty() && self.fields[key].get("fields").is_none() {
                self.fields[key]["fields"] = inner.into();
                self.fields[key]["precondition"] = true.into();
            }
        }
        for (_, (key, is_required)) in reads
            .iter()
            .filter(|(of, (key, _))| is_value_of(*of, "configurable") && !among(key, "thread_id checkpoint_id"))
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
        for (name, input) in &mut self.inputs {
            input["required"] = reads.iter().any(|(_, read)| *read == (name, true)).into();
        }
        for (name, node) in own {
            let mut calls = code.run_by(node).into_iter().flat_map(|scope| code.calls_in(scope));
            self.findings.extend(calls.find(|call| reaches_out(call)).map(|call| {
                let next = "a run blocks the connection; stub its module, or add the function under `tools` and to `apply_mocks`";
                call.site.finding(format!("the node `{name}` reaches outside the process, and not through a tool"), next)
            }));
        }
        self.options.extend((!loaders.is_empty()).then(|| ("context_nodes", json!(loaders))));
    }
}
