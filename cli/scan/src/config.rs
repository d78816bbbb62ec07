//! Puts together what the scan has found, as a config and a harness.

use std::{collections::BTreeSet, path::Path};

use indexmap::IndexMap;
use itertools::Itertools;
use mockyard_spec::{
    diagnostic::{Diagnostic, Severity},
    json::{Object, filled, filled_but},
};
use serde_json::{Value, json};

use crate::{
    Request, Scan,
    agent::{Agent, Driven, Setting},
    frameworks::Framework,
    harness,
    python::{Code, Module, Program, Scope},
    surroundings::{detectors, hosts, notes, stubs},
    tools::{self, Installed, Registry, Route},
    world,
};

fn blocker(finding: Diagnostic) -> Diagnostic {
    Diagnostic { severity: Severity::Error, ..finding }
}

/// The entry that the config names from an earlier scan.
fn earlier_entry(config: &Value) -> Option<String> {
    let agent = &config["agent"];
    Some(format!(
        "{}:{}",
        agent["module"].as_str()?,
        agent["graph_variable"].as_str().or(agent["entry_point"].as_str())?
    ))
}

pub fn assemble(program: &Program, request: &Request) -> Scan {
    let everything = Code::of(program, program.around_models());
    let find = |wanted: &str| {
        // The user's word counts even for a function that is not seen to use a model.
        let anywhere = || Agent::find(&Code::of(program, program.modules.iter().collect()), Some(wanted));
        Agent::find(&everything, Some(wanted)).or_else(anywhere)
    };
    let earlier = earlier_entry(request.config);
    let found = match &request.entry {
        Some(wanted) => find(wanted),
        None => earlier.as_deref().and_then(find).or_else(|| Agent::find(&everything, None)),
    };
    let (agent, doubt) = found.unzip();
    let mut findings = program.faults();
    findings.extend(doubt.unwrap_or_else(|| crate::agent::out_of_reach(&everything)));
    let modules = match &agent {
        Some(agent) => program.reached_from(agent.module),
        None => everything.modules.iter().copied().filter(|module| !module.is_test()).collect(),
    };
    let was_entry = |module: &&Module| earlier.as_ref().is_some_and(|earlier| crate::agent::is_at(module, earlier));
    let is_partial =
        modules.iter().copied().chain(program.modules.iter().filter(was_entry)).any(|module| module.fault.is_some());
    let (code, mut installed) = (Code::of(program, modules), Installed::new(request.site_packages.clone()));
    let framework = agent
        .as_ref()
        .map(|agent| agent.framework)
        .or_else(|| code.libraries().find_map(|library| Framework::of(&library)));
    let framework = framework.filter(|framework| *framework != Framework::Mcp).unwrap_or(Framework::Custom);
    let Registry { tools, outside, findings: of_tools, .. } =
        Registry::gather(&code, &everything, framework, &mut installed);
    let mut entries: Object = tools.iter().map(|tool| (tool.name.clone(), tool.entry())).chain(outside).collect();
    // The user has dealt with these.
    let is_settled = |finding: &Diagnostic| {
        let own = request.config["tools"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, tool)| tool["mode"].as_str().is_some_and(|mode| mode != "mock"));
        own.into_iter().any(|(name, _)| finding.message.contains(&format!("`{name}`")))
    };
    findings.extend(of_tools.into_iter().filter(|finding| !is_settled(finding)));

    let updates = entries
        .values()
        .filter_map(|entry| entry["state_updates"].as_object())
        .flat_map(Object::keys)
        .cloned()
        .collect_vec();
    let mut setting = agent.as_ref().map_or_default(|agent| Setting::of(&code, agent, &updates));
    findings.append(&mut setting.findings);
    let gated = tools
        .iter()
        .filter(|tool| tool.body.is_some_and(|body| setting.gated.contains(&body)))
        .map(|tool| tool.name.clone());
    for name in gated.chain(tools::approvals(&code, &entries.keys().cloned().collect_vec())) {
        entries
            .get_mut(&name)
            .and_then(Value::as_object_mut)
            .map(|entry| entry.shift_insert(1, "needs_approval".to_owned(), true.into()));
    }

    let roots = program.import_roots(&code.modules);
    let name_of = |module: &Module| program.import_name(module, &roots).1;
    let built_by = agent.as_ref().and_then(|agent| agent.access.maker());
    let models = tools
        .iter()
        .filter_map(tools::Tool::model)
        .chain(setting.context_class)
        .flat_map(Scope::lineage)
        .map(|model| model.module);
    let needed = tools
        .iter()
        .flat_map(|tool| [Some(tool.module), tool.body.map(|body| body.module)])
        .flatten()
        .chain(models)
        .chain(code.modules.first().copied())
        .collect_vec();
    let mut stubs = stubs::find(&code, built_by, &needed, &name_of, &mut findings);
    if framework == Framework::Crewai {
        stubs.env.extend(
            [("CREWAI_DISABLE_TELEMETRY", "true"), ("CREWAI_TRACING_ENABLED", "false")]
                .map(|(name, value)| (name.to_owned(), value.to_owned())),
        );
    }

    let (documents, mut patterns) = (notes::knowledge(&code), detectors::proposed(&code));
    let own = request.config["closed_class_detectors"].as_object().into_iter().flatten();
    let own = own.filter_map(|(name, detector)| {
        Some((name.clone(), detector.as_str().or(detector["pattern"].as_str())?.to_owned()))
    });
    let in_force: IndexMap<_, _> = patterns.clone().into_iter().chain(own).collect();
    let refused = detectors::refusals(&code, &documents, &in_force);
    patterns.retain(|name, _| !refused.contains_key(name));
    findings.extend(refused.values().cloned());

    let (hosts, (entities, links), names) =
        (hosts::find(&code, framework), world::of(&tools), entries.keys().collect_vec());
    let listed = request.config["egress"]["model_hosts"].to_string();
    findings
        .extend(hosts.unknown.iter().filter(|(sign, _)| !listed.contains(sign)).map(|(_, finding)| finding.clone()));
    let config = filled_but(
        &["tools"],
        json!({
            "shape": if setting.is_pipeline { "pipeline" } else { "dialog" },
            "agent": agent.as_ref().map(|agent| about(agent, &setting, &name_of(agent.module))),
            "agent_context": filled(json!({ "fields": setting.fields })),
            "agent.io": filled(json!({ "fields": setting.is_pipeline.then_some(&setting.inputs) })),
            "tools": entries,
            "render_actions": notes::render_actions(&code, &names),
            "world_state": filled(json!({ "entity_types": entities })),
            "tool_graph": links,
            "guards": notes::guards(&code, &names, &name_of),
            "knowledge": filled(json!({ "documents": documents })),
            "closed_class_detectors": patterns,
            "stubs": filled(json!({ "modules": stubs.modules, "attributes": stubs.attributes, "env": stubs.env })),
            "egress": { "block_hosts": hosts.production, "model_hosts": hosts.models },
        }),
    );

    findings.extend(agent.iter().flat_map(|agent| obstacles(agent, &code)));
    let harness = agent.as_ref().map(|agent| {
        let folders = roots.iter().copied().chain([program.import_name(agent.module, &roots).0]);
        let from_project = folders.map(|folder| {
            Path::new(&request.from_project).join(folder).to_string_lossy().trim_end_matches('/').to_owned()
        });
        harness::write(
            agent,
            &setting,
            &tools,
            &from_project.filter(|path| !path.is_empty()).collect::<BTreeSet<_>>(),
            &name_of,
        )
    });
    let unmockable =
        tools.iter().filter(|tool| matches!(tool.route, Route::Inline)).map(|tool| {
            let message = format!("no function carries out `{}`, so mocking it would need a rewrite", tool.name);
            (
                tool.name.clone(),
                blocker(tool.finding(
                    message,
                    "move its code into a function of that name, or give it `mode: real` to let it run",
                )),
            )
        });
    Scan {
        config,
        harness,
        findings,
        unmockable: unmockable.collect(),
        refused_detectors: refused.into_keys().collect(),
        files: program.modules.len(),
        harness_name: Some(mockyard_spec::files::HARNESS),
        file_kind: "Python file",
        next_step: None,
        is_partial,
        first_scenario: first_scenario(&setting),
    }
}

