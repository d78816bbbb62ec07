//! Opening, changing and ending sessions.

use std::sync::Arc;

use jiff::Timestamp;
use mockyard_engine::{revision::Revision, session};
use mockyard_spec::{
    limits,
    sets::{SetKind, SetVersions},
    team::Role,
    wire::OpenSession,
    words,
};
use serde::Serialize;

use super::{
    access::{Held, Target, no_session},
    detached::detached,
    environments,
};
use crate::{
    auth::Actor,
    error::{Code, Error, Result},
    log::{Created, Creation, Key},
    random_id,
    revisions::Loaded,
    service::Service,
    sessions::{Failure, Head, Header, encode},
    store::Mark,
};

pub struct Opened {
    pub id: String,
    pub token: String,
}

#[derive(Serialize)]
pub struct Status {
    pub id: String,
    pub revision: String,
    pub scenario: Option<String>,
    pub seq: u64,
    pub now: Timestamp,
    pub seed: u64,
    pub context: serde_json::Value,
    pub ttl_seconds: u64,
    pub handler_failure: Option<Box<Failure>>,
}

pub fn bad_id(id: &str) -> Error {
    Error::invalid(format!("`{}` cannot be a session's id", words::clip(id, 140))).hint(words::IDENTIFIER_RULE)
}

const GENERATED_LETTERS: usize = 20;

pub(super) fn generated_id() -> String {
    random_id("ses", GENERATED_LETTERS)
}

/// The stable URL makes no session with such an id: it can only be one that has gone.
pub(crate) fn is_generated(id: &str) -> bool {
    id.strip_prefix("ses_").is_some_and(|rest| {
        rest.len() == GENERATED_LETTERS && rest.bytes().all(|letter| crate::ID_LETTERS.contains(&letter))
    })
}

pub async fn open(service: &Service, actor: &Actor, env_id: &str, mut request: OpenSession) -> Result<Opened> {
    let id = request.id.take().unwrap_or_else(generated_id);
    if !words::is_identifier(&id) {
        return Err(bad_id(&id));
    }
    let header = create(service, actor, env_id, &id, request).await?;
    opened(service, actor, env_id, id, &header)
}

pub(super) fn opened(service: &Service, actor: &Actor, env_id: &str, id: String, header: &Header) -> Result<Opened> {
    Ok(Opened { token: service.auth.session_token(actor, env_id, &id, header.instance, header.ends)?, id })
}

pub(super) async fn create(
    service: &Service,
    actor: &Actor,
    env_id: &str,
    id: &str,
    request: OpenSession,
) -> Result<Header> {
    actor.require(Role::Runner)?;
    let environment = environments::get(service, actor, env_id).await?;
    environments::require_running(env_id, environment.state)?;
    let (pinned, no_sets) = (request.revision.clone(), SetVersions::new());
    let source = Source {
        revision: match &pinned {
            Some(pinned) => pinned,
            None => &environments::deployed(&environment)?.revision,
        },
        sets: environment.deployment.as_ref().map_or(&no_sets, |deployed| &deployed.sets),
        real_now: Timestamp::now(),
    };
    Ok(create_from(service, actor, env_id, id, request, source).await?.0)
}

/// What a session is made from: a deployment, or a run.
pub(super) struct Source<'a> {
    pub revision: &'a str,
    pub sets: &'a SetVersions,
    pub real_now: Timestamp,
}

pub(super) async fn create_from(
    service: &Service,
    actor: &Actor,
    env_id: &str,
    id: &str,
    request: OpenSession,
    source: Source<'_>,
) -> Result<(Header, Arc<Revision>)> {
    let (workspace, ttl_seconds) =
        (service.store.of(actor), request.ttl_seconds.unwrap_or(limits::DEFAULT_SESSION_IDLE.as_secs()));
    if !(1..=limits::SESSION_LIFETIME.as_secs()).contains(&ttl_seconds) {
        return Err(Error::invalid(format!("`ttl_seconds` must be from 1 to {}", limits::SESSION_LIFETIME.as_secs())));
    }
    let loaded = service.revisions.get(&service.workers, workspace, env_id, source.revision).await?;
    let scenarios = match request.scenario {
        Some(_) => service.revisions.scenarios(workspace, source.sets).await?,
        None => Arc::default(),
    };
    let scenario = request.scenario.as_ref().map(|name| {
        scenarios
            .get(name)
            .ok_or_else(|| Error::not_found("scenario", name).hint(words::suggest(name, scenarios.keys())))
    });
    let real_now = Timestamp::from_second(source.real_now.as_second()).map_err(Error::internal)?;
    let start = session::start(&loaded.revision, scenario.transpose()?, &request, real_now);
    let start = Arc::new(start.map_err(|problem| Error::invalid(problem.sentence("the request")))?);

    let corpus = source.sets.get(&SetKind::Corpus).cloned();
    let header = Header::new(loaded.id.clone(), request.scenario, corpus, ttl_seconds, start);
    let (key, mark) = (Key::new(workspace.id, env_id, id), Mark::of(&header, 0, header.keep_for()));
    store(service, actor, &key, &header, &Head::new(&header)).await?;
    if let Some(marks) = &service.sessions.marks {
        marks.name(&key, mark).await?;
    }
    Ok((header, loaded.revision.clone()))
}

