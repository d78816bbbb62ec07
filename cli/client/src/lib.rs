//! The one HTTP client, for a remote service and for the embedded one alike.

mod http;
mod login;

use std::time::Duration;

use mockyard_spec::{
    api::Page,
    failure::{Exit, Failure},
    wire::ErrorReply,
};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde::{Serialize, de::DeserializeOwned};

pub use self::{
    http::{body_within, http_client, retrying},
    login::Login,
};

/// One that is set but empty counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub struct Client {
    http: reqwest::Client,
    base: Url,
    token: String,
}

impl Client {
    /// The backend that `MOCKYARD_URL` and `MOCKYARD_TOKEN` name, or else the saved login's, if there is one.
    pub fn from_environment() -> Result<Option<Self>, Failure> {
        let (url, token) = (variable("MOCKYARD_URL"), variable("MOCKYARD_TOKEN"));
        let saved = if url.is_some() && token.is_some() { None } else { Login::read()? };
        // The saved token goes to no other service.
        let saved = saved.filter(|saved| url.as_ref().is_none_or(|url| url.trim_end_matches('/') == saved.url));
        let (saved_url, saved_token) = saved.map(|saved| (saved.url, saved.token)).unzip();
        match (url.or(saved_url), token.or(saved_token)) {
            (Some(url), Some(token)) => Self::new(&url, token).map(Some),
            (Some(_), None) => Err(Failure::usage("MOCKYARD_URL is set, but MOCKYARD_TOKEN is not")
                .hint("set it, or run `mockyard login`")),
            (None, Some(_)) => Err(Failure::usage("MOCKYARD_TOKEN is set, but MOCKYARD_URL is not")),
            (None, None) => Ok(None),
        }
    }

    pub fn required() -> Result<Self, Failure> {
        let unset = || {
            Failure::usage("no service is set")
                .hint("run `mockyard login URL`, or set MOCKYARD_URL and MOCKYARD_TOKEN; `mockyard serve` starts a service and prints both")
        };
        Self::from_environment()?.ok_or_else(unset)
    }

    pub fn new(url: &str, token: String) -> Result<Self, Failure> {
        let base = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let base = base.ok_or_else(|| {
            Failure::usage(format!("the service's URL is `{url}`, which is not a URL such as http://127.0.0.1:7700"))
        })?;
        Ok(Self { http: http_client(&base, Duration::from_secs(620)).map_err(anyhow::Error::from)?, base, token })
    }

    /// Of the service that is named, for which no token is needed.
    pub fn origin() -> Result<String, Failure> {
        let named = variable("MOCKYARD_URL").map_or_else(|| Self::required().map(|client| client.service()), Ok)?;
        Ok(Url::parse(&named).map_err(|_| Failure::usage("MOCKYARD_URL is not a URL"))?.origin().ascii_serialization())
    }

    pub fn is_token_in(&self, text: &str) -> bool {
        // A very short token would be found in anything.
        text == self.token || (self.token.len() >= 8 && text.contains(&self.token))
    }

    /// Without any password that its URL holds.
    pub fn service(&self) -> String {
        format!("{}{}", self.base.origin().ascii_serialization(), self.base.path().trim_end_matches('/'))
    }

    pub fn mock_url(&self, env_id: &str) -> String {
        format!("{}/mock/{env_id}/", self.service())
    }

    /// Each part of `path` is escaped, so a user's text stays one part.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an http URL has a path").pop_if_empty().extend(path);
        self.http.request(method, url).bearer_auth(&self.token)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, Failure> {
        self.fetch(self.request(Method::GET, path)).await
    }

    /// Every page of a list.
    pub async fn all<T: DeserializeOwned>(&self, path: &[&str]) -> Result<Vec<T>, Failure> {
        let (mut items, mut after) = (Vec::new(), None::<String>);
        loop {
            let page: Page<T> = self.fetch(self.request(Method::GET, path).query(&[("after", after)])).await?;
            items.extend(page.items);
            after = page.next;
            if after.is_none() {
                return Ok(items);
            }
        }
    }

    /// `None` if the service has no such thing.
    pub async fn find<T: DeserializeOwned>(&self, path: &[&str]) -> Result<Option<T>, Failure> {
        if_found(self.get(path).await)
    }

    pub async fn send_if_found(&self, request: RequestBuilder) -> Result<(), Failure> {
        if_found(self.send(request).await).map(drop)
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &[&str], body: &impl Serialize) -> Result<T, Failure> {
        self.fetch(self.request(Method::POST, path).json(body)).await
    }

    pub async fn fetch<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Failure> {
        self.read(self.send(request).await?).await
    }

    /// For a request that is safe to repeat: it outlasts a restart or a moment of overload.
    pub async fn fetch_patiently<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Failure> {
        let is_passing = |status: StatusCode| [429, 502, 503, 504].contains(&status.as_u16());
        self.read(self.accept(retrying(request, is_passing).await).await?).await
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        self.accept(request.send().await).await
    }

    async fn read<T: DeserializeOwned>(&self, response: Response) -> Result<T, Failure> {
        response.json().await.map_err(|_| self.not_ours("its reply cannot be read"))
    }

    async fn accept(&self, sent: reqwest::Result<Response>) -> Result<Response, Failure> {
        let response = sent.map_err(|cause| {
            let cause = anyhow::Error::from(cause);
            let message = format!("cannot reach {}: {}", self.base, cause.root_cause());
            Failure::new(Exit::NotMeasured, "unreachable", message)
                .hint("check MOCKYARD_URL, and that `mockyard serve` is running there")
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let ErrorReply { error } =
            response.json().await.map_err(|_| self.not_ours(&format!("it answered {status}")))?;
        let is_ours_to_fix =
            status.is_client_error() && ![StatusCode::UNAUTHORIZED, StatusCode::TOO_MANY_REQUESTS].contains(&status);
        let failure =
            Failure { exit: if is_ours_to_fix { Exit::Invalid } else { Exit::NotMeasured }, error: Box::new(error) };
        Err(if status == StatusCode::UNAUTHORIZED {
            failure.hint("check MOCKYARD_TOKEN, or run `mockyard login`")
        } else {
            failure
        })
    }

    fn not_ours(&self, sign: &str) -> Failure {
        Failure::new(Exit::NotMeasured, "bad_reply", format!("{} does not answer as Mockyard does: {sign}", self.base))
            .hint("check MOCKYARD_URL")
    }
}

fn if_found<T>(result: Result<T, Failure>) -> Result<Option<T>, Failure> {
    result.map(Some).or_else(|failure| if failure.is("not_found") { Ok(None) } else { Err(failure) })
}
