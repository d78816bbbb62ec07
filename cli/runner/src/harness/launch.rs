//! How a harness is started, and what it is told to load.

use std::{
    ffi::OsString,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::Context;
use mockyard_client::Client;
use mockyard_engine::{grade, revision::Revision};
use mockyard_spec::{failure::Failure, json::Object};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use super::{Runtime, hosts};

/// All absolute.
pub struct Places {
    pub root: PathBuf,
    /// `.plurai/`.
    pub local_state: PathBuf,
    pub harness: PathBuf,
    pub entry_wrapper: Option<PathBuf>,
}

pub struct Launch {
    pub(super) runtime: Runtime,
    pub(super) load: Value,
    variables: Vec<(OsString, OsString)>,
    root: PathBuf,
    arguments: Vec<OsString>,
    logs: PathBuf,
    shows_output: bool,
}

impl Launch {
    /// With `shows_output`, the agent prints to this process's standard error, and otherwise to a log.
    pub fn new(
        runtime: Runtime,
        places: &Places,
        revision: &Revision,
        client: &Client,
        shows_output: bool,
    ) -> Result<Self, Failure> {
        let config = &revision.config;
        let variable = |name: &str| config.stubs.env.get(name).cloned().or_else(|| std::env::var(name).ok());
        let allow_hosts = hosts::allowed(&client.service(), &config.egress, variable).map_err(|entry| {
            Failure::usage(format!("`egress` lists `{entry}`, which is not a host"))
                .hint("write `host`, `host:port`, `*.domain` or a URL")
        })?;
        let tool = |(name, served): (&String, &mockyard_engine::answer::ServedTool)| {
            let (tool, declared) = (&served.tool, &config.tools[name]);
            let about = json!({
                           "mode": tool.mode,
                           "description": tool.descriptor.description.as_deref().unwrap_or_default(),
                           "input_schema": tool.arguments.schema,
                           "state_updates": declared.state_updates,
                           "on_error": declared.on_error,
            "asks": declared.asks,
                       });
            (name.clone(), about)
        };
        let beside = [&places.harness].into_iter().chain(&places.entry_wrapper).filter_map(|path| path.parent());
        let import_paths: Vec<_> =
            [places.root.as_path()].into_iter().chain(beside).map(Path::to_string_lossy).collect();
        let load = json!({
            "type": "load",
            "protocol": 1,
            "harness": places.harness.to_string_lossy(),
            "entry_wrapper": places.entry_wrapper.as_ref().map(|path| path.to_string_lossy()),
            "import_paths": import_paths,
            "shape": config.shape,
            "framework": config.agent.framework,
            "tools": revision.tools.iter().map(tool).collect::<Object>(),
            "stubs": config.stubs,
            "compiler": [std::env::current_exe().context("cannot find this program")?.to_string_lossy(), "compile-js"],
            "allow_hosts": allow_hosts,
            "needs_reset": grade::owned_types(revision).is_some(),
        });

        let logs = places.local_state.join("logs");
        let arguments = fs::create_dir_all(&logs).and_then(|()| runtime.arguments(places));
        Ok(Self {
            runtime,
            load,
            variables: agent_variables(client),
            root: places.root.clone(),
            arguments: arguments.with_context(|| format!("cannot write in {}", places.local_state.display()))?,
            logs,
            shows_output,
        })
    }

    /// Also returns the path of its log.
    pub(super) fn spawn(&self, socket: &Path, slot: usize) -> io::Result<(Child, PathBuf)> {
        let path = self.logs.join(format!("harness-{slot}.log"));
        let log = File::create(&path)?;
        let output =
            || if self.shows_output { Ok(Stdio::from(io::stderr())) } else { log.try_clone().map(Stdio::from) };
        let child = Command::new(self.runtime.program())
            .args(&self.arguments)
            .current_dir(&self.root)
            .env_clear()
            .envs(self.variables.iter().cloned())
            .env("MOCKYARD_HARNESS_SOCKET", socket)
            .stdin(Stdio::null())
            .stdout(output()?)
            .stderr(output()?)
            // Ctrl-C is for the runner, which would otherwise take it for the agent's exception.
            .process_group(0)
            .spawn()?;
        Ok((child, path))
    }
}

/// This process's environment, without our settings and our token, which CI may also hold under a name of its own.
pub fn agent_variables(client: &Client) -> Vec<(OsString, OsString)> {
    let is_ours = |(name, value): &(OsString, OsString)| {
        name.to_string_lossy().starts_with("MOCKYARD_") || client.is_token_in(&value.to_string_lossy())
    };
    std::env::vars_os().filter(|variable| !is_ours(variable)).collect()
}
