//! Members, invitations, shares, usage and the audit trail.

use mockyard_spec::{
    api::Page,
    team::{AuditEntry, Identity, Invitation, Member, NewInvitation, Role, Share, WorkspaceUsage},
};

use super::{audit, environments, links};
use crate::{
    auth::Actor,
    error::Result,
    service::Service,
    store::{LinkKind, NewLink, Paging},
};

pub fn identity(actor: &Actor) -> Result<Identity> {
    actor.require(Role::Viewer)?;
    let own = &actor.principal;
    Ok(Identity {
        workspace_id: own.workspace_id.clone(),
        workspace: own.workspace_name.clone(),
        token_id: own.id.clone(),
        name: own.label.clone(),
        role: own.role,
        env_id: own.env_id.clone(),
    })
}

pub async fn members(service: &Service, actor: &Actor, paging: &Paging) -> Result<Page<Member>> {
    actor.require_everywhere(Role::Viewer)?;
    service.store.of(actor).members(paging).await
}

pub async fn set_role(service: &Service, actor: &Actor, member_id: &str, role: Role) -> Result<Member> {
    actor.require_everywhere(Role::Owner)?;
    let member = service.store.of(actor).member(member_id).await?;
    service.store.of(actor).set_role(&member, Some(role)).await?;
    audit(service, actor, "member.role", member_id, &format!("{}, from {} to {role}", member.email, member.role))
        .await?;
    Ok(Member { role, ..member })
}

pub async fn remove(service: &Service, actor: &Actor, member_id: &str) -> Result<()> {
    actor.require_everywhere(Role::Owner)?;
    let member = service.store.of(actor).member(member_id).await?;
    service.store.of(actor).set_role(&member, None).await?;
    audit(service, actor, "member.remove", member_id, &member.email).await
}

/// `base` is what the link starts with.
pub async fn invite(service: &Service, actor: &Actor, base: &str, new: NewInvitation) -> Result<Invitation> {
    actor.require_everywhere(Role::Owner)?;
    let email = new.email.as_deref().map(super::email).transpose()?;
    let link = NewLink {
        kind: LinkKind::Invitation,
        role: new.role,
        email: email.as_deref(),
        made_by: Some(&actor.principal),
    };
    let (invitation, path) = links::make(service.store.of(actor), link).await?;
    let detail = format!("{}, as {}", email.as_deref().unwrap_or("whoever has the link"), new.role);
    audit(service, actor, "invitation.create", &invitation.invitation_id, &detail).await?;
    Ok(Invitation { url: Some(format!("{base}{path}")), ..invitation })
}

pub async fn invitations(service: &Service, actor: &Actor, paging: &Paging) -> Result<Page<Invitation>> {
    actor.require_everywhere(Role::Owner)?;
    service.store.of(actor).invitations(paging).await
}

pub async fn revoke_invitation(service: &Service, actor: &Actor, id: &str) -> Result<()> {
    actor.require_everywhere(Role::Owner)?;
    service.store.of(actor).delete_link(id).await?;
    audit(service, actor, "invitation.revoke", id, "").await
}

pub async fn shares(service: &Service, actor: &Actor, env_id: &str, paging: &Paging) -> Result<Page<Share>> {
    service.store.of(actor).shares(&environments::get(service, actor, env_id).await?.owner, paging).await
}

pub async fn set_shared(service: &Service, actor: &Actor, env_id: &str, guest: &str, is_shared: bool) -> Result<()> {
    actor.require_everywhere(Role::Owner)?;
    let (environment, workspace) = (environments::get(service, actor, env_id).await?.owner, service.store.of(actor));
    if is_shared { workspace.share(&environment, guest).await } else { workspace.unshare(&environment, guest).await }?;
    if !is_shared {
        super::sessions::discard(service, guest, env_id, |_| true).await?;
    }
    audit(service, actor, if is_shared { "environment.share" } else { "environment.unshare" }, env_id, guest).await
}

pub async fn usage(service: &Service, actor: &Actor) -> Result<WorkspaceUsage> {
    actor.require_everywhere(Role::Viewer)?;
    let live = service.sessions.list(actor.workspace_id(), None).await?;
    Ok(WorkspaceUsage {
        sessions: live.len() as u64,
        stored_bytes: service.store.of(actor).stored_bytes().await?,
        journal_bytes: live.iter().map(|(_, head)| head.bytes).sum(),
        quotas: actor.meter.quotas,
    })
}

pub async fn audit_trail(service: &Service, actor: &Actor, paging: &Paging) -> Result<Page<AuditEntry>> {
    actor.require_everywhere(Role::Owner)?;
    service.store.of(actor).audit_trail(paging).await
}
