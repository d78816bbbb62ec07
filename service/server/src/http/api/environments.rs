use axum::{Json, extract::State, http::StatusCode};
use mockyard_spec::api::{
    Deployment, Environment, Item, NewDeployment, NewEnvironment, Page, Rollback, Upload, UploadedRevision,
};

use crate::{
    auth::Actor,
    error::Result,
    http::{
        App,
        extract::{BaseUrl, Body, Path, Query},
    },
    ops::environments,
    store::{EnvironmentRow, Paging},
};

fn present(row: EnvironmentRow, actor: &Actor, base: &BaseUrl) -> Environment {
    let EnvironmentRow { owner, name, state, deployment, created_at } = row;
    let (workspace_id, url) = (actor.workspace_id().to_owned(), base.of_environment(&owner.id));
    let page = format!("{}/w/{workspace_id}/environments/{}", base.0, owner.id);
    let shared_by = Some(owner.workspace_id).filter(|own| *own != workspace_id);
    Environment {
        env_id: owner.id,
        workspace_id,
        name,
        url,
        page,
        shared_by,
        state,
        posture: owner.posture,
        deployment,
        created_at,
    }
}

/// The workspace's environments.
#[utoipa::path(
    get,
    path = "/environments",
    operation_id = "list_environments",
    params(Paging),
    responses((status = 200, description = "A page", body = Page<Environment>)),
)]
pub async fn list(
    State(service): State<App>,
    actor: Actor,
    base: BaseUrl,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Environment>>> {
    environments::list(&service, &actor, &paging).await?.try_map(|row| Ok(present(row, &actor, &base))).map(Json)
}

/// Makes an environment, with nothing deployed.
#[utoipa::path(
    post,
    path = "/environments",
    operation_id = "create_environment",
    request_body = NewEnvironment,
    responses((status = 201, description = "The new environment", body = Environment)),
)]
pub async fn create(
    State(service): State<App>,
    actor: Actor,
    base: BaseUrl,
    Body(new): Body<NewEnvironment>,
) -> Result<(StatusCode, Json<Environment>)> {
    Ok((StatusCode::CREATED, Json(present(environments::create(&service, &actor, &new.name).await?, &actor, &base))))
}

/// An environment, with what is deployed.
#[utoipa::path(
    get,
    path = "/environments/{env_id}",
    operation_id = "get_environment",
    params(("env_id" = String, Path)),
    responses((status = 200, description = "The environment", body = Environment)),
)]
pub async fn get(
    State(service): State<App>,
    actor: Actor,
    base: BaseUrl,
    Path(env_id): Path<String>,
) -> Result<Json<Environment>> {
    Ok(Json(present(environments::get(&service, &actor, &env_id).await?, &actor, &base)))
}

/// Deletes an environment, with its revisions, history and sessions. Its sets stay.
#[utoipa::path(
    delete,
    path = "/environments/{env_id}",
    operation_id = "delete_environment",
    params(("env_id" = String, Path)),
    responses((status = 204, description = "Deleted")),
)]
pub async fn delete(State(service): State<App>, actor: Actor, Path(env_id): Path<String>) -> Result<StatusCode> {
    environments::delete(&service, &actor, &env_id).await.map(|()| StatusCode::NO_CONTENT)
}

/// Stops answering calls and opening sessions. Nothing is lost.
#[utoipa::path(
    post,
    path = "/environments/{env_id}/stop",
    operation_id = "stop_environment",
    params(("env_id" = String, Path)),
    responses((status = 200, description = "The environment", body = Environment)),
)]
pub async fn stop(
    State(service): State<App>,
    actor: Actor,
    base: BaseUrl,
    Path(env_id): Path<String>,
) -> Result<Json<Environment>> {
    Ok(Json(present(environments::set_stopped(&service, &actor, &env_id, true).await?, &actor, &base)))
}

