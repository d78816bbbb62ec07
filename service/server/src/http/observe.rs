//! Each request's span, metric and log line. None has anything from a body, a query or a token.

use std::time::Instant;

use axum::{
    extract::{MatchedPath, Request, State},
    http::{HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::Response,
};
use opentelemetry::{
    Context, KeyValue,
    context::FutureExt,
    trace::{SpanBuilder, SpanKind, Status, TraceContextExt},
};

use super::{App, is_tool_route};
use crate::{
    error::Code,
    telemetry::{self, RequestId},
};

const METHODS: [&str; 7] = ["POST", "GET", "DELETE", "PUT", "HEAD", "PATCH", "OPTIONS"];

pub async fn observe(State(service): State<App>, request: Request, next: Next) -> Response {
    let (started, method, uri) = (Instant::now(), known(request.method()), request.uri().clone());
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("", MatchedPath::as_str);
    let id = RequestId::of(request.headers());
    let is_probe = ["/healthz", "/readyz"].contains(&route);

    let mut context = Context::new();
    if let Some(tracer) = service.instruments.tracer.as_ref().filter(|_| !is_probe) {
        let header = |name: &str| request.headers().get(name)?.to_str().ok();
        let mut attributes = Vec::with_capacity(9);
        attributes.extend([
            KeyValue::new("http.request.method", method),
            KeyValue::new("http.route", route.to_owned()),
            KeyValue::new("url.path", uri.path().to_owned()),
            KeyValue::new("mockyard.request.id", id.as_str().to_owned()),
        ]);
        let span = SpanBuilder::from_name([method, route].join(" ")).with_kind(SpanKind::Server);
        let caller = telemetry::continued(header("traceparent"), header("tracestate"));
        context = context.with_span(span.with_attributes(attributes).start_with_context(tracer, &caller));
    }
    let context = context.with_value(id);
    let mut response = next.run(request).with_context(context.clone()).await;

    let (status, seconds) = (response.status(), started.elapsed().as_secs_f64());
    let code = response.extensions().get::<Code>().map(|code| code.name());
    let outcome = || {
        let error = code.clone().map(|code| KeyValue::new("error.type", code));
        [KeyValue::new("http.response.status_code", i64::from(status.as_u16()))].into_iter().chain(error)
    };
    if context.span().is_recording() {
        context.span().set_attributes(outcome());
        context.span().set_status(if status.is_server_error() { Status::error("") } else { Status::Unset });
    }
    if let Some(metrics) = &service.instruments.metrics {
        let asked = [KeyValue::new("http.request.method", method), KeyValue::new("http.route", route.to_owned())];
        metrics.requests.record(seconds, &asked.into_iter().chain(outcome()).collect::<Vec<_>>());
    }

    let _current = context.attach();
    macro_rules! log {
        ($level:ident) => {
            tracing::$level!(
                target: "mockyard::request",
                method, path = uri.path(), status = status.as_u16(), code, ms = (seconds * 1e5).round() / 100.0, "answered"
            )
        };
    }
    match status {
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => log!(debug),
        _ if status.is_server_error() => log!(warn),
        _ if is_probe || (status.is_success() && is_tool_route(route)) => log!(debug),
        _ => log!(info),
    }
    if service.is_stopping() {
        // The client's next request then finds another replica.
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

/// A client's own words would give metrics no end of series.
fn known(method: &Method) -> &'static str {
    METHODS.into_iter().find(|known| known == &method.as_str()).unwrap_or("_OTHER")
}
