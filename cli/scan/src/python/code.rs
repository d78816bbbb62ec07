//! Some of a program's modules, with every call in them resolved once.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use itertools::Itertools;
use rayon::prelude::*;

use super::{Form, Kind, Meaning, Module, Program, Scope, Site};

/// Expressions that one list may be put together from.
const LARGEST_LIST: usize = 5_000;

#[derive(Clone)]
pub struct Invocation<'a> {
    pub site: Site<'a>,
    /// The library's path of what it calls, or else empty.
    pub path: String,
    /// The repository's own function or class that it calls.
    pub target: Option<Scope<'a>>,
    pub is_script_only: bool,
}

pub struct Code<'a> {
    pub program: &'a Program,
    pub modules: Vec<&'a Module>,
    pub calls: Vec<Invocation<'a>>,
    within: HashMap<Scope<'a>, Vec<usize>>,
    callers: HashMap<Scope<'a>, Vec<usize>>,
    /// What is put into each list or dict after it is made.
    added: HashMap<Site<'a>, Vec<Site<'a>>>,
}

impl<'a> Invocation<'a> {
    pub fn name(&self) -> &'a str {
        self.site.node.last_name()
    }

    /// What it gives for a parameter of the repository's own function or class.
    pub fn given_for(&self, name: &str) -> Option<Site<'a>> {
        let function = self.target?.runs()?;
        let place = function.parameters().iter().position(|parameter| parameter.name == name);
        self.site.keyword(name).or_else(|| self.site.positional().nth(place?))
    }

    fn all_in(scope: Scope<'a>) -> impl Iterator<Item = Self> {
        scope.statements().flat_map(|(statement, value)| {
            value.parts().into_iter().filter(|site| site.callee().is_some()).map(|site| {
                let called = site.called();
                let (target, is_script_only) = (called.definition(), statement.is_script_only);
                Self { site, target, path: called.into_path().unwrap_or_default(), is_script_only }
            })
        })
    }
}

impl<'a> Code<'a> {
    pub fn of(program: &'a Program, modules: Vec<&'a Module>) -> Self {
        let calls: Vec<_> =
            modules.par_iter().flat_map_iter(|module| program.scopes(module).flat_map(Invocation::all_in)).collect();
        let numbered = || calls.iter().enumerate();
        let within = numbered().map(|(index, call)| (call.site.scope, index)).into_group_map();
        let callers = numbered().filter_map(|(index, call)| Some((call.target?, index))).into_group_map();
        let additions = calls.par_iter().filter(|call| ["append", "extend", "insert", "add"].contains(&call.name()));
        let addition =
            |call: &Invocation<'a>| Some((call.site.owner()?.meaning().value()?, call.site.positional().last()?));
        let added = additions.filter_map(addition).collect::<Vec<_>>().into_iter().into_group_map();
        Self { program, modules, calls, within, callers, added }
    }

    pub fn scopes(&self) -> impl Iterator<Item = Scope<'a>> {
        self.modules.iter().flat_map(|module| self.program.scopes(module))
    }

    pub fn expressions(&self) -> impl Iterator<Item = Site<'a>> {
        self.scopes().flat_map(Scope::expressions)
    }

    pub fn libraries(&self) -> impl Iterator<Item = String> {
        self.modules.iter().flat_map(|module| module.libraries())
    }

    pub fn calls_in(&self, scope: Scope<'a>) -> impl Iterator<Item = &Invocation<'a>> {
        self.within.get(&scope).into_iter().flatten().map(|index| &self.calls[*index])
    }

    pub fn calls_to(&self, scope: Scope<'a>) -> impl Iterator<Item = &Invocation<'a>> {
        self.callers.get(&scope).into_iter().flatten().map(|index| &self.calls[*index])
    }

    /// `start`, and the functions that running it can call. A module's script part does not run.
    pub fn run_by(&self, start: Scope<'a>) -> IndexSet<Scope<'a>> {
        let (mut reached, mut next) = (IndexSet::from([start]), 0);
        while let Some(scope) = reached.get_index(next).copied() {
            let targets = self
                .calls_in(scope)
                .filter(|call| !call.is_script_only || !scope.is(Form::Module))
                .filter_map(|call| call.target);
            reached.extend(targets.filter_map(Scope::runs));
            next += 1;
        }
        reached
    }

    /// What the callers of `function` give for a parameter.
    fn given_for(&self, function: Scope<'a>, name: &str) -> Vec<Site<'a>> {
        let called = function.class().filter(|_| function.name() == "__init__").unwrap_or(function);
        let default = function
            .parameters()
            .iter()
            .find(|parameter| parameter.name == name)
            .and_then(|parameter| parameter.default.as_ref());
        self.calls_to(called)
            .filter_map(|call| call.given_for(name))
            .chain(default.map(|default| function.header(default)))
            .collect()
    }

    /// Everything that a list may hold, through nesting, sums, spreads, helpers, parameters and later additions.
    /// A dict counts as one item, unless it is gone through.
    pub fn items(&self, list: Site<'a>) -> Vec<Site<'a>> {
        let (mut items, mut pending, mut seen) = (Vec::new(), vec![list], HashSet::new());
        while let Some(site) = pending.pop().filter(|_| seen.len() < LARGEST_LIST) {
            if seen.insert(site) {
                match self.contents(site) {
                    Some(inner) => pending.extend(inner.into_iter().rev()),
                    None => items.push(site),
                }
            }
        }
        items
    }

    fn contents(&self, written: Site<'a>) -> Option<Vec<Site<'a>>> {
        let site = match written.meaning() {
            Meaning::Parameter(function, parameter) => {
                return Some(self.given_for(function, &parameter.name)).filter(|given| !given.is_empty());
            }
            Meaning::Definition(property) if property.is_property() => {
                return Some(property.returned().collect());
            }
            meaning => meaning.value()?,
        };
        let values = |dict: Site<'a>| {
            Some(dict.entries().into_iter().map(|(_, value)| value).collect_vec()).filter(|values| !values.is_empty())
        };
        let own = match site.kind() {
            Kind::List(parts) | Kind::Sum(parts) => parts.iter().map(|part| site.beside(part)).collect(),
            Kind::Either(parts) => {
                parts.iter().filter(|part| !matches!(part.kind, Kind::Other(_))).map(|part| site.beside(part)).collect()
            }
            Kind::Spread(inner) => vec![site.beside(inner)],
            Kind::Each(parts) => vec![site.beside(parts.first()?)],
            Kind::Constant(serde_json::Value::Null) => Vec::new(),
            Kind::Call(_) => match (site.called().function(), site.node.last_name()) {
                (Some(function), _) => {
                    Some(function.returned().collect_vec()).filter(|returned| !returned.is_empty())?
                }
                (_, "list" | "tuple" | "set" | "sorted") => site.positional().take(1).collect(),
                (_, "cast") => site.positional().skip(1).collect(),
                (_, "values" | "items") => values(site.owner()?)?,
                (_, "copy") => vec![site.owner()?],
                _ => return None,
            },
            _ => return None,
        };
        Some(own.into_iter().chain(self.added.get(&site).into_iter().flatten().copied()).collect())
    }
}