/// Brings the deployment in force back up, at the same URL.
#[utoipa::path(
    post,
    path = "/environments/{env_id}/redeploy",
    operation_id = "redeploy_environment",
    params(("env_id" = String, Path)),
    responses((status = 200, description = "The environment", body = Environment)),
)]
pub async fn redeploy(
    State(service): State<App>,
    actor: Actor,
    base: BaseUrl,
    Path(env_id): Path<String>,
) -> Result<Json<Environment>> {
    Ok(Json(present(environments::set_stopped(&service, &actor, &env_id, false).await?, &actor, &base)))
}

/// Deploys an earlier deployment's revision and sets again.
#[utoipa::path(
    post,
    path = "/environments/{env_id}/rollback",
    operation_id = "roll_back_environment",
    params(("env_id" = String, Path)),
    request_body = Rollback,
    responses((status = 200, description = "The environment", body = Environment)),
)]
pub async fn roll_back(
    State(service): State<App>,
    actor: Actor,
    base: BaseUrl,
    Path(env_id): Path<String>,
    Body(rollback): Body<Rollback>,
) -> Result<Json<Environment>> {
    Ok(Json(present(environments::roll_back(&service, &actor, &env_id, rollback.to).await?, &actor, &base)))
}

/// The environment's history.
#[utoipa::path(
    get,
    path = "/environments/{env_id}/deployments",
    operation_id = "list_deployments",
    params(("env_id" = String, Path), Paging),
    responses((status = 200, description = "A page", body = Page<Deployment>)),
)]
pub async fn history(
    State(service): State<App>,
    actor: Actor,
    Path(env_id): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Deployment>>> {
    environments::history(&service, &actor, &env_id, &paging).await.map(Json)
}

/// Deploys a revision and its sets together. Open sessions stay on theirs.
#[utoipa::path(
    post,
    path = "/environments/{env_id}/deployments",
    operation_id = "deploy",
    params(("env_id" = String, Path)),
    request_body = NewDeployment,
    responses((status = 201, description = "The environment", body = Environment)),
)]
pub async fn deploy(
    State(service): State<App>,
    actor: Actor,
    base: BaseUrl,
    Path(env_id): Path<String>,
    Body(new): Body<NewDeployment>,
) -> Result<(StatusCode, Json<Environment>)> {
    Ok((StatusCode::CREATED, Json(present(environments::deploy(&service, &actor, &env_id, new).await?, &actor, &base))))
}

/// Every revision uploaded, deployed or not.
#[utoipa::path(
    get,
    path = "/environments/{env_id}/revisions",
    operation_id = "list_revisions",
    params(("env_id" = String, Path), Paging),
    responses((status = 200, description = "A page", body = Page<Item>)),
)]
pub async fn revisions(
    State(service): State<App>,
    actor: Actor,
    Path(env_id): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Item>>> {
    environments::revisions(&service, &actor, &env_id, &paging).await.map(Json)
}

/// Validates and stores a revision, without deploying it.
#[utoipa::path(
    post,
    path = "/environments/{env_id}/revisions",
    operation_id = "add_revision",
    params(("env_id" = String, Path)),
    request_body = Upload,
    responses((status = 201, description = "The revision, and how each tool will be answered", body = UploadedRevision)),
)]
pub async fn add_revision(
    State(service): State<App>,
    actor: Actor,
    Path(env_id): Path<String>,
    Body(upload): Body<Upload>,
) -> Result<(StatusCode, Json<UploadedRevision>)> {
    Ok((StatusCode::CREATED, Json(environments::add_revision(&service, &actor, &env_id, &upload).await?)))
}

/// A revision's files.
#[utoipa::path(
    get,
    path = "/environments/{env_id}/revisions/{revision}",
    operation_id = "get_revision",
    params(("env_id" = String, Path), ("revision" = String, Path)),
    responses((status = 200, description = "The files, as chunks", body = Upload)),
)]
pub async fn revision(
    State(service): State<App>,
    actor: Actor,
    Path((env_id, id)): Path<(String, String)>,
) -> Result<Json<Upload>> {
    environments::revision(&service, &actor, &env_id, &id).await.map(Json)
}
