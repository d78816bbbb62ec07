//! Tools at their own method and path under a session's URL, for a client of the API that they stand for.

use axum::{
    Json,
    extract::{FromRequest, FromRequestParts, Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use itertools::Itertools;
use mockyard_engine::session::Call;
use mockyard_spec::{
    config::ErrorCase,
    field::{Field, Kind},
    json::Object,
    limits,
    route::{DETOUR, Http},
    shape::{self, Reading},
    tool::Tool,
    wire::{self, ToolError},
    words,
};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::{
    error::{Code, Error, Result},
    http::{
        App,
        extract::{Limited, header_text, parse_json},
    },
    ops::{self, access::Target},
};

type Pairs = Vec<(String, String)>;

pub async fn call(State(service): State<App>, request: Request) -> Result<Response> {
    let (mut parts, body) = request.into_parts();
    let mut query = pairs(parts.uri.query().unwrap_or_default().as_bytes())?;
    take_token(&mut parts.headers, &mut query);
    let target = Target::from_request_parts(&mut parts, &service).await?;
    target.actor.require_role(mockyard_spec::team::Role::Runner)?;
    let Limited(body) = Limited::<{ limits::ARGUMENT_BYTES }>::from_request(Request::new(body), &service).await?;
    let loaded = ops::sessions::revision(&service, &target).await?;

    // After `/mock/<env_id>/sessions/<id>`.
    let path = parts.uri.path().match_indices('/').nth(4).map_or("", |(at, _)| &parts.uri.path()[at..]);
    let routed = |path| {
        let tools = loaded.revision.tools.values().map(|served| &served.tool);
        let routes = tools
            .filter_map(|tool| Some((tool, tool.http.as_ref().filter(|http| parts.method == *http.route.method)?)));
        routes
            .filter_map(|(tool, http)| Some((tool, http, http.route.values(path)?)))
            .max_by_key(|(_, http, _)| http.route.rank())
    };
    let Some((tool, http, values)) = path.strip_prefix(DETOUR).and_then(routed).or_else(|| routed(path)) else {
        return Err(Code::NotFound
            .because(format!("no tool is served at `{} {}`", parts.method, words::clip(path, 200)))
            .hint("the session's URL stands for the API's whole base URL, with any `/v1` in it"));
    };

    let decoded = values.into_iter().map(|value| percent_decode_str(value).decode_utf8_lossy().into_owned());
    let mut args = body_arguments(&parts, &body, tool, http)?;
    args.extend(typed(query, tool));
    args.extend(typed(http.route.parameters().cloned().zip(decoded).collect(), tool));
    let idempotency_key = header_text(&parts, wire::IDEMPOTENCY_HEADER)?.map(str::to_owned);
    let call = Call { idempotency_key, ..Call::new(&tool.name, args.into()) };
    let reply = ops::calls::call(&service, target, call).await?;

    let status = |code: u16| StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let mut response = match (reply.error, status(http.status.unwrap_or(200))) {
        (Some(error), _) => {
            let (code, body) = failure(&error, &tool.descriptor.error_cases);
            (status(code), Json(body)).into_response()
        }
        (None, empty @ (StatusCode::NO_CONTENT | StatusCode::RESET_CONTENT)) => empty.into_response(),
        (None, status) => match (
            &http.content_type,
            reply.result.as_ref().filter(|_| http.content_type.is_some()).map(|result| result.parse()),
        ) {
            // It is a user's text, so a browser must not take it for a page of ours.
            (Some(kind), Some(Value::String(text))) => {
                (status, [("content-type", kind.as_str()), ("content-security-policy", "sandbox")], text)
                    .into_response()
            }
            _ => (status, Json(reply.result)).into_response(),
        },
    };
    response.headers_mut().insert(wire::SEQ_HEADER, reply.seq.into());
    Ok(response)
}

fn pairs(encoded: &[u8]) -> Result<Pairs> {
    serde_urlencoded::from_bytes(encoded).map_err(|cause| Error::invalid(cause.to_string()))
}

/// Finds the token wherever the real API takes its key, and makes it a bearer token.
fn take_token(headers: &mut HeaderMap, query: &mut Pairs) {
    let of_basic = |text: &str| String::from_utf8(BASE64_STANDARD.decode(text.strip_prefix("Basic ")?).ok()?).ok();
    let in_headers = headers
        .values()
        .filter_map(|value| value.to_str().ok())
        .map(|text| of_basic(text).unwrap_or_else(|| text.to_owned()));
    let ours = |text: &str| {
        text.split([' ', ':', '=', ';']).find(|word| crate::auth::looks_like_token(word)).map(str::to_owned)
    };
    let token = in_headers.chain(query.iter().map(|(_, value)| value.clone())).find_map(|text| ours(&text));
    let has_bearer = headers
        .get(header::AUTHORIZATION)
        .is_some_and(|value| value.as_bytes().to_ascii_lowercase().starts_with(b"bearer "));
    // It is no argument, and must not reach the journal.
    query.retain(|(_, value)| Some(value) != token.as_ref() && !value.starts_with("myd_"));
    if let Some(token) = token.filter(|_| !has_bearer) {
        HeaderValue::try_from(format!("Bearer {token}"))
            .ok()
            .and_then(|value| headers.insert(header::AUTHORIZATION, value));
    }
}

fn body_arguments(parts: &Parts, body: &[u8], tool: &Tool, http: &Http) -> Result<Object> {
    let kind = header_text(parts, "content-type")?.unwrap_or_default();
    let is_text = http
        .body
        .as_ref()
        .and_then(|name| tool.arguments.fields().get(name))
        .is_some_and(|field| field.kind == Kind::String);
    let value = match parse_json(body) {
        _ if body.is_empty() => return Ok(Object::new()),
        _ if is_text && !kind.contains("json") => String::from_utf8_lossy(body).into(),
        // curl calls JSON a form, too.
        Err(_) if kind.starts_with("application/x-www-form-urlencoded") => typed(pairs(body)?, tool).into(),
        parsed => parsed?,
    };
    match (&http.body, value) {
        (Some(name), value) => Ok(Object::from_iter([(name.clone(), value)])),
        (None, Value::Object(fields)) => Ok(fields),
        (None, Value::Null) => Ok(Object::new()),
        (None, _) => Err(Error::invalid("the body must be a JSON object")),
    }
}

/// A list may be given by repeating its name, or with commas. An object's fields go as `name[field]`, or by themselves.
fn typed(pairs: Pairs, tool: &Tool) -> Object {
    let (mut args, declared, any) = (Object::new(), tool.arguments.fields(), Field::default());
    let repeats = pairs.iter().map(|(key, _)| key.clone()).counts();
    for (key, text) in pairs {
        let holder = declared.iter().find(|(_, field)| field.fields.contains_key(&key)).map(|(name, _)| name.as_str());
        let steps: Vec<&str> = match declared.contains_key(&key) {
            true => vec![&key],
            false => holder
                .into_iter()
                .chain(key.split(['[', ']']).filter(|step| !step.is_empty()))
                .take(limits::NESTING / 2)
                .collect(),
        };
        let Some((name, inner)) = steps.split_first() else { continue };
        let (mut form, mut held) = (declared.get(*name).unwrap_or(&any), args.entry(*name).or_insert(Value::Null));
        for step in inner {
            if !held.is_object() {
                *held = json!({});
            }
            (form, held) = (form.fields.get(*step).unwrap_or(&any), &mut held[step]);
        }
        match (form.kind, held) {
            (Kind::Array, Value::Array(items)) => items.push(text.into()),
            (Kind::Array, held) if repeats[&key] > 1 => *held = json!([text]),
            (Kind::Array, held) => *held = text.split(',').collect(),
            (_, held) => *held = text.into(),
        }
    }
    // What cannot be read as its type is left for the call to refuse.
    args.iter_mut()
        .for_each(|(name, value)| drop(shape::prepare(declared.get(name).unwrap_or(&any), value, Reading::YAML)));
    args
}

fn failure(error: &ToolError, cases: &[ErrorCase]) -> (u16, Value) {
    let of_case =
        |is_it: &dyn Fn(&ErrorCase) -> bool| cases.iter().filter(|case| is_it(case)).find_map(|case| case.status);
    let declared = of_case(&|case| case.message.as_ref() == Some(&error.message))
        .or(of_case(&|case| case.code.as_ref() == Some(&error.code)));
    let status = declared.unwrap_or_else(|| error.usual_status());
    let form = cases
        .iter()
        .find(|case| case.status == Some(status))
        .or(cases.iter().find(|case| case.status.is_none() && case.body.is_some()));
    let body = form.and_then(|case| case.body.as_ref());
    (status, body.map_or_else(|| json!({ "message": error.message }), |body| filled(body, &error.message, status)))
}

fn filled(template: &Value, message: &str, status: u16) -> Value {
    match template {
        Value::String(text) if text == "$message" => message.into(),
        Value::String(text) if text == "$status" => status.into(),
        Value::Array(items) => items.iter().map(|item| filled(item, message, status)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, item)| (key.clone(), filled(item, message, status))).collect()
        }
        other => other.clone(),
    }
}