fn first_scenario(setting: &Setting) -> String {
    let blanks = |names: Vec<&String>| names.into_iter().map(|name| (name.clone(), json!("…"))).collect::<Object>();
    let context =
        blanks(setting.fields.iter().filter(|(_, field)| field["required"] == true).map(|(name, _)| name).collect());
    let start = if setting.is_pipeline {
        ("input", json!(blanks(setting.inputs.keys().collect())))
    } else {
        ("turns", json!(["Hello"]))
    };
    mockyard_authoring::yaml::flow(&filled_but(
        &["input"],
        json!({ "id": "first", start.0: start.1, "context": context }),
    ))
}

fn about(agent: &Agent, setting: &Setting, module: &str) -> Object {
    let key = if matches!(agent.driven, Driven::Object(_)) { "graph_variable" } else { "entry_point" };
    let own = [("framework", json!(agent.framework)), ("module", module.into()), (key, agent.symbol().into())];
    own.into_iter().map(|(key, value)| (key.to_owned(), value)).chain(setting.about.clone()).collect()
}

/// What would keep the harness from loading the agent.
fn obstacles(agent: &Agent, code: &Code) -> Vec<Diagnostic> {
    let unfillable =
        agent.unfillable().map(|parameter| {
            let message = format!("`{}` needs `{parameter}`, and the scan cannot tell what to give it", agent.name);
            blocker(agent.finding(
                message,
                format!("pass it in simulate.py, as in `plurai.once({}, {parameter}=…)`", agent.name),
            ))
        });
    let tops = code.modules.iter().map(|module| code.program.top(module));
    let started = tops.filter_map(|top| {
        // Outside Streamlit, `chat_input` gives nothing, so what follows it does not run.
        let waits = code
            .calls_in(top)
            .find(|call| call.name() == "chat_input")
            .map_or(usize::MAX, |call| call.site.node.span.start);
        let mut calls = code.calls_in(top).filter(|call| !call.is_script_only && call.site.node.span.start < waits);
        let start = calls.find(|call| crate::agent::starts_conversation(code, call))?;
        let next = "put it under `if __name__ == \"__main__\":`";
        Some(blocker(start.site.finding(
            "importing this module starts a conversation, so running the agent would need a rewrite".to_owned(),
            next,
        )))
    });
    unfillable.into_iter().chain(started).collect()
}
