//! What the service holds that a deploy builds on.

use std::collections::BTreeMap;

use mockyard_authoring::Baseline;
use mockyard_client::Client;
use mockyard_spec::{
    api::{Deployment, Environment, Item, Posture},
    failure::Failure,
    files,
    manifest::Manifest,
    sets::{SetKind, SetVersion, SetVersions},
};

use super::{Choices, transfer};

/// The environment that a manifest names.
pub async fn environment(client: &Client, env_id: &str) -> Result<Environment, Failure> {
    let hint = format!(
        "it was deleted, or is another workspace's; `mockyard deploy --new` builds a replacement and rewrites {}",
        files::MANIFEST
    );
    client
        .get(&["api", "v1", "environments", env_id])
        .await
        .map_err(|failure| if failure.is("not_found") { failure.hint(hint) } else { failure })
}

/// Those of `sets` that have not been deleted.
pub async fn surviving(
    client: &Client,
    sets: impl IntoIterator<Item = (SetKind, SetVersion)>,
) -> Result<SetVersions, Failure> {
    let look = async |(kind, set): (SetKind, SetVersion)| {
        Ok::<_, Failure>(
            client.find::<Item>(&["api", "v1", kind.collection(), &set.set_id]).await?.map(|_| (kind, set)),
        )
    };
    Ok(futures_util::future::try_join_all(sets.into_iter().map(look)).await?.into_iter().flatten().collect())
}

#[derive(Default)]
pub struct Remote {
    /// The manifest's, even when a new one is to be made.
    pub named: Option<Environment>,
    /// The one to deploy to, unless it is yet to be made.
    pub environment: Option<Environment>,
    /// The sets that the deploy may keep or add to.
    pub stored: SetVersions,
    /// Those that there should be.
    expected: Vec<SetKind>,
    inherited_postures: BTreeMap<SetKind, Posture>,
}

impl Remote {
    pub async fn look(client: Option<&Client>, manifest: &Manifest, make_new: bool) -> Result<Self, Failure> {
        let Some(client) = client else { return Ok(Self::default()) };
        let named = match manifest.env_id.as_deref() {
            Some(env_id) if make_new => client.find(&["api", "v1", "environments", env_id]).await?,
            Some(env_id) => Some(environment(client, env_id).await?),
            None => None,
        };
        let mut remote = Self { environment: named.clone().filter(|_| !make_new), named, ..Self::default() };
        // A new environment takes over the content folders, which this clone may not have.
        let expected = remote.deployed().map_or_else(|| manifest.content_sets(), |deployed| deployed.sets.clone());
        (remote.expected, remote.stored) = (expected.keys().copied().collect(), surviving(client, expected).await?);
        if remote.deployed().is_none() {
            for (kind, set) in &remote.stored {
                remote.inherited_postures.insert(*kind, transfer::stored_upload(client, *kind, set).await?.posture);
            }
        }
        Ok(remote)
    }

    pub fn deployed(&self) -> Option<&Deployment> {
        self.environment.as_ref()?.deployment.as_ref()
    }

    /// Raw content is never taken over by an anonymized environment, nor the other way round.
    pub fn keep_only(&mut self, posture: &Posture) {
        self.stored.retain(|kind, _| self.inherited_postures.get(kind).is_none_or(|inherited| inherited == posture));
    }

    pub fn folders_to_send(
        &self,
        baseline: &Baseline,
        fingerprints: &BTreeMap<String, String>,
        choices: Choices,
    ) -> Vec<SetKind> {
        let is_here = |kind: &SetKind| kind.folder().is_some_and(|folder| fingerprints.contains_key(folder));
        let is_news = |kind: &SetKind| {
            self.stored.get(kind).is_none_or(|stored| {
                !baseline.is_unedited(*kind, fingerprints)
                    || (choices.force && baseline.is_behind(*kind, stored, fingerprints))
            })
        };
        SetKind::ALL.into_iter().filter(is_here).filter(is_news).collect()
    }

    /// Of content folders that will not be deployed as someone might think.
    pub fn warnings(
        &self,
        baseline: &Baseline,
        fingerprints: &BTreeMap<String, String>,
        leaving: &[SetKind],
    ) -> impl Iterator<Item = String> {
        self.expected.iter().filter(|kind| !leaving.contains(kind)).filter_map(|kind| match (kind.folder()?, self.stored.get(kind)) {
            (folder, None) => Some(format!("this deploy has no {kind}: the stored one is deleted or of another posture, and there is no {folder} here")),
            (folder, Some(stored)) => baseline.is_behind(*kind, stored, fingerprints).then(|| {
                format!("the service has another {kind} than {folder} holds, and keeps it; `mockyard env pull` gets it, and `--force` replaces it")
            }),
        })
    }
}
