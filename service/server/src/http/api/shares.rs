use axum::{Json, extract::State, http::StatusCode};
use mockyard_spec::{api::Page, team::Share};

use crate::{
    auth::Actor,
    error::Result,
    http::{
        App,
        extract::{Path, Query},
    },
    ops::team,
    store::Paging,
};

/// The workspaces that may use this environment.
#[utoipa::path(
    get,
    path = "/environments/{env_id}/shares",
    operation_id = "list_shares",
    params(("env_id" = String, Path), Paging),
    responses((status = 200, description = "A page", body = Page<Share>)),
)]
pub async fn list(
    State(service): State<App>,
    actor: Actor,
    Path(env_id): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Share>>> {
    team::shares(&service, &actor, &env_id, &paging).await.map(Json)
}

/// Lets another workspace use this environment, but not change it.
#[utoipa::path(
    put,
    path = "/environments/{env_id}/shares/{workspace_id}",
    operation_id = "share",
    params(("env_id" = String, Path), ("workspace_id" = String, Path)),
    responses((status = 204, description = "Shared")),
)]
pub async fn share(
    State(service): State<App>,
    actor: Actor,
    Path((env_id, guest)): Path<(String, String)>,
) -> Result<StatusCode> {
    team::set_shared(&service, &actor, &env_id, &guest, true).await.map(|()| StatusCode::NO_CONTENT)
}

/// Ends that, for its open sessions too.
#[utoipa::path(
    delete,
    path = "/environments/{env_id}/shares/{workspace_id}",
    operation_id = "unshare",
    params(("env_id" = String, Path), ("workspace_id" = String, Path)),
    responses((status = 204, description = "No longer shared")),
)]
pub async fn unshare(
    State(service): State<App>,
    actor: Actor,
    Path((env_id, guest)): Path<(String, String)>,
) -> Result<StatusCode> {
    team::set_shared(&service, &actor, &env_id, &guest, false).await.map(|()| StatusCode::NO_CONTENT)
}
