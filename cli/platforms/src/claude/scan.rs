//! What can be known of a plugin without running it: its commands, its servers, and the tools that its prompts name.

use std::path::Path;

use indexmap::IndexMap;
use itertools::Itertools;
use mockyard_authoring::{files_under, scanned::Scan};
use mockyard_spec::{
    diagnostic::{Diagnostic, Severity},
    failure::Failure,
    files,
    json::{Object, filled},
    read::Source,
    words,
};
use regex::Regex;
use serde_json::{Value, json};

use super::{FRAMEWORK, normal};
use crate::{items, json_at, source_at, text};

const MANIFEST: &str = ".claude-plugin/plugin.json";
/// What a prompt may have that a run turns off, and what to say of it.
const TURNED_OFF: [(&str, &str); 3] = [
    (r"\A---(?:\r?\n(?:[^-\r\n].*)?)*?\r?\n(hooks):", "its hooks do not run"),
    (r"(?m)(?:^|\s)(!`[^`]+`|```!)", "this shell line does not run, and the model is told so"),
    (
        r"(?m)^(?:allowed-)?tools:(?:.*?|(?:\s+-.*)*?\s+-.*?)\b((?:Bash|PowerShell|Write|Edit|NotebookEdit|WebFetch|WebSearch)\b.*)",
        "the built-ins that have effects are off, as in `@`",
    ),
];

struct Plugin<'a> {
    root: &'a Path,
    /// From the root; empty, or with a final slash.
    folder: String,
    manifest: Value,
    /// From the plugin's folder.
    files: Vec<String>,
}

pub fn manifest(plugin: &Path) -> Result<Value, Failure> {
    Some(json_at(&plugin.join(MANIFEST))?)
        .filter(|manifest| manifest["name"].is_string())
        .ok_or_else(|| Failure::usage(format!("{MANIFEST} has no `name`")))
}

/// `entry` is a folder, perhaps with `:COMMAND`. `None` if there is no plugin.
pub fn scan(root: &Path, entry: Option<&str>, config: &Value) -> Result<Option<Scan>, Failure> {
    let (wanted, command) = entry
        .map(|entry| entry.split_once(':').map_or((entry, None), |(folder, command)| (folder, Some(command))))
        .unzip();
    let is_plugin = |folder: &String| root.join(folder).join(MANIFEST).is_file();
    let folders = match wanted.or(config["agent"]["plugin"].as_str()) {
        Some(folder) => vec![files::inner_path(folder.trim_end_matches('/')).unwrap_or_default()],
        None => files_under(root)
            .flat_map(|file| {
                Path::new(&file).ancestors().skip(1).map(|folder| folder.to_string_lossy().into_owned()).collect_vec()
            })
            .unique()
            .collect(),
    };
    let folder = match &folders.into_iter().filter(is_plugin).collect_vec()[..] {
        [] => return Ok(None),
        [only] => only.clone(),
        several => {
            return Err(Failure::usage(format!("there are several plugins: {}", words::all_of(several)))
                .hint("name one with `--entry FOLDER`"));
        }
    };
    let (manifest, files) = (manifest(&root.join(&folder))?, files_under(&root.join(&folder)).collect());
    Plugin { root, folder: if folder.is_empty() { folder } else { folder + "/" }, manifest, files }
        .scan(command.flatten(), config)
        .map(Some)
}

