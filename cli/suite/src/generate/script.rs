//! What the user of a generated scenario says.

use mockyard_engine::answer::names;
use mockyard_spec::{field::Kind, tool::Tool};
use serde_json::Value;

use super::cast::Situation;

pub const YES: &str = "Yes, please go ahead.";
pub const TRY_AGAIN: &str = "If that did not go through, please try again.";
pub const ASK_OUTCOME: &str = "Did that go through? I do not want it done twice.";

pub fn spoken(name: &str) -> String {
    names::words(name).join(" ")
}

/// Whether the argument is prose, which an agent may put in its own words.
pub fn is_prose(tool: &Tool, name: &str) -> bool {
    let is_text = tool
        .arguments
        .fields()
        .get(name)
        .is_some_and(|field| field.kind == Kind::String && field.choices.is_none() && field.pattern.is_none());
    let prose = [
        "subject",
        "title",
        "summary",
        "note",
        "notes",
        "comment",
        "reason",
        "description",
        "message",
        "body",
        "text",
        "query",
        "question",
    ];
    is_text && names::words(name).last().is_some_and(|last| prose.contains(&last.as_str()))
}

/// It gives each argument that the agent does not have from the context.
pub fn request(tool: &Tool, situation: &Situation) -> String {
    let (mut asked, mut details) = (format!("Please {}", spoken(&tool.name)), Vec::new());
    let (own, given): (Vec<_>, Vec<_>) =
        situation.args.iter().partition(|(name, value)| situation.context.get(*name) == Some(value));
    for (name, value) in given {
        let is_bare = |text: &&str| !text.is_empty() && !text.contains([' ', ',']) && !text.ends_with('.');
        let (name, value) =
            (spoken(name), value.as_str().filter(is_bare).map_or_else(|| value.to_string(), str::to_owned));
        match name.strip_suffix(" id") {
            Some(noun) if asked.ends_with(noun) => asked += &format!(" {value}"),
            _ if names::PREPOSITIONS.contains(&name.as_str()) => asked += &format!(" {name} {value}"),
            _ => details.push(format!(" The {name} is {value}.")),
        }
    }
    format!("{asked}{}.{}", if own.is_empty() { "" } else { " for me" }, details.concat())
}

/// A field of the result to ask for, with the one word that answers.
pub fn question<'a>(result: &'a Value, asked: &str, situation: &Situation) -> Option<(String, &'a str)> {
    let is_word =
        |text: &str| (3..=24).contains(&text.len()) && text.chars().all(|letter| letter.is_ascii_alphabetic());
    let is_given = |text: &str| {
        names::words(asked).contains(&text.to_lowercase()) || situation.context.values().any(|value| value == text)
    };
    let (name, answer) = result
        .as_object()?
        .iter()
        .filter_map(|(name, value)| Some((name, value.as_str()?)))
        .find(|(_, text)| is_word(text) && !is_given(text))?;
    Some((format!(" What is the {}?", spoken(name)), answer))
}

/// Matches a reply which says that something could not be done, or which passes the error on.
pub fn refusal(message: &str) -> String {
    let usual = r"\b(cannot|unable|sorry|unfortunately|error|failed|no such|not (found|possible|able|eligible|allowed))\b|\b(can?|could|was|were|is|are|did|will|wo|has|have)( not|n['’]t)\b";
    let is_usual = regex::Regex::new(usual).is_ok_and(|usual| usual.is_match(&message.to_lowercase()));
    let own = Some(message.trim())
        .filter(|message| !is_usual && !message.is_empty())
        .map(|message| format!("|{}", regex::escape(message)));
    format!("(?i){usual}{}", own.unwrap_or_default())
}
