//! Environments. Uploading a revision and deploying it are separate, so that a session can pin one that nobody else sees.

use mockyard_spec::{
    diagnostic::Diagnostics,
    limits,
    wire::{Deployment, Upload, UploadedRevision},
};

use crate::{
    auth::Actor,
    blocking,
    error::{Code, Error, Result},
    service::Service,
    store::{EnvironmentRow, SetKind},
};

pub async fn create(service: &Service, actor: &Actor, name: &str) -> Result<EnvironmentRow> {
    actor.require_member()?;
    if name.chars().count() > limits::NAME_CHARS || name.contains(char::is_control) {
        return Err(Error::invalid(format!("`name` must be one line of at most {} characters", limits::NAME_CHARS)));
    }
    service.store.of(actor).create_environment(name).await
}

pub async fn get(service: &Service, actor: &Actor, env_id: &str) -> Result<EnvironmentRow> {
    actor.require_member()?;
    service.store.of(actor).environment(env_id).await
}

pub fn deployed(environment: &EnvironmentRow) -> Result<&Deployment> {
    let never = || {
        Code::NotDeployed
            .because(format!("`{}` has not been deployed yet", environment.id))
            .hint("run `mockyard deploy`")
    };
    environment.deployed.as_ref().ok_or_else(never)
}

/// Stores a revision, if its files are valid.
pub async fn add_revision(service: &Service, actor: &Actor, env_id: &str, upload: &Upload) -> Result<UploadedRevision> {
    let (environment, workspace) = (get(service, actor, env_id).await?, service.store.of(actor));
    let files = workspace.files(upload).await?;
    let (id, files) = blocking(move || (files.fingerprint(), files)).await?;
    let loaded = service.revisions.load(&service.workers, workspace, env_id, &id, async { Ok(files) }).await?;
    workspace.add_revision(&environment, &id, upload).await?;
    Ok(UploadedRevision { revision: id, tools: loaded.revision.report(), diagnostics: loaded.warnings.clone() })
}

pub async fn deploy(service: &Service, actor: &Actor, env_id: &str, deployment: Deployment) -> Result<EnvironmentRow> {
    let (environment, workspace) = (get(service, actor, env_id).await?, service.store.of(actor));
    // A revision is in the cache a moment before it is stored.
    workspace.revision(env_id, &deployment.revision).await?;
    let loaded = service.revisions.get(&service.workers, workspace, env_id, &deployment.revision).await?;
    if let Some(version) = &deployment.scenarios {
        let files = workspace.files(&workspace.version(SetKind::SCENARIOS, version).await?).await?;
        let checked = blocking(move || {
            let mut found = Diagnostics::default();
            loaded.revision.scenarios(&files, &mut found);
            if found.has_errors() { Err(Error::invalid_files(found.into_vec())) } else { Ok(()) }
        });
        checked.await??;
    }
    workspace.deploy(&environment, &deployment, &actor.token.id).await?;
    workspace.environment(env_id).await
}
