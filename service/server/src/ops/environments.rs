//! Environments. Uploading a revision and deploying it are separate, so that a session can pin one that nobody else sees.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use mockyard_spec::{
    api::{Deployment, Item, NewDeployment, Page, State, Upload, UploadedRevision},
    limits,
    sets::{SetKind, SetVersions},
};
use quick_cache::sync::Cache;

use crate::{
    auth::Actor,
    blocking,
    compile::check_suite,
    error::{Code, Error, Result},
    service::Service,
    store::{EnvironmentRow, Paging},
};

/// What each environment's state was lately, so that a call need not ask the database.
/// A stop or a delete reaches other replicas within [`Self::TRUST`].
pub struct States(Cache<String, (String, State, Instant)>);

impl States {
    const TRUST: Duration = Duration::from_secs(1);
}

impl Default for States {
    fn default() -> Self {
        Self(Cache::new(10_000))
    }
}

/// For a session's token too.
pub async fn state(service: &Service, actor: &Actor, env_id: &str) -> Result<State> {
    let workspace = service.store.of(actor);
    match service.states.0.get(env_id) {
        // Only a running one is trusted, so that a redeploy is seen everywhere at once.
        Some((owner, State::Deployed, checked)) if owner == workspace.id && checked.elapsed() < States::TRUST => {
            Ok(State::Deployed)
        }
        _ => {
            let (checked, state) = (Instant::now(), workspace.environment(env_id).await?.state);
            service.states.0.insert(env_id.to_owned(), (workspace.id.to_owned(), state, checked));
            Ok(state)
        }
    }
}

pub fn require_running(env_id: &str, state: State) -> Result<()> {
    match state {
        State::Stopped => Err(Code::Stopped
            .because(format!("`{env_id}` is stopped"))
            .hint("`mockyard env switch` or `mockyard deploy` starts it again")),
        _ => Ok(()),
    }
}

pub fn deployed(environment: &EnvironmentRow) -> Result<&Deployment> {
    let never = || {
        Code::NotDeployed
            .because(format!("`{}` has not been deployed yet", environment.owner.id))
            .hint("run `mockyard deploy`")
    };
    environment.deployment.as_ref().ok_or_else(never)
}

pub async fn create(service: &Service, actor: &Actor, name: &str) -> Result<EnvironmentRow> {
    actor.require_member()?;
    if name.chars().count() > limits::NAME_CHARS || name.contains(char::is_control) {
        return Err(Error::invalid(format!("`name` must be one line of at most {} characters", limits::NAME_CHARS)));
    }
    service.store.of(actor).create_environment(name).await
}

pub async fn list(service: &Service, actor: &Actor, paging: &Paging) -> Result<Page<EnvironmentRow>> {
    actor.require_member()?;
    service.store.of(actor).environments(paging).await
}

pub async fn get(service: &Service, actor: &Actor, env_id: &str) -> Result<EnvironmentRow> {
    actor.require_member()?;
    service.store.of(actor).environment(env_id).await
}

/// Its sets stay, as other environments may use them.
pub async fn delete(service: &Service, actor: &Actor, env_id: &str) -> Result<()> {
    service.store.of(actor).delete(&get(service, actor, env_id).await?.owner).await?;
    service.states.0.remove(env_id);
    Ok(())
}

/// Starting it again changes nothing of what is deployed.
pub async fn set_stopped(service: &Service, actor: &Actor, env_id: &str, stopped: bool) -> Result<EnvironmentRow> {
    let environment = get(service, actor, env_id).await?;
    deployed(&environment)?;
    service.store.of(actor).set_stopped(&environment.owner, stopped).await?;
    service.states.0.remove(env_id);
    get(service, actor, env_id).await
}

pub async fn history(service: &Service, actor: &Actor, env_id: &str, paging: &Paging) -> Result<Page<Deployment>> {
    service.store.of(actor).deployments(&get(service, actor, env_id).await?.owner, paging).await
}

pub async fn revisions(service: &Service, actor: &Actor, env_id: &str, paging: &Paging) -> Result<Page<Item>> {
    service.store.of(actor).versions(&get(service, actor, env_id).await?.owner, paging).await
}

pub async fn revision(service: &Service, actor: &Actor, env_id: &str, id: &str) -> Result<Upload> {
    service.store.of(actor).version(&get(service, actor, env_id).await?.owner, id).await
}

/// Stores a revision, if its files are valid.
pub async fn add_revision(service: &Service, actor: &Actor, env_id: &str, upload: &Upload) -> Result<UploadedRevision> {
    let (environment, workspace) = (get(service, actor, env_id).await?, service.store.of(actor));
    environment.owner.admit(&upload.posture)?;
    let files = workspace.files(upload).await?;
    let (id, files) = blocking(move || (files.fingerprint(), files)).await?;
    let loaded = service.revisions.load(&service.workers, workspace, env_id, &id, async { Ok(files) }).await?;
    workspace.add_version(&environment.owner, &id, upload).await?;
    Ok(UploadedRevision { revision: id, tools: loaded.revision.report(), diagnostics: loaded.warnings.clone() })
}

pub async fn deploy(service: &Service, actor: &Actor, env_id: &str, new: NewDeployment) -> Result<EnvironmentRow> {
    let (environment, workspace) = (get(service, actor, env_id).await?, service.store.of(actor));
    check_together(service, actor, &environment, &new.revision, &new.sets).await?;
    workspace.deploy(&environment.owner, &new, &actor.token.id).await?;
    workspace.environment(env_id).await
}

/// Refuses sets that do not fit the revision.
pub(super) async fn check_together(
    service: &Service,
    actor: &Actor,
    environment: &EnvironmentRow,
    revision: &str,
    sets: &SetVersions,
) -> Result<()> {
    let workspace = service.store.of(actor);
    workspace.version(&environment.owner, revision).await?;
    let loaded = service.revisions.get(&service.workers, workspace, &environment.owner.id, revision).await?;
    let mut suite = BTreeMap::new();
    for (kind, set) in sets {
        let upload = workspace.version(&workspace.set(*kind, &set.set_id).await?.0, &set.version).await?;
        environment.owner.admit(&upload.posture)?;
        match kind {
            SetKind::ScenarioSet | SetKind::EvalSet => drop(suite.insert(*kind, workspace.files(&upload).await?)),
            // Indexed now, so that the first session does not wait for it.
            SetKind::Corpus => drop(service.revisions.corpus(workspace, set).await?),
            _ => {}
        }
    }
    let (.., found) = check_suite(&service.workers, workspace.id, loaded.revision.clone(), &suite).await?;
    if found.has_errors() { Err(Error::invalid_files(found.into_vec())) } else { Ok(()) }
}

/// Deploys again what an earlier deployment did, as a new one.
pub async fn roll_back(service: &Service, actor: &Actor, env_id: &str, to: Option<u64>) -> Result<EnvironmentRow> {
    let environment = get(service, actor, env_id).await?;
    let current = deployed(&environment)?;
    let earlier =
        service.store.of(actor).earlier_deployment(&environment.owner, to, current).await?.ok_or_else(|| match to {
            Some(number) => Error::not_found("deployment", &number.to_string()),
            None => Error::invalid("no earlier deployment differs from the one in force"),
        })?;
    deploy(
        service,
        actor,
        env_id,
        NewDeployment { revision: earlier.revision, sets: earlier.sets, replaces: Some(current.number) },
    )
    .await
}
