//! The same routes serve each kind of set, under its own path.

use axum::{Extension, Json, extract::State, http::StatusCode};
use mockyard_engine::corpus::DEFAULT_HITS;
use mockyard_spec::{
    api::{Hits, Item, Page, Upload},
    sets::{SetKind, SetVersion},
};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{
    auth::Actor,
    error::Result,
    http::{
        App,
        extract::{Body, Path, Query},
    },
    ops::sets,
    store::Paging,
};

/// The workspace's sets of this kind.
#[utoipa::path(
    get,
    path = "/",
    operation_id = "list",
    params(Paging),
    responses((status = 200, description = "A page", body = Page<Item>)),
)]
pub async fn list(
    State(service): State<App>,
    actor: Actor,
    Extension(kind): Extension<SetKind>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Item>>> {
    sets::list(&service, &actor, kind, &paging).await.map(Json)
}

/// Makes a set, with no version yet.
#[utoipa::path(
    post,
    path = "/",
    operation_id = "create",
    responses((status = 201, description = "The new set", body = Item)),
)]
pub async fn create(
    State(service): State<App>,
    actor: Actor,
    Extension(kind): Extension<SetKind>,
) -> Result<(StatusCode, Json<Item>)> {
    Ok((StatusCode::CREATED, Json(sets::create(&service, &actor, kind).await?)))
}

/// A set.
#[utoipa::path(
    get,
    path = "/{set_id}",
    operation_id = "get",
    params(("set_id" = String, Path)),
    responses((status = 200, description = "The set", body = Item)),
)]
pub async fn get(
    State(service): State<App>,
    actor: Actor,
    Extension(kind): Extension<SetKind>,
    Path(id): Path<String>,
) -> Result<Json<Item>> {
    Ok(Json(sets::get(&service, &actor, kind, &id).await?.1))
}

/// Deletes a set, with its versions.
#[utoipa::path(
    delete,
    path = "/{set_id}",
    operation_id = "delete",
    params(("set_id" = String, Path)),
    responses((status = 204, description = "Deleted")),
)]
pub async fn delete(
    State(service): State<App>,
    actor: Actor,
    Extension(kind): Extension<SetKind>,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    sets::delete(&service, &actor, kind, &id).await.map(|()| StatusCode::NO_CONTENT)
}

/// A set's history.
#[utoipa::path(
    get,
    path = "/{set_id}/versions",
    operation_id = "list_versions",
    params(("set_id" = String, Path), Paging),
    responses((status = 200, description = "A page", body = Page<Item>)),
)]
pub async fn versions(
    State(service): State<App>,
    actor: Actor,
    Extension(kind): Extension<SetKind>,
    Path(id): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Item>>> {
    sets::versions(&service, &actor, kind, &id, &paging).await.map(Json)
}

/// Validates and stores a version, without deploying it.
#[utoipa::path(
    post,
    path = "/{set_id}/versions",
    operation_id = "add_version",
    params(("set_id" = String, Path)),
    request_body = Upload,
    responses((status = 201, description = "The version", body = SetVersion)),
)]
pub async fn add_version(
    State(service): State<App>,
    actor: Actor,
    Extension(kind): Extension<SetKind>,
    Path(id): Path<String>,
    Body(upload): Body<Upload>,
) -> Result<(StatusCode, Json<SetVersion>)> {
    Ok((StatusCode::CREATED, Json(sets::add_version(&service, &actor, kind, &id, &upload).await?)))
}

/// A version's files.
#[utoipa::path(
    get,
    path = "/{set_id}/versions/{version}",
    operation_id = "get_version",
    params(("set_id" = String, Path), ("version" = String, Path)),
    responses((status = 200, description = "The files, as chunks", body = Upload)),
)]
pub async fn version(
    State(service): State<App>,
    actor: Actor,
    Extension(kind): Extension<SetKind>,
    Path((id, version)): Path<(String, String)>,
) -> Result<Json<Upload>> {
    sets::version(&service, &actor, kind, &id, &version).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Search {
    q: String,
    /// How many passages; 5 by default.
    k: Option<usize>,
}

/// The corpus's best passages for a query.
#[utoipa::path(
    get,
    path = "/corpora/{set_id}/versions/{version}/search",
    operation_id = "search_corpus",
    params(("set_id" = String, Path), ("version" = String, Path), Search),
    responses((status = 200, description = "The passages", body = Hits)),
)]
pub async fn search(
    State(service): State<App>,
    actor: Actor,
    Path((set_id, version)): Path<(String, String)>,
    Query(search): Query<Search>,
) -> Result<Json<Hits>> {
    let results =
        sets::search(&service, &actor, &SetVersion { set_id, version }, &search.q, search.k.unwrap_or(DEFAULT_HITS))
            .await?;
    Ok(Json(Hits { results }))
}
