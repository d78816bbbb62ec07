//! What the prelude's `re` stands on.

use std::sync::{Arc, LazyLock};

use anyhow::anyhow;
use fancy_regex::{Captures, Regex, RegexBuilder};
use quick_cache::sync::Cache;
use starlark::{
    environment::GlobalsBuilder,
    starlark_module,
    values::{Heap, Value, dict::AllocDict, list::AllocList, none::NoneOr},
};

/// `flags` has Python's bits.
fn compiled(pattern: &str, flags: i32) -> anyhow::Result<Arc<Regex>> {
    static COMPILED: LazyLock<Cache<(String, i32), Arc<Regex>>> = LazyLock::new(|| Cache::new(64));
    COMPILED.get_or_insert_with(&(pattern.to_owned(), flags), || {
        let mut builder = RegexBuilder::new(&with_python_anchors(pattern, flags & 8 != 0));
        builder.case_insensitive(flags & 2 != 0).multi_line(flags & 8 != 0).dot_matches_new_line(flags & 16 != 0);
        builder.build().map(Arc::new).map_err(|error| anyhow!("invalid regular expression: {error}"))
    })
}

/// In Python, `$` also matches before a final newline, and `\Z` only at the very end.
fn with_python_anchors(pattern: &str, is_multiline: bool) -> String {
    static TOKENS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|\$").expect("a valid pattern"));
    let translate = |token: &Captures<str>| match &token[0] {
        "$" if !is_multiline && !pattern.contains("(?m") => r"(?=\n?\z)".to_owned(),
        r"\Z" => r"\z".to_owned(),
        other => other.to_owned(),
    };
    TOKENS.replace_all(pattern, translate).into_owned()
}

/// Unlike the library's own iterator, Python's takes an empty match right after a longer one.
fn matches_in<'t>(regex: &Regex, text: &'t str) -> impl Iterator<Item = fancy_regex::Result<Captures<'t, str>>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let found = regex.captures_from_pos(text, Some(from).filter(|from| *from <= text.len())?).transpose()?;
        let span = found
            .as_ref()
            .ok()
            .and_then(|captures| captures.get(0))
            .map_or(text.len()..text.len(), |whole| whole.range());
        from = span.end + if span.is_empty() { text[span.end..].chars().next().map_or(1, char::len_utf8) } else { 0 };
        Some(found)
    })
}

#[starlark_module]
pub fn register(builder: &mut GlobalsBuilder) {
    /// Each match as its groups, the groups' names, its start and its end. A `most` of 0 means all.
    fn find_matches<'v>(
        pattern: &str,
        text: &str,
        flags: i32,
        most: usize,
        heap: Heap<'v>,
    ) -> anyhow::Result<Vec<Value<'v>>> {
        let regex = compiled(pattern, flags)?;
        let names =
            heap.alloc(AllocDict(regex.capture_names().enumerate().filter_map(|(index, name)| Some((name?, index)))));
        // Starlark counts characters, and the matcher bytes.
        let (mut bytes, mut characters) = (0, 0);
        let mut position = |to: usize| {
            characters += text[std::mem::replace(&mut bytes, to)..to].chars().count();
            characters
        };
        let matches = matches_in(&regex, text).take(if most == 0 { usize::MAX } else { most }).map(|captures| {
            let captures = captures?;
            let span = captures.get(0).map_or(0..0, |whole| whole.range());
            let groups = AllocList(captures.iter().map(|group| NoneOr::from_option(group.map(|group| group.as_str()))));
            Ok(heap.alloc(vec![
                heap.alloc(groups),
                names,
                heap.alloc(position(span.start)),
                heap.alloc(position(span.end)),
            ]))
        });
        matches.collect()
    }

    fn escape_pattern(text: &str) -> anyhow::Result<String> {
        Ok(fancy_regex::escape(text).into_owned())
    }
}
