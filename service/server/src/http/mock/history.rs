//! A session's state, changes and journal, and forks of it.

use axum::{Json, extract::State};
use mockyard_spec::json;
use serde::{Deserialize, Serialize};

use super::sessions::{Created, created};
use crate::{
    error::{Error, Result},
    http::{
        App,
        extract::{BaseUrl, Body, Query},
    },
    ops::{
        access::Target,
        history::{self, Journal, View},
    },
};

const LONGEST_PAGE: u64 = 1_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Viewpoint {
    at: Option<u64>,
    #[serde(rename = "type")]
    only: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Viewed {
    State { seq: u64, records: json::Json },
    Changes { seq: u64, changes: json::Json },
}

pub async fn state(State(service): State<App>, target: Target, Query(point): Query<Viewpoint>) -> Result<Json<Viewed>> {
    let (seq, records) = history::view(&service, &target, View::Records, point.at, point.only.as_deref()).await?;
    Ok(Json(Viewed::State { seq, records }))
}

pub async fn changes(
    State(service): State<App>,
    target: Target,
    Query(point): Query<Viewpoint>,
) -> Result<Json<Viewed>> {
    let (seq, changes) = history::view(&service, &target, View::Changes, point.at, point.only.as_deref()).await?;
    Ok(Json(Viewed::Changes { seq, changes }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Paging {
    after: Option<u64>,
    limit: Option<u64>,
}

pub async fn journal(
    State(service): State<App>,
    target: Target,
    Query(paging): Query<Paging>,
) -> Result<Json<Journal>> {
    if paging.limit == Some(0) {
        return Err(Error::invalid("`limit` must be 1 or more"));
    }
    history::journal(&service, &target, paging.after.unwrap_or(0), paging.limit.unwrap_or(LONGEST_PAGE)).await.map(Json)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForkPoint {
    at: Option<u64>,
}

/// `at` may be in the query too, as it is for `state`.
pub async fn fork(
    State(service): State<App>,
    target: Target,
    base: BaseUrl,
    Query(query): Query<ForkPoint>,
    Body(body): Body<ForkPoint>,
) -> Result<Created> {
    Ok(created(&base, &target.env_id, history::fork(&service, &target, body.at.or(query.at)).await?))
}
