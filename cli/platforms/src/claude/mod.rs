//! A Claude Code plugin, run headless: a folder for each attempt and a process for each turn. Its MCP servers are the
//! session's endpoint under their own names, and its hooks and the built-ins that have effects are off.

mod events;
mod scan;

use std::{ffi::OsString, fs, path::PathBuf};

use base64::{Engine, prelude::BASE64_STANDARD};
use indexmap::IndexMap;
use mockyard_authoring::Project;
use mockyard_spec::{
    config::{AgentShape, Mode},
    failure::Failure,
    json::Object,
    wire::OpenedSession,
};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{io::AsyncBufReadExt, process::Command};
use uuid::Uuid;

use self::events::Events;
pub use self::scan::scan;
use crate::{Setup, Trouble, Turn, items, process::Running, text, text_of};

pub const FRAMEWORK: &str = "claude-code";
const BUILT_INS: [&str; 5] = ["Skill", "Agent", "Read", "Glob", "Grep"];
const FLAGS: [&str; 13] = [
    "-p",
    "--input-format",
    "stream-json",
    "--output-format",
    "stream-json",
    "--verbose",
    "--restricted",
    "--strict-mcp-config",
    "--permission-mode",
    "dontAsk",
    "--max-turns",
    "100",
    "--tools",
];
const SWITCHED_OFF: [&str; 5] =
    ["NONESSENTIAL_TRAFFIC", "CLAUDE_MDS", "AUTO_MEMORY", "BACKGROUND_TASKS", "BUNDLED_SKILLS"];
const PASSED_ON: [&str; 8] = [
    "PATH",
    "LANG",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_FILE",
];

pub struct Claude {
    setup: Setup,
    program: PathBuf,
    plugin: PathBuf,
    name: String,
    /// With the plugin's name before it.
    command: Option<String>,
    /// Each one's tools.
    servers: IndexMap<String, Vec<String>>,
}

pub struct Chat<'a> {
    claude: &'a Claude,
    /// Outside the repository, where a subagent could make a worktree.
    folder: TempDir,
    id: Uuid,
    is_first: bool,
}

fn normal(name: &str) -> String {
    name.replace(|letter: char| !(letter.is_ascii_alphanumeric() || letter == '-'), "_")
}

fn full_name(server: &str, tool: &str) -> String {
    format!("mcp__{}__{}", normal(server), normal(tool))
}

impl Claude {
    pub(crate) fn new(setup: Setup) -> Result<Self, Failure> {
        let (agent, tools) = (&setup.revision.config.agent, &setup.revision.tools);
        let plugin = setup.root.join(agent.plugin.as_deref().unwrap_or("."));
        let name = text(&scan::manifest(&plugin)?["name"]).to_owned();
        if let Some(real) = tools.values().find(|served| served.tool.mode != Mode::Mock) {
            return Err(Failure::usage(format!(
                "`{}` would need its real server, which a run never starts",
                real.tool.name
            ))
            .hint("give it `mode: mock`"));
        }
        let mut servers = agent.servers.clone();
        servers.values_mut().for_each(|listed| listed.retain(|tool| tools.contains_key(tool)));
        for tool in tools.keys().filter(|tool| !agent.servers.values().flatten().any(|listed| listed == *tool)) {
            let homeless = || {
                Failure::usage(format!("`{tool}` is on no server")).hint("list it under its server in `agent.servers`")
            };
            servers.values_mut().next().filter(|_| agent.servers.len() == 1).ok_or_else(homeless)?.push(tool.clone());
        }
        servers.retain(|_, tools| !tools.is_empty());
        let command = agent
            .command
            .first()
            .map(|command| command.trim_start_matches('/'))
            .map(|command| format!("{name}:{}", command.trim_prefix(&format!("{name}:"))));
        let (program, plugin) = (
            Project::program("MOCKYARD_CLAUDE", || "claude".into())?,
            plugin.canonicalize().map_err(anyhow::Error::from)?,
        );
        Ok(Self { setup, program, plugin, name, command, servers })
    }

