//! The keys that record what the agent has besides tools: `guards`, `render_actions` and `knowledge`.

use itertools::Itertools;
use mockyard_spec::json::filled;
use serde_json::{Value, json};

use super::reaches_out;
use crate::{
    docstring::Docstring,
    frameworks::{Framework, among},
    python::{Code, Form, Kind, Module, Scope, Site},
};

const GUARD_OPTIONS: &str = "middleware input_guardrails output_guardrails tool_input_guardrails tool_output_guardrails guardrail guardrails \
    before_tool_callback after_tool_callback before_model_callback after_model_callback before_agent_callback hooks can_use_tool plugins \
    pre_model_hook post_model_hook guardrail_function";

/// `tools` are the names of the agent's tools.
pub fn guards(code: &Code, tools: &[&String], name_of: &impl Fn(&Module) -> String) -> Vec<Value> {
    let options =
        code.calls.iter().filter(|call| Framework::of(&call.path).is_some()).flat_map(|call| call.site.keywords());
    let of_options = options.filter(|(name, _)| among(name, GUARD_OPTIONS)).map(|(_, given)| given);
    let of_decorators = code
        .scopes()
        .flat_map(Scope::decorators)
        .flat_map(Site::keywords)
        .filter(|(name, _)| among(name, GUARD_OPTIONS))
        .map(|(_, given)| given);
    let given = of_options.chain(of_decorators).flat_map(|given| code.items(given)).filter_map(|item| {
        let meaning = item.outcome();
        meaning.definition().or_else(|| meaning.value()?.called().class())
    });
    let is_hook = |made: Site| {
        Framework::Crewai.has(&made.called_path(), "before_tool_call")
            || Framework::Crewai.has(&made.called_path(), "after_tool_call")
    };
    let hooked = code.scopes().filter(|scope| scope.decorators().any(is_hook));
    let describe = |guard: Scope| {
        let run = guard.family().into_iter().flat_map(|scope| code.run_by(scope)).unique().collect_vec();
        let named = run.iter().flat_map(|scope| scope.expressions()).filter_map(|site| site.text()).collect_vec();
        let read = tools
            .iter()
            .filter(|tool| named.iter().any(|text| text.rsplit("__").next() == Some(tool)))
            .map(|tool| (*tool).clone());
        let stores = run
            .iter()
            .flat_map(|scope| code.calls_in(*scope))
            .filter(|call| reaches_out(call))
            .map(|call| crate::frameworks::root(&call.path).to_owned());
        let description = guard.block.doc.as_deref().map(|doc| Docstring::read(doc).description);
        filled(
            json!({ "name": guard.name(), "module": name_of(guard.module), "description": description, "reads": read.chain(stores).unique().collect_vec() }),
        )
    };
    given.chain(hooked).unique().map(describe).collect()
}

pub fn render_actions(code: &Code, tools: &[&String]) -> Vec<String> {
    let emitted = code
        .calls
        .iter()
        .filter(|call| among(call.name(), "push_ui_message dispatch_custom_event adispatch_custom_event"));
    let emitted = emitted.filter_map(|call| call.site.argument(&["0", "name"])?.text());
    let is_verb = |name: &String| ["show_", "render_", "display_"].iter().any(|verb| name.starts_with(verb));
    let dicts = code.expressions().filter(|site| matches!(site.kind(), Kind::Dict(_))).flat_map(Site::entries);
    let described = dicts.filter_map(|(key, value)| {
        value
            .text()
            .filter(|name| key == "render_action" || (among(&key, "type action name kind event") && is_verb(name)))
    });
    emitted
        .chain(described)
        .filter(|name| mockyard_spec::words::is_identifier(name) && !tools.contains(&name))
        .unique()
        .sorted()
        .collect()
}

/// The repository's documents that the agent's code names, one by one or by their folder.
pub fn knowledge<'a>(code: &Code<'a>) -> Vec<&'a String> {
    let documents = code
        .program
        .other_files
        .iter()
        .filter(|path| [".md", ".txt", ".rst"].iter().any(|kind| path.ends_with(kind)))
        .collect_vec();
    let reads = |scope: &Scope| code.calls_in(*scope).any(|call| among(call.name(), "open read_text"));
    let readers = code
        .scopes()
        .filter(|scope| reads(scope) && !scope.decorators().any(|made| made.node.last_name().ends_with("tool")));
    let mut found = Vec::new();
    for module in readers.map(|scope| scope.module).unique_by(|module| &module.path) {
        let texts = code
            .program
            .scopes(module)
            .filter(|scope| !scope.is(Form::Class))
            .flat_map(Scope::expressions)
            .filter_map(|site| site.node.literal())
            .collect_vec();
        let ends_with = |path: &str, text: &&str| {
            format!("/{path}").ends_with(&format!(
                "/{}",
                text.trim_start_matches("../").trim_start_matches("./").trim_end_matches('/')
            ))
        };
        let is_globbed = |path: &str| {
            texts.iter().any(|text| {
                text.split_once('*').is_some_and(|(folder, kind)| {
                    path.ends_with(kind.trim_start_matches(['*', '/']))
                        && texts
                            .iter()
                            .chain([&folder])
                            .any(|folder| !folder.is_empty() && ends_with(crate::python::parent(path), folder))
                })
            })
        };
        found
            .extend(documents.iter().filter(|path| texts.iter().any(|text| ends_with(path, text)) || is_globbed(path)));
    }
    found.into_iter().unique().sorted().collect()
}
