//! Opening, changing and ending sessions.

use axum::{Json, extract::State, http::StatusCode};
use mockyard_spec::wire::{OpenSession, OpenedSession};

use crate::{
    error::Result,
    http::{
        App,
        extract::{BaseUrl, Body},
    },
    ops::{
        access::Target,
        clock::{ClockChange, move_clock},
        sessions::{self, Opened, Status},
    },
};

pub type Created = (StatusCode, Json<OpenedSession>);

pub fn created(base: &BaseUrl, env_id: &str, opened: Opened) -> Created {
    (StatusCode::CREATED, Json(base.of_session(env_id, opened)))
}

pub async fn open(
    State(service): State<App>,
    target: Target,
    base: BaseUrl,
    Body(request): Body<OpenSession>,
) -> Result<Created> {
    Ok(created(&base, &target.env_id, sessions::open(&service, &target.actor, &target.env_id, request).await?))
}

pub async fn status(State(service): State<App>, target: Target) -> Result<Json<Status>> {
    sessions::status(&service, &target).await.map(Json)
}

pub async fn clock(
    State(service): State<App>,
    target: Target,
    Body(change): Body<ClockChange>,
) -> Result<Json<Status>> {
    move_clock(&service, target, change).await.map(Json)
}

pub async fn reset(State(service): State<App>, target: Target) -> Result<Json<Status>> {
    sessions::reset(&service, target).await.map(Json)
}

pub async fn delete(State(service): State<App>, target: Target) -> Result<StatusCode> {
    sessions::delete(&service, &target).await.map(|()| StatusCode::NO_CONTENT)
}
