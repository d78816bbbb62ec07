//! The tools that modules define: through a framework, as JSON schemas, or as functions that a config names.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use mockyard_authoring::scanned::business_rules;
use mockyard_authoring::schema::Schemas;
use mockyard_spec::{diagnostic::Diagnostic, json::filled, words};
use serde_json::{Value, json};

use crate::{
    program::Program,
    schema::json_schema,
    syntax::{Expr, Kind},
};

const SCHEMA_KEYS: [&str; 4] = ["inputSchema", "parameters", "schema", "input_schema"];
pub const BODY_KEYS: [&str; 4] = ["execute", "func", "_call", "function"];

pub struct Tool {
    pub at: Expr,
    /// Its name, description and schema, as an object.
    options: Option<Expr>,
    body: Option<Expr>,
}

/// Without a path inside the package.
pub fn framework(package: &str) -> Option<&'static str> {
    match package.split('/').next()? {
        "ai" | "@ai-sdk" => Some("vercel-ai"),
        "langchain" | "@langchain" | "deepagents" => Some("langgraph"),
        "@openai" if package.starts_with("@openai/agents") => Some("openai-agents"),
        _ => None,
    }
}

impl Tool {
    fn defined_by(program: &Program, node: &Expr) -> Option<Self> {
        let (options, body) = match &node.kind {
            Kind::Call(maker, arguments) => {
                let (package, names) = program.origin(maker)?;
                let is_maker =
                    ["tool", "dynamicTool", "DynamicStructuredTool", "DynamicTool"].contains(&names.last()?.as_str());
                (
                    framework(&package).filter(|_| is_maker).and(arguments.last())?.clone(),
                    arguments.first().filter(|_| arguments.len() > 1).cloned(),
                )
            }
            Kind::Class(parent, members) => (
                program
                    .origin(parent.as_ref()?)
                    .filter(|(package, names)| {
                        framework(package).is_some() && names.last().is_some_and(|name| name.ends_with("Tool"))
                    })
                    .map(|_| members.clone())?,
                None,
            ),
            Kind::Object(entries) => {
                let has = |key: &str| entries.iter().any(|(own, _)| own.as_deref() == Some(key));
                let is_tool = ["inputSchema", "parameters", "input_schema"].into_iter().any(has)
                    && (has("execute") || (has("name") && has("description")));
                (is_tool.then(|| node.clone())?, None)
            }
            _ => return None,
        };
        let body = body
            .or_else(|| BODY_KEYS.iter().find_map(|key| program.member(&options, key)))
            .map(|body| program.resolve(&body));
        Some(Self { at: node.clone(), options: Some(options), body })
    }

    /// Whether the agent's own loop carries it out, with no function that a mock could replace.
    pub fn is_inline(&self, program: &Program, modules: &IndexSet<usize>, name: &str) -> bool {
        let modules = || modules.iter().map(|index| &program.modules[*index]);
        let nodes = || modules().flat_map(|module| &module.nodes);
        let is_dispatched = || {
            let mut texts = nodes().filter(|node| !self.at.contains(node));
            texts.any(|node| matches!(&node.kind, Kind::Literal(text) if text == name))
        };
        let has_namesake = || {
            let members = nodes()
                .filter_map(|node| {
                    match if let Kind::Class(_, members) = &node.kind { &members.kind } else { &node.kind } {
                        Kind::Object(entries) => Some(entries),
                        _ => None,
                    }
                })
                .flatten()
                .filter_map(|(key, value)| Some((key.as_ref()?, value)));
            let variables = modules()
                .flat_map(|module| module.bindings.values().map(|(own, value)| (own, value)).chain(&module.exports));
            let name = words::squash(name);
            members
                .chain(variables)
                .any(|(own, value)| words::squash(own) == name && !program.resolve(value).contains(&self.at))
        };
        // A framework's tool with no body is otherwise a question for the user.
        self.body.is_none() && (matches!(self.at.kind, Kind::Object(_)) || is_dispatched()) && !has_namesake()
    }

    fn option(&self, program: &Program, key: &str) -> Option<Expr> {
        program.member(self.options.as_ref()?, key)
    }

    /// The comment just above a function.
    fn comment(&self, program: &Program) -> Option<String> {
        let before = &program.modules[self.at.module].text[..self.at.span.start];
        let (_, comment) = before[..before.rfind('\n')?].trim_end().strip_suffix("*/")?.rsplit_once("/**")?;
        Some(
            comment
                .lines()
                .map(|line| line.trim().trim_start_matches('*').trim())
                .take_while(|line| !line.starts_with('@'))
                .join(" "),
        )
    }

