use axum::{Json, extract::State, http::StatusCode};
use mockyard_spec::{
    api::Page,
    report::Report,
    run::{Attempt, AttemptDetail, AttemptSession, NewAttempt, NewAttemptSession, NewRun, Run, RunEnd},
};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{
    auth::Actor,
    error::Result,
    http::{
        App,
        extract::{BaseUrl, Body, Path, Query},
    },
    ops::{
        attempts,
        runs::{self, OpenedAttempt},
    },
    store::Paging,
};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    /// Only the runs of this branch.
    branch: Option<String>,
    /// The `next` of the page before.
    after: Option<String>,
    /// 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
}

/// An environment's runs.
#[utoipa::path(
    get,
    path = "/environments/{env_id}/runs",
    operation_id = "list_runs",
    params(("env_id" = String, Path), Listing),
    responses((status = 200, description = "A page", body = Page<Run>)),
)]
pub async fn list(
    State(service): State<App>,
    actor: Actor,
    Path(env_id): Path<String>,
    Query(Listing { branch, after, limit }): Query<Listing>,
) -> Result<Json<Page<Run>>> {
    runs::list(&service, &actor, Some(&env_id), branch.as_deref(), &Paging { after, limit }).await.map(Json)
}

/// Starts a run on a stored revision and sets, without deploying them.
#[utoipa::path(
    post,
    path = "/environments/{env_id}/runs",
    operation_id = "create_run",
    params(("env_id" = String, Path)),
    request_body = NewRun,
    responses((status = 201, description = "The run", body = Run)),
)]
pub async fn create(
    State(service): State<App>,
    actor: Actor,
    Path(env_id): Path<String>,
    Body(new): Body<NewRun>,
) -> Result<(StatusCode, Json<Run>)> {
    Ok((StatusCode::CREATED, Json(runs::create(&service, &actor, &env_id, &new).await?)))
}

/// A run's report, over the attempts that it has so far.
#[utoipa::path(
    get,
    path = "/runs/{run_id}",
    operation_id = "get_run",
    params(("run_id" = String, Path)),
    responses((status = 200, description = "The report", body = Report)),
)]
pub async fn get(State(service): State<App>, actor: Actor, Path(id): Path<String>) -> Result<Json<Report>> {
    runs::report(&service, &actor, &id).await.map(Json)
}

/// Deletes a run, with its attempts.
#[utoipa::path(
    delete,
    path = "/runs/{run_id}",
    operation_id = "delete_run",
    params(("run_id" = String, Path)),
    responses((status = 204, description = "Deleted")),
)]
pub async fn delete(State(service): State<App>, actor: Actor, Path(id): Path<String>) -> Result<StatusCode> {
    runs::delete(&service, &actor, &id).await.map(|()| StatusCode::NO_CONTENT)
}

/// Opens the session for one attempt.
#[utoipa::path(
    post,
    path = "/runs/{run_id}/sessions",
    operation_id = "open_attempt_session",
    params(("run_id" = String, Path)),
    request_body = NewAttemptSession,
    responses((status = 201, description = "The session", body = AttemptSession)),
)]
pub async fn open_session(
    State(service): State<App>,
    actor: Actor,
    base: BaseUrl,
    Path(id): Path<String>,
    Body(new): Body<NewAttemptSession>,
) -> Result<(StatusCode, Json<AttemptSession>)> {
    let OpenedAttempt { env_id, opened, context, owned_state } =
        runs::open_session(&service, &actor, &id, new.scenario).await?;
    Ok((StatusCode::CREATED, Json(AttemptSession { session: base.of_session(&env_id, opened), context, owned_state })))
}

/// Grades an attempt, keeps it, and deletes its session. Only an `error` is replaced by a later one of the same trial.
#[utoipa::path(
    post,
    path = "/runs/{run_id}/attempts",
    operation_id = "add_attempt",
    params(("run_id" = String, Path)),
    request_body = NewAttempt,
    responses((status = 201, description = "The attempt that stands", body = Attempt)),
)]
pub async fn add_attempt(
    State(service): State<App>,
    actor: Actor,
    Path(id): Path<String>,
    Body(new): Body<NewAttempt>,
) -> Result<(StatusCode, Json<Attempt>)> {
    Ok((StatusCode::CREATED, Json(attempts::add(&service, &actor, &id, new).await?)))
}

/// An attempt, with its transcript and its journal.
#[utoipa::path(
    get,
    path = "/runs/{run_id}/attempts/{attempt_id}",
    operation_id = "get_attempt",
    params(("run_id" = String, Path), ("attempt_id" = String, Path)),
    responses((status = 200, description = "The attempt", body = AttemptDetail)),
)]
pub async fn attempt(
    State(service): State<App>,
    actor: Actor,
    Path((run_id, id)): Path<(String, String)>,
) -> Result<Json<AttemptDetail>> {
    runs::attempt(&service, &actor, &run_id, &id).await.map(Json)
}

/// Notes that the runner has stopped, and why.
#[utoipa::path(
    post,
    path = "/runs/{run_id}/end",
    operation_id = "end_run",
    params(("run_id" = String, Path)),
    request_body = RunEnd,
    responses((status = 200, description = "The report", body = Report)),
)]
pub async fn end(
    State(service): State<App>,
    actor: Actor,
    Path(id): Path<String>,
    Body(end): Body<RunEnd>,
) -> Result<Json<Report>> {
    runs::end(&service, &actor, &id, end).await.map(Json)
}
