//! Asks a live MCP server for its tools. None of them is called.

use std::{fmt::Display, time::Duration};

use mockyard_spec::failure::{Exit, Failure};
use reqwest::{Url, header::HeaderMap};
use rmcp::{
    RoleClient, ServiceExt,
    transport::{
        IntoTransport, StreamableHttpClientTransport, TokioChildProcess,
        streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use serde_json::{Value, json};

/// `npx` may have to fetch the server first.
const PATIENCE: Duration = Duration::from_secs(120);

pub async fn of_command(program: &str, arguments: &[String]) -> Result<Value, Failure> {
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).env_remove("MOCKYARD_TOKEN");
    let process = TokioChildProcess::new(command)
        .map_err(|cause| Failure::usage(format!("cannot start `{program}`: {cause}")))?;
    list(process).await
}

pub async fn at_url(url: &Url, headers: &HeaderMap) -> Result<Value, Failure> {
    let headers = headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
    list(StreamableHttpClientTransport::with_client(
        mockyard_client::http_client(url, PATIENCE).map_err(failed)?,
        config,
    ))
    .await
}

async fn list<E: std::error::Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
) -> Result<Value, Failure> {
    let listed = async {
        let server = ().serve(transport).await.map_err(|cause| match cause {
            rmcp::service::ClientInitializeError::TransportError { error, .. } => failed(error.error),
            cause => failed(cause),
        })?;
        let tools = server.list_all_tools().await.map_err(failed)?;
        server.cancel().await.ok();
        Ok(json!(tools))
    };
    tokio::time::timeout(PATIENCE, listed).await.map_err(failed)?
}

fn failed(cause: impl Display) -> Failure {
    Failure::new(Exit::NotMeasured, "mcp_failed", format!("the MCP server did not list its tools: {cause}"))
}
