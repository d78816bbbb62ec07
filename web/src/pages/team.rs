//! Members, usage and the audit trail.

use askama::Template;
use mockyard_server::{Paging, ops::team};
use mockyard_spec::{
    api::Page,
    team::{AuditEntry, Invitation, Member, NewInvitation, Role, RoleChange},
};

use crate::{
    browser::{Form, Shown, given, go_to, render},
    show,
    visit::Visit,
};

#[derive(Template)]
#[template(path = "members.html")]
struct Members {
    visit: Visit,
    page: Page<Member>,
    invitations: Vec<Invitation>,
    /// That of an invitation just made.
    link: Option<String>,
}

async fn members_page(visit: Visit, link: Option<String>) -> Shown {
    let page = team::members(&visit.service, &visit.actor, &visit.paging()).await?;
    let invitations = match visit.is(Role::Owner) {
        true => team::invitations(&visit.service, &visit.actor, &Paging::default()).await?.items,
        false => Vec::new(),
    };
    render(Members { visit, page, invitations, link })
}

pub async fn members(visit: Visit) -> Shown {
    members_page(visit, None).await
}

pub async fn invite(visit: Visit, Form(NewInvitation { role, email }): Form<NewInvitation>) -> Shown {
    let new = NewInvitation { role, email: email.as_deref().and_then(given) };
    let link = team::invite(&visit.service, &visit.actor, &visit.base.0, new).await?.url;
    members_page(visit, link).await
}

fn back(visit: &Visit) -> Shown {
    go_to(&format!("{}/members", visit.home))
}

pub async fn revoke_invitation(visit: Visit) -> Shown {
    team::revoke_invitation(&visit.service, &visit.actor, visit.name("invitation_id")).await?;
    back(&visit)
}

pub async fn set_role(visit: Visit, Form(RoleChange { role }): Form<RoleChange>) -> Shown {
    team::set_role(&visit.service, &visit.actor, visit.name("member_id"), role).await?;
    back(&visit)
}

pub async fn remove(visit: Visit) -> Shown {
    team::remove(&visit.service, &visit.actor, visit.name("member_id")).await?;
    if visit.actor.principal.id == visit.name("member_id") { go_to("/") } else { back(&visit) }
}

struct Used {
    what: &'static str,
    amount: u64,
    quota: Option<u64>,
    write: fn(u64) -> String,
}

impl Used {
    fn words(&self) -> (String, String) {
        ((self.write)(self.amount), self.quota.map_or_else(|| "no limit".to_owned(), self.write))
    }
}

#[derive(Template)]
#[template(path = "usage.html")]
struct Usage {
    visit: Visit,
    rows: [Used; 3],
    rate: Option<u64>,
}

pub async fn usage(visit: Visit) -> Shown {
    let usage = team::usage(&visit.service, &visit.actor).await?;
    let rows = [
        Used {
            what: "Live sessions",
            amount: usage.sessions,
            quota: usage.quotas.sessions,
            write: |count| count.to_string(),
        },
        Used {
            what: "Their journals",
            amount: usage.journal_bytes,
            quota: usage.quotas.journal_bytes,
            write: show::bytes,
        },
        Used {
            what: "Files and attempts",
            amount: usage.stored_bytes,
            quota: usage.quotas.stored_bytes,
            write: show::bytes,
        },
    ];
    render(Usage { visit, rows, rate: usage.quotas.requests_per_second })
}

#[derive(Template)]
#[template(path = "audit.html")]
struct Audit {
    visit: Visit,
    page: Page<AuditEntry>,
}

pub async fn audit(visit: Visit) -> Shown {
    render(Audit { page: team::audit_trail(&visit.service, &visit.actor, &visit.paging()).await?, visit })
}
