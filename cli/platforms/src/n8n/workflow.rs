//! A workflow's export: which nodes a chat can reach, and which of those have effects.

use std::{path::Path, sync::LazyLock};

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use mockyard_spec::{failure::Failure, words};
use regex::Regex;
use serde_json::{Value, json};

use super::parameters;
use crate::{items, text};

pub const LANGCHAIN: &str = "@n8n/n8n-nodes-langchain.";
/// Nodes that only reshape their items, or only ask a model.
const PURE: [&str; 35] = [
    "set",
    "if",
    "switch",
    "filter",
    "merge",
    "noOp",
    "splitOut",
    "splitInBatches",
    "aggregate",
    "limit",
    "sort",
    "summarize",
    "itemLists",
    "renameKeys",
    "dateTime",
    "crypto",
    "html",
    "htmlExtract",
    "markdown",
    "xml",
    "compareDatasets",
    "convertToFile",
    "extractFromFile",
    "executionData",
    "stopAndError",
    "wait",
    "respondToWebhook",
    "chatTrigger",
    "agent",
    "chat",
    "chainLlm",
    "informationExtractor",
    "textClassifier",
    "sentimentAnalysis",
    "guardrails",
];
static REACHES_OUT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"helpers|require\s*\(|fetch\s*\(|\bimport\b").expect("a valid pattern"));

pub struct Workflow {
    pub export: Value,
    pub nodes: IndexMap<String, Node>,
    pub links: Vec<Link>,
    pub trigger: String,
}

pub struct Node(pub Value);

pub struct Link {
    pub from: String,
    /// `main`, or for a sub-node, which points at its parent, such as `ai_tool`.
    pub kind: String,
    pub to: String,
}

/// A node that the config speaks of.
pub struct Effect<'a> {
    pub node: &'a Node,
    /// For an MCP client, what its tools' names start with.
    pub name: String,
    pub role: Role,
}

pub enum Role {
    /// With no schema, it takes one text. With no description, n8n makes one from its catalogue.
    Tool {
        description: Option<String>,
        schema: Option<Value>,
    },
    McpClient,
    /// It is on the workflow's main path.
    Step,
}

impl Node {
    pub fn name(&self) -> &str {
        text(&self.0["name"])
    }

    /// Without its package, if that is one of n8n's own.
    pub fn kind(&self) -> &str {
        let whole = text(&self.0["type"]);
        whole.strip_prefix(LANGCHAIN).or(whole.strip_prefix("n8n-nodes-base.")).unwrap_or(whole)
    }

    pub fn version(&self) -> f64 {
        self.0["typeVersion"].as_f64().unwrap_or(1.0)
    }

    pub fn parameters(&self) -> &Value {
        &self.0["parameters"]
    }

    pub fn is_enabled(&self) -> bool {
        self.0["disabled"] != true
    }

    /// The name that n8n gives a node's tool.
    pub fn slug(&self) -> String {
        let is_kept = |letter: &char| letter.is_ascii_alphanumeric() || "_-".contains(*letter);
        let runs = self.name().chars().chunk_by(is_kept);
        let slug: String =
            runs.into_iter().flat_map(|(is_kept, run)| if is_kept { run.collect_vec() } else { vec!['_'] }).collect();
        if slug.len() > 64 { slug[..64].trim_end_matches(['_', '-']).to_owned() } else { slug }
    }

    fn is_pure(&self) -> bool {
        let given = self.parameters();
        match self.kind() {
            "openAi" | "anthropic" | "googleGemini" | "ollama" => {
                given["resource"].is_null() || given["resource"] == "text"
            }
            "code" if !text(&self.0["type"]).starts_with(LANGCHAIN) => {
                !["jsCode", "pythonCode"].iter().any(|key| REACHES_OUT.is_match(text(&given[key])))
            }
            kind => PURE.contains(&kind) || kind == "memoryManager",
        }
    }

