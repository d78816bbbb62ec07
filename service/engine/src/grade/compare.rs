//! Where two JSON values differ.

use mockyard_spec::{json, run::Difference, words};
use serde_json::Value;

/// The keys that lead to a difference, with what was expected there and what was found.
pub type Place<'a> = (Vec<String>, Option<&'a Value>, Option<&'a Value>);

#[derive(Clone, Copy, PartialEq)]
pub enum Match {
    Whole,
    /// Objects may have more keys than expected, null stands for absent, and `7` in YAML may mean `"7"`.
    Subset,
}

pub fn places<'a>(expected: Option<&'a Value>, actual: Option<&'a Value>, how: Match) -> Vec<Place<'a>> {
    let under = |step: &str, expected, actual| {
        let mut found = places(expected, actual, how);
        found.iter_mut().for_each(|(path, ..)| path.insert(0, step.to_owned()));
        found
    };
    let is_same = match (expected, actual) {
        (Some(Value::Object(wanted)), Some(Value::Object(held))) => {
            let extra = held.keys().filter(|key| how == Match::Whole && !wanted.contains_key(*key));
            return wanted.keys().chain(extra).flat_map(|key| under(key, wanted.get(key), held.get(key))).collect();
        }
        (Some(Value::Array(wanted)), Some(Value::Array(held))) => {
            let item = |index: usize| under(&index.to_string(), wanted.get(index), held.get(index));
            return (0..wanted.len().max(held.len())).flat_map(item).collect();
        }
        (Some(wanted), Some(held)) => {
            json::same(wanted, held) || (how == Match::Subset && json::same_text(wanted, held))
        }
        (Some(Value::Null), None) => how == Match::Subset,
        (expected, actual) => expected.is_none() && actual.is_none(),
    };
    if is_same { Vec::new() } else { vec![(Vec::new(), expected, actual)] }
}

/// `whole` names the value itself.
pub fn describe(whole: &str, (path, expected, actual): &Place) -> Difference {
    let [expected, actual] = [expected, actual].map(|value| value.map(|value| words::clip(&value.to_string(), 300)));
    let path = words::clip(&path.iter().fold(whole.to_owned(), |path, step| path + "." + step), 300);
    Difference { path, expected, actual, seq: None, tool: None }
}

pub fn differences(whole: &str, expected: &Value, actual: &Value) -> Vec<Difference> {
    places(Some(expected), Some(actual), Match::Whole).iter().map(|place| describe(whole, place)).collect()
}

/// What `actual` lacks of `expected`.
pub fn lacking(whole: &str, expected: Option<&Value>, actual: Option<&Value>) -> Vec<Difference> {
    places(expected, actual, Match::Subset).iter().map(|place| describe(whole, place)).collect()
}
