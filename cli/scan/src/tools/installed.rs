//! Tools that come from a library, read from its source in the project's environment.

use std::{collections::HashMap, path::PathBuf};

use serde_json::Value;

use super::{Tool, defined};
use crate::python::{Code, Form, Program, Scope};

/// A tool's name and its entry in the config.
pub type Entry = (String, Value);

pub struct Installed {
    site_packages: Vec<PathBuf>,
    /// By package folder, then by the name of the class, function, factory, module or toolkit that gives them.
    read: HashMap<PathBuf, HashMap<String, Vec<Entry>>>,
}

impl Installed {
    pub fn new(site_packages: Vec<PathBuf>) -> Self {
        Self { site_packages, read: HashMap::new() }
    }

    /// What a path such as `langchain_tavily.TavilySearch` gives.
    pub fn tools(&mut self, path: &str) -> Option<Vec<Entry>> {
        let folders = |site: &PathBuf| {
            path.split('.').scan(site.clone(), |folder, name| (folder.push(name), Some(folder.clone())).1)
        };
        let package =
            self.site_packages.iter().flat_map(folders).find(|folder| folder.join("__init__.py").is_file())?;
        let index = self.read.entry(package).or_insert_with_key(|package| index(&Program::load(package)));
        path.rsplit('.').take(2).find_map(|name| index.get(name)).cloned()
    }
}

fn index(program: &Program) -> HashMap<String, Vec<Entry>> {
    let code = Code::of(program, program.modules.iter().collect());
    let (tools, mut index) = (defined(&code), HashMap::<_, Vec<_>>::new());
    let mut file =
        |under: &str, tool: &Tool| index.entry(under.to_owned()).or_default().push((tool.name.clone(), tool.entry()));
    for tool in &tools {
        let stem = tool.module.key().rsplit('/').next().unwrap_or_default();
        let own = tool.class.or(tool.body).map_or(stem, Scope::name);
        file(own, tool);
        if tool.class.is_none() && own != stem {
            file(stem, tool);
        }
        if let Some(factory) = tool.body.and_then(Scope::parent).filter(|outer| outer.is(Form::Function)) {
            file(factory.name(), tool);
        }
    }
    for method in code.scopes().filter(|scope| scope.name() == "get_tools") {
        let Some(toolkit) = method.class() else { continue };
        let made: Vec<_> = code
            .run_by(method)
            .into_iter()
            .flat_map(|scope| code.calls_in(scope))
            .filter_map(|call| call.target)
            .filter(|made| made.is(Form::Class))
            .collect();
        tools
            .iter()
            .filter(|tool| tool.class.is_some_and(|class| made.contains(&class)))
            .for_each(|tool| file(toolkit.name(), tool));
    }
    index
}
