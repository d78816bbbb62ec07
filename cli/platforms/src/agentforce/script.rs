//! An agent in Agent Script, which is a tree by its indentation.

use std::{ops::Range, path::Path};

use itertools::Itertools;
use mockyard_spec::failure::Failure;
use serde_json::json;

use super::source::{Action, Agent, Form, Parameter, Place, Variable};

/// Far past any real script's. Deeper lines count as this deep.
const DEEPEST: usize = 64;

#[derive(Default)]
pub struct Line<'a> {
    pub text: &'a str,
    pub indent: &'a str,
    /// With its indent and its line break.
    pub span: Range<usize>,
    pub children: Vec<Line<'a>>,
}

/// A line above all others.
pub fn parse(script: &str) -> Line<'_> {
    let (mut open, mut start) = (vec![Line::default()], 0);
    fn close(open: &mut Vec<Line>) {
        let done = open.pop().expect("the top is never closed");
        open.last_mut().expect("the top is never closed").children.push(done);
    }
    for whole in script.split_inclusive('\n') {
        let (text, span) = (whole.trim(), start..start + whole.len());
        start = span.end;
        if !text.is_empty() && !text.starts_with('#') {
            let indent = &whole[..whole.len() - whole.trim_start().len()];
            while open.len() > 1 && (open.len() > DEEPEST || open[open.len() - 1].indent.len() >= indent.len()) {
                close(&mut open);
            }
            open.push(Line { text, indent, span, children: Vec::new() });
        }
    }
    while open.len() > 1 {
        close(&mut open);
    }
    open.remove(0)
}

impl<'a> Line<'a> {
    pub fn key(&self) -> &'a str {
        self.text.split(':').next().unwrap_or_default().trim()
    }

    fn value(&self) -> String {
        let value = self.text.split_once(':').map_or("", |(_, value)| value.trim());
        value
            .strip_prefix('"')
            .and_then(|rest| rest.rsplit_once('"'))
            .map_or_else(|| value.to_owned(), |(quoted, _)| quoted.replace("\\\"", "\""))
    }

    pub fn child(&self, key: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.key() == key)
    }

    fn under(&self, key: &str) -> impl Iterator<Item = &Self> {
        self.child(key).into_iter().flat_map(|child| &child.children)
    }

    pub fn descendants(&self) -> Vec<&Self> {
        self.children.iter().flat_map(|child| [child].into_iter().chain(child.descendants())).collect()
    }

    /// A child's value, with the lines under it.
    fn prose(&self, key: &str) -> String {
        let Some(line) = self.child(key) else { return String::new() };
        let own = Some(line.value()).filter(|value| !["|", "->", ""].contains(&value.as_str()));
        own.into_iter()
            .chain(line.descendants().iter().map(|line| line.text.trim_start_matches('|').trim().to_owned()))
            .join("\n")
    }

    /// Its name, if it is a topic.
    pub fn topic(&self) -> Option<&'a str> {
        self.key()
            .split_once(' ')
            .filter(|(kind, _)| ["topic", "subagent", "start_agent"].contains(kind))
            .map(|(_, name)| name.trim())
    }

    fn parameter(&self, declared: &str) -> Parameter {
        let item = declared.strip_circumfix("list[", ']');
        let complex = Some(self.prose("complex_data_type_name"))
            .filter(|name| !name.is_empty() && item.unwrap_or(declared) == "object");
        Parameter {
            name: self.key().trim_matches('"').to_owned(),
            description: self.prose("description"),
            is_required: self.prose("is_required") == "True",
            kind: complex.unwrap_or_else(|| item.unwrap_or(declared).to_owned()),
            is_list: item.is_some(),
            object: None,
        }
    }
}

pub fn read(name: &str, path: &Path) -> Result<Agent, Failure> {
    let (source, mut agent) = (crate::source_at(path)?, Agent::new(name, Form::Script(path.to_owned())));
    let top = parse(&source.text);
    for line in top.under("variables") {
        let value = line.value();
        let (prefix, declared) = match value.split_whitespace().collect_vec()[..] {
            ["linked", declared, ..] => ("$Context.", declared),
            ["mutable", declared, ..] if line.prose("visibility") == "External" => ("", declared),
            _ => continue,
        };
        agent.context.push(Variable { sent_as: format!("{prefix}{}", line.key()), field: line.parameter(declared) });
    }
    for line in top.children.iter().filter(|line| line.key().starts_with("connected_subagent ")) {
        agent.findings.push(source.error(
            line.span.clone(),
            format!("`{}` is another agent, whose actions cannot be mocked from here", line.key()),
        ));
    }
    for (topic, line) in top.children.iter().filter_map(|line| Some((line.topic()?, line))) {
        for action in line.under("actions") {
            let parameters = |key| {
                action
                    .under(key)
                    .map(|line| line.parameter(line.value().split_whitespace().next().unwrap_or_default()))
                    .collect()
            };
            agent.actions.push(Action {
                tool: action.key().to_owned(),
                description: action.prose("description"),
                needs_approval: action.prose("require_user_confirmation") == "True",
                target: action.prose("target"),
                source: action.prose("source"),
                inputs: parameters("inputs"),
                outputs: parameters("outputs"),
                paths: Vec::new(),
                place: Some(Place { file: path.to_owned(), span: action.span.clone(), schemas: Default::default() }),
            });
        }
        let Some(reasoning) = line.child("reasoning") else { continue };
        agent.instructions.insert(topic.to_owned(), json!([reasoning.prose("instructions")]));
        for (entry, tool) in reasoning.under("actions").filter_map(|entry| {
            Some((entry, entry.value().strip_prefix("@actions.")?.split_whitespace().next()?.to_owned()))
        }) {
            let conditions = entry.children.iter().filter_map(|line| line.text.strip_prefix("available when "));
            agent.guards.extend(conditions.map(|condition| json!({ "name": format!("{topic}.{}", entry.key()), "description": condition, "reads": [tool] })));
        }
    }
    Ok(agent)
}
