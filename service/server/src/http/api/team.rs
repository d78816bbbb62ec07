use axum::{Json, extract::State, http::StatusCode};
use mockyard_spec::{
    api::Page,
    team::{AuditEntry, Identity, Invitation, Member, NewInvitation, RoleChange, WorkspaceUsage},
};

use crate::{
    auth::Actor,
    error::Result,
    http::{
        App,
        extract::{BaseUrl, Body, Path, Query},
    },
    ops::team,
    store::Paging,
};

/// Who this token is, and its workspace.
#[utoipa::path(get, path = "/workspace", operation_id = "get_workspace", responses((status = 200, description = "The identity", body = Identity)))]
pub async fn identity(actor: Actor) -> Result<Json<Identity>> {
    team::identity(&actor).map(Json)
}

/// What the workspace uses, and its quotas.
#[utoipa::path(get, path = "/workspace/usage", operation_id = "get_usage", responses((status = 200, description = "The usage", body = WorkspaceUsage)))]
pub async fn usage(State(service): State<App>, actor: Actor) -> Result<Json<WorkspaceUsage>> {
    team::usage(&service, &actor).await.map(Json)
}

/// Who changed what.
#[utoipa::path(
    get,
    path = "/workspace/audit",
    operation_id = "list_audit",
    params(Paging),
    responses((status = 200, description = "A page", body = Page<AuditEntry>)),
)]
pub async fn audit(
    State(service): State<App>,
    actor: Actor,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<AuditEntry>>> {
    team::audit_trail(&service, &actor, &paging).await.map(Json)
}

/// The workspace's members.
#[utoipa::path(
    get,
    path = "/members",
    operation_id = "list_members",
    params(Paging),
    responses((status = 200, description = "A page", body = Page<Member>)),
)]
pub async fn members(
    State(service): State<App>,
    actor: Actor,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Member>>> {
    team::members(&service, &actor, &paging).await.map(Json)
}

/// Changes a member's role, which also caps their tokens'.
#[utoipa::path(
    put,
    path = "/members/{member_id}",
    operation_id = "set_role",
    params(("member_id" = String, Path)),
    request_body = RoleChange,
    responses((status = 200, description = "The member", body = Member)),
)]
pub async fn set_role(
    State(service): State<App>,
    actor: Actor,
    Path(id): Path<String>,
    Body(change): Body<RoleChange>,
) -> Result<Json<Member>> {
    team::set_role(&service, &actor, &id, change.role).await.map(Json)
}

/// Removes a member, with their tokens and invitations.
#[utoipa::path(
    delete,
    path = "/members/{member_id}",
    operation_id = "remove_member",
    params(("member_id" = String, Path)),
    responses((status = 204, description = "Removed")),
)]
pub async fn remove(State(service): State<App>, actor: Actor, Path(id): Path<String>) -> Result<StatusCode> {
    team::remove(&service, &actor, &id).await.map(|()| StatusCode::NO_CONTENT)
}

/// The links that can still be used.
#[utoipa::path(
    get,
    path = "/invitations",
    operation_id = "list_invitations",
    params(Paging),
    responses((status = 200, description = "A page", body = Page<Invitation>)),
)]
pub async fn invitations(
    State(service): State<App>,
    actor: Actor,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Invitation>>> {
    team::invitations(&service, &actor, &paging).await.map(Json)
}

/// Makes a link that admits one person, for seven days.
#[utoipa::path(
    post,
    path = "/invitations",
    operation_id = "invite",
    request_body = NewInvitation,
    responses((status = 201, description = "The invitation, with its URL", body = Invitation)),
)]
pub async fn invite(
    State(service): State<App>,
    actor: Actor,
    base: BaseUrl,
    Body(new): Body<NewInvitation>,
) -> Result<(StatusCode, Json<Invitation>)> {
    Ok((StatusCode::CREATED, Json(team::invite(&service, &actor, &base.0, new).await?)))
}

/// Withdraws an invitation.
#[utoipa::path(
    delete,
    path = "/invitations/{invitation_id}",
    operation_id = "revoke_invitation",
    params(("invitation_id" = String, Path)),
    responses((status = 204, description = "Withdrawn")),
)]
pub async fn revoke_invitation(State(service): State<App>, actor: Actor, Path(id): Path<String>) -> Result<StatusCode> {
    team::revoke_invitation(&service, &actor, &id).await.map(|()| StatusCode::NO_CONTENT)
}
