use std::sync::LazyLock;

use reqwest::{Method, blocking::Client, header::HeaderMap, redirect::Policy};
use serde_json::json;

use super::Service;

pub const PASSWORD: &str = "a long enough password";

static HTTP: LazyLock<Client> =
    LazyLock::new(|| Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none()).build().unwrap());

/// Sends what a browser would, and follows no redirect.
#[derive(Clone)]
pub struct Browser {
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Page {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Browser {
    pub fn new(service: &Service) -> Self {
        Self { url: service.url.clone(), headers: vec![("origin", service.url.clone())] }
    }

    /// A new account in the workspace of `token`, signed in.
    pub fn invited(service: &Service, token: &str, email: &str, role: &str) -> Self {
        let link = service.as_holder(token).post("/invitations", json!({ "role": role })).text("url");
        Self::new(service).signed_in(&link, email, PASSWORD)
    }

    #[track_caller]
    pub fn signed_in(mut self, form: &str, email: &str, password: &str) -> Self {
        let page = self.post(form, &[("email", email), ("password", password)]);
        assert_eq!(page.status, 303, "{}", page.text);
        self.headers.push(("cookie", page.header("set-cookie").split(';').next().unwrap().to_owned()));
        self
    }

    pub fn send(&self, method: Method, path: &str, body: String) -> Page {
        let request = HTTP.request(method, format!("{}{}", self.url, path.trim_start_matches(&self.url))).body(body);
        let response =
            self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value)).send().unwrap();
        Page { status: response.status().as_u16(), headers: response.headers().clone(), text: response.text().unwrap() }
    }

    pub fn get(&self, path: &str) -> Page {
        self.send(Method::GET, path, String::new())
    }

    pub fn post(&self, path: &str, form: &[(&str, &str)]) -> Page {
        self.send(Method::POST, path, serde_urlencoded::to_string(form).unwrap())
    }

    /// Its first workspace's path.
    pub fn home(&self) -> String {
        self.get("/").header("location").to_owned()
    }

    #[track_caller]
    pub fn new_token(&self, role: &str) -> String {
        let page = self.post(&format!("{}/tokens", self.home()), &[("name", "own"), ("role", role)]);
        regex::Regex::new(r"myd_\w+").unwrap().find(&page.text).expect(&page.text).as_str().to_owned()
    }
}

impl Page {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}
