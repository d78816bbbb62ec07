//! JSON as Mockyard treats it: exact numbers, compared by value.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Number, Value, value::RawValue};

use crate::{limits, words};

pub type Object = serde_json::Map<String, Value>;

/// Room for most records.
const USUAL_BYTES: usize = 2_048;

/// JSON kept as text, so that records and results pass through without being parsed.
#[derive(Clone, Debug)]
pub struct Json(Box<RawValue>);

impl Json {
    pub fn of(value: &impl Serialize) -> Self {
        Self::try_of(value).expect("Mockyard's own types serialize as JSON")
    }

    pub fn try_of(value: &impl Serialize) -> serde_json::Result<Self> {
        text_of(value, USUAL_BYTES).map(Self::from_trusted)
    }

    /// For text that serde_json wrote. Checking it again would cost a twentieth of a call.
    #[expect(unsafe_code, reason = "skipping that check")]
    pub fn from_trusted(text: String) -> Self {
        // SAFETY: it was serialized by serde_json, in this program.
        Self(unsafe { RawValue::from_string_unchecked(text) })
    }

    pub fn text(&self) -> &str {
        self.0.get()
    }

    pub fn parse(&self) -> Value {
        parse_trusted(self.text())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            self.0.serialize(serializer)
        } else {
            serializer.serialize_str(self.text())
        }
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            Box::deserialize(deserializer).map(Self)
        } else {
            // The only such format is that between the server and its workers.
            String::deserialize(deserializer).map(Self::from_trusted)
        }
    }
}

/// Starts with room for `bytes`, as a buffer that grows from nothing is copied at each doubling.
pub fn text_of(value: &impl Serialize, bytes: usize) -> serde_json::Result<String> {
    let mut text = Vec::with_capacity(bytes);
    serde_json::to_writer(&mut text, value)?;
    Ok(String::from_utf8(text).expect("JSON is text"))
}

/// Parses text that Mockyard wrote itself, after checking its nesting.
pub fn parse_trusted(text: &str) -> Value {
    serde_json::from_str(text).expect("stored JSON was checked when it entered")
}

/// For `deserialize_with`: tells a `null` that is present from a key that is absent.
pub fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

/// What is wrong with a value, and where in it.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub path: Vec<String>,
    /// Reads on from the name of the place: "must be an integer".
    pub complaint: String,
}

impl Problem {
    pub fn new(complaint: impl Into<String>) -> Self {
        Self { path: Vec::new(), complaint: complaint.into() }
    }

    #[must_use]
    pub fn under(mut self, step: impl ToString) -> Self {
        self.path.insert(0, step.to_string());
        self
    }

    /// `kind` is what the known names are of, such as "tool".
    pub fn unless_known<'a>(
        name: &str,
        kind: &str,
        known: impl Iterator<Item = &'a String> + Clone,
    ) -> Result<(), Self> {
        let is_known = known.clone().any(|known| known == name);
        is_known.ok_or_else(|| Self::new(format!("names the unknown {kind} `{name}`; {}", words::suggest(name, known))))
    }

    /// The whole sentence. `whole` names the value itself.
    pub fn sentence(&self, whole: &str) -> String {
        if self.path.is_empty() {
            format!("{whole} {}", self.complaint)
        } else {
            format!("`{}` {}", words::clip(&self.path.join("."), 200), self.complaint)
        }
    }
}

pub fn is_too_deep(value: &Value) -> bool {
    fn deeper_than(value: &Value, levels: usize) -> bool {
        match value {
            Value::Array(items) => levels == 0 || items.iter().any(|item| deeper_than(item, levels - 1)),
            Value::Object(map) => levels == 0 || map.values().any(|item| deeper_than(item, levels - 1)),
            _ => false,
        }
    }
    deeper_than(value, limits::NESTING)
}

pub const RESERVED: &str = "has a key that starts with `$serde_json::`, which is reserved";

/// The parser would take such an object for something else.
pub fn is_reserved(key: &str) -> bool {
    key.starts_with("$serde_json::")
}

pub fn too_deep() -> String {
    format!("is nested more than {} levels deep", limits::NESTING)
}

