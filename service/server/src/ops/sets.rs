//! Scenario sets, eval sets, corpora, traces and documents.

use std::sync::Arc;

use mockyard_spec::{
    api::{Hit, Item, Page, Upload},
    diagnostic::Diagnostics,
    scenario::Scenarios,
    sets::{SetKind, SetVersion},
    team::Role,
};

use super::audit;
use crate::{
    auth::Actor,
    blocking,
    error::{Error, Result},
    service::Service,
    store::{Owner, Paging},
};

pub async fn create(service: &Service, actor: &Actor, kind: SetKind) -> Result<Item> {
    actor.require(Role::Runner)?;
    let set = service.store.of(actor).create_set(kind).await?;
    audit(service, actor, "set.create", &set.id, &kind.to_string()).await.map(|()| set)
}

pub async fn list(service: &Service, actor: &Actor, kind: SetKind, paging: &Paging) -> Result<Page<Item>> {
    actor.require(Role::Viewer)?;
    service.store.of(actor).sets(kind, paging).await
}

pub async fn get(service: &Service, actor: &Actor, kind: SetKind, id: &str) -> Result<(Owner, Item)> {
    actor.require(Role::Viewer)?;
    service.store.of(actor).set(kind, id).await
}

pub async fn delete(service: &Service, actor: &Actor, kind: SetKind, id: &str) -> Result<()> {
    actor.require_everywhere(Role::Editor)?;
    service.store.of(actor).delete(&get(service, actor, kind, id).await?.0).await?;
    audit(service, actor, "set.delete", id, &kind.to_string()).await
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
    actor.require(Role::Runner)?;
    let ((set, _), workspace) = (get(service, actor, kind, id).await?, service.store.of(actor));
    workspace.require_own(&set)?;
    set.admit(&upload.posture)?;
    let files = workspace.files(upload).await?;
    let version = blocking(move || {
        let mut found = Diagnostics::default();
        kind.check(&files, &mut found);
        if found.has_errors() { Err(Error::invalid_files(found.into_vec())) } else { Ok(files.fingerprint()) }
    });
    let version = version.await??;
    workspace.add_version(&set, &version, upload).await?;
    audit(service, actor, "set.upload", id, &version).await?;
    Ok(SetVersion { set_id: set.id, version })
}

pub async fn search(
    service: &Service,
    actor: &Actor,
    version: &SetVersion,
    query: &str,
    count: usize,
) -> Result<Vec<Hit>> {
    actor.require(Role::Viewer)?;
    Ok(service.revisions.corpus(service.store.of(actor), version).await?.corpus.search(query, count))
}

pub async fn scenarios(service: &Service, actor: &Actor, version: &SetVersion) -> Result<Arc<Scenarios>> {
    actor.require(Role::Viewer)?;
    service.revisions.scenarios(service.store.of(actor), &[(SetKind::ScenarioSet, version.clone())].into()).await
}

/// The environments that have used these sets: the set's id, then the environment's id and name.
pub async fn users(service: &Service, actor: &Actor, sets: &[Item]) -> Result<Vec<(String, String, String)>> {
    actor.require(Role::Viewer)?;
    service.store.of(actor).set_users(sets).await
}
