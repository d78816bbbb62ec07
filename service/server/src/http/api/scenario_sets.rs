use axum::{Json, extract::State, http::StatusCode};
use mockyard_spec::wire::{NewSet, SetVersion, Upload};

use crate::{
    auth::Actor,
    error::Result,
    http::{
        App,
        extract::{Body, Path},
    },
    ops::sets,
};

/// Makes a scenario set, with no version yet.
#[utoipa::path(post, path = "/scenario-sets", operation_id = "create_scenario_set", responses((status = 201, description = "The new set", body = NewSet)))]
pub async fn create(State(service): State<App>, actor: Actor) -> Result<(StatusCode, Json<NewSet>)> {
    Ok((StatusCode::CREATED, Json(NewSet { set_id: sets::create(&service, &actor).await? })))
}

/// Validates and stores a version of a scenario set.
#[utoipa::path(
    post,
    path = "/scenario-sets/{set_id}/versions",
    operation_id = "add_scenario_set_version",
    params(("set_id" = String, Path)),
    request_body = Upload,
    responses((status = 201, description = "The version", body = SetVersion)),
)]
pub async fn add_version(
    State(service): State<App>,
    actor: Actor,
    Path(set_id): Path<String>,
    Body(upload): Body<Upload>,
) -> Result<(StatusCode, Json<SetVersion>)> {
    Ok((StatusCode::CREATED, Json(sets::add_version(&service, &actor, set_id, &upload).await?)))
}
