use std::{sync::LazyLock, time::Duration};

use reqwest::{Method, blocking::Client};
use serde_json::{Value, json};

static HTTP: LazyLock<Client> = LazyLock::new(|| {
    Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(120)).build().unwrap()
});

/// A URL with a token, and any other headers.
#[derive(Clone, Debug)]
pub struct Api {
    pub url: String,
    pub token: String,
    pub headers: Vec<(&'static str, String)>,
    /// For a session that this client opened.
    pub session_token: String,
}

#[derive(Debug, PartialEq)]
pub struct Reply {
    pub status: u16,
    pub body: Value,
}

impl Api {
    pub fn new(url: &str, token: &str) -> Self {
        Self {
            url: url.trim_end_matches('/').into(),
            token: token.into(),
            headers: Vec::new(),
            session_token: String::new(),
        }
    }

    pub fn at(&self, path: &str) -> Self {
        Self { url: format!("{}{path}", self.url), ..self.clone() }
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    pub fn as_agent(&self) -> Self {
        self.with_token(&self.session_token)
    }

    pub fn with(&self, header: &'static str, value: impl ToString) -> Self {
        Self { headers: [&self.headers[..], &[(header, value.to_string())]].concat(), ..self.clone() }
    }

    /// The same resource through another replica, or after a restart.
    pub fn via(&self, service: &super::Service) -> Self {
        Self { url: format!("{}{}", service.url, &self.url[self.url.find("/mock/").unwrap()..]), ..self.clone() }
    }

    pub fn last_part(&self) -> &str {
        self.url.rsplit('/').next().unwrap()
    }

    pub fn try_send(&self, method: Method, path: &str, body: String) -> reqwest::Result<Reply> {
        let request = HTTP.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token).body(body);
        let response =
            self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value)).send()?;
        let (status, text) = (response.status().as_u16(), response.text()?);
        Ok(Reply {
            status,
            body: if text.is_empty() { Value::Null } else { serde_json::from_str(&text).expect(&text) },
        })
    }

    pub fn get(&self, path: &str) -> Reply {
        self.try_send(Method::GET, path, String::new()).unwrap()
    }

    pub fn post(&self, path: &str, body: impl ToString) -> Reply {
        self.try_send(Method::POST, path, body.to_string()).unwrap()
    }

    pub fn put(&self, path: &str, body: impl ToString) -> Reply {
        self.try_send(Method::PUT, path, body.to_string()).unwrap()
    }

    pub fn delete(&self) -> Reply {
        self.try_send(Method::DELETE, "", String::new()).unwrap()
    }

    pub fn call(&self, tool: &str, args: impl ToString) -> Reply {
        self.post(&format!("/tools/{tool}"), args)
    }

    #[track_caller]
    pub fn open(&self, request: Value) -> Self {
        self.enter(self.post("/sessions", request))
    }

    #[track_caller]
    pub fn session(&self) -> Self {
        self.open(json!({}))
    }

    #[track_caller]
    pub fn fork(&self, request: Value) -> Self {
        self.enter(self.post("/fork", request))
    }

    #[track_caller]
    fn enter(&self, opened: Reply) -> Self {
        assert_eq!(opened.status, 201, "{}", opened.body);
        Self {
            session_token: opened.body["token"].as_str().unwrap().into(),
            ..Self::new(opened.body["url"].as_str().unwrap(), &self.token)
        }
    }

    #[track_caller]
    pub fn changes(&self) -> Value {
        self.get("/changes").ok()["changes"].take()
    }

    #[track_caller]
    pub fn records(&self) -> Value {
        self.get("/state").ok()["records"].take()
    }

    /// Every page.
    #[track_caller]
    pub fn journal(&self) -> Vec<Value> {
        let (mut entries, mut after) = (Vec::new(), json!(0));
        while !after.is_null() {
            let mut page = self.get(&format!("/journal?after={after}")).ok();
            entries.append(page["entries"].as_array_mut().unwrap());
            after = page["next"].take();
        }
        entries
    }
}

impl Reply {
    #[track_caller]
    pub fn text(self, key: &str) -> String {
        self.ok()[key].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.status < 300, "{self:?}");
        self.body
    }

    #[track_caller]
    pub fn result(self) -> Value {
        assert!(self.status == 200 && self.body.get("result").is_some(), "{self:?}");
        self.body["result"].clone()
    }

    /// The message of the error that the agent sees.
    #[track_caller]
    pub fn tool_error(self, code: &str) -> String {
        assert!(self.body["seq"].is_u64(), "{self:?}");
        self.refusal(200, code)
    }

    /// The message of the service's own error.
    #[track_caller]
    pub fn refusal(self, status: u16, code: &str) -> String {
        assert_eq!((self.status, self.body["error"]["code"].as_str()), (status, Some(code)), "{self:?}");
        self.body["error"]["message"].as_str().unwrap().into()
    }
}
