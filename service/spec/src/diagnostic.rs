//! Findings about a user's files, shown the way a compiler shows them.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    /// Relative to the `plurai_sim` folder.
    pub file: String,
    pub location: Option<Box<Location>>,
    pub help: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Location {
    pub line: usize,
    pub column: usize,
    /// The line, or the part of a very long one around the place.
    pub excerpt: String,
    /// The place within `excerpt`, in bytes.
    pub start: usize,
    pub end: usize,
}

impl Location {
    pub fn new(text: &str, span: Range<usize>) -> Self {
        const MARGIN: usize = 200;
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |newline| start + newline);
        let from = text.floor_char_boundary(start.saturating_sub(MARGIN)).max(line_start);
        let to = text.floor_char_boundary(start + MARGIN).min(line_end);
        Self {
            line: text[..start].matches('\n').count() + 1,
            column: text[line_start..start].chars().count() + 1,
            excerpt: text[from..to].to_owned(),
            start: start - from,
            end: text.floor_char_boundary(span.end).clamp(start, to) - from,
        }
    }
}

impl Diagnostic {
    pub fn error(file: &str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, message: message.into(), file: file.to_owned(), location: None, help: None }
    }

    #[must_use]
    pub fn warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    #[must_use]
    pub fn at(self, text: &str, span: Range<usize>) -> Self {
        Self { location: Some(Box::new(Location::new(text, span))), ..self }
    }

    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// With ANSI colours. `path` is the file's path as the reader would type it.
    pub fn render(&self, path: &str) -> String {
        let level = if self.is_error() { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(&self.message));
        group = match &self.location {
            Some(at) => group.element(
                Snippet::source(&at.excerpt)
                    .path(path)
                    .line_start(at.line)
                    .annotation(AnnotationKind::Primary.span(at.start..at.end)),
            ),
            None => group.element(Origin::path(path)),
        };
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        Renderer::styled().render(&[group])
    }
}

/// Everything found so far. Checks go on after an error, so that one run shows them all.
#[derive(Debug, Default)]
pub struct Diagnostics(Vec<Diagnostic>);

impl From<Vec<Diagnostic>> for Diagnostics {
    fn from(found: Vec<Diagnostic>) -> Self {
        Self(found)
    }
}

impl Diagnostics {
    const MOST_ERRORS: usize = 25;
    const PLENTY: usize = 200;

    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    /// The value, or `None` once its error is noted.
    pub fn take<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|diagnostic| self.push(diagnostic)).ok()
    }

    pub fn has_errors(&self) -> bool {
        self.0.iter().any(Diagnostic::is_error)
    }

    /// Whether more errors would only bury the first ones.
    pub fn is_full(&self) -> bool {
        self.0.iter().filter(|found| found.is_error()).count() >= Self::MOST_ERRORS
    }

    /// Whether more warnings would go unread. Placing each one reads its file up to there.
    pub fn has_plenty(&self) -> bool {
        self.0.len() >= Self::PLENTY
    }

    pub fn as_slice(&self) -> &[Diagnostic] {
        &self.0
    }

    pub fn into_vec(self) -> Vec<Diagnostic> {
        self.0
    }
}
