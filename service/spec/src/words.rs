//! Phrases that messages share.

use std::fmt::Display;

/// The known name that `unknown` is most likely a slip for.
pub fn nearest<S: AsRef<str>>(unknown: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    let unknown = clip(unknown, 100).to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let edits = strsim::normalized_damerau_levenshtein(&unknown, &name);
        (edits + strsim::jaro_winkler(&unknown, &name)) / 2.0
    };
    known
        .into_iter()
        .map(|name| (likeness(name.as_ref()), name))
        .filter(|(likeness, _)| *likeness >= 0.6)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, name)| name)
}

/// The same, but only if it is so close that `unknown` is hardly meant.
pub fn slip_for<S: AsRef<str>>(unknown: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    nearest(unknown, known)
        .filter(|name| strsim::damerau_levenshtein(&squash(&clip(unknown, 100)), &squash(name.as_ref())) <= 1)
}

/// "did you mean `x`?", or else what there is to choose from.
pub fn suggest<S: AsRef<str>>(unknown: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<S> = known.into_iter().collect();
    match nearest(unknown, &known) {
        Some(name) => format!("did you mean `{}`?", name.as_ref()),
        None if known.is_empty() => "none is declared".to_owned(),
        None => format!("expected {}", one_of(known.iter().map(AsRef::as_ref))),
    }
}

pub fn one_of(names: impl IntoIterator<Item = impl Display>) -> String {
    join(names, "or")
}

pub fn all_of(names: impl IntoIterator<Item = impl Display>) -> String {
    join(names, "and")
}

fn join(names: impl IntoIterator<Item = impl Display>, conjunction: &str) -> String {
    const MOST: usize = 20;
    let mut names: Vec<String> = names.into_iter().map(|name| format!("`{name}`")).collect();
    if names.len() > MOST {
        let others = names.split_off(MOST - 1).len();
        names.push(format!("{others} others"));
    }
    match names.split_last() {
        None => String::new(),
        Some((only, [])) => only.clone(),
        Some((last, rest)) => format!("{} {conjunction} {last}", rest.join(", ")),
    }
}

/// "1 tool", "2 tools".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Keeps a user's text from swamping the message that quotes it.
pub fn clip(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A name without case or separators, so that `userId`, `user_id` and `User ID` are one.
pub fn squash(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether a name is safe in a URL, a header and a storage key.
pub fn is_identifier(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.:".contains(&byte);
    name.len() <= crate::limits::NAME_CHARS && name.bytes().all(is_allowed) && name.bytes().any(|byte| byte != b'.')
}

pub const IDENTIFIER_RULE: &str = "use up to 128 letters, digits, `_`, `-`, `.` and `:`";

/// Whether `id` is `pattern`, in which `*` stands for any text.
pub fn fits(pattern: &str, id: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == id };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = id.strip_circumfix(first, last);
    inner.and_then(|inner| middle.split('*').try_fold(inner, |inner, part| Some(inner.split_once(part)?.1))).is_some()
}

/// Text that stays text in Markdown, on one line.
pub fn markdown(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\n' => " ".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '#' | '|' | '~' | '&' | '$' | '!' | '@' => {
            format!("\\{letter}")
        }
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}

/// The end of a program's log.
pub fn last_lines(log: &[u8]) -> String {
    let log = String::from_utf8_lossy(log);
    let lines: Vec<String> = log.lines().rev().take(6).map(|line| clip(line, 300)).collect();
    lines.into_iter().rev().collect::<Vec<_>>().join("\n")
}
