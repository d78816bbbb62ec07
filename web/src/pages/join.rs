use askama::Template;
use axum::http::Method;
use mockyard_server::{
    Error, Link, LinkKind, User,
    ops::{accounts, links, oidc},
};
use serde::Deserialize;

use super::sign_in::{Credentials, signed_in};
use crate::{
    browser::{Form, Query, Shown, go_to, refused, render, with_cookie},
    show,
    visit::{Guest, SIGN_IN_COOKIE},
};

#[derive(Deserialize)]
pub struct Key {
    key: String,
}

#[derive(Template)]
#[template(path = "join.html")]
struct Page<'a> {
    link: &'a Link,
    key: &'a str,
    /// The signed-in account that would join.
    user: Option<&'a User>,
    email: &'a str,
    error: Option<&'a Error>,
    offers_sso: bool,
}

fn joiner<'a>(guest: &'a Guest, link: &Link) -> Option<&'a User> {
    guest.user.as_ref().filter(|_| link.kind == LinkKind::Invitation)
}

fn page(guest: &Guest, link: &Link, key: &str, email: &str, error: Option<&Error>) -> Shown {
    let email = link.email.as_deref().unwrap_or(email);
    render(Page { link, key, user: joiner(guest, link), email, error, offers_sso: oidc::is_offered(&guest.service) })
}

/// Looking at an invitation does not use it up: chat programs open links to preview them.
pub async fn form(guest: Guest, method: Method, Query(Key { key }): Query<Key>) -> Shown {
    let link = links::find(&guest.service, &key).await?;
    if link.kind != LinkKind::Entry || method == Method::HEAD {
        return page(&guest, &link, &key, "", None);
    }
    with_cookie(
        go_to("/")?,
        &guest.base,
        SIGN_IN_COOKIE,
        &links::enter(&guest.service, &link).await?,
        accounts::SIGN_IN_LIFE,
    )
}

pub async fn submit(guest: Guest, Query(Key { key }): Query<Key>, Form(given): Form<Credentials>) -> Shown {
    let link = links::find(&guest.service, &key).await?;
    let joined = match joiner(&guest, &link) {
        Some(user) => links::accept(&guest.service, &link, user).await.map(|()| user.clone()),
        None => links::accept_with_password(&guest.service, &link, &given.email, given.password).await,
    };
    match joined {
        Ok(user) => signed_in(&guest, &user, &format!("/w/{}", link.workspace_id)).await,
        Err(error) => Ok(refused(&error, page(&guest, &link, &key, &given.email, Some(&error))?)),
    }
}
