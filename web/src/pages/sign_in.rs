use std::time::Duration;

use askama::Template;
use axum::{
    http::HeaderMap,
    response::{IntoResponse, Redirect},
};
use mockyard_server::{
    Code, Error, User,
    ops::{
        accounts,
        oidc::{self, Callback, Purpose},
    },
};
use mockyard_spec::words;
use serde::Deserialize;

use crate::{
    browser::{self, Form, Query, Shown, go_to, refused, render, with_cookie},
    show,
    visit::{Guest, SIGN_IN_COOKIE},
};

const FLOW_COOKIE: &str = "mockyard-oidc";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Credentials {
    pub email: String,
    pub password: String,
    workspace: String,
    next: String,
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct Page<'a> {
    is_sign_up: bool,
    given: &'a Credentials,
    error: Option<&'a Error>,
    offers_sso: bool,
    offers_sign_up: bool,
}

fn page(guest: &Guest, is_sign_up: bool, given: &Credentials, error: Option<&Error>) -> Shown {
    let (offers_sso, offers_sign_up) =
        (oidc::is_offered(&guest.service), accounts::require_open_sign_up(&guest.service).is_ok());
    let page = render(Page { is_sign_up, given, error, offers_sso, offers_sign_up })?;
    Ok(error.into_iter().fold(page, |page, error| refused(error, page)))
}

pub async fn signed_in(guest: &Guest, user: &User, next: &str) -> Shown {
    let cookie = accounts::start_sign_in(&guest.service, user).await?;
    with_cookie(go_to(next)?, &guest.base, SIGN_IN_COOKIE, &cookie, accounts::SIGN_IN_LIFE)
}

pub async fn form(guest: Guest, Query(Credentials { next, .. }): Query<Credentials>) -> Shown {
    page(&guest, false, &Credentials { next, ..Credentials::default() }, None)
}

pub async fn submit(guest: Guest, Form(given): Form<Credentials>) -> Shown {
    match accounts::check_password(&guest.service, &given.email, given.password.clone()).await {
        Ok(user) => signed_in(&guest, &user, &given.next).await,
        Err(error) => page(&guest, false, &given, Some(&error)),
    }
}

pub async fn sign_up_form(guest: Guest) -> Shown {
    accounts::require_open_sign_up(&guest.service)?;
    page(&guest, true, &Credentials::default(), None)
}

pub async fn sign_up(guest: Guest, Form(given): Form<Credentials>) -> Shown {
    accounts::require_open_sign_up(&guest.service)?;
    match accounts::sign_up(&guest.service, &given.email, given.password.clone(), &given.workspace).await {
        Ok(user) => signed_in(&guest, &user, "/").await,
        Err(error) => page(&guest, true, &given, Some(&error)),
    }
}

pub async fn sign_out(guest: Guest, headers: HeaderMap) -> Shown {
    accounts::sign_out(&guest.service, &browser::cookie(&headers, SIGN_IN_COOKIE).unwrap_or_default()).await?;
    with_cookie(go_to("/sign-in")?, &guest.base, SIGN_IN_COOKIE, "", Duration::ZERO)
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Flow {
    next: String,
    key: Option<String>,
    connect: bool,
    state: String,
    code: String,
    error: Option<String>,
}

fn callback_url(guest: &Guest) -> String {
    format!("{}/oidc/callback", guest.base.0)
}

pub async fn start_oidc(guest: Guest, Query(flow): Query<Flow>) -> Shown {
    let connect = guest.user.as_ref().filter(|_| flow.connect).map(|user| user.id.clone());
    let purpose = Purpose { next: flow.next, key: flow.key, connect };
    let (url, cookie) = oidc::start(&guest.service, &callback_url(&guest), purpose).await?;
    with_cookie(Redirect::to(&url).into_response(), &guest.base, FLOW_COOKIE, &cookie, oidc::FLOW_LIFE)
}

pub async fn finish_oidc(guest: Guest, headers: HeaderMap, Query(flow): Query<Flow>) -> Shown {
    if let Some(error) = flow.error.filter(|error| words::is_identifier(error)) {
        return Err(Code::Forbidden.because(format!("the identity provider answered `{error}`")).into());
    }
    let (url, cookie) = (callback_url(&guest), browser::cookie(&headers, FLOW_COOKIE).unwrap_or_default());
    let callback =
        Callback { url: &url, cookie: &cookie, state: &flow.state, code: flow.code, signed_in: guest.user.clone() };
    let (user, next) = oidc::finish(&guest.service, callback).await?;
    with_cookie(signed_in(&guest, &user, &next).await?, &guest.base, FLOW_COOKIE, "", Duration::ZERO)
}
