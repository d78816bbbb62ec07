//! Who is looking at a page, and in which workspace.

use std::collections::HashMap;

use axum::{
    extract::{FromRequestParts, Path},
    http::{Method, request::Parts},
};
use mockyard_server::{Actor, App, BaseUrl, Error, Membership, Paging, User, ops::accounts};
use mockyard_spec::team::Role;
use serde::Deserialize;

use crate::browser::{self, Query, Trouble};

pub const SIGN_IN_COOKIE: &str = "mockyard";
pub const PAGE_LENGTH: usize = 50;

/// Anyone, signed in or not.
pub struct Guest {
    pub service: App,
    pub base: BaseUrl,
    pub user: Option<User>,
    here: String,
}

impl FromRequestParts<App> for Guest {
    type Rejection = Trouble;

    async fn from_request_parts(parts: &mut Parts, service: &App) -> Result<Self, Trouble> {
        let user =
            accounts::signed_in(service, &browser::cookie(&parts.headers, SIGN_IN_COOKIE).unwrap_or_default()).await?;
        let here = parts.uri.path_and_query().filter(|_| parts.method == Method::GET);
        let here = here.map_or("/", |here| here.as_str()).to_owned();
        Ok(Self { service: service.clone(), base: BaseUrl::from_request_parts(parts, service).await?, user, here })
    }
}

impl Guest {
    pub fn require_user(&self) -> Result<&User, Trouble> {
        self.user.as_ref().ok_or_else(|| Trouble::SignedOut(self.here.clone()))
    }
}

/// A member, under `/w/{workspace}`.
pub struct Visit {
    pub service: App,
    pub base: BaseUrl,
    pub actor: Actor,
    pub memberships: Vec<Membership>,
    /// The workspace's path.
    pub home: String,
    /// Where a list goes on from.
    pub after: Option<String>,
    names: HashMap<String, String>,
}

impl FromRequestParts<App> for Visit {
    type Rejection = Trouble;

    async fn from_request_parts(parts: &mut Parts, service: &App) -> Result<Self, Trouble> {
        #[derive(Deserialize)]
        struct Cursor {
            after: Option<String>,
        }
        let guest = Guest::from_request_parts(parts, service).await?;
        let user = guest.require_user()?;
        let names = Path::<HashMap<String, String>>::from_request_parts(parts, service).await;
        let Path(names) = names.map_err(|rejection| Error::invalid(rejection.body_text()))?;
        let actor = accounts::act_in(service, user, &names["workspace"]).await?;
        let (memberships, home) = (accounts::memberships(service, user).await?, format!("/w/{}", actor.workspace_id()));
        let Query(Cursor { after }) = Query::from_request_parts(parts, service).await?;
        Ok(Self { service: guest.service, base: guest.base, actor, memberships, home, after, names })
    }
}

impl Visit {
    /// A part of the route's path.
    pub fn name(&self, part: &str) -> &str {
        &self.names[part]
    }

    pub fn paging(&self) -> Paging {
        Paging { after: self.after.clone(), limit: Some(PAGE_LENGTH) }
    }

    /// For a list that is at hand: one page of it, and the `after` of the next.
    pub fn page_of<T>(&self, items: impl IntoIterator<Item = T>, length: usize) -> (Vec<T>, Option<String>) {
        let skipped = self.after.as_deref().and_then(|after| after.parse().ok()).unwrap_or(0);
        let mut rest = items.into_iter().skip(skipped);
        let page = rest.by_ref().take(length).collect();
        (page, rest.next().map(|_| (skipped + length).to_string()))
    }

    /// Only for leaving out what would be refused.
    pub fn is(&self, role: Role) -> bool {
        self.actor.principal.role >= role
    }

    pub fn environment_path(&self, env_id: &str) -> String {
        format!("{}/environments/{env_id}", self.home)
    }
}
