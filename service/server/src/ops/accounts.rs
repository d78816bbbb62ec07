//! Accounts, passwords and sign-ins. These come before any workspace, so they take no actor.

use std::time::Duration;

use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use jiff::Timestamp;

use crate::{
    auth::Actor,
    blocking,
    error::{Code, Error, Result},
    service::Service,
    store::{Membership, PrincipalLookup, User, UserLookup},
};

const AUDIENCE: &str = "mockyard:sign-in";
pub const SIGN_IN_LIFE: Duration = Duration::from_hours(14 * 24);
pub const SHORTEST_PASSWORD: usize = 10;
const LONGEST_PASSWORD: usize = 1_000;
const TRIES: u64 = 10;
pub(crate) const TRIES_WINDOW: Duration = Duration::from_mins(10);

pub(super) struct Password(String);

impl Password {
    pub fn new(text: String) -> Result<Self> {
        match text.chars().count() {
            SHORTEST_PASSWORD..=LONGEST_PASSWORD => Ok(Self(text)),
            _ => {
                Err(Error::invalid(format!("a password has from {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters")))
            }
        }
    }

    pub async fn hash(self, service: &Service) -> Result<String> {
        let hashed =
            hashing(service, move || Argon2::default().hash_password(self.0.as_bytes()).map(|hash| hash.to_string()));
        hashed.await?.map_err(Error::internal)
    }
}

/// Each hash takes 19 MiB and a core, so a flood of sign-ins must not take them all.
async fn hashing<T: Send + 'static>(service: &Service, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let turn = tokio::time::timeout(Duration::from_secs(5), service.hashing.clone().acquire_owned()).await;
    let turn = turn.map_err(|_| Code::RateLimited.because("too many people are signing in; try again in a moment"))?;
    blocking(move || (work(), drop(turn)).0).await
}

/// An unknown address is throttled, and takes as long, as a known one.
pub async fn check_password(service: &Service, email: &str, password: String) -> Result<User> {
    let email = super::email(email)?;
    if service.store.count_try(&email, TRIES_WINDOW).await? > TRIES {
        let minutes = TRIES_WINDOW.as_secs() / 60;
        return Err(Code::TooManyTries
            .because(format!("there have been too many tries for this address; wait up to {minutes} minutes")));
    }
    let user = service.store.user(UserLookup::Email(&email)).await?;
    let stored = user.as_ref().and_then(|user| user.password_hash.clone());
    let verify = move || match stored {
        Some(stored) => Argon2::default().verify_password(password.as_bytes(), stored.as_str()).is_ok(),
        None => (std::hint::black_box(Argon2::default().hash_password(password.as_bytes())), false).1,
    };
    let is_right = hashing(service, verify).await?;
    let user =
        user.filter(|_| is_right).ok_or_else(|| Code::Unauthorized.because("the address or the password is wrong"))?;
    service.store.forget_tries(&email).await?;
    Ok(user)
}

/// Returns its cookie.
pub async fn start_sign_in(service: &Service, user: &User) -> Result<String> {
    let ends = Timestamp::now() + SIGN_IN_LIFE;
    service.auth.sign(AUDIENCE, ends, service.store.create_sign_in(user, ends.as_millisecond()).await?)
}

pub async fn signed_in(service: &Service, cookie: &str) -> Result<Option<User>> {
    let Some(id) = service.auth.verify::<String>(AUDIENCE, cookie) else { return Ok(None) };
    service.store.user(UserLookup::SignIn(&id)).await
}

pub async fn sign_out(service: &Service, cookie: &str) -> Result<()> {
    let Some(id) = service.auth.verify::<String>(AUDIENCE, cookie) else { return Ok(()) };
    service.store.delete_sign_in(&id).await
}

/// Ends every sign-in of the account.
pub async fn change_password(service: &Service, user: &User, current: String, new: String) -> Result<()> {
    let new = Password::new(new)?;
    check_password(service, &user.email, current).await?;
    service.store.save_user(&User { password_hash: Some(new.hash(service).await?), ..user.clone() }).await
}

pub fn require_open_sign_up(service: &Service) -> Result<()> {
    let closed = || Code::Forbidden.because("sign-up is closed here").hint("ask a workspace's owner for an invitation");
    service.open_sign_up.ok_or_else(closed)
}

pub async fn sign_up(service: &Service, email: &str, password: String, workspace: &str) -> Result<User> {
    require_open_sign_up(service)?;
    let (email, workspace) = (super::email(email)?, super::label("a workspace's name", workspace)?);
    let user = User::new(email, Some(Password::new(password)?.hash(service).await?), None);
    found(service, &user, workspace).await?;
    Ok(user)
}

/// Stores a new account, with a workspace of its own.
pub(super) async fn found(service: &Service, user: &User, name: &str) -> Result<()> {
    service.store.save_user(user).await?;
    let id = service
        .store
        .create_workspace(name, None, false)
        .await?
        .ok_or_else(|| Error::internal("the workspace was not created"))?;
    service.store.add_owner(user, &id).await?;
    service.store.as_operator(&id).note(&user.email, "workspace.create", &id, name).await
}

pub async fn memberships(service: &Service, user: &User) -> Result<Vec<Membership>> {
    service.store.memberships(user).await
}

pub async fn act_in(service: &Service, user: &User, workspace_id: &str) -> Result<Actor> {
    let principal = service.store.principal(PrincipalLookup::Member { user_id: &user.id, workspace_id }).await?;
    let actor = Actor::new(service, principal.ok_or_else(|| Error::not_found("workspace", workspace_id))?)
        .admitted(service, 0)?;
    actor.take_turn().await.map(|()| actor)
}
