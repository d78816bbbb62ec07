//! The package for a sandbox org: copies of the agent's components, under the same names, in which each mocked action
//! has a generated Apex class as its target. The user's own source is only read.

use std::{
    collections::BTreeMap,
    ops::Range,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use mockyard_authoring::files_under;
use mockyard_spec::{
    config::{Config, Mode},
    failure::Failure,
};
use regex::Regex;
use roxmltree::Node;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{
    VARIABLES,
    builder::{children, parse},
    script::{self, Line},
    source::{Action, Agent, Form, Parameter, is_name},
};

macro_rules! template {
    ($name:literal $(, $key:ident = $value:expr)*) => {
        include_str!(concat!("../../templates/agentforce/", $name)).to_owned()$(.replace(concat!("{{", stringify!($key), "}}"), $value))*
    };
}

pub struct Package {
    /// By their paths in the package's folder.
    pub files: BTreeMap<String, String>,
    /// The `sf` commands that put it to work.
    pub commands: Vec<String>,
}

/// Insertions and replacements in one text.
#[derive(Default)]
struct Edits(Vec<(Range<usize>, String)>);

/// Within Apex's 40 characters.
pub(super) fn class_name(tool: &str) -> String {
    let hash = Sha256::digest(tool).iter().take(4).map(|byte| format!("{byte:02x}")).join("");
    format!("Mockyard_{}_{hash}", tool.chars().filter(char::is_ascii_alphanumeric).take(22).collect::<String>())
}

/// The Apex, by class.
pub(super) fn classes(agent: &Agent, config: &Config) -> Result<BTreeMap<String, String>, Failure> {
    let mut classes = BTreeMap::from([("MockyardSession".to_owned(), template!("MockyardSession.cls"))]);
    for action in &agent.actions {
        let (tool, refused) =
            (&action.tool, |reason: &str| Failure::usage(format!("the action `{}` {reason}", action.tool)));
        match config.tools.get(tool).map(|tool| tool.mode) {
            None => return Err(refused("is not in the config").hint("run `mockyard scan`")),
            Some(Mode::Observe) => {
                return Err(refused("has mode `observe`, but an org does not report its real results")
                    .hint("use `mock` or `real`"));
            }
            Some(Mode::Real) => continue,
            Some(Mode::Mock) if action.place.is_none() => {
                return Err(refused("is a standard one, and cannot be redirected")
                    .hint("give it `mode: real`, or add it to the agent as a local action"));
            }
            Some(Mode::Mock) => {}
        }
        let variable = |parameter: &Parameter| {
            let line = parameter
                .apex_type()
                .filter(|_| is_name(&parameter.name))
                .map(|kind| format!("        @InvocableVariable public {kind} {};\n", parameter.name));
            line.ok_or_else(|| {
                refused(&format!("has `{}`, whose name or type Apex cannot carry", parameter.name))
                    .hint("give it `mode: real`")
            })
        };
        let [inputs, outputs] = [&action.inputs, &action.outputs]
            .map(|parameters| parameters.iter().map(variable).collect::<Result<String, _>>());
        let (class, first) = (class_name(tool), action.outputs.first().map_or("mockyardUnused", |output| &output.name));
        let body =
            template!("Action.cls", class = &class, tool = tool, first = first, inputs = &inputs?, outputs = &outputs?);
        classes.entry(class).or_insert(body);
    }
    Ok(classes)
}

/// `origin` is the service's.
pub fn package(config: &Config, root: &Path, origin: &str) -> Result<Package, Failure> {
    let (agent, mut files) = (Agent::named_by(config, root)?, BTreeMap::new());
    let classes = classes(&agent, config)?;
    let mocked = agent.actions.iter().filter(|action| classes.contains_key(&class_name(&action.tool))).collect_vec();
    let accesses = classes.keys().map(|class| template!("access.xml", class = class)).join("");
    files.insert(
        "permissionsets/Mockyard.permissionset-meta.xml".to_owned(),
        template!("Mockyard.permissionset-meta.xml", accesses = &accesses),
    );
    files.insert(
        "remoteSiteSettings/Mockyard.remoteSite-meta.xml".to_owned(),
        template!("Mockyard.remoteSite-meta.xml", origin = origin),
    );
    for (class, body) in &classes {
        files.extend([
            (format!("classes/{class}.cls"), body.clone()),
            (format!("classes/{class}.cls-meta.xml"), template!("class-meta.xml")),
        ]);
    }
    let (name, deploy) = (&agent.name, "sf project deploy start".to_owned());
    let mut commands = match &agent.form {
        Form::Builder { bot, version, planner } => {
            files.extend(of_builder(&agent, &mocked, [bot, version, planner])?);
            vec![format!("sf agent deactivate --api-name {name}"), deploy]
        }
        Form::Script(path) => {
            let about = crate::source_at(&path.with_extension("bundle-meta.xml"))?;
            // With its target, it would be bound to the version that is published.
            let target = Edits(
                children(parse(&about)?.root_element(), "target").map(|node| (node.range(), String::new())).collect(),
            );
            files.insert(format!("aiAuthoringBundles/{name}/{name}.bundle-meta.xml"), target.applied(&about.text));
            files.insert(
                format!("aiAuthoringBundles/{name}/{name}.agent"),
                of_script(&(crate::source_at(path)?.text.trim_end().to_owned() + "\n"), &mocked),
            );
            vec![deploy, format!("sf agent publish authoring-bundle --api-name {name} --skip-retrieve")]
        }
    };
    commands.extend([
        format!("sf agent activate --api-name {name}"),
        "sf org assign permset --name Mockyard --on-behalf-of AGENT_USER --on-behalf-of CLIENT_APP_USER".to_owned(),
    ]);
    let files = files.into_iter().map(|(path, text)| (format!("force-app/{path}"), text));
    Ok(Package {
        files: files.chain([("sfdx-project.json".to_owned(), template!("sfdx-project.json"))]).collect(),
        commands,
    })
}

impl Edits {
    fn applied(mut self, text: &str) -> String {
        self.0.sort_by_key(|(span, _)| (span.start, span.end));
        self.0.iter().rev().fold(text.to_owned(), |mut text, (span, new)| {
            text.replace_range(span.clone(), new);
            text
        })
    }

    /// Elements of one name must stand together.
    fn add_element(&mut self, parent: Node, name: &str, xml: String) {
        let last = children(parent, name).next_back().or(parent.last_element_child());
        self.0.extend(last.map(|last| (last.range().end..last.range().end, xml)));
    }

    fn set_element(&mut self, parent: Node, name: &str, value: &str) {
        match (children(parent, name).next(), format!("<{name}>{value}</{name}>")) {
            (Some(old), xml) => self.0.push((old.range(), xml)),
            (None, xml) => self.add_element(parent, name, xml),
        }
    }

    /// Each of `lines` is indented from the parent's children.
    fn add_lines(&mut self, parent: &Line, lines: impl IntoIterator<Item = String>) {
        let indent =
            parent.children.first().map_or_else(|| format!("{}    ", parent.indent), |child| child.indent.to_owned());
        self.0.push((
            parent.span.end..parent.span.end,
            lines.into_iter().map(|line| format!("{indent}{line}\n")).collect(),
        ));
    }
}

/// Real actions' files go too, so that a deploy undoes an earlier redirection.
fn of_builder(
    agent: &Agent,
    mocked: &[&Action],
    [bot, version, planner]: [&PathBuf; 3],
) -> Result<BTreeMap<String, String>, Failure> {
    let places = || agent.actions.iter().filter_map(|action| action.place.as_ref());
    let functions = places()
        .map(|place| &place.file)
        .filter(|file| file.to_string_lossy().ends_with(".genAiFunction-meta.xml"))
        .map(|file| ("genAiFunctions", file));
    let mut files = BTreeMap::new();
    for (kind, main) in [("bots", bot), ("genAiPlannerBundles", planner)].into_iter().chain(functions) {
        let folder = main.parent().unwrap_or(main);
        let own = files_under(folder)
            .map(|name| folder.join(name))
            .filter(|path| kind != "bots" || path == bot || path == version);
        let schemas = mocked
            .iter()
            .filter_map(|action| Some(action.place.as_ref()?.schemas.join("input/schema.json")))
            .filter(|path| path.starts_with(folder))
            .collect_vec();
        for path in own.chain(schemas.clone()).unique() {
            let text = match schemas.contains(&path) {
                true => with_variables(if path.is_file() {
                    crate::json_at(&path)?
                } else {
                    json!({ "lightning:type": "lightning__objectType" })
                }),
                false => edited_xml(&path, mocked, &path == version, &path == planner)?,
            };
            files.insert(format!("{kind}/{}", path.trim_prefix(folder.parent().unwrap_or(folder)).display()), text);
        }
    }
    Ok(files)
}

fn edited_xml(path: &Path, mocked: &[&Action], is_version: bool, is_planner: bool) -> Result<String, Failure> {
    let (source, mut edits) = (crate::source_at(path)?, Edits::default());
    let own = mocked
        .iter()
        .filter_map(|action| Some((action, action.place.as_ref().filter(|place| place.file == path)?)))
        .collect_vec();
    if own.is_empty() && !is_version && !is_planner {
        return Ok(source.text);
    }
    let document = parse(&source)?;
    for variable in VARIABLES {
        if is_version {
            edits.add_element(
                document.root_element(),
                "conversationVariables",
                template!("variable.xml", variable = variable).trim_end().to_owned(),
            );
        }
        for path in mocked.iter().flat_map(|action| &action.paths).filter(|_| is_planner) {
            edits.add_element(
                document.root_element(),
                "attributeMappings",
                template!("mapping.xml", path = path, variable = variable).trim_end().to_owned(),
            );
        }
    }
    for (action, node) in own.into_iter().filter_map(|(action, place)| {
        Some((action, document.descendants().find(|node| node.is_element() && node.range() == place.span)?))
    }) {
        edits.set_element(node, "invocationTarget", &class_name(&action.tool));
        edits.set_element(node, "invocationTargetType", "apex");
        edits.0.extend(children(node, "source").map(|source| (source.range(), String::new())));
        VARIABLES.iter().for_each(|variable| {
            edits.add_element(
                node,
                "mappingAttributes",
                template!("attribute.xml", variable = variable).trim_end().to_owned(),
            )
        });
    }
    Ok(edits.applied(&source.text))
}

fn with_variables(mut schema: Value) -> String {
    schema["required"] = crate::items(&schema["required"]).iter().cloned().chain(VARIABLES.map(Value::from)).collect();
    for variable in VARIABLES {
        schema["properties"][variable] = json!({ "title": variable, "description": "Set by Mockyard", "lightning:type": "lightning__textType", "lightning:isPII": false, "copilotAction:isUserInput": false });
    }
    format!("{schema:#}\n")
}

fn of_script(text: &str, mocked: &[&Action]) -> String {
    let (top, mut edits) = (script::parse(text), Edits::default());
    let nested = |head: &str, lines: Vec<String>| {
        [head.to_owned()].into_iter().chain(lines.into_iter().map(|line| format!("    {line}"))).collect_vec()
    };
    let declared = VARIABLES
        .iter()
        .flat_map(|name| nested(&format!("{name}: mutable string = \"\""), vec!["visibility: \"External\"".to_owned()]))
        .collect_vec();
    match (top.child("variables"), top.children.iter().find(|line| line.topic().is_some())) {
        (Some(variables), _) => edits.add_lines(variables, declared),
        (None, first) => edits.0.extend(
            first.map(|topic| (topic.span.start..topic.span.start, nested("variables:", declared).join("\n") + "\n\n")),
        ),
    }
    let use_of_action = Regex::new(r"^(?:\w+:\s*|run\s+)@actions\.(\w+)(?:\s.*)?$").expect("a valid pattern");
    for line in top.descendants() {
        if use_of_action.captures(line.text).is_some_and(|found| mocked.iter().any(|action| action.tool == found[1])) {
            edits.add_lines(line, VARIABLES.map(|name| format!("with {name}=@variables.{name}")));
        }
        let Some(action) =
            mocked.iter().find(|action| action.place.as_ref().is_some_and(|place| place.span.start == line.span.start))
        else {
            continue;
        };
        let (target, inputs) = (
            format!("target: \"apex://{}\"", class_name(&action.tool)),
            VARIABLES.map(|name| format!("{name}: string")).to_vec(),
        );
        edits.0.extend(
            ["target", "source"].iter().filter_map(|key| line.child(key)).map(|old| (old.span.clone(), String::new())),
        );
        edits.add_lines(line, [target]);
        match line.child("inputs") {
            Some(declared) => edits.add_lines(declared, inputs),
            None => edits.add_lines(line, nested("inputs:", inputs)),
        }
    }
    edits.applied(text)
}
