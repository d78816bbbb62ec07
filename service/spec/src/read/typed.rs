//! Reads a parsed value as a Rust type, the way people write such files: a number where text
//! is wanted is its text, one item stands for a list of one, and an empty key for an empty block.
//! Every fault carries its path, and every unknown key its nearest known one.

use std::{cell::RefCell, fmt};

use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};
use serde_json::{Value, json};

use crate::{
    json::{self, Problem},
    words,
};

/// Structs that may be written as one scalar, and the key that the scalar stands for.
const SHORTHANDS: [(&str, &str); 10] = [
    ("Http", "route"),
    ("Variable", "values"),
    ("Field", "type"),
    ("Workspace", "name"),
    ("UserSurface", "name"),
    ("Detector", "pattern"),
    ("ErrorCase", "message"),
    ("Turn", "message"),
    ("Pattern", "tool"),
    ("Model", "model"),
];

/// Structs in which an unknown key is an error: a misspelt one would leave a check that cannot fail.
const STRICT: [&str; 4] = ["Expect", "Action", "Check", "Pattern"];

pub struct Reading<T> {
    pub value: Option<T>,
    pub problems: Vec<Problem>,
    /// The complaint of each is a suggestion.
    pub unknown: Vec<Problem>,
}

pub fn read<T: DeserializeOwned>(value: &Value) -> Reading<T> {
    let mut problems: Vec<Problem> = Vec::new();
    let mut pruned = std::borrow::Cow::Borrowed(value);
    // serde stops at the first fault, so each faulty key is dropped in turn to find the next.
    loop {
        let unknown = RefCell::default();
        match T::deserialize(Reader { value: &pruned, trail: None, unknown: &unknown }) {
            Ok(value) => {
                return Reading { value: problems.is_empty().then_some(value), problems, unknown: unknown.take() };
            }
            Err(Fault(problem)) => {
                let go_on = problems.len() < 20 && drop_key(pruned.to_mut(), &problem.path);
                if !problems.iter().any(|earlier| earlier.path.starts_with(&problem.path)) {
                    problems.push(problem);
                }
                if !go_on {
                    return Reading { value: None, problems, unknown: unknown.take() };
                }
            }
        }
    }
}

/// Reads a request's body. There an unknown key is an error.
pub fn from_request<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    let unknown = RefCell::default();
    let read = T::deserialize(Reader { value, trail: None, unknown: &unknown });
    match unknown.take().first() {
        Some(key) => Err(format!("unknown key `{}`; {}", words::clip(&key.path.join("."), 200), key.complaint)),
        None => read.map_err(|Fault(problem)| problem.sentence("the body")),
    }
}

fn drop_key(value: &mut Value, path: &[String]) -> bool {
    let Some((step, rest)) = path.split_first() else { return false };
    match value {
        Value::Object(map) => {
            map.get_mut(step).is_some_and(|child| drop_key(child, rest)) || map.shift_remove(step).is_some()
        }
        Value::Array(items) => {
            step.parse().ok().and_then(|index: usize| items.get_mut(index)).is_some_and(|child| drop_key(child, rest))
        }
        _ => false,
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{}", .0.complaint)]
struct Fault(Problem);

impl de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(Problem::new(message.to_string()))
    }

    fn missing_field(field: &'static str) -> Self {
        Self::custom(format!("needs the key `{field}`"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::custom(format!("gives `{field}` twice, in two spellings"))
    }

    fn unknown_variant(given: &str, known: &'static [&'static str]) -> Self {
        Self::custom(format!("is `{}`; expected {}", words::clip(given, 60), words::one_of(known)))
    }
}

/// The keys that lead to a value, innermost first.
struct Trail<'a>(&'a str, Option<&'a Trail<'a>>);

#[derive(Clone, Copy)]
struct Reader<'a> {
    value: &'a Value,
    trail: Option<&'a Trail<'a>>,
    unknown: &'a RefCell<Vec<Problem>>,
}

impl<'a> Reader<'a> {
    fn mismatch<T>(self, expected: &str) -> Result<T, Fault> {
        Err(de::Error::custom(format!("must be {expected}, not {}", json::describe(self.value))))
    }

    fn text(self) -> Result<String, Fault> {
        match self.value {
            Value::String(text) => Ok(text.clone()),
            Value::Number(_) | Value::Bool(_) => Ok(self.value.to_string()),
            _ => self.mismatch("text"),
        }
    }

