//! A repository's modules, and what an expression in one of them stands for.

use std::{cell::Cell, collections::HashMap, fs, path::Path};

use indexmap::{IndexMap, IndexSet};
use mockyard_authoring::files_under;
use mockyard_spec::{diagnostic::Diagnostic, read::Source};
use oxc::allocator::Allocator;
use serde_json::Value;

use crate::{
    compile::parse,
    lower::lower,
    syntax::{Expr, Kind, Module, Node},
};

const ENDINGS: [&str; 8] = ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"];
const LARGEST: usize = 4 << 20;
/// Of names, members and calls followed at once, which also ends a cycle.
const DEEPEST: usize = 60;

pub struct Program {
    pub modules: Vec<Module>,
    /// For the modules that could not be read, which are empty.
    pub faults: HashMap<usize, Diagnostic>,
    by_path: HashMap<String, usize>,
    /// From tsconfig.json: what an import may start with, and what that stands for.
    aliases: Vec<(String, String)>,
    depth: Cell<usize>,
}

pub fn is_source(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, ending)| ENDINGS.contains(&ending))
}

fn is_the_products(path: &str) -> bool {
    let is_aside = |part: &str| {
        ["test", "tests", "__tests__", "__mocks__", "coverage"].contains(&part)
            || [".test.", ".spec.", ".d.", ".min."].iter().any(|mark| part.contains(mark))
    };
    is_source(path) && !path.split('/').any(is_aside)
}