    pub(crate) fn begin(&self, session: &OpenedSession) -> Result<Chat<'_>, Trouble> {
        let endpoint = json!({ "type": "http", "url": format!("{}/mcp", session.url), "alwaysLoad": true, "headers": { "Authorization": format!("Bearer {}", session.token) } });
        let servers: Object = self.servers.keys().map(|server| (server.clone(), endpoint.clone())).collect();
        let allow: Vec<String> = ["Skill", "Agent"]
            .map(str::to_owned)
            .into_iter()
            .chain(self.servers.keys().map(|server| format!("mcp__{}", normal(server))))
            .collect();
        // A tool that is denied is not shown, which makes several servers of one endpoint.
        let others = self.servers.iter().flat_map(|(server, own)| {
            self.setup.revision.tools.keys().filter(|tool| !own.contains(tool)).map(|tool| full_name(server, tool))
        });
        // The plugin may be the repository's root, which holds the answers.
        let secrets = [(&self.setup.project, "**"), (&self.setup.local_state, "**"), (&self.plugin, "**/.env*")].map(
            |(folder, files)| format!("Read(/{}/{files})", folder.to_string_lossy().replace(['[', ']', '\\'], "?")),
        );
        let settings = json!({
            "disableAllHooks": true,
            "disableSkillShellExecution": true,
            "enabledPlugins": { "cc-plugin-plugin-authoring@builtin": false },
            "permissions": { "allow": allow, "deny": others.chain(secrets).collect::<Value>() },
        });
        let prepared = || {
            let folder = mockyard_authoring::private_folder()?;
            ["home", "work", "tmp"].iter().try_for_each(|inner| fs::create_dir(folder.path().join(inner)))?;
            fs::write(folder.path().join("mcp.json"), json!({ "mcpServers": servers }).to_string())?;
            fs::write(folder.path().join("settings.json"), settings.to_string()).map(|()| folder)
        };
        let folder = prepared()
            .map_err(|cause| Trouble::Unmeasured(format!("cannot write in the temporary folder: {cause}")))?;
        Ok(Chat { claude: self, folder, id: Uuid::new_v4(), is_first: true })
    }

    /// Only what finds the model.
    fn variables(&self) -> impl Iterator<Item = (OsString, OsString)> {
        let is_provider = |name: &str| {
            ["BEDROCK", "VERTEX", "FOUNDRY"]
                .iter()
                .any(|provider| name.strip_prefix("CLAUDE_CODE_USE_") == Some(provider))
        };
        let uses_cloud = self.setup.variables.iter().any(|(name, _)| is_provider(&name.to_string_lossy()));
        self.setup
            .variables
            .iter()
            .filter(move |(name, _)| {
                let name = name.to_string_lossy().to_uppercase();
                let is_clouds = name.starts_with("AWS_")
                    || ["GOOGLE_APPLICATION_CREDENTIALS", "CLOUD_ML_REGION"].contains(&name.as_str());
                PASSED_ON.contains(&name.as_str())
                    || name.starts_with("ANTHROPIC_")
                    || is_provider(&name)
                    || (uses_cloud && is_clouds)
            })
            .cloned()
    }
}

/// An OpenAI part with a data URL, as Anthropic's, which has PDF and text for documents.
fn attachment(part: &Value) -> Result<Value, Trouble> {
    let (kind, url) =
        part["image_url"].get("url").map_or(("document", &part["file"]["file_data"]), |url| ("image", url));
    let source = match text(url).strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) {
        Some((media_type, data)) if kind == "image" || media_type == "application/pdf" => {
            json!({ "type": "base64", "media_type": media_type, "data": data })
        }
        Some((_, data)) => {
            let decoded = BASE64_STANDARD.decode(data).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            let unfit = || Trouble::Unmeasured(format!("{} is not an image, a PDF or text", part["file"]["filename"]));
            json!({ "type": "text", "media_type": "text/plain", "data": decoded.ok_or_else(unfit)? })
        }
        None => json!({ "type": "url", "url": url }),
    };
    Ok(json!({ "type": kind, "source": source }))
}

