//! Deploying a folder: decide what must go, prepare it, send it, and record what was deployed.

mod consent;
mod outgoing;
mod remote;
mod stale;
pub mod transfer;

use std::{collections::BTreeMap, sync::Arc};

use mockyard_authoring::{Baseline, Contents, Folder, Synced};
use mockyard_client::Client;
use mockyard_runner::Suite;
use mockyard_server::Checked;
use mockyard_spec::{
    api::{Environment, Item, NewDeployment, NewEnvironment, Upload, UploadedRevision},
    diagnostic::Diagnostic,
    failure::{Exit, Failure},
    files::Files,
    manifest::Manifest,
    sets::{SetKind, SetVersion, SetVersions},
    team::{Identity, Role},
    words,
};

use self::remote::Remote;
pub use self::{
    outgoing::Outgoing,
    remote::{environment, surviving},
    stale::differences,
};
use crate::output::Output;

#[derive(Clone, Copy, Default)]
pub struct Choices {
    /// Make a new environment, whatever the manifest names.
    pub new: bool,
    /// Deploy over what someone else has deployed meanwhile.
    pub force: bool,
    /// Nothing will be deployed, so nothing can be overwritten.
    pub only_store: bool,
    /// For the embedded backend: nothing leaves the machine, so nothing is asked, audited or shown.
    pub is_local: bool,
    /// For the embedded backend: the files were pulled already scrubbed.
    pub is_scrubbed: bool,
}

/// A deploy, worked out and ready to send.
pub struct Plan<'a> {
    folder: &'a Folder,
    choices: Choices,
    baseline: Baseline,
    fingerprints: BTreeMap<String, String>,
    name: String,
    environment: Option<Environment>,
    /// The sets on the service that this deploy may keep or add to.
    stored: SetVersions,
    pub outgoing: Outgoing,
    pub suite: Arc<Suite>,
    warnings: Vec<Diagnostic>,
}

pub struct Deployed {
    pub environment: Environment,
    pub baseline: Baseline,
    pub stored: Stored,
}

/// A folder as the service now holds it.
pub struct Stored {
    pub workspace_id: String,
    pub env_id: String,
    pub revision: String,
    pub sets: SetVersions,
    pub is_anonymized: bool,
    /// The folder as it is here.
    pub suite: Arc<Suite>,
    pub fingerprints: BTreeMap<String, String>,
    pub warnings: Vec<Diagnostic>,
}

/// All that is wrong with `contents`, and whatever of it compiles.
pub async fn examine(contents: &Contents) -> anyhow::Result<Checked> {
    mockyard_server::check(contents.revision.clone(), &contents.sets, mockyard_suite::packs(contents)).await
}

/// Also returns the warnings.
pub async fn check(contents: &Contents) -> Result<(Suite, Vec<Diagnostic>), Failure> {
    let Checked { revision, scenarios, evals, diagnostics } = examine(contents).await?;
    match revision.filter(|_| !diagnostics.iter().any(|found| found.is_error())) {
        Some(revision) => Ok((Suite { revision, scenarios, evals }, diagnostics)),
        None => Err(Failure::invalid_files(diagnostics)),
    }
}

