//! Writes YAML, and changes a file's values while leaving its comments and all that has not changed.

use itertools::Itertools;
use mockyard_spec::{json::Object, read::Source};
use serde_json::Value;

const WIDTH: usize = 120;
const BEGIN: &str = "# BEGIN egress: `mockyard scan` rewrites this block, and keeps `allow_hosts`";
const END: &str = "# END egress";

pub const CANNOT_REWRITE: &str =
    "plurai.config.yaml cannot be updated without losing what you wrote, so nothing was changed";

pub(crate) fn parse(text: &str) -> Option<Value> {
    Source { name: String::new(), text: text.to_owned() }.whole().yaml().ok()
}

fn scalar(value: &Value, is_in_flow: bool) -> String {
    let Some(text) = value.as_str() else { return value.to_string() };
    let is_safe = |letter: char| {
        letter.is_alphanumeric() || " _-./()'".contains(letter) || (!is_in_flow && ",;?!$%=<>+\"[]*`".contains(letter))
    };
    let is_word = ["true", "false", "null", "yes", "no", "on", "off", "y", "n", "nan", "inf"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word));
    match text {
        _ if text.starts_with(|letter: char| letter.is_alphabetic() || letter == '_')
            && !text.ends_with(' ')
            && text.chars().all(is_safe)
            && !is_word =>
        {
            text.to_owned()
        }
        _ if text.contains(['\\', '"']) && text.is_ascii() && !text.contains(char::is_control) => {
            format!("'{}'", text.replace('\'', "''"))
        }
        _ => value
            .to_string()
            .chars()
            .map(|letter| {
                if letter.is_control() || "\u{2028}\u{2029}\u{feff}".contains(letter) {
                    format!("\\u{:04x}", letter as u32)
                } else {
                    letter.to_string()
                }
            })
            .collect(),
    }
}

pub fn flow(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(flow).join(", ")),
        Value::Object(entries) if !entries.is_empty() => {
            format!(
                "{{ {} }}",
                entries
                    .iter()
                    .map(|(key, value)| format!("{}: {}", scalar(&key.as_str().into(), true), flow(value)))
                    .join(", ")
            )
        }
        other => scalar(other, true),
    }
}

fn entry(key: &str, value: &Value, indent: usize) -> Vec<String> {
    let (pad, inner) = (" ".repeat(indent), indent + 2);
    let head = format!("{pad}{}:", scalar(&key.into(), true));
    let is_flat = |entries: &Object| {
        entries
            .values()
            .all(|value| !value.is_object() || (entries.contains_key("type") && !flow(value).contains("fields")))
    };
    let is_field = |entries: &Object| {
        entries.get("type").is_some_and(Value::is_string)
            || entries.contains_key("reads")
            || entries.contains_key("writes")
    };
    let fits = value.as_object().is_none_or(is_field) && head.len() + flow(value).len() < WIDTH;
    match value {
        Value::Object(entries)
            if !(entries.is_empty() || (indent > 0 && fits && is_flat(entries) && is_field(entries))) =>
        {
            [head].into_iter().chain(entries.iter().flat_map(|(key, value)| entry(key, value, inner))).collect()
        }
        Value::Array(items) if !items.is_empty() && (!fits || items.iter().any(Value::is_object)) => {
            [head].into_iter().chain(items.iter().map(|item| format!("{pad}  - {}", flow(item)))).collect()
        }
        Value::Array(_) | Value::Object(_) => vec![format!("{head} {}", flow(value))],
        _ => vec![format!("{head} {}", scalar(value, false))],
    }
}

fn block(mapping: &Value, indent: usize) -> String {
    mapping
        .as_object()
        .into_iter()
        .flatten()
        .flat_map(|(key, value)| entry(key, value, indent))
        .map(|line| line + "\n")
        .collect()
}

/// A whole file, under its opening comments.
pub fn document(head: &str, mapping: &Value) -> String {
    format!("{head}{}", block(mapping, 0))
}

/// A mapping as an item of a list.
pub(crate) fn item(mapping: &Value) -> String {
    block(mapping, 2).replacen("  ", "- ", 1)
}

