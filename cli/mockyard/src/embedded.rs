//! The backend that needs no set-up: the real server, on a free loopback port, with its store under `.plurai/`.

use std::{
    fs::{self, DirBuilder, File},
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
};

use anyhow::Context;
use mockyard_authoring::{Baseline, Folder};
use mockyard_client::Client;
use mockyard_server::{Packs, Server, Settings};
use mockyard_spec::{api::Environment, failure::Failure, files, sets::SetKind};

use crate::{
    output::Output,
    publish::{Choices, Plan, Stored},
};

pub struct Embedded {
    pub client: Client,
    baseline_path: PathBuf,
    _turn: File,
}

impl Embedded {
    pub async fn start(folder: &Folder) -> Result<Self, Failure> {
        let state = folder.project.local_state()?;
        let data_dir = state.join("embedded");
        let prepare = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&data_dir)?;
            // Commands that start together must agree on one token and one environment.
            let (turn, token_path) = (File::open(&data_dir)?, data_dir.join("token"));
            turn.lock()?;
            if !token_path.exists() {
                fs::write(&token_path, mockyard_server::new_token())?;
            }
            let place = folder.path().join(".").canonicalize()?;
            let baseline_path =
                data_dir.join(format!("{}.json", &files::chunk_hash(place.as_os_str().as_encoded_bytes())[..16]));
            std::io::Result::Ok((turn, fs::read_to_string(&token_path)?, baseline_path))
        };
        let (_turn, token, baseline_path) =
            prepare().with_context(|| format!("cannot write in {}", data_dir.display()))?;

        let settings = Settings {
            bootstrap_token: Some(token.clone()),
            packs: Packs::under(&state),
            ..Settings::embedded("127.0.0.1:0".to_owned(), data_dir.clone())
        };
        let server = Server::start(settings).await?;
        let client = Client::new(&format!("http://{}", server.address), token)?;
        tokio::spawn(server.run(Default::default(), std::future::pending()));
        Ok(Self { client, baseline_path, _turn })
    }

    /// Its ids are the embedded store's own, never the manifest's.
    pub fn baseline(&self) -> Baseline {
        fs::read(&self.baseline_path).ok().and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default()
    }

    /// Deploys the folder, if that has changed.
    pub async fn deploy(self, folder: &Folder, output: &Output) -> Result<(Client, Environment, Stored), Failure> {
        if let Ok(own) = folder.baseline()
            && let Some(corpus) = own.manifest.set(SetKind::Corpus)
            && let here = folder.read()?.fingerprints()
            && (!here.contains_key("rag_corpus/") || own.is_behind(SetKind::Corpus, &corpus, &here))
        {
            output.note("warning: the embedded backend searches rag_corpus/, which lacks the deployed documents; `mockyard env pull` gets them");
        }
        let choices = Choices {
            is_local: true,
            force: true,
            is_scrubbed: folder.manifest().is_ok_and(|manifest| !manifest.pulled_scrubbed.is_empty()),
            ..Choices::default()
        };
        let plan = Plan::make_or_replace(&self.client, folder, self.baseline(), choices, output).await?;
        if plan.is_deployed() {
            let (environment, stored) = plan.store(&self.client, output).await?;
            return Ok((self.client, environment, stored));
        }
        let deployed = plan.send(&self.client, output).await?;
        fs::write(&self.baseline_path, serde_json::json!(deployed.baseline).to_string())
            .with_context(|| format!("cannot write {}", self.baseline_path.display()))?;
        Ok((self.client, deployed.environment, deployed.stored))
    }
}
