//! The routes. They translate between HTTP and the operations, and decide nothing.

mod api;
mod connections;
mod extract;
mod mock;
mod observe;
mod unread;

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, Uri},
    middleware,
    response::IntoResponse,
    routing::{any, get, post},
};
use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tower_http::{
    catch_panic::CatchPanicLayer,
    compression::{CompressionLayer, CompressionLevel},
    request_id::{MakeRequestId, PropagateRequestIdLayer, RequestId, SetRequestIdLayer},
    timeout::TimeoutLayer,
};

use self::mock::{calls, history, mcp, routes, sessions};
pub use self::{
    connections::{Connections, listen},
    extract::{BaseUrl, Limited},
};
use crate::{
    error::{Code, Error, Result},
    service::Service,
    telemetry::Telemetry,
};

pub type App = Arc<Service>;

/// Long enough to compile the largest revision, and to sit out the longest injected delay.
const TIMEOUT: Duration = Duration::from_secs(600);

const READY_WITHIN: Duration = Duration::from_secs(2);

pub fn router(service: App, pages: Router<App>) -> Router {
    const SESSION: &str = "/mock/{env_id}/sessions/{session}";
    let compressed = || CompressionLayer::new().quality(CompressionLevel::Fastest);
    let mcp = mcp::route(&service);
    let layers = (
        SetRequestIdLayer::x_request_id(RandomId),
        PropagateRequestIdLayer::x_request_id(),
        middleware::from_fn_with_state(service.clone(), observe::observe),
        CatchPanicLayer::custom(|_| Error::internal("a request panicked").into_response()),
        TimeoutLayer::with_status_code(StatusCode::SERVICE_UNAVAILABLE, TIMEOUT),
    );
    let routes = Router::new()
        .route("/healthz", get(alive))
        .route("/readyz", get(ready))
        .route("/mock/{env_id}", get(calls::list))
        .route("/mock/{env_id}/", get(calls::list))
        .route("/mock/{env_id}/tools/{tool}", post(calls::call))
        .route("/mock/{env_id}/mcp", any(mcp.clone()))
        .route("/mock/{env_id}/sessions", post(sessions::open))
        .route(SESSION, get(sessions::status).delete(sessions::delete))
        .route(&format!("{SESSION}/tools"), get(calls::list))
        .route(&format!("{SESSION}/tools/{{tool}}"), post(calls::call))
        .route(&format!("{SESSION}/observe/{{tool}}"), post(calls::observe))
        .route(&format!("{SESSION}/mcp"), any(mcp))
        .route(&format!("{SESSION}/state"), get(history::state).layer(compressed()))
        .route(&format!("{SESSION}/changes"), get(history::changes).layer(compressed()))
        .route(&format!("{SESSION}/journal"), get(history::journal).layer(compressed()))
        .route(&format!("{SESSION}/fork"), post(history::fork))
        .route(&format!("{SESSION}/clock"), post(sessions::clock))
        .route(&format!("{SESSION}/reset"), post(sessions::reset))
        .route(&format!("{SESSION}/"), any(routes::call))
        .route(&format!("{SESSION}/{{*path}}"), any(routes::call))
        .merge(api::router())
        .merge(pages);
    tracing::debug!(?routes);
    routes
        .fallback(async |uri: Uri| Code::NotFound.because(format!("there is no route `{}`", uri.path())))
        .method_not_allowed_fallback(async |method: Method| {
            Code::MethodNotAllowed.because(format!("this route does not take {method}"))
        })
        .layer(layers)
        .with_state(service)
}

/// For connections past the limit. A busy replica must not be taken for a dead one.
pub fn when_full() -> Router {
    Router::new()
        .route("/healthz", get(alive))
        .fallback(async || Error::unavailable("this replica has too many connections"))
}

pub fn metrics(telemetry: Telemetry) -> Router {
    const TEXT: [(&str, &str); 1] = [("content-type", prometheus::TEXT_FORMAT)];
    Router::new().route("/metrics", get(async move || telemetry.scrape().map(|text| (TEXT, text))))
}

fn is_tool_route(route: &str) -> bool {
    ["{tool}", "/mcp", "{session}/", "{*path}"].iter().any(|ending| route.ends_with(ending))
}

async fn alive() -> Json<Value> {
    Json(json!({ "status": "ok" }))
}

async fn ready(State(service): State<App>) -> Result<Json<Value>> {
    if service.is_stopping() {
        return Err(Code::Unavailable.because("this replica is stopping"));
    }
    let within = async |store: &str, check: BoxFuture<'_, Result<()>>| {
        let checked = tokio::time::timeout(READY_WITHIN, check).await;
        checked.map_err(|_| Code::Unavailable.because(format!("{store} did not answer in time")))?
    };
    let database = within("the database", Box::pin(service.store.require_ready()));
    tokio::try_join!(database, within("Redis", service.sessions.log.require_ready()))?;
    Ok(alive().await)
}

#[derive(Clone)]
struct RandomId;

impl MakeRequestId for RandomId {
    fn make_request_id<B>(&mut self, _: &Request<B>) -> Option<RequestId> {
        Some(HeaderValue::from(rand::random::<u64>()).into())
    }
}
