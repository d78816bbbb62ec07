use axum::{Json, extract::State, http::StatusCode};
use mockyard_spec::{
    api::Page,
    team::{ApiToken, NewToken},
};

use crate::{
    auth::Actor,
    error::Result,
    http::{
        App,
        extract::{Body, Path, Query},
    },
    ops::tokens,
    store::Paging,
};

/// The workspace's tokens, without their secrets.
#[utoipa::path(
    get,
    path = "/tokens",
    operation_id = "list_tokens",
    params(Paging),
    responses((status = 200, description = "A page", body = Page<ApiToken>)),
)]
pub async fn list(
    State(service): State<App>,
    actor: Actor,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<ApiToken>>> {
    tokens::list(&service, &actor, &paging).await.map(Json)
}

/// Makes a token, and shows it this once.
#[utoipa::path(
    post,
    path = "/tokens",
    operation_id = "create_token",
    request_body = NewToken,
    responses((status = 201, description = "The token", body = ApiToken)),
)]
pub async fn create(
    State(service): State<App>,
    actor: Actor,
    Body(new): Body<NewToken>,
) -> Result<(StatusCode, Json<ApiToken>)> {
    Ok((StatusCode::CREATED, Json(tokens::create(&service, &actor, new).await?)))
}

/// Revokes a token, and the tokens of the sessions that it opened.
#[utoipa::path(
    delete,
    path = "/tokens/{token_id}",
    operation_id = "revoke_token",
    params(("token_id" = String, Path)),
    responses((status = 204, description = "Revoked")),
)]
pub async fn revoke(State(service): State<App>, actor: Actor, Path(id): Path<String>) -> Result<StatusCode> {
    tokens::revoke(&service, &actor, &id).await.map(|()| StatusCode::NO_CONTENT)
}
