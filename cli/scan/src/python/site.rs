//! An expression, in its scope.

use std::hash::{Hash, Hasher};

use mockyard_spec::diagnostic::Diagnostic;

use super::{
    Meaning, Scope,
    syntax::{Call, Kind, Node},
};

#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub scope: Scope<'a>,
    pub node: &'a Node,
}

impl PartialEq for Site<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.node, other.node)
    }
}

impl Eq for Site<'_> {}

impl Hash for Site<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.node, state);
    }
}

impl<'a> Site<'a> {
    pub fn kind(self) -> &'a Kind {
        &self.node.kind
    }

    pub fn beside(self, node: &'a Node) -> Self {
        Self { node, ..self }
    }

    pub fn source(self) -> &'a str {
        self.scope.module.text.get(self.node.span.clone()).unwrap_or_default()
    }

    /// Itself, and every expression within it.
    pub fn parts(self) -> Vec<Self> {
        let mut parts = Vec::new();
        self.node.walk(&mut |node| parts.push(self.beside(node)));
        parts
    }

    /// `Agent` of `Agent[Context]`.
    pub fn unsubscripted(self) -> Self {
        if let Kind::Index(of, _) = self.kind() { self.beside(of) } else { self }
    }

    pub fn subscripts(self) -> Vec<Self> {
        if let Kind::Index(_, keys) = self.kind() {
            keys.iter().map(|key| self.beside(key)).collect()
        } else {
            Vec::new()
        }
    }

    fn call(self) -> Option<&'a Call> {
        if let Kind::Call(call) = self.kind() { Some(call) } else { None }
    }

    pub fn callee(self) -> Option<Self> {
        Some(self.beside(&self.call()?.callee))
    }

    /// `a` of `a.b`, `a.b()` and `a["b"]`.
    pub fn owner(self) -> Option<Self> {
        match self.callee().unwrap_or(self).kind() {
            Kind::Attribute(of, _) | Kind::Index(of, _) => Some(self.beside(of)),
            _ => None,
        }
    }

    /// The key of `a["key"]` or `a.get("key")`, with whether it must be there.
    pub fn key_read(self) -> Option<(&'a str, bool)> {
        match self.kind() {
            Kind::Index(_, keys) => Some((keys.first()?.literal()?, true)),
            Kind::Call(call) if call.callee.last_name() == "get" => Some((call.positional.first()?.literal()?, false)),
            _ => None,
        }
    }

    pub fn positional(self) -> impl Iterator<Item = Self> {
        self.call().into_iter().flat_map(|call| &call.positional).map(move |node| self.beside(node))
    }

    pub fn keywords(self) -> impl Iterator<Item = (&'a str, Self)> {
        let keywords = self.call().into_iter().flat_map(|call| &call.keywords);
        keywords.filter_map(move |(name, value)| Some((name.as_deref()?, self.beside(value))))
    }

    pub fn keyword(self, name: &str) -> Option<Self> {
        self.keywords().find(|(given, _)| *given == name).map(|(_, value)| value)
    }

    /// The first that is given of `places`, each a keyword or a position such as `"0"`.
    pub fn argument(self, places: &[&str]) -> Option<Self> {
        places
            .iter()
            .find_map(|place| place.parse().map_or_else(|_| self.keyword(place), |index| self.positional().nth(index)))
    }

    /// What a call calls, or what a bare decorator is.
    pub fn called(self) -> Meaning<'a> {
        self.callee().unwrap_or(self).unsubscripted().meaning()
    }

    /// The same as a library's path, or else empty.
    pub fn called_path(self) -> String {
        self.called().into_path().unwrap_or_default()
    }

    pub fn finding(self, message: String, next: impl Into<String>) -> Diagnostic {
        self.scope.module.finding(self.node.span.clone(), message, next)
    }
}
