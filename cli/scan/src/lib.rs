//! Reads an agent's Python source without running it, and works out its config and its harness.

#![expect(clippy::mutable_key_type, reason = "scopes and sites are hashed by their addresses")]

mod agent;
mod config;
mod docstring;
mod frameworks;
mod harness;
mod python;
mod surroundings;
mod tools;
mod types;
mod world;

use std::path::{Path, PathBuf};

pub use mockyard_authoring::scanned::Scan;
use mockyard_spec::diagnostic::{Diagnostic, Location};
use serde_json::{Value, json};

use crate::python::{Code, Program};

/// Dropping the parser's tree recurses, as deep as a file nests.
const STACK_BYTES: usize = 1 << 30;

pub struct Request<'a> {
    pub root: &'a Path,
    /// The way to `root` from the folder that a harness runs in; usually empty.
    pub from_project: String,
    /// A folder, a file or a module, perhaps with `:name`.
    pub entry: Option<String>,
    /// The config as it is now, or null.
    pub config: &'a Value,
    /// Where the tools of libraries are looked up.
    pub site_packages: Vec<PathBuf>,
}

fn on_deep_stacks<T: Send>(work: impl FnOnce() -> T + Send) -> std::io::Result<T> {
    Ok(rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().map_err(std::io::Error::other)?.install(work))
}

pub fn scan(request: &Request) -> std::io::Result<Scan> {
    on_deep_stacks(|| config::assemble(&Program::load(request.root), request))
}

/// Every tool that is defined under `root`, whichever agent has it, with the files that were skipped.
pub fn list(root: &Path) -> std::io::Result<(Vec<Value>, Vec<Diagnostic>)> {
    on_deep_stacks(|| {
        let program = Program::load(root);
        let describe = |tool: tools::Tool| {
            let line = Location::new(&tool.module.text, tool.span.clone()).line;
            json!({ "name": tool.name, "file": tool.module.path, "line": line, "descriptor": tool.entry()["descriptor"] })
        };
        let listed =
            tools::defined(&Code::of(&program, program.modules.iter().collect())).into_iter().map(describe).collect();
        (listed, program.faults())
    })
}
