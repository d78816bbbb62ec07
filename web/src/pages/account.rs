use askama::Template;
use mockyard_server::{
    Membership, User,
    ops::{accounts, oidc},
};
use serde::Deserialize;

use super::sign_in::signed_in;
use crate::{
    browser::{Form, Query, Shown, Trouble, go_to, render},
    visit::Guest,
};

#[derive(Template)]
#[template(path = "account.html")]
struct Page<'a> {
    user: &'a User,
    memberships: Vec<Membership>,
    offers_sso: bool,
    changed: bool,
}

#[derive(Deserialize)]
pub struct Notice {
    #[serde(default)]
    changed: bool,
}

pub async fn home(guest: Guest) -> Shown {
    let memberships = accounts::memberships(&guest.service, guest.require_user()?).await?;
    go_to(&memberships.first().map_or_else(|| "/account".to_owned(), |first| format!("/w/{}", first.workspace_id)))
}

pub async fn show(guest: Guest, Query(Notice { changed }): Query<Notice>) -> Shown {
    let user = guest.require_user()?;
    render(Page {
        user,
        memberships: accounts::memberships(&guest.service, user).await?,
        offers_sso: oidc::is_offered(&guest.service),
        changed,
    })
}

#[derive(Deserialize)]
pub struct Passwords {
    current: String,
    password: String,
}

pub async fn change_password(guest: Guest, form: Result<Form<Passwords>, Trouble>) -> Shown {
    let (user, Form(given)) = (guest.require_user()?, form?);
    accounts::change_password(&guest.service, user, given.current, given.password).await?;
    signed_in(&guest, user, "/account?changed=true").await
}
