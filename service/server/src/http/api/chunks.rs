use axum::{Json, extract::State, http::StatusCode};
use mockyard_spec::{api::Hashes, limits};

use crate::{
    auth::Actor,
    error::Result,
    http::{
        App,
        extract::{Body, Limited, Path},
    },
    ops::content,
};

/// Which of these chunks the workspace does not have yet.
#[utoipa::path(post, path = "/chunks/missing", operation_id = "missing_chunks", request_body = Hashes, responses((status = 200, description = "The missing ones", body = Hashes)))]
pub async fn missing(State(service): State<App>, actor: Actor, Body(asked): Body<Hashes>) -> Result<Json<Hashes>> {
    Ok(Json(Hashes { hashes: content::missing(&service, &actor, asked.hashes).await? }))
}

/// Stores a piece of a file, of at most 4 MiB, under its BLAKE3 hash.
#[utoipa::path(
    put,
    path = "/chunks/{hash}",
    operation_id = "add_chunk",
    params(("hash" = String, Path)),
    request_body(content_type = "application/octet-stream"),
    responses((status = 204, description = "Stored")),
)]
pub async fn add(
    State(service): State<App>,
    actor: Actor,
    Path(hash): Path<String>,
    Limited(body): Limited<{ limits::CHUNK_BYTES }>,
) -> Result<StatusCode> {
    content::add(&service, &actor, &hash, &body).await.map(|()| StatusCode::NO_CONTENT)
}

/// A chunk's content.
#[utoipa::path(
    get,
    path = "/chunks/{hash}",
    operation_id = "get_chunk",
    params(("hash" = String, Path)),
    responses((status = 200, description = "The content", content_type = "application/octet-stream")),
)]
pub async fn get(State(service): State<App>, actor: Actor, Path(hash): Path<String>) -> Result<Vec<u8>> {
    content::get(&service, &actor, &hash).await
}