    fn child<'de, S: DeserializeSeed<'de>>(self, step: &str, value: &Value, seed: S) -> Result<S::Value, Fault> {
        let trail = Trail(step, self.trail);
        let child = Reader { value, trail: Some(&trail), unknown: self.unknown };
        seed.deserialize(child).map_err(|Fault(problem)| Fault(problem.under(step)))
    }

    fn note_unknown(self, key: &str, known: &[&str]) {
        let note = Problem::new(words::suggest(key, known)).under(key);
        let steps = std::iter::successors(self.trail, |trail| trail.1);
        self.unknown.borrow_mut().push(steps.fold(note, |note, trail| note.under(trail.0)));
    }
}

impl<'de> de::Deserializer<'de> for Reader<'_> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.value.clone().deserialize_any(visitor).map_err(de::Error::custom)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.value.as_bool().map_or_else(|| self.mismatch("`true` or `false`"), |flag| visitor.visit_bool(flag))
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let number = self.value.as_number().and_then(json::whole).and_then(|number| number.try_into().ok());
        number.map_or_else(|| self.mismatch("a whole number, 0 or more"), |number| visitor.visit_u64(number))
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.value.as_f64().map_or_else(|| self.mismatch("a number"), |number| visitor.visit_f64(number))
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_string(self.text()?)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, known: &[&str], visitor: V) -> Result<V::Value, Fault> {
        let given = self.text()?;
        let variant = known.iter().find(|name| name.eq_ignore_ascii_case(&given)).map_or(&*given, |name| name);
        visitor.visit_enum(variant.into_deserializer())
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let items = match self.value {
            Value::Array(items) => items.as_slice(),
            Value::Null => &[],
            Value::Object(_) => return self.mismatch("a list"),
            one => std::slice::from_ref(one),
        };
        visitor.visit_seq(Items { parent: self, items: items.iter().enumerate() })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let empty = json::Object::new();
        let map = match self.value {
            Value::Object(map) => map,
            Value::Null => &empty,
            Value::Array(items) if items.is_empty() => &empty,
            _ => return self.mismatch("a mapping"),
        };
        visitor.visit_map(Entries { parent: self, entries: map.iter(), current: None })
    }

    fn deserialize_struct<V: Visitor<'de>>(self, name: &str, known: &[&str], visitor: V) -> Result<V::Value, Fault> {
        let shorthand = SHORTHANDS.iter().find(|(short, _)| *short == name);
        if let (Some((_, key)), Ok(text)) = (shorthand, self.text()) {
            return Reader { value: &json!({ *key: text }), ..self }.deserialize_map(visitor);
        }
        if let Some((_, key)) = shorthand.filter(|_| self.value.as_array().is_some_and(|items| !items.is_empty())) {
            return match *key {
                "values" => Reader { value: &json!({ *key: self.value }), ..self }.deserialize_map(visitor),
                _ => self.mismatch("one name, or a mapping"),
            };
        }
        let mut entries = self.value.as_object().into_iter().flatten();
        if let Some((key, _)) =
            entries.find(|(key, value)| value.is_null() && (name == "Check" || (name == "Expect" && *key == "actions")))
        {
            return Err(Fault(Problem::new("has no value").under(key)));
        }
        let keys = self.value.as_object().into_iter().flat_map(json::Object::keys);
        for key in keys.filter(|key| !known.contains(&key.as_str())).take(100) {
            if STRICT.contains(&name) {
                return Err(Fault(
                    Problem::new(format!("is an unknown key; {}", words::suggest(key, known))).under(key),
                ));
            }
            self.note_unknown(key, known);
        }
        self.deserialize_map(visitor)
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 f32 char str bytes byte_buf unit unit_struct tuple tuple_struct identifier
    }
}

struct Items<'a> {
    parent: Reader<'a>,
    items: std::iter::Enumerate<std::slice::Iter<'a, Value>>,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Fault> {
        self.items.next().map(|(index, item)| self.parent.child(&index.to_string(), item, seed)).transpose()
    }
}

struct Entries<'a> {
    parent: Reader<'a>,
    entries: serde_json::map::Iter<'a>,
    current: Option<(&'a String, &'a Value)>,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Fault> {
        self.current = self.entries.next();
        self.current.map(|(key, _)| seed.deserialize(key.as_str().into_deserializer())).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        let (key, value) = self.current.expect("serde asks for a key before its value");
        self.parent.child(key, value, seed)
    }
}
