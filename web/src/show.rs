//! Values as the pages write them. The templates escape all of it.

use jiff::Timestamp;
use mockyard_server::EnvironmentRow;
pub use mockyard_spec::json::plain;
use mockyard_spec::{api::State, json::Json, words};
use serde_json::Value;

/// A page stays quick however large a value is. The API has all of it.
const LONGEST_VALUE: usize = 4_000;

pub fn time(at: &Timestamp) -> String {
    at.strftime("%F %R UTC").to_string()
}

pub fn short(hash: &str) -> &str {
    &hash[..hash.floor_char_boundary(8)]
}

pub fn percent(share: &f64) -> String {
    format!("{:.0}%", share * 100.0)
}

pub fn bytes(count: u64) -> String {
    mockyard_spec::limits::size(count as usize)
}

pub fn name(environment: &EnvironmentRow) -> &str {
    if environment.name.is_empty() { &environment.owner.id } else { &environment.name }
}

pub fn state(state: &State) -> &'static str {
    match state {
        State::NeverDeployed => "never deployed",
        State::Deployed => "running",
        State::Stopped => "stopped",
    }
}

/// On one line if that is short.
pub fn value(value: &Value) -> String {
    let line = value.to_string();
    words::clip(&if line.len() <= 80 { line } else { format!("{value:#}") }, LONGEST_VALUE)
}

pub fn json(json: &Json) -> String {
    if json.text().len() > LONGEST_VALUE { words::clip(json.text(), LONGEST_VALUE) } else { value(&json.parse()) }
}

pub fn sentence(text: &str) -> String {
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    // An address keeps its spelling.
    let is_word = text.split(' ').next().is_some_and(|word| word.chars().all(char::is_alphabetic) || word == "sign-up");
    format!("{}{}.", if is_word { first.to_uppercase() } else { first.to_owned() }, rest.trim_end_matches('.'))
        .replace("?.", "?")
}

/// The parts of a message, each with whether it stood in backticks.
pub fn spans(text: impl AsRef<str>) -> Vec<(bool, String)> {
    text.as_ref().split('`').enumerate().map(|(index, part)| (index % 2 == 1, part.to_owned())).collect()
}

pub fn query(key: &str, value: &str) -> String {
    serde_urlencoded::to_string([(key, value)]).expect("a pair of texts")
}
