//! n8n's public API.

use std::time::Duration;

use mockyard_spec::{failure::Failure, run::Finding, words};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde_json::Value;

use super::POLL;
use crate::{Trouble, http_client, items, lost, parse_url, required_variable, text};

const PATIENCE: Duration = Duration::from_secs(30);

pub struct Api {
    client: reqwest::Client,
    base: String,
    key: String,
}

impl Api {
    pub fn from_environment() -> Result<Self, Finding> {
        let made = || {
            let url = parse_url(&required_variable("N8N_URL")?, "N8N_URL")?;
            Ok(Self {
                client: http_client(&url)?,
                base: url.as_str().trim_end_matches('/').to_owned(),
                key: required_variable("N8N_API_KEY")?,
            })
        };
        made().map_err(|failure: Failure| {
            Finding::new("n8n_unreachable", failure.error.message).hint("N8N_URL and N8N_API_KEY name the instance")
        })
    }

    pub fn webhook(&self, id: &str) -> RequestBuilder {
        self.client.post(format!("{}/webhook/{id}/chat", self.base))
    }

    async fn exchange(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, &str)],
        body: Option<Value>,
    ) -> Result<(StatusCode, Value), Trouble> {
        let request = self
            .client
            .request(method, format!("{}/api/v1/{path}", self.base))
            .header("x-n8n-api-key", &self.key)
            .query(query)
            .timeout(PATIENCE);
        let unreachable = |cause| {
            Trouble::stop(
                "n8n_unreachable",
                format!("cannot reach n8n at {}: {}", self.base, lost(cause)),
                "check N8N_URL",
            )
        };
        let response =
            body.iter().fold(request, |request, body| request.json(body)).send().await.map_err(unreachable)?;
        Ok((response.status(), response.json().await.unwrap_or_default()))
    }

    pub async fn send(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, &str)],
        body: Option<Value>,
    ) -> Result<Value, Trouble> {
        let (status, reply) = self.exchange(method, path, query, body).await?;
        let told = format!("n8n answered {status}: {}", words::clip(text(&reply["message"]), 1_000));
        match status.as_u16() {
            200..300 if reply.is_object() => Ok(reply),
            401 | 403 => Err(Trouble::stop(
                "n8n_refused",
                told,
                "check N8N_API_KEY, which must be able to manage workflows and read executions",
            )),
            400 => Err(Trouble::stop(
                "n8n_refused",
                told,
                "the instance must have the workflow's node types and credentials",
            )),
            429 | 500.. => Err(Trouble::Unmeasured(told)),
            _ => Err(Trouble::stop(
                "n8n_unreachable",
                format!("{} does not answer as n8n's API does ({status})", self.base),
                "check N8N_URL",
            )),
        }
    }

    /// Those whose names hold this text.
    pub async fn workflows_named(&self, name: &str) -> Result<Vec<Value>, Trouble> {
        let (mut found, mut cursor) = (Vec::new(), None::<String>);
        loop {
            let query: Vec<_> = [("name", name), ("limit", "250"), ("excludePinnedData", "true")]
                .into_iter()
                .chain(cursor.as_deref().map(|cursor| ("cursor", cursor)))
                .collect();
            let page = self.send(Method::GET, "workflows", &query, None).await?;
            found.extend_from_slice(items(&page["data"]));
            cursor = page["nextCursor"].as_str().map(str::to_owned);
            if cursor.is_none() {
                return Ok(found);
            }
        }
    }

    pub async fn remove(&self, id: &str) -> Result<(), Trouble> {
        self.exchange(Method::POST, &format!("workflows/{id}/deactivate"), &[], None).await?;
        // Deleting alone would leave an execution running, and calling its model.
        let (_, running) =
            self.exchange(Method::GET, "executions", &[("workflowId", id), ("status", "running")], None).await?;
        for execution in
            items(&running["data"]).iter().filter_map(|execution| mockyard_spec::json::scalar_text(&execution["id"]))
        {
            self.exchange(Method::POST, &format!("executions/{execution}/stop"), &[], None).await?;
        }
        let started = tokio::time::Instant::now();
        loop {
            match self.exchange(Method::DELETE, &format!("workflows/{id}"), &[], None).await?.0 {
                StatusCode::OK | StatusCode::NOT_FOUND => return Ok(()),
                StatusCode::CONFLICT if started.elapsed() < PATIENCE => tokio::time::sleep(POLL).await,
                status => return Err(Trouble::Unmeasured(format!("n8n answered {status}"))),
            }
        }
    }
}
