//! The values of expressions that are constant, however they are spelt.

use serde_json::Value;

use super::{Kind, Meaning, Site};

/// Stands in a text for a part that is known only at run time.
pub const HOLE: &str = "…";
/// Expressions looked at for one value, so that constants built from each other cannot blow up.
const STEPS: u32 = 20_000;
const DEEPEST: u32 = 24;

impl<'a> Site<'a> {
    pub fn text(self) -> Option<String> {
        Reading(STEPS).text(self, 0)
    }

    /// `None` unless all of it is constant.
    pub fn json(self) -> Option<Value> {
        Reading(STEPS).json(self, 0)
    }

    /// A dict's entries that have a text as key, written as `{…}` or `dict(…)`.
    pub fn entries(self) -> Vec<(String, Self)> {
        self.entries_within(4)
    }

    fn entries_within(self, depth: u32) -> Vec<(String, Self)> {
        let Some(site) = self.outcome().value().filter(|_| depth > 0) else { return Vec::new() };
        match site.kind() {
            Kind::Dict(items) => (items.iter())
                .flat_map(|(key, value)| match key {
                    Some(key) => site.beside(key).text().map(|key| (key, site.beside(value))).into_iter().collect(),
                    None => site.beside(value).entries_within(depth - 1),
                })
                .collect(),
            _ if site.called_path() == "dict" => site.keywords().map(|(key, value)| (key.to_owned(), value)).collect(),
            _ => Vec::new(),
        }
    }

    pub fn entry(self, key: &str) -> Option<Self> {
        self.entries().into_iter().find(|(own, _)| own == key).map(|(_, value)| value)
    }

    /// What it is when nobody says otherwise: the default of a parameter, of a variable's look-up or of a `Field`.
    fn usual(self) -> Option<Self> {
        match self.outcome() {
            Meaning::Parameter(function, parameter) => Some(function.header(parameter.default.as_ref()?)),
            Meaning::Definition(property) if property.is_property() => property.returned().next(),
            Meaning::Unknown if self.node.last_name() == "value" => self.owner(),
            Meaning::Value(site) => match site.node.last_name() {
                _ if site.callee().is_none() => Some(site),
                "getenv" | "get" => site.argument(&["1", "default"]),
                "Field" | "field" => site.argument(&["0", "default"]),
                "dedent" | "cleandoc" | "str" => site.argument(&["0"]),
                "strip" | "lstrip" | "rstrip" | "format" => site.owner(),
                _ => None,
            },
            _ => None,
        }
    }
}

struct Reading(u32);

impl Reading {
    fn settled<'a>(&mut self, mut site: Site<'a>, depth: u32) -> Option<Site<'a>> {
        for _ in depth..DEEPEST {
            self.0 = self.0.checked_sub(1)?;
            let usual = site.usual()?;
            if std::mem::replace(&mut site, usual) == usual {
                return Some(site);
            }
        }
        None
    }

    fn text(&mut self, site: Site, depth: u32) -> Option<String> {
        let site = self.settled(site, depth)?;
        match site.kind() {
            Kind::Text(text) => Some(text.clone()),
            Kind::Template(parts) | Kind::Sum(parts) => {
                let parts: Vec<_> = parts.iter().map(|part| self.text(site.beside(part), depth + 1)).collect();
                parts
                    .iter()
                    .any(Option::is_some)
                    .then(|| parts.iter().map(|part| part.as_deref().unwrap_or(HOLE)).collect())
            }
            _ => None,
        }
    }

    fn json(&mut self, site: Site, depth: u32) -> Option<Value> {
        let site = self.settled(site, depth)?;
        match site.kind() {
            Kind::Constant(value) => Some(value.clone()),
            Kind::List(items) => items.iter().map(|item| self.json(site.beside(item), depth + 1)).collect(),
            Kind::Dict(items)
                if items.iter().all(|(key, _)| key.as_ref().is_none_or(|key| site.beside(key).text().is_some())) =>
            {
                site.entries().into_iter().map(|(key, value)| Some((key, self.json(value, depth + 1)?))).collect()
            }
            _ => self.text(site, depth).map(Value::from),
        }
    }
}
