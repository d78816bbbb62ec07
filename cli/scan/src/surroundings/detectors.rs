//! Patterns for closed sets, such as order codes. One that matches ordinary prose would fail honest replies.

use fancy_regex::Regex;
use heck::ToSnakeCase;
use indexmap::IndexMap;
use mockyard_spec::diagnostic::Diagnostic;

use crate::{
    frameworks::among,
    python::{Code, Site},
};

/// A text of the user's, with its file, all that the file holds, and about where in that it starts.
struct Prose<'a> {
    text: &'a str,
    file: &'a str,
    whole: &'a str,
    start: usize,
}

/// From the patterns that the source validates ids and codes with.
pub fn proposed(code: &Code) -> IndexMap<String, String> {
    let pattern = |value: Site| match value.node.last_name() {
        "compile" if value.called_path() == "re.compile" => value.argument(&["0"])?.text(),
        _ => value.parts().into_iter().find_map(|part| part.keyword("pattern"))?.text(),
    };
    let declared = code.scopes().flat_map(|scope| {
        let variables = scope.block.statements.iter().filter_map(move |statement| {
            Some((
                statement.assigned_name()?,
                [&statement.value, &statement.annotation]
                    .into_iter()
                    .flatten()
                    .find_map(|node| pattern(scope.site(node)))?,
            ))
        });
        let parameters = scope.block.parameters.iter().filter_map(move |parameter| {
            Some((
                parameter.name.as_str(),
                [&parameter.default, &parameter.annotation]
                    .into_iter()
                    .flatten()
                    .find_map(|node| pattern(scope.header(node)))?,
            ))
        });
        let owner = move |name: &str| if name == "id" { format!("{}_id", scope.name()) } else { name.to_owned() };
        variables.chain(parameters).map(move |(name, pattern)| (owner(name), pattern))
    });
    let detector = |(name, pattern): (String, String)| {
        let name = name.to_snake_case();
        let name =
            ["_pattern", "_regex", "_re"].iter().fold(name.as_str(), |name, suffix| name.trim_end_matches(suffix));
        let bare = pattern.trim_start_matches('^').trim_end_matches('$');
        let bounded = if bare.starts_with(r"\b") {
            bare.to_owned()
        } else if bare.contains('|') {
            format!(r"\b(?:{bare})\b")
        } else {
            format!(r"\b{bare}\b")
        };
        (name.split('_').any(|word| among(word, "id sku code number ref reference")) && Regex::new(&bounded).is_ok())
            .then(|| (name.to_owned(), bounded))
    };
    declared.filter_map(detector).collect()
}

/// The finding for each of `detectors` that is refused.
pub fn refusals(
    code: &Code,
    documents: &[&String],
    detectors: &IndexMap<String, String>,
) -> IndexMap<String, Diagnostic> {
    let readme = code.program.other_files.iter().filter(|path| path.eq_ignore_ascii_case("readme.md"));
    let read = |file: &String| Some((file.clone(), std::fs::read_to_string(code.program.root.join(file)).ok()?));
    let documents: Vec<_> = documents.iter().copied().chain(readme).filter_map(read).collect();
    let mut prose = sentences(code);
    prose.extend(documents.iter().map(|(file, text)| Prose { text, file, whole: text, start: 0 }));
    // A member that is given as an example is no false match. Words and plain numbers are.
    let is_code = |found: &str| {
        found.contains(|letter: char| letter.is_ascii_digit())
            && found.contains(char::is_alphabetic)
            && !found.contains(char::is_whitespace)
    };
    let refusal = |(name, pattern): (&String, &String)| {
        let expression = Regex::new(pattern).ok()?;
        let (prose, found) = prose.iter().find_map(|prose| {
            Some((prose, expression.find_iter(prose.text).flatten().find(|found| !is_code(found.as_str()))?))
        })?;
        let (whole, start) = (prose.whole, prose.start + prose.whole[prose.start..].find(found.as_str()).unwrap_or(0));
        let message = format!(
            "the detector `{name}` ({pattern}) is refused, as it matches `{}` in your own prose",
            found.as_str()
        );
        let next = "narrow it so that it matches only members of its set, and add it under `closed_class_detectors`";
        Some((
            name.clone(),
            Diagnostic::error(prose.file, message).at(whole, start..start + found.as_str().len()).help(next).warning(),
        ))
    };
    detectors.iter().filter_map(refusal).collect()
}

/// Docstrings, prompts and messages.
fn sentences<'a>(code: &Code<'a>) -> Vec<Prose<'a>> {
    let docs =
        code.scopes().filter_map(|scope| Some((scope.module, scope.block.doc.as_deref()?, scope.block.span.start)));
    let literals =
        code.expressions().filter_map(|site| Some((site.scope.module, site.node.literal()?, site.node.span.start)));
    let sentences = docs.chain(literals).filter(|(_, text, _)| text.split_whitespace().count() >= 4);
    sentences
        .map(|(module, text, start)| Prose {
            text,
            file: &module.path,
            whole: &module.text,
            start: module.text.floor_char_boundary(start),
        })
        .collect()
}
