//! Reads and writes a repository's `plurai_sim` folder.

mod folder;
mod init;

use std::{
    io,
    path::{Path, PathBuf},
};

use mockyard_spec::diagnostic::Diagnostic;

pub use self::{
    folder::{Contents, Folder},
    init::init,
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no plurai_sim/plurai.config.yaml in {} or above it", .0.display())]
    NoFolder(PathBuf),
    #[error("there is no plurai.config.yaml in {}", .0.display())]
    NoConfig(PathBuf),
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("a file is invalid")]
    Invalid(Vec<Diagnostic>),
}

impl Error {
    fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }
}
