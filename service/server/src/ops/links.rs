//! One-time links: invitations, an owner's recovery, and the demo's entry.

use std::time::Duration;

use mockyard_spec::team::Invitation;

use super::accounts::{self, Password};
use crate::{
    auth,
    error::{Code, Error, Result},
    random_id,
    service::Service,
    store::{Link, LinkKind, NewLink, User, UserLookup, Workspace},
};

const DAY: Duration = Duration::from_hours(24);

/// Also returns its path. The key is in the query, which is never logged.
pub(crate) async fn make(workspace: Workspace<'_>, new: NewLink<'_>) -> Result<(Invitation, String)> {
    let (key, life) = (random_id("key", 32), if new.kind == LinkKind::Invitation { 7 * DAY } else { DAY });
    Ok((workspace.create_link(&auth::hash(&key), new, life).await?, format!("/join?key={key}")))
}

fn spent() -> Error {
    Code::NotFound.because("this link has been used, or has expired").hint("ask for a new one")
}

pub async fn find(service: &Service, key: &str) -> Result<Link> {
    service.store.link(&auth::hash(key)).await?.ok_or_else(spent)
}

/// For an invitation. `user` need not be stored yet.
pub async fn accept(service: &Service, link: &Link, user: &User) -> Result<()> {
    if let Some(meant) = link.email.as_ref().filter(|meant| **meant != user.email) {
        return Err(Code::Forbidden.because(format!("this link is for {meant}, not {}", user.email)));
    }
    if !service.store.join(link, user).await? {
        return Err(spent());
    }
    service
        .store
        .as_operator(&link.workspace_id)
        .note(&user.email, "member.join", &link.id, &format!("as {}", link.role))
        .await
}

/// Makes an account for an invitation; for a recovery, replaces the credentials of the one that exists.
pub async fn accept_with_password(service: &Service, link: &Link, email: &str, password: String) -> Result<User> {
    let (email, password_hash) = (super::email(email)?, Some(Password::new(password)?.hash(service).await?));
    let user = match service.store.user(UserLookup::Email(&email)).await? {
        Some(user) if link.kind == LinkKind::Recovery => User { password_hash, oidc_subject: None, ..user },
        _ => User::new(email, password_hash, None),
    };
    accept(service, link, &user).await?;
    service.store.forget_tries(&user.email).await?;
    Ok(user)
}

/// For the demo's link. Returns the sign-in's cookie.
pub async fn enter(service: &Service, link: &Link) -> Result<String> {
    let email = link.email.clone().filter(|_| link.kind == LinkKind::Entry).ok_or_else(spent)?;
    let user = User::new(email, None, None);
    accept(service, link, &user).await?;
    accounts::start_sign_in(service, &user).await
}
