//! From a repository to its config and its harness.

use std::{io, path::Path, thread};

use indexmap::IndexSet;
use itertools::Itertools;
use mockyard_authoring::scanned::Scan;
use mockyard_spec::{
    diagnostic::{Diagnostic, Location},
    files,
    json::{Object, filled, filled_but},
};
use serde_json::{Value, json};

use crate::{
    agent::{self, Agent, Driven},
    program::Program,
    syntax::{Expr, Kind},
    tools,
};

/// Parsing and dropping recurse, as deep as a file nests.
const STACK_BYTES: usize = 1 << 30;
/// Clients of production that are stubbed if one is made while a module loads.
const CONNECTING: [&str; 18] = [
    "pg",
    "postgres",
    "mysql",
    "mysql2",
    "ioredis",
    "redis",
    "mongodb",
    "mongoose",
    "@prisma/client",
    "knex",
    "sequelize",
    "amqplib",
    "kafkajs",
    "stripe",
    "twilio",
    "firebase-admin",
    "@supabase/supabase-js",
    "nodemailer",
];

fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    thread::scope(|scope| {
        thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work)?
            .join()
            .map_err(|_| io::Error::other("it failed"))
    })
}

/// `harness_folder` is absolute, as `root` is.
pub fn scan(root: &Path, harness_folder: &Path, entry: Option<&str>, config: &Value) -> io::Result<Scan> {
    on_deep_stack(|| assemble(&Program::load(root), root, harness_folder, entry, config))
}

/// Every tool that is defined under `root`, with the files that were skipped.
pub fn list(root: &Path) -> io::Result<(Vec<Value>, Vec<Diagnostic>)> {
    on_deep_stack(|| {
        let program = Program::load(root);
        let mut findings = program.faults.values().cloned().sorted_by_key(|fault| fault.file.clone()).collect_vec();
        let listed = tools::defined(&program, &(0..program.modules.len()).collect(), &mut findings).into_iter().map(|(name, tool)| {
            let (module, mut entry) = (&program.modules[tool.at.module], tool.entry(&program, &name, &mut findings));
            json!({ "name": name, "file": module.path, "line": Location::new(&module.text, tool.at.span.clone()).line, "descriptor": entry["descriptor"].take() })
        });
        (listed.collect(), findings)
    })
}

fn assemble(program: &Program, root: &Path, harness_folder: &Path, entry: Option<&str>, config: &Value) -> Scan {
    let (known, configured) = (&config["agent"], config["tools"].as_object().cloned().unwrap_or_default());
    let earlier = known["module"]
        .as_str()
        .zip(known["graph_variable"].as_str().or(known["entry_point"].as_str()))
        .map(|(module, name)| format!("{module}:{name}"));
    let find = |wanted| Agent::find(program, root, wanted, !configured.is_empty());
    let agent = if entry.is_some() {
        find(entry)
    } else {
        earlier.as_deref().and_then(|earlier| find(Some(earlier))).or_else(|| find(None))
    };
    let modules: IndexSet<usize> =
        agent.as_ref().map_or_else(|| (0..program.modules.len()).collect(), |agent| program.reached_from(agent.module));
    let nodes = modules.iter().flat_map(|index| &program.modules[*index].nodes).collect_vec();
    let mut findings = modules.iter().filter_map(|index| program.faults.get(index).cloned()).collect_vec();
    let own = known["module"].as_str().and_then(|path| program.faults.get(&program.at(path)?));
    let is_partial = agent.is_some() && !findings.is_empty() || own.is_some();
    findings.extend(own.filter(|own| !findings.contains(own)).cloned());

    let defined = tools::defined(program, &modules, &mut findings);
    let inline = defined.iter().filter(|(name, tool)| agent.is_some() && tool.is_inline(program, &modules, name));
    let unmockable = inline.map(|(name, tool)| {
        let finding =
            program.at_place(&tool.at, format!("no function carries out `{name}`, so mocking it would need a rewrite"));
        (
            name.clone(),
            finding.help("move its code into a function of that name, or give it `mode: real` to let it run"),
        )
    });
    let unmockable = unmockable.collect();
    let mut entries: Object =
        defined.iter().map(|(name, tool)| (name.clone(), tool.entry(program, name, &mut findings))).collect();
    for (name, own, function) in
        configured.iter().filter_map(|(name, own)| Some((name, own, tools::exported(program, &modules, name)?)))
    {
        // What the user has declared says more than a function's parameter does.
        let is_declared = ["args", "input_schema"].iter().any(|key| own["descriptor"].get(key).is_some());
        entries.entry(name).or_insert_with(|| {
            if is_declared {
                json!({ "mode": "mock", "descriptor": own["descriptor"] })
            } else {
                function.entry(program, name, &mut findings)
            }
        });
    }
    let gated = nodes
        .iter()
        .filter(|node| matches!(node.kind, Kind::Object(_)))
        .filter_map(|node| program.entries(&program.member(node, "interruptOn")?))
        .flatten();
    for (name, _) in gated.filter(|(_, asks)| program.constant(asks) != Some(false.into())) {
        entries
            .get_mut(&name)
            .and_then(Value::as_object_mut)
            .map(|entry| entry.shift_insert(1, "needs_approval".to_owned(), true.into()));
    }
    let is_agent = |node: &Expr| {
        matches!(node.kind, Kind::Call(..))
            && agent::built(program, node).or_else(|| agent::run(program, node)).is_some()
    };
    if let Some(unexported) = nodes.iter().find(|node| agent.is_none() && entry.is_none() && is_agent(node)) {
        findings.push(
            program
                .at_place(
                    unexported,
                    "no module exports this agent, or a function that builds it or gives it the user's message",
                )
                .help("export one, or write the harness (docs/node.md)")
                .warning(),
        );
    }

    let about = agent.as_ref().map(|agent| {
        let key = if matches!(agent.driven, Driven::Function(..)) { "entry_point" } else { "graph_variable" };
        json!({ "framework": agent.framework, "module": program.modules[agent.module].path, key: agent.export })
    });
    let config = filled_but(
        &["tools"],
        json!({
            "agent": about,
            "agent_context": filled(json!({ "fields": context(&nodes) })),
            "tools": entries,
            "stubs": filled(json!({ "modules": stubs(program, &nodes) })),
            "egress": egress(program, &nodes),
        }),
    );
    let harness = agent.map(|agent| harness(&agent, &root.join(&program.modules[agent.module].path), harness_folder));
    Scan {
        harness,
        harness_name: Some(files::NODE_HARNESS),
        files: program.modules.len(),
        is_partial,
        unmockable,
        ..Scan::of_platform(config, findings, "JavaScript file")
    }
}

