//! What a folder holds, and its fingerprints.

use std::collections::BTreeMap;

use mockyard_spec::{
    diagnostic::Diagnostic,
    files::{self, Files},
    sets::SetKind,
};

use crate::Project;

/// Paths are relative to the folder. A kind with no files is absent.
#[derive(Clone, Default)]
pub struct Contents {
    pub revision: Files,
    pub sets: BTreeMap<SetKind, Files>,
    /// Such as of files that were left out.
    pub warnings: Vec<Diagnostic>,
    /// Where they were read, if on this machine.
    pub project: Option<Project>,
}

impl Contents {
    /// Into the set that has such files, or else into the revision.
    pub fn insert(&mut self, name: &str, content: bytes::Bytes) {
        let files = SetKind::ALL
            .into_iter()
            .find(|kind| kind.holds(name))
            .map_or(&mut self.revision, |kind| self.sets.entry(kind).or_default());
        files.0.insert(name.to_owned(), content);
    }

    #[must_use]
    pub fn without_sets(self) -> Self {
        Self { sets: BTreeMap::new(), ..self }
    }

    pub fn all_files(&self) -> impl Iterator<Item = (&String, &bytes::Bytes)> {
        self.sets.values().chain([&self.revision]).flat_map(|files| &files.0)
    }

    /// One for each file that is in git. A folder that is not gets one as a whole, so that the manifest names no customer's file.
    pub fn fingerprints(&self) -> BTreeMap<String, String> {
        let in_git = self
            .sets
            .iter()
            .filter(|(kind, _)| kind.folder().is_none())
            .map(|(_, files)| files)
            .chain([&self.revision]);
        let each = in_git
            .flat_map(|files| &files.0)
            .map(|(path, content)| (path.clone(), files::chunk_hash(content)[..32].to_owned()));
        let folders =
            self.sets.iter().filter_map(|(kind, files)| Some((kind.folder()?.to_owned(), files.fingerprint())));
        each.chain(folders).collect()
    }
}
