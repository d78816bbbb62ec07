//! The least that a journalled call can cost: axum, and one Redis append of the request's body.
//!
//! Usage: `mockyard-bench-floor ADDRESS REDIS_URL`. It serves `POST /{session}/tools/{tool}`.

use axum::{
    Router,
    extract::{Path, State},
    http::StatusCode,
    routing::post,
    serve::ListenerExt,
};
use bytes::Bytes;
use redis::{AsyncCommands, IntoConnectionInfo, aio::ConnectionManager, io::tcp::TcpSettings};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

async fn call(
    State(mut redis): State<ConnectionManager>,
    Path((session, _tool)): Path<(String, String)>,
    body: Bytes,
) -> Result<String, StatusCode> {
    let seq: u64 =
        redis.rpush(format!("floor:{session}"), &body[..]).await.map_err(|_| StatusCode::SERVICE_UNAVAILABLE)?;
    Ok(format!(r#"{{"seq":{seq},"result":null}}"#))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, address, redis_url] = &arguments[..] else {
        return Err("usage: mockyard-bench-floor ADDRESS REDIS_URL".into());
    };
    let redis = redis_url.as_str().into_connection_info()?.set_tcp_settings(TcpSettings::default().set_nodelay(true));
    let redis = redis::Client::open(redis)?.get_connection_manager().await?;
    let listener = tokio::net::TcpListener::bind(address).await?.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(listener, Router::new().route("/{session}/tools/{tool}", post(call)).with_state(redis)).await?)
}
