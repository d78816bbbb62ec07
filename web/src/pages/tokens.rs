use askama::Template;
use mockyard_server::{
    EnvironmentRow, Paging,
    ops::{environments, tokens},
};
use mockyard_spec::{
    api::Page,
    team::{ApiToken, NewToken, Role},
};

use crate::{
    browser::{Form, Shown, given, go_to, render},
    show,
    visit::Visit,
};

#[derive(Template)]
#[template(path = "tokens.html")]
struct Tokens {
    visit: Visit,
    page: Page<ApiToken>,
    environments: Vec<EnvironmentRow>,
    /// That of a token just made.
    secret: Option<String>,
}

async fn page(visit: Visit, secret: Option<String>) -> Shown {
    let page = tokens::list(&visit.service, &visit.actor, &visit.paging()).await?;
    let environments =
        environments::list(&visit.service, &visit.actor, &Paging { after: None, limit: Some(1_000) }).await?.items;
    render(Tokens { visit, page, environments, secret })
}

pub async fn list(visit: Visit) -> Shown {
    page(visit, None).await
}

pub async fn create(visit: Visit, Form(new): Form<NewToken>) -> Shown {
    let new = NewToken { env_id: new.env_id.as_deref().and_then(given), ..new };
    let secret = tokens::create(&visit.service, &visit.actor, new).await?.token;
    page(visit, secret).await
}

pub async fn revoke(visit: Visit) -> Shown {
    tokens::revoke(&visit.service, &visit.actor, visit.name("token_id")).await?;
    go_to(&format!("{}/tokens", visit.home))
}
