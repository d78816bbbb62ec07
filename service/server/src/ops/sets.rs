//! Scenario sets, eval sets, corpora, traces and documents.

use mockyard_spec::{
    api::{Hit, Item, Page, Upload},
    diagnostic::Diagnostics,
    sets::{SetKind, SetVersion},
};

use crate::{
    auth::Actor,
    blocking,
    error::{Error, Result},
    service::Service,
    store::{Owner, Paging},
};

pub async fn create(service: &Service, actor: &Actor, kind: SetKind) -> Result<Item> {
    actor.require_member()?;
    service.store.of(actor).create_set(kind).await
}

pub async fn list(service: &Service, actor: &Actor, kind: SetKind, paging: &Paging) -> Result<Page<Item>> {
    actor.require_member()?;
    service.store.of(actor).sets(kind, paging).await
}

pub async fn get(service: &Service, actor: &Actor, kind: SetKind, id: &str) -> Result<(Owner, Item)> {
    actor.require_member()?;
    service.store.of(actor).set(kind, id).await
}

pub async fn delete(service: &Service, actor: &Actor, kind: SetKind, id: &str) -> Result<()> {
    service.store.of(actor).delete(&get(service, actor, kind, id).await?.0).await
}

pub async fn versions(
    service: &Service,
    actor: &Actor,
    kind: SetKind,
    id: &str,
    paging: &Paging,
) -> Result<Page<Item>> {
    service.store.of(actor).versions(&get(service, actor, kind, id).await?.0, paging).await
}

pub async fn version(service: &Service, actor: &Actor, kind: SetKind, id: &str, version: &str) -> Result<Upload> {
    service.store.of(actor).version(&get(service, actor, kind, id).await?.0, version).await
}

/// Stores a version, if its files are valid.
pub async fn add_version(
    service: &Service,
    actor: &Actor,
    kind: SetKind,
    id: &str,
    upload: &Upload,
) -> Result<SetVersion> {
    let ((set, _), workspace) = (get(service, actor, kind, id).await?, service.store.of(actor));
    set.admit(&upload.posture)?;
    let files = workspace.files(upload).await?;
    let version = blocking(move || {
        let mut found = Diagnostics::default();
        kind.check(&files, &mut found);
        if found.has_errors() { Err(Error::invalid_files(found.into_vec())) } else { Ok(files.fingerprint()) }
    });
    let version = version.await??;
    workspace.add_version(&set, &version, upload).await?;
    Ok(SetVersion { set_id: set.id, version })
}

pub async fn search(
    service: &Service,
    actor: &Actor,
    version: &SetVersion,
    query: &str,
    count: usize,
) -> Result<Vec<Hit>> {
    actor.require_member()?;
    Ok(service.revisions.corpus(service.store.of(actor), version).await?.corpus.search(query, count))
}
