//! Which export is the agent.

use std::{collections::HashSet, path::Path};

use serde_json::Value;

use crate::{
    program::{Program, settings},
    schema::json_schema,
    syntax::{Expr, Function, Kind},
    tools::framework,
};

const BUILDERS: [&str; 7] = [
    "Agent",
    "ToolLoopAgent",
    "Experimental_Agent",
    "createAgent",
    "createReactAgent",
    "createDeepAgent",
    "StateGraph",
];
const RUNNERS: [&str; 9] =
    ["generateText", "streamText", "generateObject", "run", "invoke", "stream", "generate", "create", "runTools"];
const CHATS: [&str; 3] = ["messages", "history", "conversation"];
const WORDS: [&str; 7] = ["message", "text", "prompt", "input", "query", "question", "content"];
const MODEL_CLIENTS: [&str; 5] = ["openai", "@anthropic-ai/sdk", "@google/genai", "groq-sdk", "ollama"];

pub struct Agent {
    pub module: usize,
    pub export: String,
    pub framework: &'static str,
    pub driven: Driven,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Driven {
    Object,
    Factory,
    /// What it takes, `message` or `messages`, and under which key if it takes an object.
    Function(&'static str, Option<&'static str>),
}

/// The framework, if the expression builds one of its agents or graphs.
pub fn built(program: &Program, expr: &Expr) -> Option<&'static str> {
    let (package, names) = program.origin(expr).filter(|_| matches!(program.resolve(expr).kind, Kind::Call(..)))?;
    let is_built = BUILDERS.contains(&names.first()?.as_str())
        && !names[1..].iter().any(|name| RUNNERS.contains(&name.as_str()) && name != "create");
    framework(&package).filter(|_| is_built)
}

/// The framework, if the expression is a call that runs a model.
pub fn run(program: &Program, expr: &Expr) -> Option<&'static str> {
    let Kind::Call(callee, _) = &expr.kind else { return None };
    let (package, names) = program.origin(callee)?;
    RUNNERS.contains(&names.last()?.as_str()).then_some(())?;
    framework(&package).or(MODEL_CLIENTS.contains(&package.as_str()).then_some("none"))
}

/// The framework, if the function, or one that it names, runs a model.
fn runs_model(program: &Program, function: &Expr, seen: &mut HashSet<(usize, usize)>) -> Option<&'static str> {
    seen.insert((function.module, function.span.start)).then_some(())?;
    program.within(function).find_map(|node| match &node.kind {
        Kind::Call(..) => run(program, node),
        Kind::Name(..) | Kind::Member(..) => Some(program.resolve(node))
            .filter(|named| matches!(named.kind, Kind::Function(_)))
            .and_then(|named| runs_model(program, &named, seen)),
        _ => None,
    })
}

fn driving(program: &Program, function: &Function) -> Driven {
    let first = function.parameters.first();
    let schema = first.and_then(|first| json_schema(program, first.schema.as_ref()?)).unwrap_or_default();
    let key = WORDS.into_iter().chain(CHATS).find(|key| schema["properties"].get(key).is_some());
    let is_chat = key.or(first.and_then(|first| first.name.as_deref())).is_some_and(|name| CHATS.contains(&name));
    Driven::Function(if is_chat || schema["type"] == "array" { "messages" } else { "message" }, key)
}

impl Agent {
    /// With `is_named`, any function counts.
    fn exported(program: &Program, module: usize, export: &str, is_named: bool) -> Option<Self> {
        let written = program.export(module, export)?;
        let value = program.resolve(&written);
        let wrapped = if let Kind::Call(_, arguments) = &written.kind {
            arguments.first().map(|first| program.resolve(first))
        } else {
            None
        };
        // Such as `traced(async (message) => …)`.
        let value = wrapped
            .filter(|inner| matches!(inner.kind, Kind::Function(_)) && built(program, &value).is_none())
            .unwrap_or(value);
        let (framework, driven) = match &value.kind {
            Kind::Function(function) => match function.returned.last().and_then(|returned| built(program, returned)) {
                Some(framework) => (framework, Driven::Factory),
                None if function.parameters.is_empty() || ["GET", "POST"].contains(&export) => return None,
                None => (
                    runs_model(program, &value, &mut HashSet::new()).or(is_named.then_some("none"))?,
                    driving(program, function),
                ),
            },
            _ => (built(program, &value)?, Driven::Object),
        };
        Some(Self { module, export: export.to_owned(), framework, driven })
    }