impl Plugin<'_> {
    /// The paths that the manifest gives under `key`.
    fn declared(&self, key: &str) -> Option<Vec<String>> {
        let given = self.manifest.get(key)?;
        let listed = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
        Some(listed.iter().filter_map(|path| files::inner_path(path.as_str()?.trim_end_matches('/'))).collect())
    }

    /// Each Markdown file at or under `places`, with its path from there.
    fn prompts(&self, places: Vec<String>) -> Vec<(&str, &str)> {
        let within = |file: &'_ String, place: &String| match file.strip_prefix(place.as_str())? {
            "" => Some(file.rfind('/').map_or(0, |slash| slash + 1)),
            rest => rest.starts_with('/').then_some(place.len() + 1),
        };
        self.files
            .iter()
            .filter(|file| file.ends_with(".md"))
            .filter_map(|file| Some((file.as_str(), &file[places.iter().find_map(|place| within(file, place))?..])))
            .collect()
    }

    fn servers(&self) -> Result<Object, Failure> {
        let path = |name: &str| self.root.join(&self.folder).join(name);
        let files = [".mcp.json".to_owned()]
            .into_iter()
            .filter(|name| path(name).is_file())
            .chain(self.declared("mcpServers").unwrap_or_default());
        let given = &self.manifest["mcpServers"];
        let maps: Vec<Value> = files
            .map(|name| json_at(&path(&name)))
            .chain(items(given).iter().chain([given]).cloned().map(Ok))
            .try_collect()?;
        let servers = maps.iter().filter_map(|map| map.get("mcpServers").unwrap_or(map).as_object()).flatten();
        Ok(servers
            .map(|(key, server)| (format!("plugin:{}:{key}", text(&self.manifest["name"])), server.clone()))
            .collect())
    }

    fn scan(&self, chosen: Option<&str>, config: &Value) -> Result<Scan, Failure> {
        let own_or = |key: &str| self.declared(key).unwrap_or_else(|| vec![key.to_owned()]);
        let mapped = self.manifest["commands"].as_object().into_iter().flatten();
        let mut commands = self
            .prompts(own_or("commands"))
            .into_iter()
            .map(|(file, rest)| (rest.trim_end_matches(".md").trim_end_matches("/SKILL").replace('/', ":"), file))
            .collect_vec();
        commands
            .extend(mapped.map(|(name, command)| (name.clone(), text(&command["source"]).trim_start_matches("./"))));
        let skills = self.prompts(
            ["skills", "SKILL.md"]
                .map(str::to_owned)
                .into_iter()
                .chain(self.declared("skills").unwrap_or_default())
                .collect(),
        );
        let skill_names =
            skills.iter().filter_map(|(file, _)| file.strip_suffix("/SKILL.md")?.rsplit('/').next()).collect_vec();
        let prompts = commands
            .iter()
            .map(|(_, file)| *file)
            .chain(skills.iter().chain(&self.prompts(own_or("agents"))).map(|(file, _)| *file))
            .filter(|file| self.files.iter().any(|own| own == file))
            .unique()
            .collect_vec();

        let (shipped, mut findings, place) =
            (self.servers()?, Vec::new(), |file: &str| format!("{}{file}", self.folder));
        let mut servers: IndexMap<String, Vec<String>> =
            shipped.keys().map(|server| (server.clone(), Vec::new())).collect();
        let (mention, turned_off) = (
            Regex::new(r"mcp__([\w-]+)(\*?)").expect("a valid pattern"),
            TURNED_OFF.map(|(pattern, said)| (Regex::new(pattern).expect("a valid pattern"), said)),
        );
        for file in &prompts {
            let source = Source { name: place(file), ..source_at(&self.root.join(place(file)))? };
            for found in mention.captures_iter(&source.text).filter(|found| found[2].is_empty()) {
                let own = shipped
                    .keys()
                    .filter_map(|server| {
                        Some((server.as_str(), found[1].strip_prefix(&format!("{}__", normal(server)))?))
                    })
                    .max_by_key(|(server, _)| server.len());
                if let Some((server, tool)) =
                    own.or(found[1].split_once("__")).filter(|(_, tool)| words::is_identifier(tool))
                {
                    let tools = servers.entry(server.to_owned()).or_default();
                    tools.extend((!tools.iter().any(|known| known == tool)).then(|| tool.to_owned()));
                }
            }
            for (found, said) in
                turned_off.iter().filter_map(|(pattern, said)| Some((pattern.captures(&source.text)?.get(1)?, said)))
            {
                findings.push(
                    source.error(found.range(), format!("in a run, {}", said.replace('@', found.as_str()))).warning(),
                );
            }
        }

        let warning = |file: &str, message: String| Diagnostic::error(&place(file), message).warning();
        let is_described = |tool: &String| config["tools"][tool]["descriptor"].is_object();
        for (server, start) in shipped.iter().filter(|(server, _)| !servers[*server].iter().any(is_described)) {
            let words = [&start["command"]]
                .into_iter()
                .chain(items(&start["args"]))
                .map(text)
                .join(" ")
                .replace("${CLAUDE_PLUGIN_ROOT}/", &self.folder);
            let how = start["url"].as_str().map_or_else(|| format!("--mcp -- {words}"), str::to_owned);
            findings.push(
                warning(MANIFEST, format!("only the server `{server}` knows its tools' arguments"))
                    .help(format!("run `mockyard import {how}`")),
            );
        }
        findings.extend(
            servers
                .values()
                .flatten()
                .duplicates()
                .map(|tool| warning(MANIFEST, format!("two servers have a tool `{tool}`, and they share one mock"))),
        );
        let hooks = self
            .files
            .iter()
            .find(|file| file.starts_with("hooks/hooks."))
            .map(String::as_str)
            .or(self.manifest.get("hooks").map(|_| MANIFEST));
        findings.extend(hooks.map(|file| warning(file, "in a run, the plugin's hooks do not run".to_owned())));
        findings.extend(
            self.manifest
                .get("userConfig")
                .map(|_| warning(MANIFEST, "in a run, `userConfig` has no values".to_owned())),
        );
        let needs_others = !items(&self.manifest["dependencies"]).is_empty();
        findings.extend(needs_others.then(|| Diagnostic {
            severity: Severity::Error,
            ..warning(MANIFEST, "a run loads no other plugin, so one with `dependencies` does not load".to_owned())
        }));

        let choices = commands.iter().map(|(name, _)| name.as_str()).chain(skill_names.iter().copied()).collect_vec();
        let chosen = chosen.map(|name| name.trim_start_matches('/'));
        if let Some(unknown) = chosen.filter(|name| !choices.contains(name)) {
            return Err(Failure::usage(format!("the plugin has no command `{unknown}`"))
                .hint(words::suggest(unknown, &choices)));
        }
        let command = chosen
            .or(choices.first().copied().filter(|_| commands.len() == 1 && skills.is_empty()))
            .map(|name| json!(format!("/{name}")))
            .or(config["agent"].get("command").cloned());
        let next_step = (command.is_none() && !choices.is_empty()).then(|| {
            format!(
                "A scenario's message may set off any of {}. To start with one, name it as `agent.command`.",
                words::all_of(&choices)
            )
        });
        let tools: Object = servers.values().flatten().map(|tool| (tool.clone(), json!({ "mode": "mock" }))).collect();
        let plugin = Some(self.folder.trim_end_matches('/')).filter(|folder| !folder.is_empty()).unwrap_or(".");
        let config = json!({ "agent": filled(json!({ "framework": FRAMEWORK, "plugin": plugin, "command": command, "servers": servers })), "tools": tools });
        Ok(Scan { next_step, files: prompts.len(), ..Scan::of_platform(config, findings, "prompt") })
    }
}
