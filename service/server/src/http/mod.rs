//! The routes. They translate between HTTP and the operations, and decide nothing.

mod api;
mod extract;
mod mock;

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, Uri},
    response::IntoResponse,
    routing::{any, get, post},
};
use serde_json::{Value, json};
use tower_http::{
    catch_panic::CatchPanicLayer,
    compression::{CompressionLayer, CompressionLevel},
    request_id::{MakeRequestId, PropagateRequestIdLayer, RequestId, SetRequestIdLayer},
    timeout::TimeoutLayer,
    trace::TraceLayer,
};

pub use self::extract::BaseUrl;
use self::mock::{calls, history, mcp, sessions};
use crate::{
    error::{Code, Error, Result},
    service::Service,
};

pub type App = Arc<Service>;

/// Long enough to compile the largest revision, and to sit out the longest injected delay.
const TIMEOUT: Duration = Duration::from_secs(600);

pub fn router(service: App, pages: Router<App>) -> Router {
    const SESSION: &str = "/mock/{env_id}/sessions/{session}";
    let compressed = || CompressionLayer::new().quality(CompressionLevel::Fastest);
    let mcp = mcp::route(&service);
    let layers = (
        SetRequestIdLayer::x_request_id(RandomId),
        PropagateRequestIdLayer::x_request_id(),
        // A query can hold an invitation's key, so only the path is logged.
        TraceLayer::new_for_http()
            .make_span_with(|request: &Request| tracing::debug_span!("request", method = %request.method(), path = request.uri().path()))
            .on_failure(()),
        CatchPanicLayer::custom(|_| Error::internal("a request panicked").into_response()),
        TimeoutLayer::with_status_code(StatusCode::SERVICE_UNAVAILABLE, TIMEOUT),
    );
    let routes = Router::new()
        .route("/healthz", get(async || Json(json!({ "status": "ok" }))))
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

async fn ready(State(service): State<App>) -> Result<Json<Value>> {
    service.store.ping().await?;
    service.sessions.log.ping().await?;
    Ok(Json(json!({ "status": "ok" })))
}

#[derive(Clone)]
struct RandomId;

impl MakeRequestId for RandomId {
    fn make_request_id<B>(&mut self, _: &Request<B>) -> Option<RequestId> {
        Some(HeaderValue::from(rand::random::<u64>()).into())
    }
}
