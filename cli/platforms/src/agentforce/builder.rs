//! An agent that was made in the builder: a bot, its version, and a planner with topics and functions, in XML.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use mockyard_spec::{diagnostic::Diagnostic, failure::Failure, read::Source};
use roxmltree::{Document, Node};
use serde_json::{Value, json};

use super::source::{Action, Agent, Form, Index, Parameter, Place, Variable};
use crate::{items, text};

pub fn parse(source: &Source) -> Result<Document<'_>, Failure> {
    Document::parse(&source.text).map_err(|cause| Failure::usage(format!("{} is not valid XML: {cause}", source.name)))
}

pub fn children<'a, 'input>(
    node: Node<'a, 'input>,
    name: &'a str,
) -> impl DoubleEndedIterator<Item = Node<'a, 'input>> {
    node.children().filter(move |child| child.tag_name().name() == name)
}

pub fn child_text<'a>(node: Node<'a, '_>, name: &'a str) -> Option<&'a str> {
    children(node, name).next()?.text().map(str::trim)
}

fn owned(node: Node, name: &str) -> String {
    child_text(node, name).unwrap_or_default().to_owned()
}

fn folder_of(file: &Path) -> PathBuf {
    file.parent().map_or_default(Path::to_owned)
}

pub fn read(name: &str, index: &Index) -> Result<Agent, Failure> {
    let missing = |what: String| {
        Failure::usage(format!("the project lacks {what}")).hint("retrieve the agent with an API version from 64 to 67")
    };
    let bot = index.0[&format!("{name}.bot-meta.xml")].clone();
    let numbered = |path: PathBuf| {
        Some((path.file_name()?.to_str()?.strip_circumfix('v', ".botVersion-meta.xml")?.parse::<u32>().ok()?, path))
    };
    let versions =
        folder_of(&bot).read_dir().into_iter().flatten().flatten().filter_map(|entry| numbered(entry.path()));
    let (_, version) = versions.max().ok_or_else(|| missing(format!("a version of `{name}`")))?;
    let (bot_source, version_source) = (crate::source_at(&bot)?, crate::source_at(&version)?);
    let (bot_xml, version_xml) = (parse(&bot_source)?, parse(&version_source)?);
    let planner = children(version_xml.root_element(), "conversationDefinitionPlanners")
        .find_map(|node| child_text(node, "genAiPlannerName"));
    let file = format!("{}.genAiPlannerBundle", planner.unwrap_or(name));
    let planner = index.0.get(&file).ok_or_else(|| missing(file))?;

    let mut reader =
        Reader { agent: Agent::new(name, Form::Builder { bot, version, planner: planner.clone() }), index, planner };
    let variable = |prefix: &'static str| {
        move |node: Node| {
            let field = Parameter {
                name: owned(node, "developerName"),
                description: owned(node, "description"),
                kind: owned(node, "dataType"),
                ..Parameter::default()
            };
            Variable { sent_as: format!("{prefix}{}", field.name), field }
        }
    };
    let external = children(version_xml.root_element(), "conversationVariables")
        .filter(|node| child_text(*node, "visibility") == Some("External"));
    reader.agent.context.extend(
        external
            .map(variable(""))
            .chain(children(bot_xml.root_element(), "contextVariables").map(variable("$Context."))),
    );
    reader.read_planner()?;
    Ok(reader.agent)
}

struct Reader<'a> {
    agent: Agent,
    index: &'a Index,
    planner: &'a Path,
}

