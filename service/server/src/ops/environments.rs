//! Environments. Uploading a revision and deploying it are separate, so that a session can pin one that nobody else sees.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use mockyard_spec::{
    api::{Deployment, Item, NewDeployment, Page, State, Upload, UploadedRevision},
    limits,
    sets::{SetKind, SetVersions},
    team::Role,
};

use super::audit;
use crate::{
    auth::Actor,
    blocking,
    compile::check_suite,
    error::{Code, Error, Result},
    recent::Recent,
    revisions::Loaded,
    service::Service,
    store::{EnvironmentRow, Paging},
};

const TRUST: Duration = Duration::from_millis(500);

/// The environments that were running a moment ago, by workspace and id, so that a call need not ask the database.
pub(crate) struct States(Recent<(String, String), ()>);

impl Default for States {
    fn default() -> Self {
        Self(Recent::new(10_000, TRUST))
    }
}

/// For a session's token too.
pub async fn state(service: &Service, actor: &Actor, env_id: &str) -> Result<State> {
    let (workspace, key) = (service.store.of(actor), (actor.workspace_id().to_owned(), env_id.to_owned()));
    if actor.principal.env_id.as_ref().is_none_or(|only| only == env_id) && service.states.0.get(&key).is_some() {
        return Ok(State::Deployed);
    }
    let (asked, state) = (Instant::now(), workspace.environment(env_id).await?.state);
    // Only a running one is trusted, so that a redeploy is seen everywhere at once.
    if state == State::Deployed {
        service.states.0.insert(key, (), asked);
    }
    Ok(state)
}

/// After these workspaces have lost the use of an environment: returns once no replica would answer their calls.
pub(super) async fn outlast_caches(service: &Service, env_id: &str, workspaces: &[String]) -> Result<()> {
    let trusted_until = tokio::time::Instant::now() + TRUST;
    for workspace_id in workspaces {
        service.states.0.forget(&(workspace_id.clone(), env_id.to_owned()));
        // Opening a session always asks the database, so only those that are open could go on.
        if !service.sessions.list(workspace_id, Some(env_id)).await?.is_empty() {
            tokio::time::sleep_until(trusted_until).await;
        }
    }
    Ok(())
}

pub fn require_running(env_id: &str, state: State) -> Result<()> {
    match state {
        State::Stopped => Err(Code::Stopped
            .because(format!("`{env_id}` is stopped"))
            .hint("an editor starts it again with `mockyard env switch` or `mockyard deploy`")),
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
    actor.require_everywhere(Role::Runner)?;
    if name.chars().count() > limits::NAME_CHARS || name.contains(char::is_control) {
        return Err(Error::invalid(format!("`name` must be one line of at most {} characters", limits::NAME_CHARS)));
    }
    let environment = service.store.of(actor).create_environment(name).await?;
    audit(service, actor, "environment.create", &environment.owner.id, name).await.map(|()| environment)
}

pub async fn list(service: &Service, actor: &Actor, paging: &Paging) -> Result<Page<EnvironmentRow>> {
    actor.require(Role::Viewer)?;
    service.store.of(actor).environments(paging).await
}

pub async fn get(service: &Service, actor: &Actor, env_id: &str) -> Result<EnvironmentRow> {
    actor.require(Role::Viewer)?;
    service.store.of(actor).environment(env_id).await
}

/// For changing it, which a guest may not.
async fn own(service: &Service, actor: &Actor, env_id: &str, role: Role) -> Result<EnvironmentRow> {
    actor.require(role)?;
    let environment = get(service, actor, env_id).await?;
    service.store.of(actor).require_own(&environment.owner).map(|()| environment)
}

/// A stored revision, ready to answer.
pub async fn loaded(service: &Service, actor: &Actor, env_id: &str, id: &str) -> Result<Arc<Loaded>> {
    revision(service, actor, env_id, id).await?;
    service.revisions.get(&service.workers, service.store.of(actor), env_id, id).await
}

/// Its sets stay, as other environments may use them.
pub async fn delete(service: &Service, actor: &Actor, env_id: &str) -> Result<()> {
    let environment = own(service, actor, env_id, Role::Editor).await?;
    let guests = service.store.of(actor).guests(&environment.owner).await?;
    service.store.of(actor).delete(&environment.owner).await?;
    for guest in &guests {
        let detail = "it was shared with this workspace, whose runs of it are gone too";
        service.store.as_operator(guest).note(actor.workspace_id(), "environment.delete", env_id, detail).await?;
    }
    for workspace_id in guests.iter().chain([&environment.owner.workspace_id]) {
        super::sessions::discard(service, workspace_id, env_id, |_| true).await?;
    }
    audit(service, actor, "environment.delete", env_id, &environment.name).await
}

/// Starting it again changes nothing of what is deployed.
pub async fn set_stopped(service: &Service, actor: &Actor, env_id: &str, stopped: bool) -> Result<EnvironmentRow> {
    let environment = own(service, actor, env_id, Role::Editor).await?;
    deployed(&environment)?;
    service.store.of(actor).set_stopped(&environment.owner, stopped).await?;
    audit(service, actor, if stopped { "environment.stop" } else { "environment.redeploy" }, env_id, &environment.name)
        .await?;
    if stopped {
        let mut users = service.store.of(actor).guests(&environment.owner).await?;
        users.push(environment.owner.workspace_id);
        outlast_caches(service, env_id, &users).await?;
    }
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
    let (environment, workspace) = (own(service, actor, env_id, Role::Runner).await?, service.store.of(actor));
    environment.owner.admit(&upload.posture)?;
    let files = workspace.files(upload).await?;
    let (id, files) = blocking(move || (files.fingerprint(), files)).await?;
    let loaded = service.revisions.load(&service.workers, workspace, env_id, &id, async { Ok(files) }).await?;
    workspace.add_version(&environment.owner, &id, upload).await?;
    audit(service, actor, "environment.upload", env_id, &id).await?;
    Ok(UploadedRevision { revision: id, tools: loaded.revision.report(), diagnostics: loaded.warnings.clone() })
}

pub async fn deploy(service: &Service, actor: &Actor, env_id: &str, new: NewDeployment) -> Result<EnvironmentRow> {
    let (environment, workspace) = (own(service, actor, env_id, Role::Editor).await?, service.store.of(actor));
    check_together(service, actor, &environment, &new.revision, &new.sets).await?;
    workspace.deploy(&environment.owner, &new, &actor.principal.id).await?;
    audit(service, actor, "environment.deploy", env_id, &format!("revision {}", new.revision)).await?;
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
        let (stored, _) = workspace.set(*kind, &set.set_id).await?;
        // A host's set goes only with the host's environment, so that it is out of reach once the share ends.
        if stored.workspace_id != environment.owner.workspace_id {
            workspace.require_own(&stored)?;
        }
        let upload = workspace.version(&stored, &set.version).await?;
        environment.owner.admit(&upload.posture)?;
        match kind {
            SetKind::ScenarioSet | SetKind::EvalSet => {
                drop(suite.insert(*kind, workspace.stored_files(&stored, &set.version).await?))
            }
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
    let environment = own(service, actor, env_id, Role::Editor).await?;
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
