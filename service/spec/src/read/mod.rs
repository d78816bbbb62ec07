//! From a file's bytes to typed values, keeping the way back to a line and column.

mod typed;
mod yaml;

use std::{cell::OnceCell, ops::Range};

use serde::de::DeserializeOwned;
use serde_json::{Value, value::RawValue};

pub use self::typed::from_request;
use crate::{
    diagnostic::{Diagnostic, Diagnostics},
    json::Problem,
};

/// A file's text.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        let source = Self { name: name.to_owned(), text: text.into_owned() };
        match source.text.find(char::REPLACEMENT_CHARACTER).filter(|_| malformed) {
            Some(at) => Err(source.error(at..at + 3, "this file is not UTF-8 text").help("save it as UTF-8")),
            None => Ok(source),
        }
    }

    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(&self.name, message).at(&self.text, span)
    }

    pub fn whole(&self) -> Document<'_> {
        self.part(&self.text)
    }

    /// `part` is a slice of this file's text that holds one value.
    pub fn part<'a>(&'a self, part: &'a str) -> Document<'a> {
        let span = self.text.substr_range(part).expect("a part lies within the text");
        Document { source: self, span: span.into(), tree: OnceCell::new() }
    }

    /// Each line that holds something, for JSON Lines.
    pub fn lines(&self) -> impl Iterator<Item = Document<'_>> {
        self.text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).map(|line| self.part(line))
    }

    /// The values of a JSON Lines file, which may have been saved as one JSON list.
    pub fn items(&self) -> Box<dyn Iterator<Item = Document<'_>> + '_> {
        match self.whole().json::<Vec<&RawValue>>() {
            Ok(items) => Box::new(items.into_iter().map(|item| self.part(item.get()))),
            Err(_) => Box::new(self.lines()),
        }
    }

    pub fn extension(&self) -> String {
        self.name.rsplit_once('.').map_or_default(|(_, extension)| extension.to_lowercase())
    }
}

/// One YAML or JSON value in a file.
pub struct Document<'a> {
    source: &'a Source,
    span: Range<usize>,
    /// JSON is YAML too, so this finds places in both; JSON is parsed this way only after a fault.
    tree: OnceCell<Result<yaml::Tree, yaml::SyntaxError>>,
}

impl<'a> Document<'a> {
    fn text(&self) -> &'a str {
        &self.source.text[self.span.clone()]
    }

    fn tree(&self) -> &Result<yaml::Tree, yaml::SyntaxError> {
        self.tree.get_or_init(|| yaml::parse(self.text()))
    }

    fn error(&self, span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        self.source.error(self.span.start + span.start..self.span.start + span.end, message)
    }

    pub fn yaml(&self) -> Result<Value, Diagnostic> {
        match self.tree() {
            Ok(tree) => Ok(yaml::to_value(tree, self.text())),
            Err(error) => Err(self.error(error.span.clone(), format!("invalid YAML: {}", error.message))),
        }
    }

    pub fn json<T: serde::Deserialize<'a>>(&self) -> Result<T, Diagnostic> {
        serde_json::from_str(self.text()).map_err(|error| {
            let lines_before = self.text().split_inclusive('\n').take(error.line().saturating_sub(1));
            let at = lines_before.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
            self.error(at..at + 1, format!("invalid JSON: {cause}"))
        })
    }

    pub fn root(&self) -> Place<'_> {
        Place { document: self, path: Vec::new() }
    }
}

/// A value's place in a document.
#[derive(Clone)]
pub struct Place<'a> {
    document: &'a Document<'a>,
    path: Vec<String>,
}

impl Place<'_> {
    #[must_use]
    pub fn at(&self, step: impl ToString) -> Self {
        self.down([step])
    }

    #[must_use]
    pub fn down(&self, steps: impl IntoIterator<Item = impl ToString>) -> Self {
        let steps = steps.into_iter().map(|step| step.to_string());
        Self { document: self.document, path: self.path.iter().cloned().chain(steps).collect() }
    }

    /// Points at the value here, or at its key if the value is a block.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.point(yaml::Target::Value, message)
    }

    pub fn key_error(&self, message: impl Into<String>) -> Diagnostic {
        self.point(yaml::Target::Key, message)
    }

    /// Reports a problem in the value here, naming its whole path.
    pub fn problem(&self, problem: &Problem) -> Diagnostic {
        let place = self.down(&problem.path);
        let whole = Problem { path: place.path.clone(), complaint: problem.complaint.clone() };
        place.error(whole.sentence("this"))
    }

    /// Reads `value`, which stands here, as a `T`. Unknown keys are warnings.
    pub fn read<T: DeserializeOwned>(&self, value: &Value, found: &mut Diagnostics) -> Option<T> {
        let reading = typed::read(value);
        for unknown in reading.unknown {
            if found.has_plenty() {
                break;
            }
            let key = unknown.path.last().cloned().unwrap_or_default();
            let place = self.down(unknown.path);
            let help = match place.path == ["agent", "io"] {
                true => "write the literal root key `agent.io`, not `io` under `agent`".to_owned(),
                false => unknown.complaint,
            };
            found.push(place.key_error(format!("unknown key `{key}`")).help(help).warning());
        }
        for problem in &reading.problems {
            found.push(self.problem(problem));
        }
        reading.value
    }

    fn point(&self, target: yaml::Target, message: impl Into<String>) -> Diagnostic {
        let span = match self.document.tree() {
            Ok(tree) => yaml::locate(tree, &self.path, target),
            Err(_) => 0..self.document.span.len(),
        };
        self.document.error(span, message)
    }
}