pub(super) async fn store(service: &Service, actor: &Actor, key: &Key, header: &Header, head: &Head) -> Result<()> {
    super::admit_journal(service, actor, head.bytes).await?;
    let (workspace_id, quota) = (actor.workspace_id(), actor.meter.quotas.sessions);
    let creation =
        Creation { key, workspace_id, header: encode(header), head: encode(head), keep_for: header.keep_for(), quota };
    match service.sessions.log.create(creation).await? {
        Created::Yes => Ok(()),
        Created::AlreadyExists => Err(Code::SessionExists
            .because("a session with this id is open")
            .hint("delete it, reset it, or choose another id")),
        Created::OverQuota => Err(Code::TooManySessions
            .because(format!("this workspace has its limit of {} live sessions", quota.unwrap_or_default()))
            .hint("delete the ones that are finished, or wait for them to expire")),
    }
}

/// The revision whose tools a request at this target would call.
pub async fn revision(service: &Service, target: &Target) -> Result<Arc<Loaded>> {
    if target.session_id.is_some() || target.actor.confined_to.is_some() {
        return Ok(Held::current(service, target).await?.live().loaded.clone());
    }
    let environment = environments::get(service, &target.actor, &target.env_id).await?;
    environments::require_running(&target.env_id, environment.state)?;
    let deployed = environments::deployed(&environment)?;
    service.revisions.get(&service.workers, service.store.of(&target.actor), &target.env_id, &deployed.revision).await
}

/// Each live session's id and number of calls.
pub async fn list(service: &Service, actor: &Actor, env_id: &str) -> Result<Vec<(String, u64)>> {
    environments::get(service, actor, env_id).await?;
    Ok(service
        .sessions
        .list(actor.workspace_id(), Some(env_id))
        .await?
        .into_iter()
        .map(|(id, head)| (id, head.calls))
        .collect())
}

pub async fn status(service: &Service, target: &Target) -> Result<Status> {
    target.actor.require(Role::Viewer)?;
    Ok(status_of(&mut Held::current(service, target).await?))
}

pub(super) fn status_of(held: &mut Held) -> Status {
    let (id, live) = (held.id.clone(), held.live());
    Status {
        id,
        revision: live.header.revision.clone(),
        scenario: live.header.scenario.clone(),
        seq: live.head.calls,
        now: live.head.now,
        seed: live.header.start.seed,
        context: live.header.start.context.clone(),
        ttl_seconds: live.header.ttl_seconds,
        handler_failure: live.head.failure.clone(),
    }
}

pub async fn reset(service: &Arc<Service>, target: Target) -> Result<Status> {
    target.actor.require(Role::Runner)?;
    detached(service, |service| async move {
        let mut held = match Held::current(&service, &target).await {
            // The token's default session, lost whole: it has no start of its own to lose.
            Err(error) if error.code == Code::SessionLost && target.seen == 0 => {
                delete(&service, &target).await?;
                Held::new(&service, &target).await?
            }
            held => held?,
        };
        let epoch = rand::random();
        while held.live().head.epoch != epoch {
            let head = Head { epoch, version: held.live().head.version + 1, ..Head::new(&held.live().header) };
            if !held.commit(head, Vec::new()).await? {
                held.refresh(None).await?;
            }
        }
        Ok(status_of(&mut held))
    })
    .await
}

pub async fn delete(service: &Service, target: &Target) -> Result<()> {
    target.actor.require(Role::Runner)?;
    let (id, workspace_id) = (target.resolve(service).await?, target.actor.workspace_id());
    if target.actor.principal.env_id.as_ref().is_some_and(|only| *only != target.env_id) {
        return Err(no_session(&id));
    }
    let existed = service.sessions.delete(&Key::new(workspace_id, &target.env_id, &id), workspace_id).await?;
    existed.ok_or_else(|| no_session(&id))
}

/// Ends sessions that nobody can reach any more, so that they hold no place in the quota.
pub(super) async fn discard(
    service: &Service,
    workspace_id: &str,
    env_id: &str,
    is_dead: impl Fn(&str) -> bool,
) -> Result<()> {
    let listed = service.sessions.list(workspace_id, Some(env_id)).await?;
    for key in listed
        .iter()
        .filter(|(id, _)| is_dead(id))
        .map(|(id, _)| Key::new(workspace_id, env_id, id))
        .collect::<Vec<_>>()
    {
        service.sessions.delete(&key, workspace_id).await?;
    }
    Ok(())
}
