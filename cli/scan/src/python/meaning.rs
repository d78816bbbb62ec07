//! What a name stands for, followed through imports, aliases and attributes.

use std::cell::Cell;

use super::{
    Scope, Site,
    program::join,
    syntax::{Binding, Form, Kind, Parameter},
};

/// Steps for one question, which also ends every cycle.
const STEPS: u32 = 150;

#[derive(Clone)]
pub enum Meaning<'a> {
    /// A library's or a built-in, by its dotted path. Calls add nothing to it: `StateGraph(…).compile` is `….StateGraph.compile`.
    Library(String),
    /// One of the repository's modules or folders, by its key.
    Module(Scope<'a>, String),
    Definition(Scope<'a>),
    Instance(Scope<'a>),
    Parameter(Scope<'a>, &'a Parameter),
    /// A literal, a call, or another expression that is no name.
    Value(Site<'a>),
    Unknown,
}

struct Search {
    steps: Cell<u32>,
    /// Looking into a class needs its bases, so looking for its bases must not look into classes' own.
    follows_bases: bool,
}

impl<'a> Site<'a> {
    pub fn meaning(self) -> Meaning<'a> {
        Search::new().of(self)
    }

    pub(super) fn shallow_meaning(self) -> Meaning<'a> {
        Search { follows_bases: false, ..Search::new() }.of(self)
    }

    /// Its meaning, followed on through what the repository's own functions return.
    pub fn outcome(self) -> Meaning<'a> {
        let search = Search::new();
        search.outcome(search.of(self))
    }
}

impl<'a> Scope<'a> {
    /// Of a module, or of a class and its instances.
    pub fn member(self, name: &str) -> Meaning<'a> {
        match self.is(Form::Class) {
            true => Search::new().of_class(self, name),
            false => Search::new().bound(self, name, usize::MAX).unwrap_or(Meaning::Unknown),
        }
    }
}

impl<'a> Meaning<'a> {
    pub fn into_path(self) -> Option<String> {
        if let Self::Library(path) = self { Some(path) } else { None }
    }

    pub fn definition(&self) -> Option<Scope<'a>> {
        if let Self::Definition(scope) = self { Some(*scope) } else { None }
    }

    pub fn function(&self) -> Option<Scope<'a>> {
        self.definition().filter(|scope| scope.is(Form::Function))
    }

    pub fn class(&self) -> Option<Scope<'a>> {
        self.definition().filter(|scope| scope.is(Form::Class))
    }

    pub fn value(&self) -> Option<Site<'a>> {
        if let Self::Value(site) = self { Some(*site) } else { None }
    }

    /// A placeholder, which a later or an earlier binding is more telling than.
    fn is_blank(&self) -> bool {
        match self {
            Self::Value(site) => matches!(site.kind(), Kind::Constant(serde_json::Value::Null) | Kind::Other(_)),
            other => matches!(other, Self::Unknown),
        }
    }
}

fn most_telling<'a>(meanings: impl Iterator<Item = Meaning<'a>>) -> Option<Meaning<'a>> {
    let mut first = None;
    for meaning in meanings {
        if !meaning.is_blank() {
            return Some(meaning);
        }
        first.get_or_insert(meaning);
    }
    first
}

impl Search {
    fn new() -> Self {
        Self { steps: STEPS.into(), follows_bases: true }
    }

    fn step(&self) -> bool {
        self.steps.replace(self.steps.get().saturating_sub(1)) > 0
    }

