//! What the service does. Each operation takes an actor and enforces what it may do; routes only translate.

pub mod access;
pub mod accounts;
pub mod attempts;
pub mod calls;
pub mod clock;
pub mod content;
mod detached;
pub mod environments;
pub mod history;
pub mod links;
pub mod oidc;
pub mod runs;
pub mod sessions;
pub mod sets;
pub mod team;
pub mod timeline;
pub mod tokens;

use mockyard_spec::limits;

use crate::{
    auth::Actor,
    error::{Error, Result},
    service::Service,
};

async fn audit(service: &Service, actor: &Actor, action: &str, subject: &str, detail: &str) -> Result<()> {
    service.store.of(actor).note(&actor.principal.label, action, subject, detail).await
}

async fn admit_stored(service: &Service, actor: &Actor, bytes: usize) -> Result<()> {
    actor.meter.stored.admit(bytes as u64, || async move { service.store.of(actor).stored_bytes().await }).await
}

async fn admit_journal(service: &Service, actor: &Actor, bytes: u64) -> Result<()> {
    let measure = || async move {
        Ok(service.sessions.list(actor.workspace_id(), None).await?.iter().map(|(_, head)| head.bytes).sum())
    };
    actor.meter.journal.admit(bytes, measure).await
}

/// A name that a person gives to something.
pub(crate) fn label<'a>(what: &str, text: &'a str) -> Result<&'a str> {
    let is_fit =
        |text: &&str| (1..=limits::NAME_CHARS).contains(&text.chars().count()) && !text.contains(char::is_control);
    Some(text.trim())
        .filter(is_fit)
        .ok_or_else(|| Error::invalid(format!("{what} is one line of 1 to {} characters", limits::NAME_CHARS)))
}

/// In the one spelling that it is stored in.
pub(crate) fn email(text: &str) -> Result<String> {
    let email = label("an email address", text)?.to_lowercase();
    let is_address = email.split_once('@').is_some_and(|(name, host)| !name.is_empty() && !host.is_empty())
        && !email.contains(char::is_whitespace);
    if is_address { Ok(email) } else { Err(Error::invalid(format!("`{email}` is not an email address"))) }
}
