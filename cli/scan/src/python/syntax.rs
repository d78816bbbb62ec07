//! As much of a Python file as the scan needs: its scopes, what each binds, and its expressions. Control flow is flattened.

use std::ops::Range;

use indexmap::IndexMap;
use serde_json::Value;

pub struct Node {
    pub span: Range<usize>,
    pub kind: Kind,
}

pub enum Kind {
    Name(String),
    Attribute(Box<Node>, String),
    Call(Box<Call>),
    Index(Box<Node>, Vec<Node>),
    Text(String),
    /// An f-string.
    Template(Vec<Node>),
    /// A number, a boolean or `None`.
    Constant(Value),
    /// Also a tuple or a set.
    List(Vec<Node>),
    /// `**spread` has no key.
    Dict(Vec<(Option<Node>, Node)>),
    Spread(Box<Node>),
    Sum(Vec<Node>),
    /// `a or b`, and `a if test else b`.
    Either(Vec<Node>),
    /// `a | b`.
    Union(Vec<Node>),
    /// A comprehension: what it goes through, then its other parts.
    Each(Vec<Node>),
    Other(Vec<Node>),
}

pub struct Call {
    pub callee: Node,
    pub positional: Vec<Node>,
    /// `**spread` has no name.
    pub keywords: Vec<(Option<String>, Node)>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Form {
    #[default]
    Module,
    Class,
    Function,
}

#[derive(Default)]
pub struct Block {
    pub form: Form,
    pub name: String,
    pub span: Range<usize>,
    pub parent: Option<usize>,
    pub doc: Option<String>,
    pub is_async: bool,
    /// It is defined under `if __name__ == "__main__"`.
    pub is_script_only: bool,
    /// These, and the parameters' annotations and defaults, are evaluated in the parent.
    pub decorators: Vec<Node>,
    pub bases: Vec<Node>,
    pub returns: Option<Node>,
    pub parameters: Vec<Parameter>,
    pub takes_keywords: bool,
    /// `total=False`.
    pub is_partial: bool,
    /// Each with the offset from which it holds.
    pub bindings: IndexMap<String, Vec<(usize, Binding)>>,
    pub statements: Vec<Statement>,
}

pub struct Parameter {
    pub name: String,
    pub annotation: Option<Node>,
    pub default: Option<Node>,
}

/// Each holds an index: of the file's imports or blocks, or of the block's statements or parameters.
#[derive(Clone, Copy)]
pub enum Binding {
    Import(usize),
    Block(usize),
    Statement(usize),
    Parameter(usize),
    Opaque,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Effect,
    Test,
    Return,
    Raise,
}

pub struct Statement {
    pub role: Role,
    pub target: Option<Node>,
    pub annotation: Option<Node>,
    pub value: Option<Node>,
    /// The statement that tests whether this one runs.
    pub condition: Option<usize>,
    pub is_script_only: bool,
}

pub struct Import {
    /// The dots of a relative import.
    pub level: u32,
    pub path: Vec<String>,
    /// How much of the path the name is bound to: `import a.b` binds `a`.
    pub bound: usize,
    pub is_star: bool,
}

#[derive(Default)]
pub struct Syntax {
    /// The module's own is first.
    pub blocks: Vec<Block>,
    pub imports: Vec<Import>,
}

impl Node {
    /// This node and all within it, outermost first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match &self.kind {
            Kind::Name(_) | Kind::Text(_) | Kind::Constant(_) => {}
            Kind::Attribute(inner, _) | Kind::Spread(inner) => inner.walk(visit),
            Kind::Call(call) => {
                let arguments = call.positional.iter().chain(call.keywords.iter().map(|(_, value)| value));
                [&call.callee].into_iter().chain(arguments).for_each(|part| part.walk(visit));
            }
            Kind::Index(of, keys) => [&**of].into_iter().chain(keys).for_each(|part| part.walk(visit)),
            Kind::Dict(items) => {
                items.iter().flat_map(|(key, value)| key.iter().chain([value])).for_each(|part| part.walk(visit));
            }
            Kind::Template(parts)
            | Kind::List(parts)
            | Kind::Sum(parts)
            | Kind::Either(parts)
            | Kind::Union(parts)
            | Kind::Each(parts)
            | Kind::Other(parts) => parts.iter().for_each(|part| part.walk(visit)),
        }
    }

    /// The name as it is written last: `c` of `a.b.c`, `a.c()` or `c[int]`.
    pub fn last_name(&self) -> &str {
        match &self.kind {
            Kind::Name(name) | Kind::Attribute(_, name) => name,
            Kind::Call(call) => call.callee.last_name(),
            Kind::Index(of, _) => of.last_name(),
            _ => "",
        }
    }

    pub fn literal(&self) -> Option<&str> {
        if let Kind::Text(text) = &self.kind { Some(text) } else { None }
    }
}

impl Statement {
    pub fn assigned_name(&self) -> Option<&str> {
        if let Kind::Name(name) = &self.target.as_ref()?.kind { Some(name) } else { None }
    }
}
