//! Checks on an attempt: a scenario's own, and those of `evals.yaml`.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    diagnostic::{Diagnostic, Diagnostics},
    files::{self, Files},
    json::Object,
    read::Place,
    scenario::{Scenario, StatePatch},
};

/// Every rule that it gives must hold.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Check {
    #[serde(alias = "name")]
    pub id: Option<String>,
    pub description: Option<String>,
    /// It applies only to these scenarios, and to those with one of `tags`.
    pub scenarios: Vec<String>,
    pub tags: Vec<String>,

    world: Option<StatePatch>,
    called: Option<Pattern>,
    never: Option<Pattern>,
    order: Option<Vec<Pattern>>,
    confirmed: Option<Pattern>,
    rendered: Option<Pattern>,
    notified: Option<Pattern>,
    says: Option<Vec<String>>,
    never_says: Option<Vec<String>>,
    matches: Option<Expression>,
    never_matches: Option<Expression>,
    mentions: Option<String>,
    never_mentions: Option<String>,
    grounded: Option<String>,
    output: Option<Value>,
    starlark: Option<String>,
    judge: Option<String>,
    /// Fields that `expect.actions` leaves out.
    pub ignore: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum Rule<'a> {
    World(&'a StatePatch),
    Called(&'a Pattern),
    Never(&'a Pattern),
    Order(&'a [Pattern]),
    Confirmed(&'a Pattern),
    Rendered(&'a Pattern),
    Notified(&'a Pattern),
    Says(&'a [String]),
    NeverSays(&'a [String]),
    Matches(&'a Expression),
    NeverMatches(&'a Expression),
    /// These three name one of `closed_class_detectors`.
    Mentions(&'a str),
    NeverMentions(&'a str),
    Grounded(&'a str),
    Output(&'a Value),
    /// A function of `checks.star`.
    Starlark(&'a str),
    /// A rubric.
    Judge(&'a str),
}

/// Picks calls, rendered actions or notifications.
#[derive(Clone, Debug, Deserialize)]
pub struct Pattern {
    #[serde(alias = "action", alias = "surface")]
    pub tool: String,
    /// The call may have more.
    #[serde(default, alias = "payload")]
    pub args: Object,
    /// Only calls that gave an error, or only those that did not.
    pub error: Option<bool>,
    pub times: Option<u64>,
    pub at_least: Option<u64>,
    pub at_most: Option<u64>,
    /// For `never`: it is forbidden only until this has been called.
    pub before: Option<Box<Pattern>>,
    /// For `confirmed`: what counts as the user's yes.
    pub by: Option<Expression>,
}

impl Pattern {
    pub fn new(tool: &str, args: Object) -> Self {
        let (error, times, at_least, at_most, before, by) = Default::default();
        Self { tool: tool.to_owned(), args, error, times, at_least, at_most, before, by }
    }
}

/// A regular expression.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Expression(pub fancy_regex::Regex);

impl TryFrom<String> for Expression {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        fancy_regex::Regex::new(&text).map(Self).map_err(|error| format!("is not a regular expression: {error}"))
    }
}

impl Check {
    /// Each with its key.
    pub fn rules(&self) -> impl Iterator<Item = (&'static str, Rule<'_>)> {
        let rules = [
            ("world", self.world.as_ref().map(Rule::World)),
            ("called", self.called.as_ref().map(Rule::Called)),
            ("never", self.never.as_ref().map(Rule::Never)),
            ("order", self.order.as_deref().map(Rule::Order)),
            ("confirmed", self.confirmed.as_ref().map(Rule::Confirmed)),
            ("rendered", self.rendered.as_ref().map(Rule::Rendered)),
            ("notified", self.notified.as_ref().map(Rule::Notified)),
            ("says", self.says.as_deref().map(Rule::Says)),
            ("never_says", self.never_says.as_deref().map(Rule::NeverSays)),
            ("matches", self.matches.as_ref().map(Rule::Matches)),
            ("never_matches", self.never_matches.as_ref().map(Rule::NeverMatches)),
            ("mentions", self.mentions.as_deref().map(Rule::Mentions)),
            ("never_mentions", self.never_mentions.as_deref().map(Rule::NeverMentions)),
            ("grounded", self.grounded.as_deref().map(Rule::Grounded)),
            ("output", self.output.as_ref().map(Rule::Output)),
            ("starlark", self.starlark.as_deref().map(Rule::Starlark)),
            ("judge", self.judge.as_deref().map(Rule::Judge)),
        ];
        rules.into_iter().filter_map(|(key, rule)| Some((key, rule?)))
    }

    pub fn applies_to(&self, scenario: &Scenario) -> bool {
        (self.scenarios.is_empty() && self.tags.is_empty())
            || self.scenarios.contains(&scenario.id)
            || self.tags.iter().any(|tag| scenario.tags.contains(tag))
    }
}

/// An eval set.
#[derive(Debug, Default)]
pub struct Evals {
    pub checks: Vec<Check>,
    /// The text of `checks.star`.
    pub starlark: String,
}

impl Evals {
    /// `validate` sees each check in its place.
    pub fn read(
        files: &Files,
        found: &mut Diagnostics,
        mut validate: impl FnMut(&Check, &Place, &mut Diagnostics),
    ) -> Self {
        let mut checks = Vec::new();
        for source in files::EVALS.iter().filter_map(|name| files.source(name)) {
            let Some(source) = found.take(source) else { continue };
            let document = source.whole();
            match found.take(document.yaml()) {
                Some(Value::Array(items)) => checks.extend(items.iter().enumerate().filter_map(|(index, item)| {
                    let place = document.root().at(index);
                    place.read(item, found).inspect(|check| validate(check, &place, found))
                })),
                Some(Value::Null) | None => {}
                Some(_) => found.push(Diagnostic::error(&source.name, "evals must be a list, such as `- never: TOOL`")),
            }
        }
        let starlark = files.source(files::CHECKS).and_then(|source| found.take(source));
        Self { checks, starlark: starlark.map_or_default(|source| source.text) }
    }

    /// The scenario's own checks, then those of the set that apply to it.
    pub fn applying<'a>(&'a self, scenario: &'a Scenario) -> impl Iterator<Item = &'a Check> {
        scenario.expect.checks.iter().chain(self.checks.iter().filter(|check| check.applies_to(scenario)))
    }

    /// Every rule for the scenario, with the name that reports give it.
    pub fn rules<'a>(&'a self, scenario: &'a Scenario) -> impl Iterator<Item = (&'a str, Rule<'a>)> {
        let says = (!scenario.expect.says.is_empty()).then_some(("says", Rule::Says(&scenario.expect.says)));
        let named = |check: &'a Check| check.rules().map(|(key, rule)| (check.id.as_deref().unwrap_or(key), rule));
        says.into_iter().chain(self.applying(scenario).flat_map(named))
    }

    pub fn rubrics<'a>(&'a self, scenario: &'a Scenario) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.rules(scenario).filter_map(|(name, rule)| match rule {
            Rule::Judge(rubric) => Some((name, rubric)),
            _ => None,
        })
    }
}
