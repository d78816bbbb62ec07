//! Approves `mockyard login`. The command line makes its own token, and only the hash comes through the browser.

use askama::Template;
use mockyard_server::{
    Membership,
    ops::{accounts, tokens},
};
use mockyard_spec::team::{NewToken, login_code};
use serde::Deserialize;

use crate::{
    browser::{Form, Query, Shown, render},
    visit::{Guest, Visit},
};

#[derive(Deserialize)]
pub struct Login {
    hash: String,
}

#[derive(Template)]
#[template(path = "authorize.html")]
struct Page {
    hash: String,
    /// `None` once it is approved.
    memberships: Option<Vec<Membership>>,
}

pub async fn form(guest: Guest, Query(Login { hash }): Query<Login>) -> Shown {
    render(Page { hash, memberships: Some(accounts::memberships(&guest.service, guest.require_user()?).await?) })
}

pub async fn approve(visit: Visit, Form(Login { hash }): Form<Login>) -> Shown {
    let new = NewToken {
        name: format!("login {}", login_code(&hash)),
        role: visit.actor.principal.role,
        env_id: None,
        expires_in: None,
    };
    tokens::approve(&visit.service, &visit.actor, &hash, new).await?;
    render(Page { hash, memberships: None })
}
