//! A docstring's description and its parameters', in the Google, NumPy and Sphinx styles.

use std::{collections::HashMap, sync::LazyLock};

use itertools::Itertools;
use regex::Regex;

static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?i)((?<parameters>args|arguments|parameters|params|keyword args)|returns?|raises|yields|examples?|notes?):?$").expect("valid")
});
static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:[-*] )?`?(\w+)`?\s*(?:\(.*?\))?(?<numpy> )?:\s*(?<text>.*)$").expect("valid"));
static SPHINX: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^:param (?:.* )?(\w+):\s*(?<text>.*)$").expect("valid"));

#[derive(Default)]
pub struct Docstring {
    pub description: String,
    pub parameters: HashMap<String, String>,
}

/// On one line.
pub fn flowed(text: &str) -> String {
    text.split_whitespace().join(" ")
}

impl Docstring {
    pub fn read(text: &str) -> Self {
        let (mut read, mut is_summary, mut lists_parameters) = (Self::default(), true, false);
        // The parameter that is being described, with its indentation.
        let mut current: Option<(String, usize)> = None;
        for written in text.lines().filter(|line| !line.trim_matches([' ', '\t', '-']).is_empty()) {
            let (line, indent) = (written.trim(), written.len() - written.trim_start().len());
            if let Some((name, _)) = current.as_ref().filter(|(_, own)| indent > *own) {
                let so_far = read.parameters.entry(name.clone()).or_default();
                *so_far = flowed(&format!("{so_far} {line}"));
            } else if let Some(heading) = HEADING.captures(line) {
                (is_summary, lists_parameters, current) = (false, heading.name("parameters").is_some(), None);
            } else if let Some(found) =
                SPHINX.captures(line).or_else(|| PARAMETER.captures(line).filter(|_| lists_parameters))
            {
                let text = if found.name("numpy").is_some() { "" } else { &found["text"] };
                read.parameters.insert(found[1].to_owned(), text.to_owned());
                (is_summary, current) = (false, Some((found[1].to_owned(), indent)));
            } else if is_summary && !line.starts_with(':') {
                read.description = flowed(&format!("{} {line}", read.description));
            } else {
                current = None;
            }
        }
        read
    }
}