/// Gives each number its one spelling, and refuses what would not survive the trip.
pub fn normalize(value: &mut Value) -> Result<(), Problem> {
    fn walk(value: &mut Value) -> Result<(), Problem> {
        match value {
            Value::Number(number) => normalize_number(number),
            Value::Array(items) => (items.iter_mut().enumerate())
                .try_for_each(|(index, item)| walk(item).map_err(|problem| problem.under(index))),
            Value::Object(map) if map.keys().any(|key| is_reserved(key)) => Err(Problem::new(RESERVED)),
            Value::Object(map) => {
                map.iter_mut().try_for_each(|(key, item)| walk(item).map_err(|problem| problem.under(key)))
            }
            _ => Ok(()),
        }
    }
    if is_too_deep(value) {
        return Err(Problem::new(too_deep()));
    }
    walk(value)
}

fn normalize_number(number: &mut Number) -> Result<(), Problem> {
    let text = number.as_str();
    if number.is_i64() || number.is_u64() {
        return Ok(());
    }
    let exact = (number.as_f64()).filter(|double| text.contains(['.', 'e', 'E']) && spells(text, *double));
    *number = exact.and_then(Number::from_f64).ok_or_else(|| {
        let shown = words::clip(text, 40);
        Problem::new(format!("is {shown}, which no 64-bit integer or double holds exactly; give it as a string"))
    })?;
    Ok(())
}

/// Whether `text` is `double` written out to some precision, rather than a finer number.
fn spells(text: &str, double: f64) -> bool {
    fn digits(text: &str) -> String {
        let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
        mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
    }
    if text.len() <= f64::DIGITS as usize && double.is_normal() {
        return true;
    }
    let given = digits(text);
    // No double has more than 767 significant digits.
    let precision = given.len().saturating_sub(1).min(767);
    given == digits(&format!("{double:e}")) || given == digits(&format!("{double:.precision$e}"))
}

/// The number as an integer, if its value is one: 25.0 counts.
pub fn whole(number: &Number) -> Option<i128> {
    let from_double = || {
        let double = number.as_f64()?;
        (double.fract() == 0.0 && double >= i64::MIN as f64 && double < u64::MAX as f64).then_some(double as i128)
    };
    number.as_i128().or_else(from_double)
}

/// Equality by value: 25.0 is 25, and the order of keys does not matter.
pub fn same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => match (whole(left), whole(right)) {
            (None, None) => left.as_f64() == right.as_f64(),
            (left, right) => left == right,
        },
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, left)| right.get(key).is_some_and(|right| same(left, right)))
        }
        _ => left == right,
    }
}

/// Whether they are scalars that read alike, as `7` and `"7"` do.
pub fn same_text(left: &Value, right: &Value) -> bool {
    scalar_text(left).is_some_and(|text| Some(text) == scalar_text(right))
}

/// A scalar as text, the same for all that compare equal as ids.
pub fn scalar_text(value: &Value) -> Option<std::borrow::Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Number(number) => Some(whole(number).map_or_else(|| number.as_str().into(), |n| n.to_string().into())),
        Value::Bool(flag) => Some(flag.to_string().into()),
        _ => None,
    }
}

/// Text as it is, and anything else as JSON.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Names a value for "must be …, not …".
pub fn describe(value: &Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Bool(flag) => format!("the boolean {flag}"),
        Value::Number(number) => format!("the number {}", words::clip(number.as_str(), 40)),
        Value::String(text) => format!("the string {}", Value::from(words::clip(text, 60))),
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "an object".to_owned(),
    }
}

pub fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(Object::is_empty)
}

/// A mapping without the keys that hold nothing.
pub fn filled(mapping: Value) -> Value {
    filled_but(&[], mapping)
}

/// `kept` are keys that say something even when empty, as `args: {}` does.
pub fn filled_but(kept: &[&str], mut mapping: Value) -> Value {
    mapping
        .as_object_mut()
        .into_iter()
        .for_each(|keys| keys.retain(|key, value| kept.contains(&key.as_str()) || !is_empty(value)));
    mapping
}
