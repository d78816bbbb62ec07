//! From an SFDX project to a config.

use std::path::Path;

use itertools::Itertools;
use mockyard_authoring::scanned::Scan;
use mockyard_spec::{
    diagnostic::Diagnostic,
    failure::Failure,
    json::{Object, filled, filled_but},
    words,
};
use serde_json::{Value, json};

use super::{
    ESCALATE, FRAMEWORK, SESSION_ENDED,
    source::{Action, Agent, Index},
};

/// `None` if the project has no agent. `has_corpus` is whether the environment has documents.
pub fn scan(root: &Path, entry: Option<&str>, config: &Value, has_corpus: bool) -> Result<Option<Scan>, Failure> {
    let index = Index::of(root)?;
    let mut agent = match (entry.or(config["agent"]["name"].as_str()), &index.agents()[..]) {
        (_, []) => return Ok(None),
        (Some(name), _) | (None, &[name]) => Agent::read(&index, name)?,
        (None, several) => {
            return Err(Failure::usage(format!("there are several agents: {}", words::all_of(several)))
                .hint("name one with `--entry NAME`"));
        }
    };
    let actions = agent.actions.iter().unique_by(|action| &action.tool).collect_vec();
    for action in &actions {
        let warning = |message: String| Diagnostic::error(&agent.form.file().to_string_lossy(), message).warning();
        if action.place.is_none() {
            let standard = warning(format!("`{}` is a standard action, which cannot be redirected", action.tool));
            agent.findings.push(standard.help("give it `mode: real`, or add it to the agent as a local action"));
        } else if action.searches_knowledge() && !has_corpus {
            agent.findings.push(
                warning(format!("`{}` searches the corpus, and there is none", action.tool))
                    .help("run `mockyard agentforce knowledge`"),
            );
        }
    }
    let fields: Object = agent.context.iter().map(|variable| variable.field.field(false)).collect();
    let config = filled(json!({
        "agent": { "framework": FRAMEWORK, "name": agent.name },
        "shape": "dialog",
        "agent.io": { "input": ["text"], "may_open": true },
        "agent_context": filled(json!({ "fields": fields })),
        "tools": actions.iter().map(|action| (action.tool.clone(), tool(action))).collect::<Object>(),
        "render_actions": [ESCALATE, SESSION_ENDED],
        "guards": agent.guards,
        "knowledge": filled(json!({ "instructions": agent.instructions })),
    }));
    let next_step = Some(
        "`mockyard agentforce sandbox` writes the metadata that sends a sandbox org's actions to the mock.".to_owned(),
    );
    Ok(Some(Scan { next_step, ..Scan::of_platform(config, agent.findings, "agent") }))
}

fn tool(action: &Action) -> Value {
    if action.place.is_none() {
        return json!({ "mode": "mock" });
    }
    let returns = if action.searches_knowledge() {
        json!({ "type": "str" })
    } else {
        action.outputs.iter().map(|output| output.field(true)).collect()
    };
    let args: Object = action.inputs.iter().map(|input| input.field(input.is_required)).collect();
    let description = Some(&action.description).filter(|text| !text.is_empty());
    let descriptor = filled_but(&["args"], json!({ "description": description, "args": args, "returns": returns }));
    let behavior = action.searches_knowledge().then(|| json!({ "corpus": true }));
    filled(
        json!({ "mode": "mock", "needs_approval": action.needs_approval.then_some(true), "descriptor": descriptor, "behavior": behavior }),
    )
}
