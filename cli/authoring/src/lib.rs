//! Reads and writes a repository's `plurai_sim` folder, and prepares what leaves it.

pub mod anonymize;
pub mod audit;
mod baseline;
mod contents;
pub mod converter;
mod credentials;
pub mod documents;
mod folder;
pub mod generated;
mod gitignore;
mod init;
pub mod merge;
mod project;
mod pulled;
mod saved;
pub mod scanned;
pub mod schema;
mod walk;
pub mod yaml;

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use mockyard_spec::{diagnostic::Diagnostic, failure::Failure};

pub use self::{
    baseline::{Baseline, Synced},
    contents::Contents,
    folder::Folder,
    init::init,
    project::Project,
    walk::files_under,
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{message}")]
    Refused { message: String, hint: String },
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("a file is invalid")]
    Invalid(Vec<Diagnostic>),
}

impl Error {
    fn refused(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Refused { message: message.into(), hint: hint.into() }
    }

    fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Invalid(vec![diagnostic])
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(diagnostics) => Self::invalid_files(diagnostics),
            Error::Io { .. } => Self::usage(error.to_string()),
            Error::Refused { message, hint } => Self::usage(message).hint(hint),
        }
    }
}

/// `None` if there is no such file.
fn read_text(path: &Path) -> Result<Option<String>, Error> {
    match fs::read_to_string(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        text => text.map(Some).map_err(Error::io("read", path)),
    }
}

/// Replaces the file whole or not at all, and never writes through a link in its place.
fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
    let draft = path.with_file_name(format!(".mockyard-{:x}", rand::random::<u64>()));
    let written = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&draft, content)?;
        fs::rename(&draft, path)
    };
    written().map_err(Error::io("write", path))
}

fn remove(path: &Path) -> Result<(), Error> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(Error::io("remove", path)(cause)),
        _ => Ok(()),
    }
}

/// A temporary one that only this user can enter.
pub fn private_folder() -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700)).tempdir()
}
