use axum::{Json, extract::State, http::StatusCode};
use mockyard_spec::wire::{Deployment, Environment, NewEnvironment, Upload, UploadedRevision};

use crate::{
    auth::Actor,
    error::Result,
    http::{
        App,
        extract::{BaseUrl, Body, Path},
    },
    ops::environments,
    store::EnvironmentRow,
};

fn present(row: EnvironmentRow, base: &BaseUrl) -> Json<Environment> {
    let (revision, scenarios) = row.deployed.map(|deployed| (deployed.revision, deployed.scenarios)).unzip();
    Json(Environment {
        url: base.of_environment(&row.id),
        env_id: row.id,
        name: row.name,
        revision,
        scenarios: scenarios.flatten(),
    })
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
    Ok((StatusCode::CREATED, present(environments::create(&service, &actor, &new.name).await?, &base)))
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
    Ok(present(environments::get(&service, &actor, &env_id).await?, &base))
}

/// Validates and stores a revision, without deploying it.
#[utoipa::path(
    post,
    path = "/environments/{env_id}/revisions",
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

/// Deploys a revision and its scenarios together. Open sessions stay on their revision.
#[utoipa::path(
    post,
    path = "/environments/{env_id}/deployments",
    params(("env_id" = String, Path)),
    request_body = Deployment,
    responses((status = 201, description = "The environment", body = Environment)),
)]
pub async fn deploy(
    State(service): State<App>,
    actor: Actor,
    base: BaseUrl,
    Path(env_id): Path<String>,
    Body(deployment): Body<Deployment>,
) -> Result<(StatusCode, Json<Environment>)> {
    Ok((StatusCode::CREATED, present(environments::deploy(&service, &actor, &env_id, deployment).await?, &base)))
}