/// Without `.` and `..`.
fn normal(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !["", "."].contains(part)) {
        if part == ".." {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    parts.join("/")
}

/// It may have comments, and is then read as the JavaScript that it is.
pub fn settings(root: &Path, name: &str) -> Value {
    let (text, arena) = (
        format!(
            "export default {}",
            fs::read_to_string(root.join(name)).unwrap_or_default().trim_start_matches('\u{feff}')
        ),
        Allocator::default(),
    );
    let program = Program::of(
        parse(&arena, "settings.mjs", &text).iter().map(|tree| lower(tree, 0)).collect(),
        HashMap::new(),
        Vec::new(),
    );
    program.modules.first().and_then(|module| program.constant(module.exports.get("default")?)).unwrap_or_default()
}

impl Program {
    fn of(modules: Vec<Module>, faults: HashMap<usize, Diagnostic>, aliases: Vec<(String, String)>) -> Self {
        let by_path = modules.iter().enumerate().map(|(index, module)| (module.path.clone(), index)).collect();
        Self { modules, faults, by_path, aliases, depth: Cell::new(0) }
    }

    pub fn load(root: &Path) -> Self {
        let (mut modules, mut faults, mut arena) = (Vec::new(), HashMap::new(), Allocator::default());
        for path in files_under(root).filter(|path| is_the_products(path)) {
            let bytes = fs::read(root.join(&path))
                .ok()
                .filter(|bytes| bytes.len() <= LARGEST)
                .ok_or_else(|| Diagnostic::error(&path, "this file cannot be read, or is over 4 MiB"));
            let read = bytes.and_then(|bytes| Source::decode(&path, &bytes)).and_then(|source| {
                Ok((lower(&parse(&arena, &path, &source.text)?, modules.len()), source.text.clone()))
            });
            let (module, text) =
                read.map_err(|fault| faults.insert(modules.len(), fault.warning())).unwrap_or_default();
            modules.push(Module { path, text, ..module });
            arena.reset();
        }
        let options = ["tsconfig.json", "jsconfig.json"]
            .map(|name| settings(root, name)["compilerOptions"].clone())
            .into_iter()
            .find(Value::is_object)
            .unwrap_or_default();
        let base = options["baseUrl"].as_str();
        let alias = |(from, to): (&String, &Value)| {
            Some((
                from.trim_end_matches('*').to_owned(),
                format!("{}/{}", base.unwrap_or("."), to[0].as_str()?.trim_end_matches('*')),
            ))
        };
        let aliases = options["paths"]
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(alias)
            .chain(base.map(|base| (String::new(), format!("{base}/"))))
            .collect();
        Self::of(modules, faults, aliases)
    }

    /// The module at a path from the root, written with another ending or none.
    pub fn at(&self, path: &str) -> Option<usize> {
        let path = normal(path);
        let stem = path.rsplit_once('.').filter(|_| is_source(&path)).map_or(path.as_str(), |(stem, _)| stem);
        let guesses = [stem.to_owned(), normal(&format!("{path}/index"))]
            .into_iter()
            .flat_map(|stem| ENDINGS.map(|ending| format!("{stem}.{ending}")));
        [path.clone()].into_iter().chain(guesses).find_map(|path| self.by_path.get(&path).copied())
    }

    fn imported(&self, from: usize, name: &str) -> Option<usize> {
        match name.starts_with('.') {
            true => self.at(&format!("{}/../{name}", self.modules[from].path)),
            false => self
                .aliases
                .iter()
                .find_map(|(start, meaning)| self.at(&format!("{meaning}{}", name.strip_prefix(start)?))),
        }
    }

    /// Those that `start` imports, at any remove, after itself.
    pub fn reached_from(&self, start: usize) -> IndexSet<usize> {
        let (mut reached, mut next) = (IndexSet::from([start]), 0);
        while let Some(index) = reached.get_index(next).copied() {
            reached.extend(self.modules[index].nodes.iter().filter_map(|node| {
                if let Kind::Import(name) = &node.kind { self.imported(index, name) } else { None }
            }));
            next += 1;
        }
        reached
    }

    /// `None` once too much is being followed.
    pub fn deeper<T>(&self, work: impl FnOnce() -> Option<T>) -> Option<T> {
        let depth = self.depth.replace(self.depth.get() + 1);
        let done = (depth < DEEPEST).then(work).flatten();
        self.depth.set(depth);
        done
    }

    pub fn export(&self, index: usize, name: &str) -> Option<Expr> {
        let passed_on = || {
            self.modules[index]
                .stars
                .iter()
                .find_map(|star| self.deeper(|| self.export(self.imported(index, star)?, name)))
        };
        self.modules[index].exports.get(name).cloned().or_else(passed_on)
    }

    /// Follows names, imports, members, and calls of the project's own functions, as far as it can.
    pub fn resolve(&self, expr: &Expr) -> Expr {
        let next = || match &expr.kind {
            Kind::Name(symbol) => {
                self.modules[expr.module].bindings.get(symbol.as_ref()?).map(|(_, value)| value.clone())
            }
            // `require` of a module that assigns `module.exports`.
            Kind::Import(name) => self
                .imported(expr.module, name)
                .filter(|index| {
                    self.modules[*index].exports.len() == 1 && !self.modules[*index].text.contains("export ")
                })
                .and_then(|index| self.export(index, "default")),
            Kind::Member(holder, name) => self.member(holder, name),
            Kind::Call(callee, _) => match &self.resolve(callee).kind {
                Kind::Function(function) => function.returned.last().cloned(),
                _ => None,
            },
            _ => None,
        };
        self.deeper(|| Some(self.resolve(&next()?))).unwrap_or_else(|| expr.clone())
    }

    pub fn member(&self, holder: &Expr, name: &str) -> Option<Expr> {
        if let Kind::Import(source) = &holder.kind {
            let index = self.imported(holder.module, source)?;
            // The default import of a CommonJS module is all of its exports.
            return self
                .export(index, name)
                .or_else(|| self.member(&self.export(index, "default")?, name))
                .or_else(|| (name == "default").then(|| holder.clone()));
        }
        let resolved = self.resolve(holder);
        match &resolved.kind {
            Kind::Import(_) => self.deeper(|| self.member(&resolved, name)),
            Kind::Class(_, members) => self.member(members, name),
            _ => self.entries(&resolved)?.swap_remove(name),
        }
    }

    /// An object's, with its spreads.
    pub fn entries(&self, expr: &Expr) -> Option<IndexMap<String, Expr>> {
        let resolved = self.resolve(expr);
        let entries = match &resolved.kind {
            Kind::Object(entries) => entries,
            Kind::Import(source) => return Some(self.modules[self.imported(resolved.module, source)?].exports.clone()),
            _ => return None,
        };
        let of_entry = |(key, value): &(Option<String>, Expr)| match key {
            Some(key) => IndexMap::from([(key.clone(), value.clone())]),
            None => self.deeper(|| self.entries(value)).unwrap_or_default(),
        };
        Some(entries.iter().flat_map(of_entry).collect())
    }

    /// A list's, with its spreads.
    pub fn items(&self, expr: &Expr) -> Option<Vec<Expr>> {
        let resolved = self.resolve(expr);
        let Kind::List(items) = &resolved.kind else { return None };
        let of_item = |item: &Expr| {
            if let Kind::Spread(list) = &item.kind {
                self.deeper(|| self.items(list)).unwrap_or_default()
            } else {
                vec![item.clone()]
            }
        };
        Some(items.iter().flat_map(of_item).collect())
    }

    /// Its value, if that is JSON and known.
    pub fn constant(&self, expr: &Expr) -> Option<Value> {
        let resolved = self.resolve(expr);
        self.deeper(|| match &resolved.kind {
            Kind::Literal(value) => Some(value.clone()),
            Kind::Sum(left, right) => Some((self.text(left)? + &self.text(right)?).into()),
            Kind::List(_) => self.items(&resolved)?.iter().map(|item| self.constant(item)).collect(),
            Kind::Object(_) => {
                self.entries(&resolved)?.iter().map(|(key, value)| Some((key.clone(), self.constant(value)?))).collect()
            }
            _ => None,
        })
    }

    pub fn text(&self, expr: &Expr) -> Option<String> {
        self.constant(expr)?.as_str().map(str::to_owned)
    }

    /// The package that it comes from, and the names that lead to it there. Calls on the way count for nothing.
    pub fn origin(&self, expr: &Expr) -> Option<(String, Vec<String>)> {
        let resolved = self.resolve(expr);
        self.deeper(|| match &resolved.kind {
            Kind::Import(package) if !package.starts_with('.') && self.imported(resolved.module, package).is_none() => {
                Some((package.clone(), Vec::new()))
            }
            Kind::Member(holder, name) => {
                self.origin(holder).map(|(package, names)| (package, [names, vec![name.clone()]].concat()))
            }
            Kind::Call(callee, _) => self.origin(callee),
            _ => None,
        })
    }

    /// What is written inside it.
    pub fn within<'a>(&'a self, outer: &'a Node) -> impl Iterator<Item = &'a Expr> {
        self.modules[outer.module].nodes.iter().filter(|node| outer.contains(node))
    }

    pub fn at_place(&self, node: &Node, message: impl Into<String>) -> Diagnostic {
        let module = &self.modules[node.module];
        let line_end =
            module.text[node.span.clone()].find('\n').map_or(node.span.end, |length| node.span.start + length);
        Diagnostic::error(&module.path, message).at(&module.text, node.span.start..line_end)
    }
}