/// What is read of the run's context.
fn context(nodes: &[&Expr]) -> Object {
    let read = nodes.iter().filter_map(|node| match &node.kind {
        Kind::Member(holder, name) => {
            matches!(&holder.kind, Kind::Member(_, own) if own == "context" || own == "configurable").then_some(name)
        }
        _ => None,
    });
    read.filter(|name| *name != "thread_id")
        .map(|name| (name.clone(), json!({ "type": "any", "required": false })))
        .collect()
}

fn stubs(program: &Program, nodes: &[&Expr]) -> Vec<String> {
    let runs_on_load = |node: &Expr| {
        !program.modules[node.module].functions.iter().any(|function| function.contains(&node.span.start))
    };
    let made = nodes
        .iter()
        .filter(|node| matches!(node.kind, Kind::Call(..)) && runs_on_load(node))
        .filter_map(|node| Some(program.origin(node)?.0));
    made.filter(|package| CONNECTING.iter().any(|known| package == known || package.starts_with(&format!("{known}/"))))
        .unique()
        .collect()
}

fn egress(program: &Program, nodes: &[&Expr]) -> Value {
    let host = |text: &str| {
        let host = text
            .strip_prefix("https://")
            .or(text.strip_prefix("http://"))?
            .split(['/', '?', ' '])
            .next()?
            .rsplit('@')
            .next()?;
        (host.contains('.') && host.chars().all(|letter| letter.is_ascii_alphanumeric() || ".-:".contains(letter)))
            .then(|| host.to_lowercase())
    };
    let is_model_client = |callee: &Expr| {
        program.origin(callee).is_some_and(|(package, _)| {
            tools::framework(&package).is_some() || package.contains("openai") || package.contains("anthropic")
        })
    };
    let clients = nodes.iter().filter(|node| matches!(&node.kind, Kind::Call(callee, _) if is_model_client(callee)));
    let options = clients.flat_map(|client| program.within(client)).filter(|node| matches!(node.kind, Kind::Object(_)));
    let models =
        options.filter_map(|node| host(&program.text(&program.member(node, "baseURL")?)?)).unique().collect_vec();
    let named = nodes
        .iter()
        .filter_map(|node| if let Kind::Literal(Value::String(text)) = &node.kind { host(text) } else { None });
    let is_providers = |host: &String| {
        ["api.openai.com", "api.anthropic.com", "generativelanguage.googleapis.com"].contains(&host.as_str())
    };
    let blocked = named
        .filter(|host| !models.contains(host) && !is_providers(host) && !host.starts_with("127."))
        .unique()
        .collect_vec();
    filled(json!({ "block_hosts": blocked, "model_hosts": models }))
}

fn harness(agent: &Agent, file: &Path, folder: &Path) -> String {
    let shared = folder
        .ancestors()
        .enumerate()
        .find_map(|(steps, above)| Some(("../".repeat(steps), file.strip_prefix(above).ok()?)));
    let path = Value::from(
        shared.map_or_default(|(up, rest)| format!("{}{}", if up.is_empty() { "./" } else { &up }, rest.display())),
    );
    let binding = if agent.export == "default" {
        "agent".to_owned()
    } else if agent.export == "agent" {
        "{ agent }".to_owned()
    } else {
        format!("{{ {} as agent }}", agent.export)
    };
    let (names, call) = match agent.driven {
        Driven::Object => ("runAgent", "runAgent(agent, payload, config)".to_owned()),
        Driven::Factory => ("once, runAgent", "runAgent(once(() => agent()), payload, config)".to_owned()),
        Driven::Function(takes, key) => {
            let agent = key.map_or_else(|| "agent".to_owned(), |key| format!("({key}) => agent({{ {key} }})"));
            ("runFunction", format!("runFunction({agent}, payload, config, {{ takes: \"{takes}\" }})"))
        }
    };
    format!(
        "// Written by `mockyard scan`. Stubs, and each tool's mode, are in plurai.config.yaml.\n\
        import {{ {names} }} from \"mockyard\";\nimport {binding} from {path};\n\nexport const invokeAgent = (payload, config) => {call};\n"
    )
}