impl<'a> Plan<'a> {
    /// Sends nothing of the folder's. With no `client`, it plans a first deploy.
    pub async fn make(
        client: Option<&Client>,
        folder: &'a Folder,
        baseline: Baseline,
        choices: Choices,
        output: &Output,
    ) -> Result<Self, Failure> {
        let mut contents = folder.read()?;
        let (suite, warnings) = check(&contents).await?;
        let (config, warnings) = (&suite.revision.config, [&warnings[..], &contents.warnings].concat());
        if !choices.is_local {
            output.diagnostics(&warnings);
        }
        let mut remote = Remote::look(client, &baseline.manifest, choices.new).await?;

        let mut fingerprints = contents.fingerprints();
        let anonymize = match config.anonymize {
            Some(answer) => answer && !choices.is_scrubbed,
            None if choices.is_local => false,
            None => {
                let leaving = remote.folders_to_send(&baseline, &fingerprints, choices);
                let answer = consent::ask(config, remote.environment.as_ref(), &leaving, output)?;
                if let Some(answer) = answer {
                    folder.record_anonymize(answer)?;
                    contents = folder.read()?;
                    fingerprints = contents.fingerprints();
                }
                answer == Some(true)
            }
        };
        let key = consent::key(&folder.project, anonymize, remote.environment.as_ref())?;
        let posture = key.as_ref().map_or_default(|key| key.posture());
        remote.keep_only(&posture);
        let leaving = remote.folders_to_send(&baseline, &fingerprints, choices);
        remote
            .warnings(&baseline, &fingerprints, &leaving)
            .for_each(|warning| output.note(format_args!("warning: {warning}")));

        contents.sets.retain(|kind, _| kind.folder().is_none() || leaving.contains(kind));
        let (deployed, stored) = (remote.deployed(), &remote.stored);
        let is_as_deployed = deployed.is_some_and(|deployed| differences(&baseline.manifest, deployed).is_empty())
            && baseline.drift(&fingerprints).is_empty()
            && contents.sets.keys().all(|kind| kind.folder().is_none() && stored.contains_key(kind));
        let outgoing = match deployed.filter(|_| is_as_deployed) {
            Some(deployed) => Outgoing::nothing(deployed.revision.clone(), stored.clone(), posture),
            None => {
                let (source, pulled) = (client.zip(remote.named.as_ref()), &baseline.manifest.pulled_scrubbed);
                Outgoing::prepare(folder, contents, key.as_ref(), source, pulled, output)
                    .await?
                    .less_what_is(deployed, stored)
            }
        };
        if let Some(deployed) = deployed.filter(|_| !choices.force && !choices.only_store) {
            stale::refuse_to_overwrite(&baseline, deployed, &outgoing)?;
        }

        // The name leaves the machine too.
        let name = if anonymize {
            outgoing.project_name.as_deref()
        } else {
            folder.saved_name().or(config.project.as_deref())
        };
        let name = words::clip(&name.unwrap_or_default().replace(char::is_control, " "), 100);
        let Remote { environment, stored, .. } = remote;
        Ok(Self {
            folder,
            choices,
            baseline,
            fingerprints,
            name,
            environment,
            stored,
            outgoing,
            suite: Arc::new(suite),
            warnings,
        })
    }

    /// For an environment that nobody shares: one that is gone, or no longer fits, is simply replaced.
    pub async fn make_or_replace(
        client: &Client,
        folder: &'a Folder,
        baseline: Baseline,
        choices: Choices,
        output: &Output,
    ) -> Result<Self, Failure> {
        match Self::make(Some(client), folder, baseline, choices, output).await {
            Err(failure) if failure.is("not_found") || failure.is("posture_mismatch") => {
                Self::make(Some(client), folder, Baseline::default(), choices, output).await
            }
            plan => plan,
        }
    }

    /// Whether the environment has all of this already.
    pub fn is_deployed(&self) -> bool {
        let is_same = |deployed: &mockyard_spec::api::Deployment| {
            deployed.revision == self.outgoing.revision && deployed.sets == self.outgoing.kept
        };
        self.environment
            .as_ref()
            .is_some_and(|environment| self.outgoing.is_empty() && environment.deployment.as_ref().is_some_and(is_same))
    }

