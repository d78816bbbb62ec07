//! Writes `simulate.py`.

use std::{collections::BTreeSet, fmt::Write};

use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    agent::{Access, Agent, Driven, Setting},
    python::Module,
    tools::{Route, Tool},
};

const HEAD: &str =
    r#""""Runs the agent as it is. `mockyard scan` wrote this, and asks before it replaces your edits.""""#;
const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except finally for from global if import in is \
    lambda nonlocal not or pass raise return try while with yield";
/// The harness's own names.
const TAKEN: &str = "plurai payload config invoke_agent Any sys os reset read_state";

/// JSON's strings are Python's too, so the user's text stays text.
fn python(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(python).join(", ")),
        Value::Object(entries) => format!(
            "{{{}}}",
            entries.iter().map(|(key, value)| format!("{}: {}", json!(key), python(value))).join(", ")
        ),
        Value::Null => "None".to_owned(),
        Value::Bool(flag) => if *flag { "True" } else { "False" }.to_owned(),
        other => other.to_string(),
    }
}

/// The statement, and the name that it binds.
fn import(module: &str, name: &str) -> (String, String) {
    let is_plain = |part: &str| {
        part.starts_with(|letter: char| letter.is_alphabetic() || letter == '_')
            && part.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
            && !crate::frameworks::among(part, KEYWORDS)
    };
    let bound = if crate::frameworks::among(name, TAKEN) { format!("own_{name}") } else { name.to_owned() };
    let statement = match module.split('.').all(is_plain) {
        true if bound == name => format!("from {module} import {name}"),
        true => format!("from {module} import {name} as {bound}"),
        false => format!("{bound} = __import__({}, fromlist=[\"_\"]).{name}", json!(module)),
    };
    (statement, bound)
}

/// `paths` go on the import path.
pub fn write(
    agent: &Agent,
    setting: &Setting,
    tools: &[Tool],
    paths: &BTreeSet<String>,
    name_of: &impl Fn(&Module) -> String,
) -> String {
    let mut text = format!(
        "{HEAD}\n\n{}from typing import Any\n\nimport plurai\n\n",
        if paths.is_empty() { "" } else { "import os\nimport sys\n" }
    );
    let mut line = |line: String| writeln!(text, "{line}").expect("a string takes it");
    paths.iter().for_each(|path| line(format!("sys.path.insert(0, os.path.abspath({}))\n", json!(path))));
    line(
        "# 1. Stub production dependencies. The run has already applied `stubs` from plurai.config.yaml.\n".to_owned(),
    );

    line("# 2. Route tools to the mock environment, each by its `mode` in the config.".to_owned());
    let routes = tools.iter().filter_map(|tool| match tool.route {
        Route::Module(module) => Some(format!("plurai.apply_mocks({})", json!(name_of(module)))),
        Route::Function(function) => {
            let path = format!("{}:{}", name_of(function.module), function.qualified_name());
            let renamed = (!tool.renamed.is_empty()).then(|| json!(tool.renamed));
            Some(format!(
                "plurai.route({})",
                [json!(tool.name), json!(path)].into_iter().chain(renamed).map(|part| python(&part)).join(", ")
            ))
        }
        Route::Dispatch | Route::Inline => None,
    });
    routes.unique().sorted().for_each(&mut line);
    if tools.is_empty() || tools.iter().any(|tool| matches!(tool.route, Route::Dispatch)) {
        line("# A tool that no line names is intercepted where its framework runs it.".to_owned());
    }

    line("\n# 3. Import the agent, unchanged.".to_owned());
    let (statement, name) = import(&name_of(agent.module), agent.name);
    let context = setting.context_class.map(|class| import(&name_of(class.module), class.name()));
    [&statement]
        .into_iter()
        .chain(context.iter().map(|(statement, _)| statement))
        .for_each(|statement| line(format!("{statement}  # noqa: E402")));
    setting.kept.iter().for_each(|(top, variable)| {
        line(format!("\nplurai.fresh({})", json!(format!("{}:{variable}", name_of(top.module)))))
    });

    let driven = match agent.access {
        Access::Variable => name,
        Access::Call(maker) => format!("{}plurai.once({name})", if maker.block.is_async { "await " } else { "" }),
        Access::Local(_, variable) => format!("await plurai.built_in({name}, {})", json!(variable)),
        Access::Member(_, member, false) => format!("plurai.once({name}).{member}"),
        Access::Member(class, member, true) => {
            let is_async = class.member(member).function().is_some_and(|method| method.block.is_async);
            format!("{}plurai.once(plurai.once({name}).{member})", if is_async { "await " } else { "" })
        }
    };
    let run = match agent.driven {
        Driven::Object(_) => "run_agent",
        Driven::Function(_) => "run_function",
        Driven::Console(_) => "run_console",
    };
    let options = setting
        .options
        .iter()
        .map(|(option, value)| format!("{option}={}", python(value)))
        .chain(context.map(|(_, class)| format!("context={class}")));
    let arguments = [driven, "payload".to_owned(), "config".to_owned()].into_iter().chain(options).join(", ");
    line("\n\n# 4. Expose an entry point, which the run calls for each turn.".to_owned());
    line(format!(
        "async def invoke_agent(payload: dict[str, Any], config: dict[str, Any]) -> Any:\n    return await plurai.{run}({arguments})"
    ));
    text
}
