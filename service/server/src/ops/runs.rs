//! Runs. One pins a revision and its sets, deployed or not, for all of its attempts.

use mockyard_engine::{grade, report, session::Session};
use mockyard_spec::{
    api::Page,
    limits,
    report::Report,
    run::{AttemptDetail, NewRun, Run, RunEnd, Summary},
    team::Role,
    wire::OpenSession,
    words,
};
use serde_json::Value;

use super::{
    environments,
    sessions::{self, Opened, Source},
};
use crate::{
    auth::Actor,
    blocking,
    error::{Error, Result},
    service::Service,
    sessions::encode,
    store::{Cell, Paging},
};

pub async fn create(service: &Service, actor: &Actor, env_id: &str, new: &NewRun) -> Result<Run> {
    actor.require(Role::Runner)?;
    let (environment, workspace) = (environments::get(service, actor, env_id).await?, service.store.of(actor));
    environments::require_running(env_id, environment.state)?;
    if let Some((id, trials)) = new.plan.iter().find(|(_, trials)| !(1..=limits::TRIALS).contains(trials)) {
        return Err(Error::invalid(format!(
            "`{}` has {trials} trials; a scenario takes from 1 to {}",
            words::clip(id, 100),
            limits::TRIALS
        )));
    }
    if new.plan.is_empty() || new.plan.values().sum::<u64>() > limits::RUN_ATTEMPTS {
        return Err(Error::invalid(format!("a run has from 1 to {} attempts", limits::RUN_ATTEMPTS)));
    }
    if new.subject.branch.as_ref().is_some_and(|branch| branch.len() > limits::LABEL_BYTES) {
        return Err(Error::invalid(format!("a branch's name has at most {} bytes", limits::LABEL_BYTES)));
    }
    environments::check_together(service, actor, &environment, &new.subject.revision, &new.subject.sets).await?;
    let scenarios = service.revisions.scenarios(workspace, &new.subject.sets).await?;
    if let Some(unknown) = new.plan.keys().find(|id| !scenarios.contains_key(*id)) {
        return Err(Error::not_found("scenario", unknown).hint(words::suggest(unknown, scenarios.keys())));
    }
    super::admit_stored(service, actor, encode(new).len()).await?;
    workspace.create_run(&environment.owner, new).await
}

/// Of one environment, or of all.
pub async fn list(
    service: &Service,
    actor: &Actor,
    env_id: Option<&str>,
    branch: Option<&str>,
    paging: &Paging,
) -> Result<Page<Run>> {
    actor.require(Role::Viewer)?;
    let environment = match env_id {
        Some(env_id) => Some(environments::get(service, actor, env_id).await?.owner),
        None => None,
    };
    service.store.of(actor).runs(environment.as_ref(), branch, paging).await
}

pub async fn get(service: &Service, actor: &Actor, id: &str) -> Result<Run> {
    actor.require(Role::Viewer)?;
    service.store.of(actor).run(id).await
}

pub async fn delete(service: &Service, actor: &Actor, id: &str) -> Result<()> {
    actor.require(Role::Editor)?;
    service.store.of(actor).delete_run(&get(service, actor, id).await?).await?;
    super::audit(service, actor, "run.delete", id, "").await
}

pub async fn attempt(service: &Service, actor: &Actor, run_id: &str, id: &str) -> Result<AttemptDetail> {
    service.store.of(actor).attempt(&get(service, actor, run_id).await?, id).await
}

pub async fn report(service: &Service, actor: &Actor, id: &str) -> Result<Report> {
    report_of(service, actor, get(service, actor, id).await?).await
}

/// Its report, but for the attempts. That of a run which has ended is stored.
pub async fn overview(service: &Service, actor: &Actor, id: &str) -> Result<Report> {
    let run = get(service, actor, id).await?;
    match service.store.of(actor).overview(&run).await? {
        Some(overview) => Ok(overview),
        None => report_of(service, actor, run).await,
    }
}

pub async fn cells(service: &Service, actor: &Actor, id: &str, scenarios: &[&str]) -> Result<Vec<Cell>> {
    service.store.of(actor).cells(&get(service, actor, id).await?, scenarios).await
}

async fn report_of(service: &Service, actor: &Actor, run: Run) -> Result<Report> {
    let workspace = service.store.of(actor);
    let (plan, attempts) = (workspace.plan(&run).await?, workspace.attempts(&run).await?);
    blocking(move || report::report(run, &plan, attempts)).await
}

/// Notes that its runner has stopped. A resumed run ends again.
pub async fn end(service: &Service, actor: &Actor, id: &str, RunEnd { findings }: RunEnd) -> Result<Report> {
    actor.require(Role::Runner)?;
    // A run that was stopped by the quota must still be able to say so.
    let size = encode(&findings).len();
    if size > 64 * 1_024 {
        super::admit_stored(service, actor, size).await?;
    }
    let summary = Summary { findings, ..Summary::default() };
    let mut report =
        report_of(service, actor, Run { summary: Some(summary.clone()), ..get(service, actor, id).await? }).await?;
    let summary =
        Summary { tally: report.tally, missing: report.missing, pass_rate: report.pass_k.first().copied(), ..summary };
    report.run.summary = Some(summary);
    let attempts = std::mem::take(&mut report.attempts);
    service.store.of(actor).end_run(&report).await?;
    Ok(Report { attempts, ..report })
}

pub struct OpenedAttempt {
    pub env_id: String,
    pub opened: Opened,
    pub context: Value,
    pub owned_state: Option<Value>,
}

pub async fn open_session(service: &Service, actor: &Actor, id: &str, scenario: String) -> Result<OpenedAttempt> {
    actor.require(Role::Runner)?;
    let Run { env_id, subject, created_at, .. } = get(service, actor, id).await?;
    environments::require_running(&env_id, environments::state(service, actor, &env_id).await?)?;
    // An attempt may wait long for a model, and is deleted when it is graded.
    let request = OpenSession { scenario: Some(scenario), ttl_seconds: Some(4 * 60 * 60), ..OpenSession::default() };
    let (source, id) =
        (Source { revision: &subject.revision, sets: &subject.sets, real_now: created_at }, sessions::generated_id());
    let (header, revision) = sessions::create_from(service, actor, &env_id, &id, request, source).await?;

    let owned_state = match grade::owned_types(&revision) {
        Some(owned) => {
            let session = Session::new(revision, header.start.clone(), Default::default());
            Some(blocking(move || session.records(owned.into_iter()).parse()).await?)
        }
        None => None,
    };
    let opened = sessions::opened(service, actor, &env_id, id, &header)?;
    Ok(OpenedAttempt { env_id, opened, context: header.start.context.clone(), owned_state })
}
