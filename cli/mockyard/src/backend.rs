//! Which backend answers a command: the service that the variables name, or the embedded one.

use std::{fs, path::PathBuf};

use anyhow::Context;
use mockyard_authoring::{Baseline, Folder};
use mockyard_client::Client;
use mockyard_spec::{api::Environment, failure::Failure, files};

use crate::{
    embedded::Embedded,
    output::Output,
    publish::{self, Choices, Plan, Stored},
};

#[derive(clap::Args)]
pub struct Backend {
    /// Use the embedded backend under .plurai/, even if MOCKYARD_URL is set
    #[arg(long)]
    local: bool,
}

impl Backend {
    fn remote(&self) -> Result<Option<Client>, Failure> {
        if self.local { Ok(None) } else { Client::from_environment() }
    }

    pub fn is_remote(&self) -> Result<bool, Failure> {
        Ok(self.remote()?.is_some())
    }

    /// For trying what is deployed.
    pub async fn connect(&self, output: &mut Output) -> Result<(Client, Environment), Failure> {
        let folder = output.folder()?;
        let Some(client) = self.remote()? else {
            let (client, environment, _) = Embedded::start(&folder).await?.deploy(&folder, output).await?;
            return Ok((client, environment));
        };
        let baseline = folder.baseline()?;
        let env_id = baseline.manifest.env_id.as_deref().ok_or_else(|| {
            Failure::usage(format!("this folder has not been deployed: no {} names its environment", files::MANIFEST))
                .hint("run `mockyard deploy`, or use `--local`")
        })?;
        let environment = publish::environment(&client, env_id).await?;
        let has_moved = environment
            .deployment
            .as_ref()
            .is_some_and(|deployed| !publish::differences(&baseline.manifest, deployed).is_empty());
        if has_moved || folder.read().is_ok_and(|contents| !baseline.drift(&contents.fingerprints()).is_empty()) {
            output.note("warning: what is deployed answers, and these files differ from it; `--local` uses the files");
        }
        Ok((client, environment))
    }

    /// For reading runs: the environment that holds the folder's, if there is one yet. Sends nothing.
    pub async fn locate(&self, folder: &Folder) -> Result<(Client, Option<String>), Failure> {
        let Some(client) = self.remote()? else {
            let embedded = Embedded::start(folder).await?;
            let env_id = embedded.baseline().manifest.env_id;
            return Ok((embedded.client, env_id));
        };
        let env_id = folder.manifest()?.env_id.or(fs::read_to_string(scratch_note(folder, &client)?).ok());
        Ok((client, env_id))
    }

    /// For a run: stores the folder as it is, and changes nothing that anyone else uses.
    pub async fn store(&self, folder: &Folder, output: &Output) -> Result<(Client, Stored), Failure> {
        let Some(client) = self.remote()? else {
            let (client, _, stored) = Embedded::start(folder).await?.deploy(folder, output).await?;
            output.diagnostics(&stored.warnings);
            return Ok((client, stored));
        };
        let (own, choices) = (folder.baseline()?, Choices { only_store: true, ..Choices::default() });
        if own.manifest.env_id.is_some() {
            let (_, stored) =
                Plan::make(Some(&client), folder, own, choices, output).await?.store(&client, output).await?;
            return Ok((client, stored));
        }

        let note = scratch_note(folder, &client)?;
        let mut earlier = Baseline::default();
        earlier.manifest.env_id = fs::read_to_string(&note).ok();
        let plan = Plan::make_or_replace(&client, folder, earlier, choices, output).await?;
        let (_, stored) = plan.store(&client, output).await?;
        fs::write(&note, &stored.env_id).with_context(|| format!("cannot write {}", note.display()))?;
        output.note(format_args!(
            "This folder has not been deployed, so its runs go to {}, which only this checkout knows. \
            After `mockyard deploy`, teammates and CI share them.",
            stored.env_id
        ));
        Ok((client, stored))
    }
}

/// Names the environment that holds the runs of a folder which has none of its own.
fn scratch_note(folder: &Folder, client: &Client) -> Result<PathBuf, Failure> {
    let key = files::chunk_hash(format!("{} {}", client.service(), folder.name()).as_bytes());
    Ok(folder.project.local_state()?.join(format!("runs-{}", &key[..16])))
}
