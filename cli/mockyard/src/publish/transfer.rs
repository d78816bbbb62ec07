//! Files to and from the service, in chunks.

use std::collections::HashMap;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use mockyard_authoring::{Contents, documents};
use mockyard_client::Client;
use mockyard_spec::{
    api::{Environment, Hashes, Posture, Upload},
    failure::{Exit, Failure},
    files::{self, Files},
    limits,
    sets::{CORPUS_FILE, SetKind, SetVersion, SetVersions},
};
use reqwest::Method;

use crate::output::Output;

const AT_ONCE: usize = 4;

/// A corpus is cut after documents that their own hashes pick, so that editing one moves no other's chunk.
fn pieces<'a>(path: &str, content: &'a [u8]) -> Vec<&'a [u8]> {
    let (mut runs, mut start, mut end) = (Vec::new(), 0, 0);
    for line in content.split_inclusive(|byte| *byte == b'\n').take_while(|_| path == CORPUS_FILE) {
        end += line.len();
        // The longer the line, the likelier a cut: runs average 64 KiB.
        if usize::from_str_radix(&files::chunk_hash(line)[..4], 16).is_ok_and(|draw| draw < line.len()) {
            runs.push(&content[std::mem::replace(&mut start, end)..end]);
        }
    }
    runs.into_iter().chain([&content[start..]]).flat_map(|run| run.chunks(limits::CHUNK_BYTES)).collect()
}

/// Sends the chunks that the workspace does not have.
pub async fn upload(
    client: &Client,
    what: &str,
    files: &Files,
    posture: &Posture,
    progress: Option<&Output>,
) -> Result<Upload, Failure> {
    let (mut upload, mut chunks) = (Upload { posture: posture.clone(), ..Upload::default() }, HashMap::new());
    for (path, content) in &files.0 {
        let hashes = pieces(path, content)
            .into_iter()
            .map(|piece| chunks.entry(files::chunk_hash(piece)).insert_entry(content.slice_ref(piece)).key().clone());
        upload.files.insert(path.clone(), hashes.collect());
    }
    let missing: Hashes =
        client.post(&["api", "v1", "chunks", "missing"], &Hashes { hashes: chunks.keys().cloned().collect() }).await?;
    let missing: Vec<(String, Bytes)> = missing.hashes.iter().filter_map(|hash| chunks.remove_entry(hash)).collect();

    let total = missing.iter().map(|(_, chunk)| chunk.len() as u64).sum();
    let bar = progress.map_or_else(ProgressBar::hidden, |output| {
        output.note(format_args!("Uploading the {what}: {} is new", HumanBytes(total)));
        ProgressBar::new(total)
            .with_style(ProgressStyle::with_template("  {bar:40} {bytes}/{total_bytes}").expect("a valid template"))
    });
    let put = async |(hash, chunk): (String, Bytes)| {
        let length = chunk.len() as u64;
        client
            .send(client.request(Method::PUT, &["api", "v1", "chunks", &hash]).body(chunk))
            .await
            .map(|_| bar.inc(length))
    };
    stream::iter(missing).map(Ok).try_for_each_concurrent(AT_ONCE, put).await?;
    bar.finish_and_clear();
    Ok(upload)
}

pub async fn stored_upload(client: &Client, kind: SetKind, set: &SetVersion) -> Result<Upload, Failure> {
    client.get(&["api", "v1", kind.collection(), &set.set_id, "versions", &set.version]).await
}

/// For storing it again as a new set. One from a shared environment has its chunks in the host's workspace.
pub async fn adopt(client: &Client, kind: SetKind, set: &SetVersion) -> Result<Upload, Failure> {
    let stored = stored_upload(client, kind, set).await?;
    let hashes = Hashes { hashes: stored.files.values().flatten().cloned().collect() };
    if client.post::<Hashes>(&["api", "v1", "chunks", "missing"], &hashes).await?.hashes.is_empty() {
        return Ok(stored);
    }
    upload(client, "", &fetch(client, stored.clone(), &set.version).await?, &stored.posture, None).await
}

async fn fetch(client: &Client, upload: Upload, fingerprint: &str) -> Result<Files, Failure> {
    let damaged =
        || Failure::new(Exit::NotMeasured, "bad_reply", "the downloaded files are not the ones that were stored");
    let chunk = async |hash: &String| {
        client
            .send(client.request(Method::GET, &["api", "v1", "chunks", hash]))
            .await?
            .bytes()
            .await
            .map_err(|_| damaged())
    };
    let chunks: Vec<Bytes> =
        stream::iter(upload.files.values().flatten()).map(chunk).buffered(AT_ONCE).try_collect().await?;
    let mut chunks = chunks.into_iter();
    let files = upload
        .files
        .iter()
        .map(|(path, hashes)| (path.clone(), chunks.by_ref().take(hashes.len()).collect::<Vec<_>>().concat().into()));
    Some(Files(files.collect())).filter(|files| files.fingerprint() == fingerprint).ok_or_else(damaged)
}

/// What is deployed, as a folder would hold it, with the sets that are `wanted`. Also returns all sets that still exist.
pub async fn download(
    client: &Client,
    environment: &Environment,
    wanted: impl Fn((SetKind, &SetVersion)) -> bool,
) -> Result<(Contents, SetVersions), Failure> {
    let Some(deployed) = &environment.deployment else { return Ok(Default::default()) };
    let sets = super::surviving(client, deployed.sets.clone()).await?;
    let wanted = sets.iter().filter(|(kind, set)| wanted((**kind, set)));
    Ok((fetch_contents(client, &environment.env_id, &deployed.revision, wanted).await?, sets))
}

pub async fn fetch_contents(
    client: &Client,
    env_id: &str,
    revision: &str,
    sets: impl Iterator<Item = (&SetKind, &SetVersion)>,
) -> Result<Contents, Failure> {
    let upload = client.get(&["api", "v1", "environments", env_id, "revisions", revision]).await?;
    let mut contents = Contents { revision: fetch(client, upload, revision).await?, ..Contents::default() };
    for (kind, set) in sets {
        let files = fetch(client, stored_upload(client, *kind, set).await?, &set.version).await?;
        contents.sets.insert(*kind, if *kind == SetKind::Corpus { documents::from_stored(&files)? } else { files });
    }
    Ok(contents)
}