    /// As the config has it.
    pub fn entry(&self, program: &Program, name: &str, findings: &mut Vec<Diagnostic>) -> Value {
        let description = self
            .option(program, "description")
            .and_then(|text| program.text(&text))
            .or_else(|| self.options.is_none().then(|| self.comment(program))?);
        let declared = match (&self.options, self.body.as_ref().map(|body| &body.kind)) {
            (None, Some(Kind::Function(function))) => function.parameters.first().map(|first| first.schema.clone()),
            _ => SCHEMA_KEYS.iter().find_map(|key| self.option(program, key)).map(Some),
        };
        let schema = match declared {
            Some(declared) => declared
                .and_then(|declared| json_schema(program, &declared))
                .filter(|schema| schema["type"] == "object" || schema.get("properties").is_some()),
            // LangChain gives a tool with no schema one text.
            None if self.options.is_some() && self.option(program, "execute").is_none() => {
                Some(json!({ "properties": { "input": { "type": "string" } } }))
            }
            None => Some(json!({})),
        };
        let described = |schema: &Value| Schemas::within(schema).descriptor(description.as_deref(), schema).ok();
        let mut descriptor = schema.as_ref().and_then(described).unwrap_or_else(|| {
            findings.push(
                program
                    .at_place(&self.at, format!("the arguments of `{name}` cannot be read, so its mock takes any"))
                    .help("declare them under `args`")
                    .warning(),
            );
            filled(json!({ "description": description, "input_schema": { "additionalProperties": true } }))
        });
        let thrown = self
            .body
            .iter()
            .flat_map(|body| program.modules[body.module].thrown.iter().filter(|thrown| body.contains(thrown)));
        let messages = thrown.filter_map(|thrown| {
            if let Kind::Call(_, arguments) = &thrown.kind { program.text(arguments.first()?) } else { None }
        });
        let cases: Vec<Value> = messages.unique().map(|message| json!({ "message": message })).collect();
        let rules = description.as_deref().map_or_default(business_rules);
        if !rules.is_empty() {
            descriptor["business_rules"] = rules.into();
        }
        if !cases.is_empty() {
            descriptor["error_cases"] = cases.into();
        }
        let asks =
            self.option(program, "needsApproval").is_some_and(|asks| program.constant(&asks) != Some(false.into()));
        filled(json!({ "mode": "mock", "needs_approval": asks.then_some(true), "descriptor": descriptor }))
    }
}

/// By name. One whose name cannot be read is a finding.
pub fn defined(program: &Program, modules: &IndexSet<usize>, findings: &mut Vec<Diagnostic>) -> IndexMap<String, Tool> {
    let nodes = || modules.iter().flat_map(|index| &program.modules[*index].nodes);
    let mut found = nodes().filter_map(|node| Tool::defined_by(program, node)).collect_vec();
    let bound = nodes().filter_map(|node| match &node.kind {
        Kind::Call(callee, arguments) if matches!(&callee.kind, Kind::Member(_, name) if name == "bindTools") => {
            program.items(arguments.first()?)
        }
        _ => None,
    });
    let schemas =
        bound.flatten().map(|item| program.resolve(&item)).filter(|item| program.member(item, "schema").is_some());
    found.extend(schemas.map(|item| Tool { at: item.clone(), options: Some(item), body: None }));
    // An object that is handed to a maker is that same tool.
    let handed = found
        .iter()
        .filter(|tool| !matches!(tool.at.kind, Kind::Object(_)))
        .filter_map(|tool| Some(program.resolve(tool.options.as_ref()?)))
        .collect_vec();
    found.retain(|tool| !handed.iter().any(|options| options.is(&tool.at)));
    found.sort_by_key(|tool| (modules.get_index_of(&tool.at.module), tool.at.span.start));

    // In the AI SDK, a tool's name is its key in `tools`.
    let sets =
        || nodes().filter(|node| matches!(node.kind, Kind::Object(_))).filter_map(|node| program.member(node, "tools"));
    let keyed = sets().filter_map(|set| program.entries(&set)).flatten();
    let keyed = keyed.map(|(key, value)| (key, program.resolve(&value))).collect_vec();
    let listed = sets().filter_map(|set| program.items(&set)).flatten().map(|item| program.resolve(&item));
    let is_librarys = |value: &Expr| {
        !found.iter().any(|tool| value.contains(&tool.at))
            && program.origin(value).is_some_and(|(_, names)| !names.iter().any(|name| name == "asTool"))
    };
    for foreign in
        keyed.iter().map(|(_, value)| value.clone()).chain(listed).filter(is_librarys).unique_by(std::rc::Rc::as_ptr)
    {
        let finding = program.at_place(&foreign, "this tool is a library's, and was not read");
        findings.push(finding.help("add it to the config, with a `mode`").warning());
    }
    let mut tools = IndexMap::new();
    for tool in found {
        let own = tool.option(program, "name").and_then(|name| program.text(&name));
        let keys =
            keyed.iter().filter(|(_, value)| value.is(&tool.at)).map(|(key, _)| key.clone()).unique().collect_vec();
        let of_function = || {
            if let Kind::Function(function) = &tool.body.as_ref()?.kind {
                function.name.clone().filter(|name| name != "execute")
            } else {
                None
            }
        };
        let in_object = || {
            nodes().find_map(|node| {
                if let Kind::Object(entries) = &node.kind {
                    entries.iter().find(|(_, value)| value.is(&tool.at))?.0.clone()
                } else {
                    None
                }
            })
        };
        let of_variable = || {
            program.modules[tool.at.module]
                .bindings
                .values()
                .find(|(_, value)| value.is(&tool.at))
                .map(|(name, _)| name.clone())
        };
        let guessed =
            || tool.option(program, "name").is_none().then(|| in_object().or_else(of_variable).or_else(of_function))?;
        let names = if keys.is_empty() { Vec::from_iter(own.or_else(guessed)) } else { keys };
        if !names.iter().any(|name| words::is_identifier(name)) {
            findings.push(
                program
                    .at_place(&tool.at, "this tool's name cannot be read")
                    .help("add it to the config yourself")
                    .warning(),
            );
        }
        for name in names.into_iter().filter(|name| words::is_identifier(name)) {
            tools.entry(name).or_insert_with(|| Tool {
                at: tool.at.clone(),
                options: tool.options.clone(),
                body: tool.body.clone(),
            });
        }
    }
    tools
}

/// The exported function that has this name, in any letter case and with any separator.
pub fn exported(program: &Program, modules: &IndexSet<usize>, name: &str) -> Option<Tool> {
    let exports = modules
        .iter()
        .flat_map(|index| &program.modules[*index].exports)
        .filter(|(own, _)| words::squash(own) == words::squash(name));
    let function =
        exports.map(|(_, value)| program.resolve(value)).find(|value| matches!(value.kind, Kind::Function(_)))?;
    Some(Tool { at: function.clone(), options: None, body: Some(function) })
}
