//! From an export to a config.

use std::{path::Path, sync::LazyLock};

use mockyard_authoring::{files_under, scanned::Scan, schema::Schemas};
use mockyard_spec::{
    diagnostic::Diagnostic,
    failure::Failure,
    json::{Object, filled},
    words,
};
use regex::Regex;
use serde_json::{Value, json};

use super::{
    FRAMEWORK, parameters,
    workflow::{Role, Workflow},
};
use crate::{items, text};

static METADATA: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"json\??\.metadata(?:\??\.(\w+)|(?:\?\.)?\[['"](\w+)['"]\])"#).expect("a valid pattern")
});

fn is_chat_export(path: &Path) -> bool {
    crate::source_at(path)
        .ok()
        .filter(|source| source.text.contains(".chatTrigger\""))
        .and_then(|source| Workflow::export_in(source.whole().json().ok()?))
        .is_some()
}

/// `None` if there is no export of a workflow that has a chat trigger.
pub fn scan(root: &Path, entry: Option<&str>, config: &Value) -> Result<Option<Scan>, Failure> {
    let name = match entry.or(config["agent"]["workflow"].as_str()) {
        Some(name) if name.to_lowercase().ends_with(".json") => name.to_owned(),
        folder => {
            let is_candidate = |name: &String| {
                name.ends_with(".json")
                    && name.starts_with(folder.unwrap_or_default())
                    && is_chat_export(&root.join(name))
            };
            match &files_under(root).filter(is_candidate).collect::<Vec<_>>()[..] {
                [] => return Ok(None),
                [only] => only.clone(),
                several => {
                    return Err(Failure::usage(format!("there are several n8n workflows: {}", words::all_of(several)))
                        .hint("name one: `mockyard scan FILE`"));
                }
            }
        }
    };
    let workflow = Workflow::read(root, &name)?;
    let is_mocked = |tool: &str| config["tools"][tool]["mode"].as_str().is_none_or(|mode| mode == "mock");
    let (mut tools, mut warnings) = (Object::new(), Vec::new());
    for effect in workflow.effects(is_mocked).map_err(|fault| Failure::usage(format!("in {name}, {fault}")))? {
        let (node, one_input) =
            (effect.node.name(), |kind: &str| json!({ "input": { "type": kind, "required": false } }));
        let descriptor = match effect.role {
            Role::Tool { description, schema } => {
                warnings.extend(description.is_none().then(|| {
                    (
                        format!("n8n itself describes the node `{node}` to the model, and the export lacks that text"),
                        "write its `description`".to_owned(),
                    )
                }));
                let description = description.as_deref().map_or(node, |text| text.trim_prefix('='));
                match schema {
                    Some(schema) => {
                        Schemas::within(&schema).descriptor(Some(description), &schema).map_err(|problem| {
                            Failure::usage(format!("in the node `{node}`, {}", problem.sentence("the schema")))
                        })?
                    }
                    None => json!({ "description": description, "args": one_input("str") }),
                }
            }
            Role::Step => {
                warnings.push((
                    format!("the node `{node}` may have effects, so it is mocked as the tool `{}`", effect.name),
                    "give it a result, or `mode: real` to run it".to_owned(),
                ));
                json!({ "description": format!("The workflow's \"{node}\" node"), "args": one_input("dict") })
            }
            Role::McpClient => {
                let selected = items(&effect.node.parameters()["includeTools"])
                    .iter()
                    .filter(|_| effect.node.parameters()["include"] == "selected");
                tools
                    .extend(selected.map(|tool| (format!("{}{}", effect.name, text(tool)), json!({ "mode": "mock" }))));
                warnings.push((
                    format!("the export has no schemas for the tools of the MCP client `{node}`"),
                    format!("declare each with its `args`, under a name that starts with `{}`", effect.name),
                ));
                continue;
            }
        };
        tools.insert(effect.name, json!({ "mode": "mock", "descriptor": descriptor }));
    }

    let live: Vec<_> = workflow.live(|_| false).into_iter().map(|name| &workflow.nodes[name]).collect();
    let provided =
        live.iter().filter(|node| node.parameters()["builtInTools"].as_object().is_some_and(|tools| !tools.is_empty()));
    warnings.extend(provided.map(|node| {
        (format!("the model `{}` has built-in tools", node.name()), "its provider runs them for real".to_owned())
    }));
    let read = live
        .iter()
        .flat_map(|node| parameters::strings(node.parameters()))
        .flat_map(|text| METADATA.captures_iter(text));
    let fields: Object =
        read.map(|found| (found.extract::<1>().1[0].to_owned(), json!({ "type": "any", "required": false }))).collect();
    let prompts: Object = live
        .iter()
        .filter_map(|node| Some((node.name().to_owned(), node.parameters()["options"].get("systemMessage")?.clone())))
        .collect();
    let config = filled(json!({
        "agent": { "framework": FRAMEWORK, "workflow": name },
        "agent_context": filled(json!({ "fields": fields })),
        "tools": tools,
        "knowledge": filled(json!({ "instructions": prompts })),
    }));
    let findings =
        warnings.into_iter().map(|(message, help)| Diagnostic::error(&name, message).help(help).warning()).collect();
    Ok(Some(Scan::of_platform(config, findings, "n8n workflow")))
}
