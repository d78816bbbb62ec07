use askama::Template;
use mockyard_server::{
    EnvironmentRow, Paging, Result,
    ops::{environments, team},
};
use mockyard_spec::{
    api::{Deployment, Page, State},
    team::{Role, Share},
};
use serde::Deserialize;

use crate::{
    browser::{Form, Shown, go_to, render},
    show,
    visit::Visit,
};

/// What the pages of one environment have in common.
pub struct Scope {
    pub row: EnvironmentRow,
    pub path: String,
    pub is_own: bool,
}

impl Scope {
    pub async fn of(visit: &Visit) -> Result<Self> {
        let row = environments::get(&visit.service, &visit.actor, visit.name("env_id")).await?;
        Ok(Self {
            path: visit.environment_path(&row.owner.id),
            is_own: row.owner.workspace_id == visit.actor.workspace_id(),
            row,
        })
    }

    pub fn id(&self) -> &str {
        &self.row.owner.id
    }
}

#[derive(Template)]
#[template(path = "environments.html")]
struct List {
    visit: Visit,
    page: Page<EnvironmentRow>,
}

pub async fn list(visit: Visit) -> Shown {
    render(List { page: environments::list(&visit.service, &visit.actor, &visit.paging()).await?, visit })
}

#[derive(Template)]
#[template(path = "environment.html")]
struct Overview {
    visit: Visit,
    scope: Scope,
    history: Page<Deployment>,
    shares: Vec<Share>,
}

impl Overview {
    /// The revision that this row of the history replaced, if that was another.
    fn revision_before(&self, index: usize) -> Option<&str> {
        let before = &self.history.items.get(index + 1)?.revision;
        (*before != self.history.items[index].revision).then_some(before)
    }

    fn is_in_force(&self, deployment: &Deployment) -> bool {
        self.scope.row.deployment.as_ref().is_some_and(|current| current.number == deployment.number)
    }
}

pub async fn show(visit: Visit) -> Shown {
    let (scope, all) = (Scope::of(&visit).await?, Paging { after: None, limit: Some(1_000) });
    let history = environments::history(&visit.service, &visit.actor, scope.id(), &visit.paging()).await?;
    let shares = if scope.is_own {
        team::shares(&visit.service, &visit.actor, scope.id(), &all).await?.items
    } else {
        Vec::new()
    };
    render(Overview { visit, scope, history, shares })
}

fn back(visit: &Visit) -> Shown {
    go_to(&visit.environment_path(visit.name("env_id")))
}

pub async fn stop(visit: Visit) -> Shown {
    environments::set_stopped(&visit.service, &visit.actor, visit.name("env_id"), true).await?;
    back(&visit)
}

pub async fn redeploy(visit: Visit) -> Shown {
    environments::set_stopped(&visit.service, &visit.actor, visit.name("env_id"), false).await?;
    back(&visit)
}

#[derive(Deserialize)]
pub struct Rollback {
    to: u64,
}

pub async fn roll_back(visit: Visit, Form(Rollback { to }): Form<Rollback>) -> Shown {
    environments::roll_back(&visit.service, &visit.actor, visit.name("env_id"), Some(to)).await?;
    back(&visit)
}

#[derive(Deserialize)]
pub struct Sharing {
    guest: String,
}

pub async fn share(visit: Visit, Form(Sharing { guest }): Form<Sharing>) -> Shown {
    team::set_shared(&visit.service, &visit.actor, visit.name("env_id"), guest.trim(), true).await?;
    back(&visit)
}

pub async fn unshare(visit: Visit, Form(Sharing { guest }): Form<Sharing>) -> Shown {
    team::set_shared(&visit.service, &visit.actor, visit.name("env_id"), &guest, false).await?;
    back(&visit)
}
