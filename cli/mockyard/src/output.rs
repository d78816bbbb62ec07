//! Data goes to stdout, and everything else to stderr.

use std::{
    fmt::Display,
    io::{IsTerminal, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use mockyard_authoring::{Folder, Project};
use mockyard_spec::{
    config::{Config, NONINTERACTIVE_VARIABLE, RunDriver},
    diagnostic::Diagnostic,
    failure::Failure,
    wire::{ErrorReply, ToolReport},
};
use serde::Serialize;

use crate::Common;

pub struct Output {
    common: Common,
    /// What the paths in diagnostics are relative to.
    folder: PathBuf,
}

pub fn is_interactive(config: &Config) -> bool {
    config.run_driver(std::env::var(NONINTERACTIVE_VARIABLE).ok().as_deref()) == RunDriver::Interactive
}

impl Output {
    pub fn new(common: Common) -> Self {
        Self { common, folder: PathBuf::new() }
    }

    pub fn given_dir(&self) -> Option<&Path> {
        self.common.dir.as_deref()
    }

    pub fn chosen_env(&self) -> Option<&str> {
        self.common.env.as_deref()
    }

    pub fn project(&self) -> Result<Project, Failure> {
        Ok(Project::find(self.given_dir())?)
    }

    /// The working environment's.
    pub fn folder(&mut self) -> Result<Folder, Failure> {
        let folder = self.project()?.working(self.chosen_env())?;
        for name in folder.overlooked_edits() {
            let (edited, read) = (folder.project.path().join(name), folder.path().join(name));
            self.note(format_args!("warning: {} was edited, but commands read {}", edited.display(), read.display()));
        }
        self.enter(&folder);
        Ok(folder)
    }

    pub fn enter(&mut self, folder: &Folder) {
        folder.path().clone_into(&mut self.folder);
    }

    /// From here on, the paths in diagnostics are the user's own.
    pub fn leave(&mut self) {
        self.folder.clear();
    }

    pub fn keep_gitignore(&self, project: &Project) -> Result<(), Failure> {
        if project.update_gitignore()? {
            self.note("Updated the managed block in .gitignore.");
        }
        Ok(())
    }

    pub fn note_set_aside(&self, place: Option<PathBuf>) {
        if let Some(place) = place {
            self.note(format_args!("The old files are in {}.", place.display()));
        }
    }

    /// Whether someone is there: at a terminal, or behind a pipe in a workspace that says it is interactive.
    pub fn can_ask(&self, config: &Config) -> bool {
        is_interactive(config) && (std::io::stdin().is_terminal() || config.workspace.run_driver.is_some())
    }

    /// Asks until the answer is yes or no. `None` if the input ends first.
    pub fn ask(&self, question: &str) -> Option<bool> {
        self.note(question);
        std::io::stdin().lines().map_while(Result::ok).find_map(|line| match line.trim().to_lowercase().as_str() {
            "y" | "yes" => Some(true),
            "n" | "no" => Some(false),
            _ => {
                self.note("Answer y or n.");
                None
            }
        })
    }

    /// A closed pipe is the reader's choice, so write errors are let go.
    pub fn line(&self, text: impl Display) {
        writeln!(std::io::stdout(), "{text}").ok();
    }

    pub fn note(&self, text: impl Display) {
        writeln!(anstream::stderr(), "{text}").ok();
    }

    /// A command's one result: `document` with `--json`, and otherwise `text`.
    pub fn result(&self, document: &impl Serialize, text: &str) {
        if self.common.json {
            self.line(serde_json::to_string(document).expect("results are plain data"));
        } else if !text.is_empty() {
            self.line(text);
        }
    }

    pub fn diagnostics(&self, diagnostics: &[Diagnostic]) {
        for found in diagnostics {
            self.note(format_args!("{}\n", found.render(&self.folder.join(&found.file).to_string_lossy())));
        }
    }

    pub fn fail(&self, Failure { exit, error }: Failure) -> ExitCode {
        self.diagnostics(&error.diagnostics);
        if error.diagnostics.is_empty() {
            self.note(format_args!("error: {}", error.message));
        }
        if let Some(hint) = &error.hint {
            self.note(format_args!("  hint: {hint}"));
        }
        self.result(&ErrorReply { error: *error }, "");
        exit.into()
    }
}

/// A line for each tool, with its flags under it.
pub fn tool_table(tools: &[ToolReport]) -> String {
    let width = tools.iter().map(|tool| tool.name.len()).max().unwrap_or(0);
    let row = |tool: &ToolReport| {
        let flags: String = tool.flags.iter().map(|flag| format!("{:width$}  {:17}  ! {flag}\n", "", "")).collect();
        format!("{:width$}  {:7}  {:8}  {}\n{flags}", tool.name, tool.mode, tool.answered_by, tool.detail)
    };
    tools.iter().map(row).collect()
}

pub fn wrote(names: &[impl Display], folder: &Folder) -> String {
    match names {
        [] => "Nothing had changed.".to_owned(),
        _ => format!("Wrote {} in {}.", mockyard_spec::words::all_of(names), folder.path().display()),
    }
}
