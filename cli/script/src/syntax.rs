//! As much of a module as a scan needs, owned, with each name tied to its declaration.

use std::{collections::HashMap, ops::Range, rc::Rc};

use indexmap::IndexMap;
use serde_json::Value;

pub type Expr = Rc<Node>;

pub struct Node {
    pub module: usize,
    pub span: Range<usize>,
    pub kind: Kind,
}

pub enum Kind {
    Literal(Value),
    /// The position of its declaration among the module's symbols, unless it is a global.
    Name(Option<usize>),
    /// A module, by the text that imports it.
    Import(String),
    Member(Expr, String),
    /// With or without `new`.
    Call(Expr, Vec<Expr>),
    List(Vec<Expr>),
    /// A spread has no key.
    Object(Vec<(Option<String>, Expr)>),
    Spread(Expr),
    Sum(Expr, Expr),
    Function(Function),
    /// What it extends, and its members as an object.
    Class(Option<Expr>, Expr),
    Unknown,
}

pub struct Function {
    pub name: Option<String>,
    pub parameters: Vec<Parameter>,
    pub returned: Vec<Expr>,
}

pub struct Parameter {
    /// `None` if it is destructured.
    pub name: Option<String>,
    /// Its type, or else its destructured keys, as the zod schema that would say the same.
    pub schema: Option<Expr>,
}

#[derive(Default)]
pub struct Module {
    pub path: String,
    pub text: String,
    pub bindings: HashMap<usize, (String, Expr)>,
    /// `default` also holds a CommonJS module's `module.exports`.
    pub exports: IndexMap<String, Expr>,
    /// The modules whose exports it passes on.
    pub stars: Vec<String>,
    /// Every call, object, class, member, name, import and text in it, at any depth.
    pub nodes: Vec<Expr>,
    /// What each `throw` throws.
    pub thrown: Vec<Expr>,
    pub functions: Vec<Range<usize>>,
}

impl Node {
    pub fn contains(&self, other: &Self) -> bool {
        self.module == other.module && self.span.start <= other.span.start && other.span.end <= self.span.end
    }

    pub fn is(&self, other: &Self) -> bool {
        self.module == other.module && self.span == other.span
    }
}
