//! Between a browser and the pages: cookies, forms, errors, and the headers that keep other sites out.

use std::time::Duration;

use askama::Template;
use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::{HeaderMap, HeaderValue, Method, header, request::Parts},
    middleware::Next,
    response::{Html, IntoResponse, Redirect, Response},
};
use cookie::{Cookie, SameSite};
use mockyard_server::{App, BaseUrl, Code, Error, Limited};
use mockyard_spec::limits;
use serde::de::DeserializeOwned;

use crate::show;

const POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

pub type Shown = Result<Response, Trouble>;

pub async fn guard(request: Request, next: Next) -> Response {
    let mut response = match [Method::GET, Method::HEAD].contains(request.method()) || is_same_origin(request.headers())
    {
        true => next.run(request).await,
        false => Trouble::from(Code::Forbidden.because("this form was not sent from this site")).into_response(),
    };
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Browsers send `Sec-Fetch-Site` only over HTTPS and to localhost, and `Origin` with every form.
fn is_same_origin(headers: &HeaderMap) -> bool {
    let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    match text("sec-fetch-site") {
        Some(site) => site == "same-origin",
        None => text("origin")
            .and_then(|origin| origin.split_once("://"))
            .is_some_and(|(_, host)| Some(host) == text("host")),
    }
}

pub enum Trouble {
    /// With the page to come back to.
    SignedOut(String),
    Refused(Error),
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage<'a> {
    title: &'a str,
    error: &'a Error,
}

impl IntoResponse for Trouble {
    fn into_response(self) -> Response {
        match self {
            Self::SignedOut(next) => Redirect::to(&format!("/sign-in?{}", show::query("next", &next))).into_response(),
            Self::Refused(error) => {
                let page =
                    ErrorPage { title: error.code.status().canonical_reason().unwrap_or_default(), error: &error };
                refused(&error, Html(page.render().unwrap_or_default()).into_response())
            }
        }
    }
}

/// `page` with the error's status.
pub fn refused(error: &Error, mut page: Response) -> Response {
    *page.status_mut() = error.code.status();
    page.extensions_mut().insert(error.code);
    page.headers_mut().extend(error.code.retry_after().map(|seconds| (header::RETRY_AFTER, seconds.into())));
    page
}

pub fn render(page: impl Template) -> Shown {
    Ok(Html(page.render().map_err(Error::internal)?).into_response())
}

/// Only to a page of this site, whatever `path` is.
pub fn go_to(path: &str) -> Shown {
    let is_own = path.starts_with('/')
        && !path.starts_with("//")
        && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    Ok(Redirect::to(if is_own { path } else { "/" }).into_response())
}

pub fn cookie(headers: &HeaderMap, name: &str) -> Option<String> {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    lines
        .flat_map(Cookie::split_parse)
        .flatten()
        .find(|cookie| cookie.name() == name)
        .map(|cookie| cookie.value().to_owned())
}

/// A `life` of zero removes it.
pub fn with_cookie(mut response: Response, base: &BaseUrl, name: &str, value: &str, life: Duration) -> Shown {
    let cookie = Cookie::build((name, value))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(base.0.starts_with("https:"));
    let cookie = cookie.max_age(life.try_into().map_err(Error::internal)?).to_string();
    response.headers_mut().append(header::SET_COOKIE, cookie.try_into().map_err(Error::internal)?);
    Ok(response)
}

fn decode<T: DeserializeOwned>(what: &str, encoded: &[u8]) -> Result<T, Trouble> {
    Ok(serde_urlencoded::from_bytes(encoded)
        .map_err(|cause| Error::invalid(format!("this {what} cannot be read: {cause}")))?)
}

pub struct Form<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for Form<T> {
    type Rejection = Trouble;

    async fn from_request(request: Request, service: &App) -> Result<Self, Trouble> {
        decode("form", &Limited::<{ limits::ARGUMENT_BYTES }>::from_request(request, service).await?.0).map(Self)
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Trouble;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Trouble> {
        decode("address", parts.uri.query().unwrap_or_default().as_bytes()).map(Self)
    }
}

/// A field that was left empty is absent.
pub fn given(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}