    /// Uploads what the service lacks. What the environment serves does not change.
    pub async fn store(&self, client: &Client, output: &Output) -> Result<(Environment, Stored), Failure> {
        let environment: Environment = match &self.environment {
            Some(environment) => environment.clone(),
            None => client.post(&["api", "v1", "environments"], &NewEnvironment { name: self.name.clone() }).await?,
        };
        let (env_id, is_first) = (environment.env_id.as_str(), environment.deployment.is_none());
        let send = async |what: &str, files: &Files| {
            if !self.choices.is_local {
                mockyard_authoring::audit::note(
                    &self.folder.project,
                    &client.service(),
                    env_id,
                    what,
                    &self.outgoing.posture,
                    files,
                )?;
            }
            transfer::upload(client, what, files, &self.outgoing.posture, (!self.choices.is_local).then_some(output))
                .await
        };
        let add_version = async |kind: SetKind, upload: Upload| {
            // A new environment gets sets of its own, so that deleting one environment's harms no other. So does a guest.
            let set_id = match self.stored.get(&kind).filter(|_| !is_first && environment.shared_by.is_none()) {
                Some(set) => set.set_id.clone(),
                None => client.post::<Item>(&["api", "v1", kind.collection()], &()).await?.id,
            };
            client.post::<SetVersion>(&["api", "v1", kind.collection(), &set_id, "versions"], &upload).await
        };

        if let Some(files) = &self.outgoing.revision_files {
            client
                .post::<UploadedRevision>(
                    &["api", "v1", "environments", env_id, "revisions"],
                    &send("revision", files).await?,
                )
                .await?;
        }
        let mut sets = self.outgoing.kept.clone();
        for (kind, set) in sets.iter_mut().filter(|_| is_first) {
            *set = add_version(*kind, transfer::adopt(client, *kind, set).await?).await?;
        }
        for (kind, files) in &self.outgoing.sets {
            sets.insert(*kind, add_version(*kind, send(&kind.to_string(), files).await?).await?);
        }
        let stored = Stored {
            workspace_id: environment.workspace_id.clone(),
            env_id: env_id.to_owned(),
            revision: self.outgoing.revision.clone(),
            sets,
            is_anonymized: self.outgoing.posture.is_anonymized(),
            suite: self.suite.clone(),
            fingerprints: self.fingerprints.clone(),
            warnings: self.warnings.clone(),
        };
        Ok((environment, stored))
    }

    /// Until its last request succeeds, the environment serves what it served before.
    pub async fn send(self, client: &Client, output: &Output) -> Result<Deployed, Failure> {
        // Refused later, it would leave an empty environment behind.
        if self.environment.is_none() && client.get::<Identity>(&["api", "v1", "workspace"]).await?.role < Role::Editor
        {
            return Err(Failure::new(Exit::Invalid, "forbidden", "deploying needs the role `editor`"));
        }
        let (environment, stored) = self.store(client, output).await?;
        let (env_id, sets) = (stored.env_id.as_str(), stored.sets.clone());
        let replaces =
            (!self.choices.force).then(|| environment.deployment.as_ref().map_or(0, |deployed| deployed.number));
        let deployment = NewDeployment { revision: self.outgoing.revision.clone(), sets, replaces };
        let environment = client.post(&["api", "v1", "environments", env_id, "deployments"], &deployment).await?;
        Ok(Deployed { environment, baseline: self.after(env_id, deployment), stored })
    }

    fn after(&self, env_id: &str, NewDeployment { revision, sets, .. }: NewDeployment) -> Baseline {
        let (before, mut fingerprints, mut synced) =
            (&self.baseline.manifest, self.fingerprints.clone(), self.baseline.synced.clone());
        for (kind, folder) in SetKind::ALL.into_iter().filter_map(|kind| Some((kind, kind.folder()?))) {
            let (here, Some(version)) = (fingerprints.remove(folder), sets.get(&kind).map(|set| set.version.clone()))
            else {
                continue;
            };
            // The manifest describes the stored version, which a folder that was not sent may not be.
            let unchanged =
                before.fingerprints.get(folder).filter(|_| before.set(kind).is_some_and(|set| set.version == version));
            let of_stored = if self.outgoing.prepared.contains(&kind) { here.clone() } else { unchanged.cloned() };
            synced.extend(
                here.filter(|here| of_stored.as_ref() == Some(here))
                    .map(|fingerprint| (kind, Synced { fingerprint, version })),
            );
            fingerprints.extend(of_stored.map(|fingerprint| (folder.to_owned(), fingerprint)));
        }
        let manifest = Manifest {
            fingerprints,
            pulled_scrubbed: before.pulled_scrubbed.clone(),
            ..Manifest::new(Some(env_id.to_owned()), Some(revision), &sets)
        };
        Baseline { manifest, synced }
    }
}
