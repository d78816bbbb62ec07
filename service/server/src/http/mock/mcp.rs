//! A session's mocked tools over MCP Streamable HTTP. The URL names the session and the protocol
//! keeps none of its own, so a client may reconnect, to any replica, between any two calls.

use std::sync::{Arc, Mutex};

use axum::{
    extract::{FromRequest, Request},
    http::request::Parts,
    response::{IntoResponse, Response},
};
use futures_util::future::BoxFuture;
use mockyard_engine::session::Call;
use mockyard_spec::{config::Mode, json, limits, wire::CallReply};
use opentelemetry::{Context, context::FutureExt};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    },
    service::RequestContext,
    transport::{
        StreamableHttpServerConfig, StreamableHttpService, streamable_http_server::session::never::NeverSessionManager,
    },
};
use serde_json::Value;

use crate::{
    error::{Code, Error, Result},
    http::{App, extract::Limited},
    ops::{self, access::Target},
};

#[derive(Clone)]
struct Tools(App);

/// Goes with a request through the MCP library.
struct Exchange {
    target: Target,
    /// The request's, as the library answers in a task of its own.
    trace: Context,
    /// Whether the session was there, if the request was one that looked.
    session: Mutex<Option<Result<()>>>,
}

pub fn route(service: &App) -> impl Fn(Target, Request) -> BoxFuture<'static, Result<Response>> + Clone + use<> {
    // Any host name may front the service, and a rebound one still has no token. Browsers are refused by origin.
    let config = StreamableHttpServerConfig::default().with_legacy_session_mode(false).with_json_response(true);
    let (service, tools) = (service.clone(), Tools(service.clone()));
    let transport = StreamableHttpService::new(
        move || Ok(tools.clone()),
        Arc::new(NeverSessionManager::default()),
        config.disable_allowed_hosts().enforce_origin_validation(),
    );
    let transport = Arc::new(transport);
    move |target, request| {
        let (service, transport) = (service.clone(), transport.clone());
        Box::pin(async move {
            let (mut parts, body) = request.into_parts();
            let Limited(body) =
                Limited::<{ limits::ARGUMENT_BYTES }>::from_request(Request::new(body), &service).await?;
            let exchange = Arc::new(Exchange { target, trace: Context::current(), session: Mutex::default() });
            parts.extensions.insert(exchange.clone());
            let response = transport.handle(Request::from_parts(parts, axum::body::Body::from(body))).await;
            let session = exchange.session.lock().expect("no panic holds it").take();
            match session {
                Some(found) => found?,
                None => drop(ops::sessions::revision(&service, &exchange.target).await?),
            }
            Ok(response.into_response())
        })
    }
}

impl Exchange {
    fn of(context: &RequestContext<RoleServer>) -> &Self {
        let exchange = context.extensions.get::<Parts>().and_then(|parts| parts.extensions.get::<Arc<Self>>());
        exchange.expect("the route adds it to every request")
    }

    /// A missing session is an HTTP error, as on every route. Others are protocol errors, which leave the client connected.
    fn settle<T>(&self, result: Result<T>) -> Result<T, ErrorData> {
        let mut session = self.session.lock().expect("no panic holds it");
        *session = Some(Ok(()));
        result.map_err(|error: Error| {
            let data = ErrorData::internal_error(error.to_string(), serde_json::to_value(&error.body).ok());
            if matches!(error.code, Code::NotFound | Code::Forbidden) {
                *session = Some(Err(error));
            }
            data
        })
    }
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("mockyard", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let exchange = Exchange::of(&context);
        let loaded = exchange.settle(ops::sessions::revision(&self.0, &exchange.target).await)?;
        let mocked = loaded.revision.tools.values().map(|served| &served.tool).filter(|tool| tool.mode == Mode::Mock);
        let tools = mocked.map(|tool| {
            let schema = tool.arguments.schema.as_object().cloned().unwrap_or_default();
            Tool::new(tool.name.clone(), tool.descriptor.description.clone().unwrap_or_default(), schema)
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (exchange, args) = (Exchange::of(&context), Value::Object(request.arguments.unwrap_or_default()));
        if json::is_too_deep(&args) {
            return Err(ErrorData::invalid_params(format!("`arguments` {}", json::too_deep()), None));
        }
        let call = Call::new(request.name, args);
        let reply = ops::calls::call(&self.0, exchange.target.clone(), call).with_context(exchange.trace.clone()).await;
        Ok(tool_result(exchange.settle(reply)?).into())
    }
}

fn tool_result(reply: CallReply) -> CallToolResult {
    let Some(result) = reply.result else {
        return CallToolResult::error(reply.error.map(|error| ContentBlock::text(error.message)).into_iter().collect());
    };
    let value = result.parse();
    let mut answer = CallToolResult::success(vec![ContentBlock::text(value.as_str().unwrap_or(result.text()))]);
    // Before 2026-07-28, structured content must be an object.
    answer.structured_content = Some(value).filter(Value::is_object);
    answer
}
