//! Uploads a folder's contents and deploys them. Every upload goes through [`upload`].

use std::collections::HashMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use mockyard_authoring::Contents;
use mockyard_spec::{
    files::{self, Files},
    limits,
    manifest::Manifest,
    wire::{Deployment, Environment, Hashes, NewEnvironment, NewSet, Upload, UploadedRevision},
};
use reqwest::Method;

use crate::{client::Client, failure::Failure};

/// Sends the pieces that the workspace does not have.
async fn upload(client: &Client, files: &Files) -> Result<Upload, Failure> {
    let (mut upload, mut chunks) = (Upload::default(), HashMap::new());
    for (path, content) in &files.0 {
        let pieces =
            content.chunks(limits::CHUNK_BYTES).map(|piece| (files::chunk_hash(piece), content.slice_ref(piece)));
        let hashes = pieces.map(|(hash, piece)| chunks.entry(hash).insert_entry(piece).key().clone());
        upload.files.insert(path.clone(), hashes.collect());
    }
    let missing: Hashes =
        client.post(&["api", "v1", "chunks", "missing"], &Hashes { hashes: chunks.keys().cloned().collect() }).await?;
    let requests = missing.hashes.iter().filter_map(|hash| {
        Some(client.request(Method::PUT, &["api", "v1", "chunks", hash]).body(chunks.remove(hash)?))
    });
    stream::iter(requests)
        .map(Ok)
        .try_for_each_concurrent(3, async |request| client.send(request).await.map(drop))
        .await?;
    Ok(upload)
}

/// The environment that `ids` names, or a new one if it names none.
pub async fn environment(client: &Client, ids: &mut Manifest, name: &str) -> Result<Environment, Failure> {
    let environment: Environment = match &ids.env_id {
        Some(env_id) => client.get(&["api", "v1", "environments", env_id]).await.map_err(|failure| {
            match failure.is("not_found") {
                true => failure.hint(format!(
                    "{} names it; use a token of its workspace, or make a new one with `mockyard deploy --new`",
                    files::MANIFEST
                )),
                false => failure,
            }
        })?,
        None => client.post(&["api", "v1", "environments"], &NewEnvironment { name: name.to_owned() }).await?,
    };
    ids.env_id = Some(environment.env_id.clone());
    Ok(environment)
}

/// Until its last request succeeds, the environment serves what it served before.
pub async fn deploy(
    client: &Client,
    env_id: &str,
    ids: &mut Manifest,
    contents: &Contents,
) -> Result<(Environment, UploadedRevision), Failure> {
    let files = upload(client, &contents.revision).await?;
    let revision: UploadedRevision = client.post(&["api", "v1", "environments", env_id, "revisions"], &files).await?;
    let mut deployment = Deployment { revision: revision.revision.clone(), scenarios: None };
    if !contents.scenarios.0.is_empty() {
        let set_id = match ids.scenario_set_id.take() {
            Some(set_id) => set_id,
            None => client.post::<NewSet>(&["api", "v1", "scenario-sets"], &()).await?.set_id,
        };
        let (set_id, files) = (ids.scenario_set_id.insert(set_id), upload(client, &contents.scenarios).await?);
        deployment.scenarios = Some(client.post(&["api", "v1", "scenario-sets", set_id, "versions"], &files).await?);
    }
    Ok((client.post(&["api", "v1", "environments", env_id, "deployments"], &deployment).await?, revision))
}

/// Whether the environment is serving exactly these contents.
pub fn is_deployed(environment: &Environment, contents: &Contents) -> bool {
    let scenarios = (!contents.scenarios.0.is_empty()).then(|| contents.scenarios.fingerprint());
    environment.revision == Some(contents.revision.fingerprint())
        && environment.scenarios.as_ref().map(|set| &set.version) == scenarios.as_ref()
}
