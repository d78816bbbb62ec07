//! The working tree, stored on the backend for one run and deployed to nobody.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use mockyard_authoring::{
    Contents, Folder,
    anonymize::{self, Key},
};
use mockyard_client::Client;
use mockyard_runner::{Scrubber, Suite, harness::Places};
use mockyard_spec::{api::Posture, failure::Failure, sets::SetVersions};

use super::inputs;
use crate::{
    backend::Backend,
    output::Output,
    publish::{self, transfer},
};

pub struct Pinned {
    pub client: Client,
    pub workspace_id: String,
    pub env_id: String,
    pub revision: String,
    pub sets: SetVersions,
    pub folder: Folder,
    /// The files as they are here.
    pub own: Arc<Suite>,
    pub places: Places,
    /// Where the scenarios' files are looked for.
    pub folders: Vec<PathBuf>,
    pub inputs: BTreeMap<String, String>,
    scrubbed: Option<(Suite, Contents, Key)>,
}

impl Pinned {
    pub async fn new(backend: &Backend, output: &mut Output) -> Result<Self, Failure> {
        let folder = output.folder()?;
        let (client, stored) = backend.store(&folder, output).await?;
        let lost = || Failure::usage(format!("this environment is anonymized, and {} is missing", anonymize::KEY_FILE));
        let key = stored.is_anonymized.then(|| Key::read(&folder.project)?.ok_or_else(lost)).transpose()?;
        let scrubbed = match key {
            Some(key) => {
                let is_suite = |kind: &mockyard_spec::sets::SetKind| kind.folder().is_none();
                let sets = stored.sets.iter().filter(|(kind, _)| is_suite(kind));
                let contents = transfer::fetch_contents(&client, &stored.env_id, &stored.revision, sets).await?;
                Some((publish::check(&contents).await?.0, contents, key))
            }
            None => None,
        };
        Ok(Self {
            places: inputs::places(&folder, &stored.suite.revision.config)?,
            folders: inputs::folders(&folder),
            inputs: inputs::fingerprints(&folder, stored.fingerprints, &stored.suite)?,
            client,
            workspace_id: stored.workspace_id,
            env_id: stored.env_id,
            revision: stored.revision,
            sets: stored.sets,
            own: stored.suite,
            folder,
            scrubbed,
        })
    }

    /// The files as the service has them. Only scrubbed scenarios fit a scrubbed world.
    pub fn suite(&self) -> &Suite {
        self.scrubbed.as_ref().map_or(&self.own, |(suite, ..)| suite)
    }

    pub fn posture(&self) -> Posture {
        self.scrubbed.as_ref().map_or_default(|(.., key)| key.posture())
    }

    pub async fn scrubber(&self) -> Result<Scrubber, Failure> {
        let Some((_, contents, key)) = &self.scrubbed else { return Ok(Scrubber::default()) };
        let (command, opening) = anonymize::stream(&self.folder.project, key, contents)?;
        Scrubber::start(command, opening).await
    }
}
