//! An agent as its SFDX project has it, in either of its two forms.

use std::{
    collections::BTreeMap,
    ops::Range,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use mockyard_authoring::files_under;
use mockyard_spec::{config::Config, diagnostic::Diagnostic, failure::Failure, json::Object, words};
use serde_json::{Value, json};

use super::{builder, script};
use crate::{items, text};

pub struct Agent {
    pub name: String,
    pub form: Form,
    /// One that several topics have is here once for each place that defines it.
    pub actions: Vec<Action>,
    pub context: Vec<Variable>,
    pub guards: Vec<Value>,
    pub instructions: Object,
    pub findings: Vec<Diagnostic>,
}

pub enum Form {
    Builder { bot: PathBuf, version: PathBuf, planner: PathBuf },
    Script(PathBuf),
}

#[derive(Default)]
pub struct Action {
    pub tool: String,
    pub description: String,
    pub needs_approval: bool,
    pub target: String,
    pub source: String,
    pub inputs: Vec<Parameter>,
    pub outputs: Vec<Parameter>,
    /// How the planner names it: `topic.action`.
    pub paths: Vec<String>,
    /// `None` for a standard action, which is in no file.
    pub place: Option<Place>,
}

pub struct Place {
    pub file: PathBuf,
    pub span: Range<usize>,
    /// The folder of its `input/` and `output/`.
    pub schemas: PathBuf,
}

#[derive(Default)]
pub struct Parameter {
    pub name: String,
    pub description: String,
    pub is_required: bool,
    pub kind: String,
    pub is_list: bool,
    /// For a record: its sObject.
    pub object: Option<String>,
}

pub struct Variable {
    pub field: Parameter,
    pub sent_as: String,
}

/// The files of the project's packages, by their own names.
pub struct Index(pub BTreeMap<String, PathBuf>);

pub fn is_name(name: &str) -> bool {
    name.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

impl Index {
    /// Empty outside an SFDX project.
    pub fn of(root: &Path) -> Result<Self, Failure> {
        let path = root.join("sfdx-project.json");
        let project: Value = if path.is_file() { crate::json_at(&path)? } else { Value::Null };
        let packages = items(&project["packageDirectories"]).iter().map(|package| root.join(text(&package["path"])));
        let paths = packages.flat_map(|package| files_under(&package).map(|file| package.join(file)).collect_vec());
        let is_script = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "agent");
        let paths = paths.filter(|path| {
            !is_script(path) || path.ancestors().nth(2).is_some_and(|folder| folder.ends_with("aiAuthoringBundles"))
        });
        Ok(Self(paths.filter_map(|path| Some((path.file_name()?.to_str()?.to_owned(), path))).collect()))
    }

    pub fn agents(&self) -> Vec<&str> {
        self.0
            .keys()
            .filter_map(|file| file.strip_suffix(".agent").or(file.strip_suffix(".bot-meta.xml")))
            .filter(|name| is_name(name))
            .unique()
            .collect()
    }
}

impl Agent {
    pub fn new(name: &str, form: Form) -> Self {
        let (actions, context, guards, instructions, findings) = Default::default();
        Self { name: name.to_owned(), form, actions, context, guards, instructions, findings }
    }

    pub fn read(index: &Index, name: &str) -> Result<Self, Failure> {
        let mut agent = match index.0.get(&format!("{name}.agent")) {
            _ if !index.agents().contains(&name) => {
                return Err(Failure::usage(format!("the SFDX project has no agent `{name}`"))
                    .hint(words::suggest(name, index.agents())));
            }
            Some(path) => script::read(name, path)?,
            None => builder::read(name, index)?,
        };
        let outline = |action: &Action| {
            (
                action.target.clone(),
                action.inputs.iter().chain(&action.outputs).map(|parameter| parameter.name.clone()).collect_vec(),
            )
        };
        let twins = agent
            .actions
            .iter()
            .array_combinations()
            .filter(|[one, other]| one.tool == other.tool && outline(one) != outline(other));
        let faults =
            twins.map(|[one, _]| format!("two different actions are named `{}`", one.tool)).unique().collect_vec();
        agent
            .findings
            .extend(faults.into_iter().map(|fault| Diagnostic::error(&agent.form.file().to_string_lossy(), fault)));
        Ok(agent)
    }

    /// One whose every action is known.
    pub fn named_by(config: &Config, root: &Path) -> Result<Self, Failure> {
        let name = config.agent.name.as_ref().filter(|_| config.agent.framework.as_deref() == Some(super::FRAMEWORK));
        let agent = Self::read(
            &Index::of(root)?,
            name.ok_or_else(|| {
                Failure::usage("the config names no Agentforce agent").hint("run `mockyard scan` in the SFDX project")
            })?,
        )?;
        if agent.findings.iter().any(Diagnostic::is_error) {
            Err(Failure::invalid_files(agent.findings))
        } else {
            Ok(agent)
        }
    }
}

impl Form {
    pub fn file(&self) -> &Path {
        let (Self::Builder { planner: file, .. } | Self::Script(file)) = self;
        file
    }
}

impl Action {
    pub fn searches_knowledge(&self) -> bool {
        [&self.tool, &self.source].iter().any(|name| name.ends_with("AnswerQuestionsWithKnowledge"))
            || self.target.ends_with("streamKnowledgeSearch")
    }
}

impl Parameter {
    /// Of one item: the config's type, and Apex's if it has one.
    fn types(&self) -> (&'static str, Option<String>) {
        let lower = self.kind.to_lowercase();
        let (own, apex) = match lower.trim_start_matches("lightning__").trim_end_matches("type") {
            "text" | "multilinetext" | "richtext" | "url" | "string" | "id" => ("str", "String"),
            "boolean" => ("bool", "Boolean"),
            "integer" => ("int", "Integer"),
            "long" => ("int", "Long"),
            "number" | "currency" | "double" => ("float", "Decimal"),
            "date" => ("date", "Date"),
            "datetime" | "datetimestring" | "timestamp" => ("datetime", "Datetime"),
            "recordinfo" => ("dict", self.object.as_deref().filter(|name| is_name(name)).unwrap_or("SObject")),
            _ => {
                let class = self
                    .kind
                    .strip_prefix("@apexClassType/")
                    .map(|class| class.trim_start_matches("c__").replace("__", ".").replace('$', "."));
                return ("dict", class.filter(|class| class.split('.').all(is_name)));
            }
        };
        (own, Some(apex.to_owned()))
    }

    pub fn apex_type(&self) -> Option<String> {
        self.types().1.map(|item| if self.is_list { format!("List<{item}>") } else { item })
    }

    /// In the config's form.
    pub fn field(&self, is_required: bool) -> (String, Value) {
        let (own, required) = (self.types().0, (!is_required).then_some(false));
        let (kind, items) = if self.is_list { ("list", json!({ "type": own })) } else { (own, Value::Null) };
        let description = Some(&self.description).filter(|text| !text.is_empty());
        (
            self.name.clone(),
            mockyard_spec::json::filled(
                json!({ "type": kind, "items": items, "description": description, "required": required }),
            ),
        )
    }
}
