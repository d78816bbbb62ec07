//! A get, list, search, create, update or delete on an entity type, and its description for `check`.

use std::fmt;

use indexmap::IndexMap;
use mockyard_spec::{
    definition::Entities,
    field::{Field, Kind},
    json::Object,
    tool::Tool,
    words,
};
use serde_json::Value;

use super::reply::Reply;
use crate::pack::TypeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Get,
    List,
    Search,
    Create,
    Update,
    Delete,
}

impl Verb {
    pub fn writes(self) -> bool {
        matches!(self, Self::Create | Self::Update | Self::Delete)
    }
}

impl fmt::Display for Verb {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Argument(String),
    Context(String),
    Fixed(Value),
    Now,
    Seeded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Equal,
    /// The argument is a list of values.
    AnyOf,
    /// The field is a list.
    Contains,
    /// The field holds the text, in any letter case.
    Mentions,
    AtLeast,
    AtMost,
    After,
    Before,
}

#[derive(Debug)]
pub struct Filter {
    pub field: String,
    pub test: Test,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Paging {
    Limit,
    Offset,
    Page,
}

#[derive(Debug)]
pub struct Operation {
    pub verb: Verb,
    pub of: TypeId,
    /// A source for each part of the key. Empty if the record is not picked by its id.
    pub key: Vec<Source>,
    pub filters: Vec<Filter>,
    /// Arguments whose words must appear in the record.
    pub queries: Vec<String>,
    pub paging: IndexMap<Paging, String>,
    /// Fields to write. Of several sources for one field, the last that has a value wins.
    pub assignments: Vec<(String, Source)>,
    /// Arguments that are objects of fields to write.
    pub merges: Vec<String>,
    pub conditions: Object,
    pub otherwise: Option<String>,
    pub ignored: Vec<String>,
    pub caveat: Option<String>,
    pub reply: Reply,
}

pub fn is_scalar(field: &Field) -> bool {
    !matches!(field.kind, Kind::Array | Kind::Object)
}

impl Operation {
    /// The decision in words, for `check`.
    pub fn describe(&self, tool: &Tool, entities: &Entities) -> String {
        let mut text = format!("{} `{}`", self.verb, entities[self.of.0].name);
        let mut add = |label: &str, parts: Vec<String>| {
            if !parts.is_empty() {
                text += &format!("{label}{}", parts.join(", "));
            }
        };
        let filters = self.filters.iter().map(|filter| filter.source.to_string());
        add(" by ", self.key.iter().map(Source::to_string).chain(filters).collect());
        add(" with the words of ", self.queries.iter().map(|query| format!("`{query}`")).collect());
        add(" where ", self.conditions.iter().map(|(field, value)| format!("{field} = {value}")).collect());
        let assignments = self.effective_assignments(tool).map(|(field, source)| match source {
            Source::Argument(argument) if argument == field => field.clone(),
            source => format!("{field} = {source}"),
        });
        add(
            "; writes ",
            assignments.chain(self.merges.iter().map(|merge| format!("the fields in `{merge}`"))).collect(),
        );
        text
    }

    /// Leaves out the fallbacks that a required argument or a fixed value always overrides.
    fn effective_assignments(&self, tool: &Tool) -> impl Iterator<Item = &(String, Source)> {
        let always = |source: &Source| match source {
            Source::Argument(name) => {
                tool.arguments.fields().get(name).is_some_and(|field| field.is_required() || field.default.is_some())
            }
            _ => true,
        };
        let is_overridden = move |at: usize, field: &String| {
            self.assignments[at + 1..].iter().any(|(later, source)| later == field && always(source))
        };
        self.assignments
            .iter()
            .enumerate()
            .filter(move |(at, (field, _))| !is_overridden(*at, field))
            .map(|(_, assignment)| assignment)
    }

    pub fn flags(&self, tool: &Tool) -> Vec<String> {
        let seeded =
            self.effective_assignments(tool).filter(|(_, source)| *source == Source::Seeded).map(|(field, _)| field);
        let open = tool.arguments.takes_any().then(|| "it declares no arguments, so it ignores any".to_owned());
        let lists = [
            ("it ignores", self.ignored.iter().collect::<Vec<_>>()),
            ("it stores a seeded value for", seeded.collect()),
            ("it returns a seeded value for", self.reply.invented()),
        ];
        lists
            .into_iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(flag, names)| format!("{flag} {}", words::all_of(names)))
            .chain(self.caveat.clone())
            .chain(open)
            .chain(self.reply.misfits.then(|| "it returns whole records, which do not fit its `returns`".to_owned()))
            .collect()
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Argument(name) => write!(formatter, "`{name}`"),
            Self::Context(name) => write!(formatter, "the context's `{name}`"),
            Self::Fixed(value) => write!(formatter, "{value}"),
            Self::Now => formatter.write_str("the time"),
            Self::Seeded => formatter.write_str("a seeded value"),
        }
    }
}
