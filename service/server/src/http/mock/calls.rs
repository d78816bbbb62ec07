//! Listing and calling tools.

use axum::{
    Json,
    extract::{FromRequestParts, State},
    http::{HeaderValue, header::CONTENT_TYPE, request::Parts},
    response::Response,
};
use mockyard_engine::session::Call;
use mockyard_spec::{
    config::OnError,
    json, limits,
    wire::{self, CallReply, ToolError},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    error::{Error, Result},
    http::{
        App,
        extract::{Body, Limited, Path, header_text, parse_json},
    },
    ops::{self, access::Target},
};

pub async fn list(State(service): State<App>, target: Target) -> Result<Json<Value>> {
    let loaded = ops::sessions::revision(&service, &target).await?;
    let tools = loaded.revision.tools.values().map(|served| {
        let (tool, description) = (&served.tool, served.tool.descriptor.description.as_deref().unwrap_or_default());
        let mut listed = json!({ "name": tool.name, "description": description, "mode": tool.mode, "input_schema": tool.arguments.schema });
        // For an SDK that wraps tools outside a run.
        let declared = &loaded.revision.config.tools[&tool.name];
        if declared.on_error != OnError::default() {
            listed["on_error"] = json!(declared.on_error);
        }
        if !declared.state_updates.0.is_empty() {
            listed["state_updates"] = json!(declared.state_updates);
        }
        if declared.asks {
            listed["asks"] = true.into();
        }
        listed
    });
    Ok(Json(json!({ "env_id": target.env_id, "revision": loaded.id, "tools": tools.collect::<Value>() })))
}

/// A call, but for its body.
pub struct Named(Call);

impl FromRequestParts<App> for Named {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, service: &App) -> Result<Self> {
        #[derive(Deserialize)]
        struct Name {
            tool: String,
        }
        let Path(Name { tool }) = Path::from_request_parts(parts, service).await?;
        let idempotency_key = header_text(parts, wire::IDEMPOTENCY_HEADER)?.map(str::to_owned);
        Ok(Self(Call { idempotency_key, ..Call::new(tool, Value::Null) }))
    }
}

pub async fn call(
    State(service): State<App>,
    target: Target,
    Named(call): Named,
    Limited(body): Limited<{ limits::ARGUMENT_BYTES }>,
) -> Result<Response> {
    ops::calls::call(&service, target, Call { args: parse_json(&body)?, ..call }).await.map(respond)
}

#[derive(Deserialize)]
pub struct Observation {
    #[serde(default)]
    args: json::Object,
    #[serde(default, deserialize_with = "json::present")]
    result: Option<Value>,
    error: Option<ToolError>,
}

pub async fn observe(
    State(service): State<App>,
    target: Target,
    Named(call): Named,
    Body(seen): Body<Observation>,
) -> Result<Response> {
    let observed = match (seen.result, seen.error) {
        (Some(result), None) => Ok(result),
        (None, Some(error)) => Err(error),
        _ => return Err(Error::invalid("give the real call's `result` or its `error`")),
    };
    ops::calls::call(&service, target, Call { args: Value::Object(seen.args), observed: Some(observed), ..call })
        .await
        .map(respond)
}

/// As `Json` would, without growing the body's buffer step by step.
fn respond(reply: CallReply) -> Response {
    let bytes = 128 + reply.result.as_ref().map_or(0, |result| result.text().len());
    let mut response = Response::new(json::text_of(&reply, bytes).expect("a reply serializes as JSON").into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