/// `None` if the file is written in a way that cannot be edited safely, as with anchors.
pub fn rewrite(text: &str, wanted: &Value) -> Option<String> {
    let (lines, current) = (
        text.trim_start_matches('\u{feff}')
            .replace("\r\n", "\n")
            .split_terminator(['\n', '\r'])
            .map(str::to_owned)
            .collect_vec(),
        parse(text)?,
    );
    let mut edited = edit(&lines, current.as_object().unwrap_or(&Object::new()), wanted.as_object()?, 0);
    if !edited.iter().any(|line| line.starts_with("# BEGIN egress"))
        && let Some(start) = edited.iter().position(|line| line.starts_with("egress:"))
    {
        edited.insert(start + extent(&edited[start..]), END.to_owned());
        edited.insert(start, BEGIN.to_owned());
    }
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Some(edited.join(newline) + newline).filter(|edited| parse(edited).as_ref() == Some(wanted))
}

fn is_content(line: &str) -> bool {
    !matches!(line.trim_start().chars().next(), None | Some('#')) && !line.starts_with("---")
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// How many lines the entry at the start of `lines` takes.
fn extent(lines: &[String]) -> usize {
    let indent = indent_of(&lines[0]);
    let is_inside = |line: &String| {
        indent_of(line) > indent || (indent_of(line) == indent && line.trim_start().starts_with(['-', ']', '}']))
    };
    let end =
        lines.iter().skip(1).position(|line| is_content(line) && !is_inside(line)).map_or(lines.len(), |next| next + 1);
    lines[..end]
        .iter()
        .rposition(|line| is_content(line) || (indent_of(line) > indent && !line.trim().is_empty()))
        .map_or(1, |last| last + 1)
}

/// `lines` hold one block mapping, whose value is `current`.
fn edit(lines: &[String], current: &Object, wanted: &Object, usual_indent: usize) -> Vec<String> {
    let indent = lines.iter().find(|line| is_content(line)).map_or(usual_indent, |line| indent_of(line));
    let (mut edited, mut rest, mut keys) = (Vec::new(), lines, current.iter());
    while let Some(first) = rest.first() {
        let (own, after) = rest.split_at(if is_content(first) { extent(rest) } else { 1 });
        rest = after;
        let Some((key, value)) = is_content(first).then(|| keys.next()).flatten() else {
            edited.extend_from_slice(own);
            continue;
        };
        let is_block = || {
            first.split(" #").next().is_some_and(|head| head.trim_end().ends_with(':'))
                && own[1..].iter().find(|line| is_content(line)).is_some_and(|line| !line.trim_start().starts_with('{'))
        };
        match (value, wanted.get(key)) {
            (_, Some(same)) if same == value => edited.extend_from_slice(own),
            (Value::Object(inner), Some(Value::Object(other))) if !other.is_empty() && is_block() => {
                edited.extend([first.clone()].into_iter().chain(edit(&own[1..], inner, other, indent + 2)));
            }
            (_, other) => {
                edited.extend(comments(own).into_iter().map(|comment| format!("{}{comment}", " ".repeat(indent))));
                edited.extend(other.into_iter().flat_map(|other| entry(key, other, indent)));
            }
        }
    }
    for (key, value) in wanted.iter().filter(|(key, _)| !current.contains_key(*key)) {
        let lines = entry(key, value, indent);
        let stands_apart = indent == 0 && (lines.len() > 1 || edited.last().is_some_and(|last| last.starts_with(' ')));
        edited.extend(
            stands_apart
                .then(String::new)
                .filter(|_| edited.last().is_some_and(|last| !last.is_empty()))
                .into_iter()
                .chain(lines),
        );
    }
    edited
}

/// A `#` starts a comment if the entry means the same without the rest of that line.
fn comments(lines: &[String]) -> Vec<&str> {
    let meaning = parse(&lines.join("\n"));
    let comment = |(number, line): (usize, &'_ String)| {
        let is_comment = |at: &usize| {
            let cut = lines.iter().enumerate().map(|(other, line)| if other == number { &line[..*at] } else { line });
            parse(&{ cut }.join("\n")) == meaning
        };
        line.match_indices('#').map(|(at, _)| at).find(is_comment)
    };
    lines.iter().enumerate().filter_map(|(number, line)| Some(&line[comment((number, line))?..])).collect()
}
