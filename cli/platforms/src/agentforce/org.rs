//! Requests to a Salesforce org.

use std::{cell::RefCell, net::IpAddr};

use mockyard_spec::{failure::Failure, json::plain, words};
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde_json::Value;

use crate::{Trouble, http_client, items, lost, parse_url, required_variable, text};

const DATA: &str = "services/data/v66.0";
const AGENT_API: &str = "https://api.salesforce.com/einstein/ai-agent/v1";

pub struct Org {
    client: reqwest::Client,
    pub instance: String,
    pub agent_api: String,
    pub is_loopback: bool,
    credentials: [String; 2],
    token: RefCell<Option<String>>,
}

pub fn address(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).replace("localhost", "127.0.0.1").parse().ok()
}

pub fn is_for_employees(bot: &Value) -> bool {
    bot["AgentType"] == "AgentforceEmployeeAgent"
}

pub fn refusal(who: &str, status: StatusCode, body: &Value) -> String {
    format!("{who} answered {status}: {}", words::clip(&plain(body), 500))
}

/// What cannot be established is not taken on trust.
pub fn unproven(message: impl Into<String>) -> Trouble {
    Trouble::stop(
        "not_intercepted",
        message,
        "run `mockyard agentforce sandbox`, and deploy what it writes to a sandbox org",
    )
}

impl Org {
    pub fn from_environment() -> Result<Self, Failure> {
        let secure = |name: &str, given: String| {
            let url = parse_url(&given, name)?;
            let is_loopback = address(&url).is_some_and(|address| address.is_loopback());
            let is_safe = url.scheme() == "https" || is_loopback;
            is_safe.then_some((url, is_loopback)).ok_or_else(|| Failure::usage(format!("{name} must be an https URL")))
        };
        let (instance, is_loopback) = secure("SF_INSTANCE_URL", required_variable("SF_INSTANCE_URL")?)?;
        let (agent_api, _) = secure(
            "SF_AGENT_API_URL",
            mockyard_client::variable("SF_AGENT_API_URL").unwrap_or_else(|| AGENT_API.to_owned()),
        )?;
        let credentials = [required_variable("SF_CLIENT_ID")?, required_variable("SF_CLIENT_SECRET")?];
        let client = http_client(if instance.scheme() == "https" { &instance } else { &agent_api })?;
        let [instance, agent_api] = [instance, agent_api].map(|url| url.as_str().trim_end_matches('/').to_owned());
        Ok(Self { client, instance, agent_api, is_loopback, credentials, token: RefCell::default() })
    }

    pub fn data_url(&self, path: &str) -> String {
        format!("{}/{DATA}/{path}", self.instance)
    }

    /// A body that is not JSON is a string.
    async fn exchange(request: RequestBuilder) -> Result<(StatusCode, Value), Trouble> {
        let failed = |cause| Trouble::Unmeasured(format!("Salesforce did not answer: {}", lost(cause)));
        let response = request.send().await.map_err(failed)?;
        let (status, body) = (response.status(), response.text().await.map_err(failed)?);
        Ok((status, serde_json::from_str(&body).unwrap_or(body.into())))
    }

    pub async fn token(&self) -> Result<String, Trouble> {
        if let Some(token) = self.token.borrow().clone() {
            return Ok(token);
        }
        let form = [
            ("grant_type", "client_credentials"),
            ("client_id", &self.credentials[0]),
            ("client_secret", &self.credentials[1]),
        ];
        let request = self
            .client
            .post(format!("{}/services/oauth2/token", self.instance))
            .header("content-type", "application/x-www-form-urlencoded");
        let (status, reply) =
            Self::exchange(request.body(serde_urlencoded::to_string(form).expect("pairs of text"))).await?;
        let refused = || {
            Trouble::stop(
                "missing_key",
                format!("Salesforce gave no token ({status}): {}", text(&reply["error_description"])),
                "check SF_CLIENT_ID and SF_CLIENT_SECRET",
            )
        };
        Ok(self.token.borrow_mut().insert(reply["access_token"].as_str().ok_or_else(refused)?.to_owned()).clone())
    }

    /// It is sent again only if the token has expired.
    pub async fn send(
        &self,
        method: Method,
        url: &str,
        finish: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<(StatusCode, Value), Trouble> {
        let mut refused = Value::Null;
        for _ in 0..2 {
            match Self::exchange(finish(self.client.request(method.clone(), url).bearer_auth(self.token().await?)))
                .await?
            {
                (StatusCode::UNAUTHORIZED, body) => (refused, _) = (body, self.token.take()),
                answered => return Ok(answered),
            }
        }
        Err(Trouble::stop(
            "missing_key",
            refusal("to a new token, Salesforce", StatusCode::UNAUTHORIZED, &refused),
            "check the client app's scopes",
        ))
    }

    /// `api` is `query` or `tooling/query`.
    pub async fn query(&self, api: &str, soql: &str) -> Result<Vec<Value>, Trouble> {
        let (mut page, mut records) =
            (self.send(Method::GET, &self.data_url(api), |request| request.query(&[("q", soql)])).await?, Vec::new());
        loop {
            let (status, reply) = &page;
            let next = reply["nextRecordsUrl"].as_str().filter(|next| reply["done"] != true && next.starts_with('/'));
            if !status.is_success() || !reply["records"].is_array() || (reply["done"] != true && next.is_none()) {
                return Err(Trouble::stop(
                    "org_refused",
                    refusal(&format!("to `{soql}`, the org"), *status, reply),
                    "the client app's user must be able to read that",
                ));
            }
            records.extend_from_slice(items(&reply["records"]));
            let Some(next) = next else { return Ok(records) };
            page = self.send(Method::GET, &format!("{}{next}", self.instance), |request| request).await?;
        }
    }

    /// `name` has only letters, digits and `_`.
    pub async fn bot(&self, name: &str) -> Result<Value, Trouble> {
        let found = self
            .query(
                "query",
                &format!("SELECT Id, AgentType, BotUserId FROM BotDefinition WHERE DeveloperName = '{name}'"),
            )
            .await?;
        found.into_iter().next().ok_or_else(|| unproven(format!("the org has no agent `{name}`")))
    }
}