impl Reader<'_> {
    fn read_planner(&mut self) -> Result<(), Failure> {
        let source = crate::source_at(self.planner)?;
        let document = parse(&source)?;
        let root = document.root_element();
        for topic in children(root, "localTopics") {
            self.read_topic(topic, &owned(topic, "fullName"), self.planner)?;
        }
        for name in children(root, "genAiPlugins").filter_map(|node| child_text(node, "genAiPluginName")) {
            let Some(file) = self.index.0.get(&format!("{name}.genAiPlugin-meta.xml")) else {
                let unknown = Diagnostic::error(
                    &source.name,
                    format!("the project lacks the topic `{name}`, so its actions are unknown"),
                );
                self.agent.findings.push(unknown.help("retrieve it, or add it to the agent as a local topic"));
                continue;
            };
            self.read_topic(parse(&crate::source_at(file)?)?.root_element(), name, file)?;
        }
        self.read_actions(root, None, self.planner)?;
        for rule in children(root, "ruleExpressions") {
            let assignments = children(root, "ruleExpressionAssignments")
                .filter(|node| child_text(*node, "ruleExpressionName") == child_text(rule, "expressionName"));
            let targets = assignments.map(|node| owned(node, "targetName")).collect_vec();
            let is_guarded =
                |path: &String| targets.iter().any(|target| path == target || path.starts_with(&format!("{target}.")));
            let reads = self
                .agent
                .actions
                .iter()
                .filter(|action| action.paths.iter().any(is_guarded))
                .map(|action| &action.tool)
                .unique()
                .collect_vec();
            self.agent.guards.push(json!({ "name": owned(rule, "expressionName"), "description": owned(rule, "expressionLabel"), "reads": reads }));
        }
        Ok(())
    }

    fn read_topic(&mut self, topic: Node, id: &str, file: &Path) -> Result<(), Failure> {
        let instructions: Value =
            children(topic, "genAiPluginInstructions").map(|node| owned(node, "description")).collect();
        self.agent.instructions.insert(child_text(topic, "localDeveloperName").unwrap_or(id).to_owned(), instructions);
        self.read_actions(topic, Some(id), file)
    }

    /// Of a topic, or of the planner itself.
    fn read_actions(&mut self, holder: Node, topic: Option<&str>, file: &Path) -> Result<(), Failure> {
        let path = |id: &str| topic.into_iter().chain([id]).join(".");
        let key = if topic.is_some() { "localActions" } else { "plannerActions" };
        for local in children(holder, key) {
            let id = owned(local, "fullName");
            let schemas = folder_of(self.planner).join(key).join(topic.unwrap_or_default()).join(&id);
            self.agent.actions.push(action(local, &id, path(&id), file, schemas)?);
        }
        for name in children(holder, "genAiFunctions")
            .filter_map(|node| child_text(node, "functionName").or(child_text(node, "genAiFunctionName")))
        {
            let file = self.index.0.get(&format!("{name}.genAiFunction-meta.xml"));
            let is_it = |action: &&mut Action| {
                action.place.as_ref().map_or(action.tool == name, |place| Some(&place.file) == file)
            };
            match (self.agent.actions.iter_mut().find(is_it), file) {
                (Some(known), _) => known.paths.push(path(name)),
                (None, Some(file)) => self.agent.actions.push(action(
                    parse(&crate::source_at(file)?)?.root_element(),
                    name,
                    path(name),
                    file,
                    folder_of(file),
                )?),
                (None, None) => self.agent.actions.push(Action {
                    tool: name.to_owned(),
                    paths: vec![path(name)],
                    ..Action::default()
                }),
            }
        }
        Ok(())
    }
}

fn action(node: Node, id: &str, path: String, file: &Path, schemas: PathBuf) -> Result<Action, Failure> {
    Ok(Action {
        tool: child_text(node, "localDeveloperName").unwrap_or(id).to_owned(),
        description: owned(node, "description"),
        needs_approval: child_text(node, "isConfirmationRequired") == Some("true"),
        target: format!("{}://{}", owned(node, "invocationTargetType"), owned(node, "invocationTarget")),
        source: owned(node, "source"),
        inputs: parameters(&schemas.join("input/schema.json"))?,
        outputs: parameters(&schemas.join("output/schema.json"))?,
        paths: vec![path],
        place: Some(Place { file: file.to_owned(), span: node.range(), schemas }),
    })
}

fn parameters(path: &Path) -> Result<Vec<Parameter>, Failure> {
    let schema = if path.is_file() { crate::json_at(path)? } else { json!({}) };
    if !schema.is_object() || schema.get("properties").is_some_and(|properties| !properties.is_object()) {
        return Err(Failure::usage(format!("{} is not the schema of an object", path.display())));
    }
    let parameter = |(name, property): (&String, &Value)| {
        let item = property.get("items").unwrap_or(property);
        Parameter {
            name: name.clone(),
            description: text(&property["description"]).to_owned(),
            is_required: items(&schema["required"]).iter().any(|required| required == name),
            kind: text(&item["lightning:type"]).to_owned(),
            is_list: property.get("items").is_some(),
            object: [item, property]
                .iter()
                .find_map(|holder| holder["lightning:sObjectInfo"]["apiName"].as_str())
                .map(str::to_owned),
        }
    };
    Ok(schema["properties"].as_object().into_iter().flatten().map(parameter).collect())
}
