//! The one place where a folder's files become what may leave the machine.

use std::collections::{BTreeMap, BTreeSet};

use mockyard_authoring::{
    Contents, Folder,
    anonymize::{self, Earlier, KEY_FILE, Key},
    documents,
};
use mockyard_client::Client;
use mockyard_spec::{
    api::{Deployment, Environment, Posture},
    failure::Failure,
    files::Files,
    sets::{SetKind, SetVersions},
};

use super::transfer;
use crate::output::Output;

/// Only [`Self::prepare`] fills one, and only one can be uploaded.
pub struct Outgoing {
    pub posture: Posture,
    pub revision: String,
    /// `None` if that revision is the deployed one.
    pub(super) revision_files: Option<Files>,
    /// In their stored form.
    pub(super) sets: BTreeMap<SetKind, Files>,
    /// Stored versions that stay.
    pub(super) kept: SetVersions,
    /// The kinds that the folder gave, whether or not they turned out to be new.
    pub(super) prepared: BTreeSet<SetKind>,
    /// How many values of each kind were replaced.
    pub replaced: BTreeMap<String, u64>,
    /// The scrubbed config's `project`.
    pub(super) project_name: Option<String>,
}

impl Outgoing {
    pub(super) fn nothing(revision: String, kept: SetVersions, posture: Posture) -> Self {
        let (sets, prepared, replaced) = Default::default();
        Self { posture, revision, revision_files: None, sets, kept, prepared, replaced, project_name: None }
    }

    /// `source` is the environment that the manifest names, and `pulled` the manifest's `pulled_scrubbed`.
    pub(super) async fn prepare(
        folder: &Folder,
        mut contents: Contents,
        key: Option<&Key>,
        source: Option<(&Client, &Environment)>,
        pulled: &BTreeMap<String, String>,
        output: &Output,
    ) -> Result<Self, Failure> {
        let earlier = match key {
            Some(_) => earlier(&contents, source, pulled).await?,
            None => Earlier::default(),
        };
        if let Some(corpus) = contents.sets.get_mut(&SetKind::Corpus) {
            *corpus = documents::texts(corpus)?;
        }
        let (mut replaced, mut project_name) = (BTreeMap::new(), None);
        if let Some(key) = key {
            (contents, replaced) = anonymize::scrub(&folder.project, key, &contents, &earlier)?;
            let checked = super::check(&contents).await;
            project_name = checked
                .map_err(|failure| failure.hint("these errors are in the anonymized copy, not in your files"))?
                .0
                .revision
                .config
                .project
                .clone();
            if Key::read(&folder.project)?.is_none() {
                key.save(&folder.project)?;
                output.note(format_args!(
                    "Wrote {}. Commit it: teammates need the same key.",
                    folder.project.path().join(KEY_FILE).display()
                ));
            }
        }
        if let Some(corpus) = contents.sets.get_mut(&SetKind::Corpus) {
            *corpus = documents::to_stored(corpus);
        }
        Ok(Self {
            posture: key.map_or_default(Key::posture),
            revision: contents.revision.fingerprint(),
            revision_files: Some(contents.revision),
            prepared: contents.sets.keys().copied().collect(),
            sets: contents.sets,
            kept: SetVersions::new(),
            replaced,
            project_name,
        })
    }

    /// Leaves out what the service has. A content folder that is not here stays as it is stored.
    pub(super) fn less_what_is(mut self, deployed: Option<&Deployment>, stored: &SetVersions) -> Self {
        self.revision_files.take_if(|_| deployed.is_some_and(|deployed| deployed.revision == self.revision));
        for (kind, set) in stored {
            if self.sets.get(kind).map_or(kind.folder().is_some(), |files| files.fingerprint() == set.version) {
                self.sets.remove(kind);
                self.kept.insert(*kind, set.clone());
            }
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.files().next().is_none()
    }

    /// Each file that would be sent, with what it is part of.
    pub fn files(&self) -> impl Iterator<Item = (String, &String, &bytes::Bytes)> {
        let groups = self
            .revision_files
            .iter()
            .map(|files| ("revision".to_owned(), files))
            .chain(self.sets.iter().map(|(kind, files)| (kind.key(), files)));
        groups.flat_map(|(kind, files)| files.0.iter().map(move |(path, content)| (kind.clone(), path, content)))
    }

    /// The version of this kind that would be deployed.
    pub(super) fn version(&self, kind: SetKind) -> Option<String> {
        self.sets.get(&kind).map(Files::fingerprint).or_else(|| Some(self.kept.get(&kind)?.version.clone()))
    }
}

async fn earlier(
    contents: &Contents,
    source: Option<(&Client, &Environment)>,
    pulled: &BTreeMap<String, String>,
) -> Result<Earlier, Failure> {
    let text = |(path, content): (&String, &bytes::Bytes)| format!("{path}\n{}", String::from_utf8_lossy(content));
    let is_scrubbed =
        |environment: &Environment| environment.posture.as_ref().is_some_and(|posture| posture.is_anonymized());
    let stored: Vec<String> = match source.filter(|(_, environment)| is_scrubbed(environment)) {
        Some((client, environment)) => {
            transfer::download(client, environment, |_| true).await?.0.all_files().map(text).collect()
        }
        None => Vec::new(),
    };
    // These serve even when the environment that they came from is gone.
    let unedited: Vec<String> = contents
        .fingerprints()
        .into_iter()
        .filter(|(name, now)| pulled.get(name) == Some(now))
        .map(|(name, _)| name)
        .collect();
    let is_unedited =
        |path: &String| unedited.iter().any(|name| name == path || (name.ends_with('/') && path.starts_with(name)));
    let as_pulled = contents.all_files().filter(|(path, _)| is_unedited(path)).map(text);
    Ok(Earlier { known: as_pulled.chain(stored.iter().filter(|_| !pulled.is_empty()).cloned()).collect(), stored })
}