    /// `None` for a tool that has no effect of its own.
    fn as_tool(&self) -> Result<Option<(String, Role)>, String> {
        let (given, version) = (self.parameters(), self.version());
        let own = |key: &str| given[key].as_str().filter(|text| !text.trim().is_empty()).map(str::to_owned);
        let named = |key: &str, is_used: bool| own(key).filter(|_| is_used).unwrap_or_else(|| self.slug());
        let described = |key: &str| Some(own(key).unwrap_or_default());
        let (name, description, schema) = match self.kind() {
            "toolThink" | "toolCalculator" | "agentTool" => return Ok(None),
            kind if kind.ends_with("HitlTool") => return Err("would ask a real person for approval".to_owned()),
            "mcpClientTool" | "mcpRegistryClientTool" => {
                return Ok(Some((self.name().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_") + "_", Role::McpClient)));
            }
            "toolCode" => (named("name", version <= 1.1), described("description"), parameters::specified(given, version >= 1.3)?),
            "toolWorkflow" if version < 2.0 => (named("name", true), described("description"), parameters::specified(given, false)?),
            "toolWorkflow" => (named("name", version <= 2.1), described("description"), Some(parameters::from_ai(given)).filter(|schema| schema["properties"] != json!({}))),
            "toolHttpRequest" => (self.slug(), described("toolDescription"), Some(parameters::placeholders(given))),
            "toolVectorStore" => {
                let (name, about) = (named("name", version <= 1.0), text(&given["description"]));
                let description = format!("Useful for when you need to answer questions about {name}. Whenever you need information about {about} you should ALWAYS use this. Input should be a fully formed question.");
                (name, Some(description), None)
            }
            kind if kind.starts_with("vectorStore") => {
                let mut schema = parameters::from_ai(given);
                parameters::add(&mut schema, "input", json!({ "type": "string", "description": "Query to search for. Required" }), true);
                (named("toolName", version < 1.3), described("toolDescription"), Some(schema))
            }
            "toolWikipedia" => (self.slug(), Some("A tool for interacting with and fetching data from the Wikipedia API. The input should always be a string query.".to_owned()), None),
            "toolSerpApi" => ("search".to_owned(), None, None),
            "toolSearXng" => ("searxng-search".to_owned(), None, None),
            "toolWolframAlpha" => ("wolfram_alpha".to_owned(), None, None),
            kind => {
                let usual = (kind == "httpRequestTool").then(|| "Makes an HTTP request and returns the response data".to_owned());
                (self.slug(), own("toolDescription").filter(|_| given["descriptionType"] != "auto").or(usual), Some(parameters::from_ai(given)))
            }
        };
        Ok(Some((name, Role::Tool { description, schema })))
    }
}

impl Workflow {
    /// `None` if the JSON is no export.
    pub fn export_in(value: Value) -> Option<Value> {
        let export = if items(&value).len() == 1 { value[0].clone() } else { value };
        (export["nodes"].is_array() && export["connections"].is_object()).then_some(export)
    }

    pub fn read(root: &Path, name: &str) -> Result<Self, Failure> {
        let export = Self::export_in(crate::json_at(&root.join(name))?);
        let export = export.ok_or_else(|| Failure::usage(format!("{name} is not the export of one n8n workflow")))?;
        let nodes: IndexMap<String, Node> = items(&export["nodes"])
            .iter()
            .filter(|node| node.is_object())
            .map(|node| (text(&node["name"]).to_owned(), Node(node.clone())))
            .collect();
        let mut links = Vec::new();
        for (from, kinds) in
            export["connections"].as_object().into_iter().flatten().filter(|(from, _)| nodes.contains_key(*from))
        {
            for (kind, outputs) in kinds.as_object().into_iter().flatten() {
                let targets = items(outputs)
                    .iter()
                    .flat_map(items)
                    .map(|target| text(&target["node"]))
                    .filter(|to| nodes.contains_key(*to));
                links.extend(targets.map(|to| Link { from: from.clone(), kind: kind.clone(), to: to.to_owned() }));
            }
        }
        let triggers = nodes
            .values()
            .filter(|node| node.kind() == "chatTrigger" && node.is_enabled())
            .map(|node| node.name().to_owned())
            .collect_vec();
        let [trigger] = <[String; 1]>::try_from(triggers).map_err(|triggers| {
            Failure::usage(format!(
                "{name} has {}, and a run needs exactly one",
                words::count(triggers.len(), "Chat Trigger")
            ))
        })?;
        Ok(Self { export, nodes, links, trigger })
    }

    /// What the trigger reaches, with the sub-nodes of all that are not `is_replaced`.
    pub fn live(&self, is_replaced: impl Fn(&Node) -> bool) -> IndexSet<&str> {
        let (mut live, mut next) = (IndexSet::from([self.trigger.as_str()]), 0);
        while let Some(name) = live.get_index(next).copied() {
            let has_parts = self.nodes[name].is_enabled() && !is_replaced(&self.nodes[name]);
            for link in &self.links {
                match link.kind.as_str() {
                    "main" if link.from == name => live.insert(&link.to),
                    "main" => false,
                    _ => link.to == name && has_parts && self.nodes[&link.from].is_enabled() && live.insert(&link.from),
                };
            }
            next += 1;
        }
        live
    }

    /// Those that are live when the effects that `is_mocked` are replaced.
    pub fn effects(&self, is_mocked: impl Fn(&str) -> bool) -> Result<Vec<Effect<'_>>, String> {
        let effect = |node| {
            let is_linked = |kind: &str, end: fn(&Link) -> &String| {
                self.links.iter().any(|link| link.kind == kind && end(link) == Node::name(node))
            };
            let found = match is_linked("ai_tool", |link| &link.from) {
                true => node.as_tool().map_err(|fault| format!("the node `{}` {fault}", node.name()))?,
                false => (is_linked("main", |link| &link.to) && node.is_enabled() && !node.is_pure())
                    .then(|| (node.slug(), Role::Step)),
            };
            Ok::<_, String>(found.map(|(name, role)| Effect { node, name, role }))
        };
        let live = self.live(|node| {
            self.nodes
                .get(node.name())
                .and_then(|node| effect(node).ok()?)
                .is_some_and(|effect| is_mocked(&effect.name))
        });
        let effects: Vec<Effect> =
            self.nodes.values().filter(|node| live.contains(node.name())).map(effect).flatten_ok().try_collect()?;
        match effects.iter().duplicates_by(|effect| &effect.name).next() {
            Some(twin) => Err(format!("two nodes have the tool name `{}`; rename `{}`", twin.name, twin.node.name())),
            None => Ok(effects),
        }
    }
}
