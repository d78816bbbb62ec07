//! The English in tool, argument and field names.

use heck::ToSnakeCase;
use mockyard_spec::{entity::Entity, tool::Tool, wire::ToolError, words::squash};

use super::operation::Verb;

const VERBS: [(Verb, &[&str]); 6] = [
    (Verb::Get, &["get", "fetch", "read", "retrieve", "lookup", "load", "show", "view", "describe", "check", "find"]),
    (Verb::List, &["list", "browse"]),
    (Verb::Search, &["search", "query", "filter"]),
    (Verb::Create, &["create", "add", "new", "insert", "register", "book", "place", "submit", "open", "schedule"]),
    (Verb::Update, &["update", "set", "modify", "change", "edit", "patch"]),
    (Verb::Delete, &["delete", "remove", "destroy", "erase"]),
];
pub const PREPOSITIONS: [&str; 9] = ["by", "for", "of", "from", "to", "with", "in", "on", "at"];
/// Words that add nothing to the entity that they stand beside.
pub const FILLERS: [&str; 18] = [
    "a",
    "an",
    "the",
    "all",
    "my",
    "current",
    "new",
    "one",
    "single",
    "detail",
    "details",
    "info",
    "information",
    "profile",
    "data",
    "record",
    "records",
    "list",
];

pub fn words(name: &str) -> Vec<String> {
    name.to_snake_case().replace("look_up", "lookup").split('_').map(str::to_owned).collect()
}

pub fn verb(word: &str) -> Option<Verb> {
    VERBS.iter().find(|(_, words)| words.contains(&word)).map(|(verb, _)| *verb)
}

pub fn is_plural_of(plural: &str, singular: &str) -> bool {
    let irregular = [("people", "person"), ("children", "child"), ("indices", "index"), ("analyses", "analysis")];
    let ends = |plural_end: &str, singular_end: &str| {
        plural.strip_suffix(plural_end).is_some_and(|stem| Some(stem) == singular.strip_suffix(singular_end))
    };
    irregular.contains(&(plural, singular)) || ends("s", "") || ends("es", "") || ends("ies", "y") || ends("ves", "f")
}

/// Whether `state` is what `verb` leads to, as `cancelled` is for `cancel`.
pub fn is_past_of(state: &str, verb: &str) -> bool {
    let irregular = [("paid", "pay"), ("sent", "send"), ("frozen", "freeze"), ("held", "hold")];
    let state = state.to_lowercase();
    let doubled = verb.chars().last().map(|last| format!("{last}ed"));
    irregular.contains(&(&state, verb))
        || state.strip_prefix(verb).is_some_and(|end| end == "d" || end == "ed" || Some(end) == doubled.as_deref())
        || verb.strip_suffix('y').is_some_and(|stem| state == format!("{stem}ied"))
}

/// In the descriptor's own words, if it has an error case for this.
pub fn not_found(tool: &Tool, entity: &Entity) -> ToolError {
    let says_so = |message: &&String| {
        message.to_lowercase().contains("not found") && squash(message).contains(&squash(&entity.name))
    };
    let declared = tool
        .descriptor
        .error_cases
        .iter()
        .find_map(|case| Some((case.code.as_deref(), case.message.as_ref().filter(says_so)?)));
    match declared {
        Some((code, message)) => ToolError::new(code.unwrap_or("not_found"), message),
        None => ToolError::new("not_found", format!("{} not found", entity.name)),
    }
}

/// The commonest reading. A word that is no plural is left as it is.
pub fn singular(word: &str) -> String {
    let endings = [
        ("ies", "y"),
        ("sses", "ss"),
        ("xes", "x"),
        ("ches", "ch"),
        ("shes", "sh"),
        ("atuses", "atus"),
        ("ss", "ss"),
        ("us", "us"),
        ("is", "is"),
        ("s", ""),
    ];
    endings
        .iter()
        .find_map(|(plural, one)| Some(format!("{}{one}", word.strip_suffix(plural)?)))
        .unwrap_or_else(|| word.to_owned())
}

/// Whether the tool's name says that it changes nothing.
pub fn only_reads(tool: &str) -> bool {
    words(tool).iter().find_map(|word| verb(word)).is_some_and(|verb| !verb.writes())
}