impl Chat<'_> {
    fn message(&self, payload: &Value) -> Result<Value, Trouble> {
        let command = self.claude.command.as_ref().filter(|_| self.is_first);
        let said = match (command, text_of(payload)) {
            (Some(command), said) => format!("/{command} {}", said.unwrap_or_default()).trim_end().to_owned(),
            (None, said) => said.ok_or_else(|| {
                Trouble::Unmeasured("a plugin can open the conversation only with `agent.command`".to_owned())
            })?,
        };
        let files: Vec<Value> = items(&payload["parts"])
            .iter()
            .filter(|part| part["type"] != "text")
            .map(attachment)
            .collect::<Result<_, _>>()?;
        let content = if files.is_empty() {
            json!(said)
        } else {
            files.into_iter().chain([json!({ "type": "text", "text": said })]).collect()
        };
        let mut message = json!({ "type": "user", "message": { "role": "user", "content": content } });
        // It keeps the user's `/clear` or `@file` text.
        if command.is_none() {
            message["client_composed"] = true.into();
        }
        Ok(message)
    }

    pub(crate) async fn turn(&mut self, payload: &Value) -> Result<Turn, Trouble> {
        let (claude, inner, message) =
            (self.claude, |name: &str| self.folder.path().join(name), self.message(payload)?);
        let mut command = Command::new(&claude.program);
        command.args(FLAGS).arg(BUILT_INS.join(",")).arg(format!(
            "--{}={}",
            if self.is_first { "session-id" } else { "resume" },
            self.id
        ));
        for (flag, path) in [
            ("--mcp-config", inner("mcp.json")),
            ("--settings", inner("settings.json")),
            ("--plugin-dir", claude.plugin.clone()),
            ("--add-dir", claude.plugin.clone()),
        ] {
            command.arg(flag).arg(path);
        }
        command
            .current_dir(inner("work"))
            .env_clear()
            .envs(claude.variables())
            .envs([("HOME", inner("home")), ("TMPDIR", inner("tmp"))]);
        command.envs([("ENABLE_TOOL_SEARCH", "false"), ("CLAUDE_CODE_MAX_RETRIES", "5"), ("DISABLE_TELEMETRY", "1")]);
        let unproxied = claude
            .variables()
            .find(|(name, _)| name.eq_ignore_ascii_case("no_proxy"))
            .map(|(_, hosts)| format!("{},", hosts.display()));
        command.envs(
            ["NO_PROXY", "no_proxy"]
                .map(|name| (name, format!("{}localhost,127.0.0.1,::1", unproxied.as_deref().unwrap_or_default()))),
        );
        command.envs(SWITCHED_OFF.map(|feature| (format!("CLAUDE_CODE_DISABLE_{feature}"), "1")));
        let not_started = |cause| {
            Trouble::stop(
                "agent_unreachable",
                format!("cannot start {}: {cause}", claude.program.display()),
                "MOCKYARD_CLAUDE names the Claude Code program",
            )
        };
        let (mut running, mut events, mut line) = (
            Running::start(&mut command, format!("{message}\n"), &claude.setup).map_err(not_started)?,
            Events::new(claude),
            Vec::new(),
        );
        self.is_first = false;
        while running.stdout.read_until(b'\n', &mut line).await.is_ok_and(|read| read > 0) {
            events.see(&serde_json::from_slice(&std::mem::take(&mut line)).unwrap_or_default())?;
        }
        let mut turn = events.end(running.failure().await)?;
        if claude.setup.revision.config.shape == AgentShape::Pipeline {
            turn.output =
                std::mem::take(&mut turn.replies).pop().map(|last| serde_json::from_str(&last).unwrap_or(last.into()));
        }
        Ok(turn)
    }
}
