//! API tokens. An owner manages all of them, and any other member their own.

use jiff::Timestamp;
use mockyard_spec::{
    api::Page,
    team::{ApiToken, NewToken, Role},
    time,
};

use super::{audit, environments};
use crate::{
    auth::{self, Actor},
    error::{Error, Result},
    service::Service,
    store::Paging,
};

/// The member whose tokens the actor may manage; `None` for everyone's.
/// A token that could make others would outlive its own expiry and revocation, so only an owner's can.
fn charge(actor: &Actor) -> Result<Option<&str>> {
    let principal = &actor.principal;
    let is_in_person = principal.member_id.as_ref() == Some(&principal.id);
    actor.require_everywhere(if is_in_person { Role::Viewer } else { Role::Owner })?;
    Ok(principal.member_id.as_deref().filter(|_| principal.role < Role::Owner))
}

pub async fn list(service: &Service, actor: &Actor, paging: &Paging) -> Result<Page<ApiToken>> {
    service.store.of(actor).tokens(charge(actor)?, paging).await
}

pub async fn create(service: &Service, actor: &Actor, new: NewToken) -> Result<ApiToken> {
    let token = auth::new_token();
    let created = approve(service, actor, &auth::hash(&token), new).await?;
    Ok(ApiToken { token: Some(token), ..created })
}

/// Makes a token of which only the hash is known here, as `mockyard login` asks.
pub async fn approve(service: &Service, actor: &Actor, hash: &str, mut new: NewToken) -> Result<ApiToken> {
    charge(actor)?;
    actor.require(new.role)?;
    new.name = super::label("a token's name", &new.name)?.to_owned();
    let hash = blake3::Hash::from_hex(hash).map_err(|_| Error::invalid("this login link is not whole"))?.to_hex();
    if let Some(env_id) = &new.env_id {
        environments::get(service, actor, env_id).await?;
    }
    let expires_at = match new.expires_in.as_deref().unwrap_or("90d") {
        "never" => None,
        span => {
            let ends = span
                .parse()
                .ok()
                .and_then(|span| time::add(Timestamp::now(), span))
                .filter(|ends| *ends > Timestamp::now());
            Some(
                ends.ok_or_else(|| Error::invalid("`expires_in` must be a span such as `30d`, or `never`"))?
                    .as_millisecond(),
            )
        }
    };
    let token =
        service.store.of(actor).create_token(&hash, &new, actor.principal.member_id.as_deref(), expires_at).await?;
    audit(service, actor, "token.create", &token.token_id, &format!("{}, as {}", token.name, token.role)).await?;
    Ok(token)
}

/// Any token may revoke itself.
pub async fn revoke(service: &Service, actor: &Actor, id: &str) -> Result<()> {
    actor.require(Role::Viewer)?;
    let workspace = service.store.of(actor);
    let token = workspace.token(id, if id == actor.principal.id { None } else { charge(actor)? }).await?;
    workspace.delete_token(&token).await?;
    audit(service, actor, "token.revoke", id, &token.name).await
}