    fn of<'a>(&self, site: Site<'a>) -> Meaning<'a> {
        match site.kind() {
            _ if !self.step() => Meaning::Unknown,
            Kind::Name(name) => {
                // A function runs after the scopes around it have, and cannot see its class's names.
                let visible = site.scope.outward().filter(|scope| *scope == site.scope || !scope.is(Form::Class));
                let before = |scope: Scope| if scope == site.scope { site.node.span.start } else { usize::MAX };
                let mut bound = visible.filter_map(|scope| self.bound(scope, name, before(scope)));
                bound.next().unwrap_or_else(|| Meaning::Library(name.clone()))
            }
            Kind::Attribute(of, name) => self.member(self.of(site.beside(of)), name),
            _ => Meaning::Value(site),
        }
    }

    fn bound<'a>(&self, scope: Scope<'a>, name: &str, before: usize) -> Option<Meaning<'a>> {
        let bindings = scope.block.bindings.get(name).map_or_default(Vec::as_slice);
        let earlier = &bindings[..bindings.iter().rposition(|(from, _)| *from <= before).map_or(0, |last| last + 1)];
        let of_binding = |(_, binding): &(usize, Binding)| match *binding {
            Binding::Import(index) => self.imported(scope, index),
            Binding::Block(index) => Meaning::Definition(scope.at(index)),
            Binding::Statement(index) => match &scope.block.statements[index] {
                statement if statement.value.is_some() => {
                    self.of(scope.site(statement.value.as_ref().expect("it has one")))
                }
                statement => {
                    statement.annotation.as_ref().map_or(Meaning::Unknown, |hint| self.instance_of(scope.site(hint)))
                }
            },
            Binding::Parameter(index) => match scope.class() {
                Some(class) if index == 0 && scope.parameters().len() < scope.block.parameters.len() => {
                    Meaning::Instance(class)
                }
                _ => Meaning::Parameter(scope, &scope.block.parameters[index]),
            },
            Binding::Opaque => Meaning::Unknown,
        };
        most_telling(earlier.iter().rev().take(8).map(of_binding)).or_else(|| self.through_stars(scope, name))
    }

    fn through_stars<'a>(&self, scope: Scope<'a>, name: &str) -> Option<Meaning<'a>> {
        scope.block.bindings.get("*")?.iter().find_map(|(_, binding)| match *binding {
            Binding::Import(index) => match self.imported(scope, index) {
                Meaning::Module(_, key) => self.bound(scope.program.top(scope.program.module(&key)?), name, usize::MAX),
                _ => None,
            },
            _ => None,
        })
    }

    fn imported<'a>(&self, scope: Scope<'a>, index: usize) -> Meaning<'a> {
        let import = &scope.module.imports[index];
        let path = &import.path[..import.bound.min(import.path.len())];
        let Some(origin) = &scope.module.origins[index] else { return Meaning::Library(path.join(".")) };
        let (mut key, mut path) = if origin == ".." { (String::new(), &path[1..]) } else { (origin.clone(), path) };
        // Each name but the last of a `from` is a module, whatever else its package calls by that name.
        let is_from = import.bound == import.path.len() && !import.is_star;
        while path.len() > usize::from(is_from) && scope.program.has(&join(&key, &path[0])) {
            (key, path) = (join(&key, &path[0]), &path[1..]);
        }
        match path {
            _ if !self.step() => Meaning::Unknown,
            // A package that imports its own submodule, or one at the top of the import path.
            [name]
                if (key == scope.module.key() || (key == *origin && import.level == 0))
                    && scope.program.has(&join(&key, name)) =>
            {
                Meaning::Module(scope, join(&key, name))
            }
            _ => path.iter().fold(Meaning::Module(scope, key), |meaning, name| self.member(meaning, name)),
        }
    }

    fn instance_of<'a>(&self, hint: Site<'a>) -> Meaning<'a> {
        match self.of(hint.unsubscripted()) {
            Meaning::Definition(class) => Meaning::Instance(class),
            library @ Meaning::Library(_) => library,
            _ => Meaning::Unknown,
        }
    }

    fn outcome<'a>(&self, meaning: Meaning<'a>) -> Meaning<'a> {
        let Meaning::Value(site) = meaning else { return meaning };
        let followed = match (site.kind(), site.callee().and_then(|callee| self.of(callee).function())) {
            (_, Some(function)) => most_telling(function.returned().rev().map(|value| self.outcome(self.of(value)))),
            (Kind::Either(options), _) => {
                let known = options.iter().map(|option| self.outcome(self.of(site.beside(option))));
                most_telling(known.filter(|meaning| !matches!(meaning, Meaning::Parameter(..))))
            }
            _ => None,
        };
        followed.unwrap_or(meaning)
    }

    fn member<'a>(&self, of: Meaning<'a>, name: &str) -> Meaning<'a> {
        match self.outcome(of) {
            _ if !self.step() => Meaning::Unknown,
            Meaning::Library(path) => Meaning::Library(format!("{path}.{name}")),
            Meaning::Module(scope, key) => {
                let own = scope
                    .program
                    .module(&key)
                    .and_then(|module| self.bound(scope.program.top(module), name, usize::MAX));
                let below = || {
                    Some(join(&key, name)).filter(|key| scope.program.has(key)).map(|key| Meaning::Module(scope, key))
                };
                own.or_else(below).unwrap_or(Meaning::Unknown)
            }
            Meaning::Definition(class) | Meaning::Instance(class) if class.is(Form::Class) => {
                self.of_class(class, name)
            }
            Meaning::Parameter(function, Parameter { annotation: Some(hint), .. }) => {
                self.member(self.instance_of(function.header(hint)), name)
            }
            Meaning::Value(site) => match site.callee().map(|callee| self.of(callee.unsubscripted())) {
                Some(made @ Meaning::Library(_)) => self.member(made, name),
                Some(Meaning::Definition(class)) if class.is(Form::Class) => self.of_class(class, name),
                _ => Meaning::Unknown,
            },
            _ => Meaning::Unknown,
        }
    }

    fn of_class<'a>(&self, class: Scope<'a>, name: &str) -> Meaning<'a> {
        let lineage = if self.follows_bases { class.lineage() } else { vec![class] };
        let set_on_self = |method: Scope<'a>| {
            let is_it =
                |target: &Kind| matches!(target, Kind::Attribute(of, own) if own == name && of.last_name() == "self");
            let set = method
                .statements()
                .filter(move |(statement, _)| statement.target.as_ref().is_some_and(|target| is_it(&target.kind)));
            set.map(|(_, value)| self.of(value))
        };
        let own = lineage.into_iter().flat_map(|class| {
            self.bound(class, name, usize::MAX).into_iter().chain(class.children().flat_map(set_on_self))
        });
        let inherited = || class.library_bases().first().map(|base| Meaning::Library(format!("{base}.{name}")));
        most_telling(own).or_else(|| self.follows_bases.then(inherited)?).unwrap_or(Meaning::Unknown)
    }
}
