//! The pieces of files. Nothing refers to them until a revision or a version does.

use mockyard_spec::files;

use crate::{
    auth::Actor,
    error::{Error, Result},
    service::Service,
};

pub async fn missing(service: &Service, actor: &Actor, mut hashes: Vec<String>) -> Result<Vec<String>> {
    actor.require_member()?;
    let stored = service.store.of(actor).chunk_sizes(&hashes.iter().map(String::as_str).collect::<Vec<_>>()).await?;
    hashes.retain(|hash| !stored.contains_key(hash));
    Ok(hashes)
}

pub async fn add(service: &Service, actor: &Actor, hash: &str, content: &[u8]) -> Result<()> {
    actor.require_member()?;
    if files::chunk_hash(content) != hash {
        return Err(Error::invalid("the content does not have this BLAKE3 hash"));
    }
    service.store.of(actor).add_chunk(hash, content).await
}

pub async fn get(service: &Service, actor: &Actor, hash: &str) -> Result<Vec<u8>> {
    actor.require_member()?;
    service.store.of(actor).chunk(hash).await
}
