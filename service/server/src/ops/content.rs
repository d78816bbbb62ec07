//! Uploading the pieces of files. Nothing refers to them until a revision or a version does.

use mockyard_spec::{files, limits};

use crate::{
    auth::Actor,
    error::{Code, Error, Result},
    service::Service,
};

pub async fn missing(service: &Service, actor: &Actor, hashes: Vec<String>) -> Result<Vec<String>> {
    actor.require_member()?;
    if hashes.len() > 2 * limits::REVISION_FILES {
        return Err(
            Code::TooLarge.because(format!("ask about at most {} chunks at a time", 2 * limits::REVISION_FILES))
        );
    }
    let mut missing = Vec::new();
    for hash in hashes {
        if service.store.of(actor).chunk_size(&hash).await?.is_none() {
            missing.push(hash);
        }
    }
    Ok(missing)
}

pub async fn add(service: &Service, actor: &Actor, hash: &str, content: &[u8]) -> Result<()> {
    actor.require_member()?;
    if files::chunk_hash(content) != hash {
        return Err(Error::invalid("the content does not have this BLAKE3 hash"));
    }
    service.store.of(actor).add_chunk(hash, content).await
}