    /// `wanted` is a folder or a file, perhaps with `:NAME`. With `is_plain`, the entry point's default export is the agent whatever it does.
    pub fn find(program: &Program, root: &Path, wanted: Option<&str>, is_plain: bool) -> Option<Self> {
        let graphs = settings(root, "langgraph.json")["graphs"]
            .as_object()
            .and_then(|graphs| graphs.values().find_map(Value::as_str).map(str::to_owned));
        let named = |text: &str| {
            text.rsplit_once(':').and_then(|(path, export)| Self::exported(program, program.at(path)?, export, true))
        };
        if let Some(agent) = wanted.or(graphs.as_deref()).and_then(named) {
            return Some(agent);
        }
        let (file, entry) = (wanted.and_then(|path| program.at(path)), entry_point(program, root));
        let is_wanted = |index: &usize| {
            wanted.is_none_or(|path| {
                file == Some(*index)
                    || program.modules[*index].path.starts_with(&format!("{}/", path.trim_end_matches('/')))
            })
        };
        let exports = (0..program.modules.len())
            .filter(is_wanted)
            .flat_map(|index| program.modules[index].exports.keys().map(move |export| (index, export)));
        let is_main = |module: usize, export: &str| export == "default" && file.or(entry) == Some(module);
        let all: Vec<Self> = exports
            .filter_map(|(module, export)| {
                Self::exported(program, module, export, is_main(module, export) && (is_plain || file.is_some()))
            })
            .collect();

        let value = |agent: &Self| program.export(agent.module, &agent.export).map(|value| program.resolve(&value));
        let is_part = |agent: &Self| {
            let has_it = |other: &Self| {
                value(other).zip(value(agent)).is_some_and(|(other, own)| {
                    !other.is(&own)
                        && program
                            .within(&other)
                            .any(|node| matches!(node.kind, Kind::Name(..)) && program.resolve(node).is(&own))
                })
            };
            all.iter()
                .filter(|other| {
                    matches!(other.driven, Driven::Function(..)) == matches!(agent.driven, Driven::Function(..))
                })
                .any(has_it)
        };
        let rank = |agent: &&Self| {
            (
                is_main(agent.module, &agent.export),
                !is_part(agent),
                !matches!(agent.driven, Driven::Function(..)),
                entry == Some(agent.module),
            )
        };
        all.iter().rev().max_by_key(rank).map(|best| Self { export: best.export.clone(), ..*best })
    }
}

/// What package.json names may be built from a file of `src/`.
fn entry_point(program: &Program, root: &Path) -> Option<usize> {
    fn first_path(exports: &Value) -> Option<&str> {
        exports.as_str().or_else(|| {
            [".", "import", "node", "default", "require"].iter().find_map(|key| first_path(exports.get(key)?))
        })
    }
    let package = settings(root, "package.json");
    let path = first_path(&package["exports"])
        .or(package["main"].as_str())
        .or(package["module"].as_str())
        .unwrap_or("index.js")
        .trim_start_matches("./");
    let unbuilt =
        ["dist/", "build/", "lib/", "out/"].iter().find_map(|folder| path.strip_prefix(folder)).unwrap_or(path);
    [format!("src/{unbuilt}"), unbuilt.to_owned()]
        .iter()
        .filter(|_| unbuilt != path)
        .chain([&path.to_owned(), &format!("src/{path}")])
        .find_map(|path| program.at(path))
}
