//! Reads requests, refusing bad ones in the service's own error form.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::{self, FromRequest, FromRequestParts, MatchedPath, Request},
    http::{header, request::Parts},
};
use bytes::Bytes;
use futures_util::StreamExt;
use mockyard_spec::{json, limits, read, wire};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{App, is_tool_route};
use crate::{
    admission::Place,
    auth::Actor,
    error::{Code, Error, Result},
    ops::{access::Target, sessions::Opened},
};

const BODY_GRACE: Duration = Duration::from_secs(10);
const SLOWEST_BYTES_A_SECOND: u64 = 16 * 1024;

pub fn header_text<'a>(parts: &'a Parts, name: &str) -> Result<Option<&'a str>> {
    let text = parts.headers.get(name).map(|value| value.to_str()).transpose();
    text.map_err(|_| Error::invalid(format!("the header `{name}` must be ASCII")))
}

impl FromRequestParts<App> for Actor {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, service: &App) -> Result<Self> {
        let credentials =
            parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        match credentials {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
                let actor = service.auth.authenticate(service, token.trim()).await?;
                admit(actor, parts, service).await
            }
            _ => Err(Code::Unauthorized
                .because("this request has no token")
                .hint("send `Authorization: Bearer <token>`")),
        }
    }
}

async fn admit(actor: Actor, parts: &mut Parts, service: &App) -> Result<Actor> {
    let body_bytes = match header_text(parts, "content-length")?.and_then(|length| length.parse::<usize>().ok()) {
        None if parts.headers.contains_key(header::TRANSFER_ENCODING) => limits::ARGUMENT_BYTES,
        length => length.unwrap_or(0).min(limits::REQUEST_BYTES),
    };
    let actor = actor.admitted(service, body_bytes)?;
    match &actor.place {
        _ if parts.extensions.get::<MatchedPath>().is_some_and(|route| is_tool_route(route.as_str())) => {}
        // Its turn comes once its body is here, so that a slow client holds none.
        Some(place) if body_bytes > 0 => drop(parts.extensions.insert(place.clone())),
        _ => actor.take_turn().await?,
    }
    Ok(actor)
}

impl FromRequestParts<App> for Target {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, service: &App) -> Result<Self> {
        #[derive(Deserialize)]
        struct Names {
            env_id: String,
            session: Option<String>,
        }
        let actor = Actor::from_request_parts(parts, service).await?;
        let Path(Names { env_id, session }) = Path::from_request_parts(parts, service).await?;
        let seen = header_text(parts, wire::SEQ_HEADER)?.map_or(Ok(0), str::parse);
        let seen = seen.map_err(|_| Error::invalid("the header `Mockyard-Seq` must be a whole number"))?;
        let opens = session.is_none();
        let session_id = session.or(header_text(parts, wire::SESSION_HEADER)?.map(str::to_owned));
        Ok(Self { actor, env_id, session_id, opens, seen })
    }
}

/// What the URLs in a reply start with.
pub struct BaseUrl(pub String);

impl BaseUrl {
    pub fn of_environment(&self, env_id: &str) -> String {
        format!("{}/mock/{env_id}/", self.0)
    }

    pub fn of_session(&self, env_id: &str, Opened { id, token }: Opened) -> wire::OpenedSession {
        wire::OpenedSession { url: format!("{}sessions/{id}", self.of_environment(env_id)), id, token }
    }
}

impl FromRequestParts<App> for BaseUrl {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, service: &App) -> Result<Self> {
        let scheme = if header_text(parts, "x-forwarded-proto")? == Some("https") { "https" } else { "http" };
        let own = header_text(parts, "host")?.map(|host| format!("{scheme}://{host}"));
        service.public_url.clone().or(own).map(Self).ok_or_else(|| Error::invalid("this request has no `Host` header"))
    }
}

pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<App> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, service: &App) -> Result<Self> {
        let path = extract::Path::from_request_parts(parts, service).await;
        path.map(|path| Self(path.0)).map_err(|rejection| Error::invalid(rejection.body_text()))
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        extract::Query::try_from_uri(&parts.uri)
            .map(|query| Self(query.0))
            .map_err(|rejection| Error::invalid(rejection.body_text()))
    }
}

pub struct Limited<const MOST: usize>(pub Bytes);

impl<const MOST: usize> FromRequest<App> for Limited<MOST> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &App) -> Result<Self> {
        let (place, started) = (request.extensions().get::<Arc<Place>>().cloned(), tokio::time::Instant::now());
        let (mut stream, mut pieces, mut length) = (request.into_body().into_data_stream(), Vec::new(), 0);
        let due = |length: usize| started + BODY_GRACE + Duration::from_secs(length as u64 / SLOWEST_BYTES_A_SECOND);
        let too_slow = |_| Code::TooSlow.because("the request's body came too slowly");
        while let Some(piece) = tokio::time::timeout_at(due(length), stream.next()).await.map_err(too_slow)? {
            let piece = piece.map_err(|_| Error::invalid("the request's body was cut off"))?;
            length += piece.len();
            if length > MOST {
                return Err(Code::TooLarge.because(format!("the body is larger than {}", limits::size(MOST))));
            }
            pieces.push(piece);
        }
        if let Some(place) = place {
            place.take_turn().await?;
        }
        Ok(Self(if pieces.len() == 1 { pieces.swap_remove(0) } else { pieces.concat().into() }))
    }
}

/// Whatever its content type, a body is JSON. An empty one is `{}`.
pub fn parse_json(body: &[u8]) -> Result<Value> {
    if body.trim_ascii().is_empty() {
        return Ok(Value::Object(json::Object::new()));
    }
    let value =
        serde_json::from_slice(body).map_err(|error| Error::invalid(format!("the body is not valid JSON: {error}")))?;
    if json::is_too_deep(&value) { Err(Error::invalid(format!("the body {}", json::too_deep()))) } else { Ok(value) }
}

pub struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for Body<T> {
    type Rejection = Error;

    async fn from_request(request: Request, service: &App) -> Result<Self> {
        let Limited(body) = Limited::<{ limits::REQUEST_BYTES }>::from_request(request, service).await?;
        read::from_request(&parse_json(&body)?).map(Self).map_err(Error::invalid)
    }
}
