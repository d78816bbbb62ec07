//! YAML with the place of every node, and with numbers kept as they were typed.

use std::{fmt, ops::Range};

use indexmap::IndexMap;
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::{Number, Value};
use serde_saphyr::{Location, MessageFormatter, NonFiniteFloatPolicy, Spanned, UserMessageFormatter};

use crate::limits;

pub type Tree = Spanned<Node>;

pub enum Node {
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    List(Vec<Tree>),
    /// With the span of each key.
    Map(IndexMap<String, (Range<usize>, Tree)>),
}

pub struct SyntaxError {
    pub message: String,
    pub span: Range<usize>,
}

pub fn parse(text: &str) -> Result<Tree, SyntaxError> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        // A node takes at least a byte, so only aliases can pass these budgets.
        budget: serde_saphyr::budget! {
            max_depth: limits::NESTING + 8,
            max_nodes: text.len() + 250_000,
            max_events: 2 * text.len() + 500_000,
            max_total_scalar_bytes: text.len() + 16 * limits::MIB,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| SyntaxError {
        message: UserMessageFormatter.format_message(&error).into_owned(),
        // The scanner's errors count characters only.
        span: error
            .location()
            .and_then(|at| text.char_indices().nth(at.span().offset() as usize))
            .map_or(text.len()..text.len(), |(at, _)| at..at + 1),
    })
}

fn span(location: Location) -> Range<usize> {
    let start = location.span().byte_offset().unwrap_or(0) as usize;
    start..start + location.span().byte_len().unwrap_or(0) as usize
}

pub fn to_value(tree: &Tree, text: &str) -> Value {
    match &tree.value {
        Node::Null => Value::Null,
        Node::Bool(flag) => Value::Bool(*flag),
        Node::Number(parsed) => number(&text[span(tree.defined)], *parsed),
        Node::Text(text) => Value::from(text.as_str()),
        Node::List(items) => items.iter().map(|item| to_value(item, text)).collect(),
        Node::Map(entries) => entries.iter().map(|(key, (_, item))| (key.clone(), to_value(item, text))).collect(),
    }
}

/// Keeps the spelling, so that a field declared as a string can take `1.10` or `+4420` whole.
fn number(typed: &str, parsed: f64) -> Value {
    match typed.parse::<Number>() {
        Ok(number) if number.as_str() == typed || typed.contains('.') => Value::Number(number),
        _ if typed.contains('.') => Value::from(parsed),
        _ => Value::from(typed),
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Key,
    Value,
}

/// The span of `path`, or of as much of it as exists.
pub fn locate(tree: &Tree, path: &[String], target: Target) -> Range<usize> {
    let (mut node, mut key) = (tree, None);
    for step in path {
        (key, node) = match &node.value {
            Node::Map(entries) if entries.contains_key(step) => (Some(entries[step].0.clone()), &entries[step].1),
            Node::List(items) => match step.parse().ok().and_then(|index: usize| items.get(index)) {
                Some(item) => (None, item),
                None => break,
            },
            _ => break,
        };
    }
    let is_block = matches!(node.value, Node::Map(_) | Node::List(_) | Node::Null);
    key.filter(|_| target == Target::Key || is_block).unwrap_or_else(|| span(node.referenced))
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a YAML value")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Node, E> {
        Ok(Node::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Node, E> {
        Ok(Node::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Node, E> {
        Ok(Node::Number(number as f64))
    }

    fn visit_i128<E>(self, number: i128) -> Result<Node, E> {
        Ok(Node::Number(number as f64))
    }

    fn visit_u128<E>(self, number: u128) -> Result<Node, E> {
        Ok(Node::Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Node, E> {
        Ok(Node::Number(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Node, E> {
        Ok(Node::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| access.next_element().transpose()).collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let mut entries = IndexMap::new();
        while let Some(key) = access.next_key::<Spanned<String>>()? {
            // YAML tells `7` from `"7"`; ids and keys here do not.
            if entries.contains_key(&key.value) {
                return Err(serde::de::Error::custom(format!("the key `{}` appears twice", key.value)));
            }
            entries.insert(key.value, (span(key.referenced), access.next_value()?));
        }
        Ok(Node::Map(entries))
    }
}
