//! The pieces of files. Nothing refers to them until a revision or a version does.

use mockyard_spec::{files, team::Role};

use crate::{
    auth::Actor,
    error::{Error, Result},
    service::Service,
};

pub async fn missing(service: &Service, actor: &Actor, mut hashes: Vec<String>) -> Result<Vec<String>> {
    actor.require(Role::Runner)?;
    let stored = service.store.of(actor).chunk_sizes(&hashes.iter().map(String::as_str).collect::<Vec<_>>()).await?;
    hashes.retain(|hash| !stored.contains_key(hash));
    Ok(hashes)
}

pub async fn add(service: &Service, actor: &Actor, hash: &str, content: &[u8]) -> Result<()> {
    actor.require(Role::Runner)?;
    if files::chunk_hash(content) != hash {
        return Err(Error::invalid("the content does not have this BLAKE3 hash"));
    }
    super::admit_stored(service, actor, content.len()).await?;
    service.store.of(actor).add_chunk(hash, content).await
}

pub async fn get(service: &Service, actor: &Actor, hash: &str) -> Result<Vec<u8>> {
    actor.require(Role::Viewer)?;
    service.store.of(actor).chunk(hash).await
}
