//! Scenario sets.

use mockyard_spec::{
    diagnostic::Diagnostics,
    scenario,
    wire::{SetVersion, Upload},
};

use crate::{
    auth::Actor,
    blocking,
    error::{Error, Result},
    service::Service,
    store::SetKind,
};

pub async fn create(service: &Service, actor: &Actor) -> Result<String> {
    actor.require_member()?;
    service.store.of(actor).create_set(SetKind::SCENARIOS).await
}

pub async fn add_version(service: &Service, actor: &Actor, set_id: String, upload: &Upload) -> Result<SetVersion> {
    actor.require_member()?;
    let workspace = service.store.of(actor);
    let files = workspace.files(upload).await?;
    let version = blocking(move || {
        let mut found = Diagnostics::default();
        scenario::read(&files, &mut found, |_, _, _| {});
        if found.has_errors() { Err(Error::invalid_files(found.into_vec())) } else { Ok(files.fingerprint()) }
    });
    let version = SetVersion { set_id, version: version.await?? };
    workspace.add_version(SetKind::SCENARIOS, &version, upload).await?;
    Ok(version)
}
