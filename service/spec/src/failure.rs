//! Why a command stopped, and the exit code that says so.

use crate::{diagnostic::Diagnostic, wire::ServiceError};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    /// What was checked fell short.
    FellShort = 1,
    /// Bad usage, or an invalid file.
    Invalid = 2,
    /// The backend failed, so nothing was measured.
    NotMeasured = 3,
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub error: Box<ServiceError>,
}

impl Failure {
    pub fn new(exit: Exit, code: &str, message: impl Into<String>) -> Self {
        let error = ServiceError {
            code: code.to_owned(),
            message: message.into(),
            hint: None,
            line: None,
            diagnostics: Vec::new(),
        };
        Self { exit, error: Box::new(error) }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Exit::Invalid, "usage", message)
    }

    pub fn invalid_files(diagnostics: Vec<Diagnostic>) -> Self {
        let mut failure = Self::new(Exit::Invalid, "invalid_files", "the files have errors");
        failure.error.diagnostics = diagnostics;
        failure
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.error.hint = Some(hint.into());
        self
    }

    pub fn is(&self, code: &str) -> bool {
        self.error.code == code
    }
}

impl From<Diagnostic> for Failure {
    fn from(invalid: Diagnostic) -> Self {
        Self::invalid_files(vec![invalid])
    }
}

impl From<anyhow::Error> for Failure {
    fn from(cause: anyhow::Error) -> Self {
        Self::new(Exit::NotMeasured, "failed", format!("{cause:#}"))
    }
}
