//! Scenario sets, eval sets and corpora.

use askama::Template;
use mockyard_server::{Error, Paging, Result, ops::sets};
use mockyard_spec::{
    api::{Hit, Item, Page},
    scenario::Scenario,
    sets::{SetKind, SetVersion},
    words,
};
use serde::Deserialize;

use super::diff::text_of;
use crate::{
    browser::{Query, Shown, render},
    show,
    visit::{PAGE_LENGTH, Visit},
};

/// Each with its heading, and what fills it.
const KINDS: [(SetKind, &str, &str); 3] = [
    (SetKind::ScenarioSet, "Scenario sets", "scenarios.yaml"),
    (SetKind::EvalSet, "Eval sets", "evals.yaml"),
    (SetKind::Corpus, "Corpora", "rag_corpus/"),
];

fn kind(visit: &Visit) -> Result<(SetKind, &'static str, &'static str)> {
    KINDS
        .into_iter()
        .find(|(kind, ..)| kind.collection() == visit.name("kind"))
        .ok_or_else(|| Error::not_found("page", visit.name("kind")))
}

#[derive(Template)]
#[template(path = "sets.html")]
struct List {
    visit: Visit,
    kind: (SetKind, &'static str, &'static str),
    page: Page<Item>,
    users: Vec<(String, String, String)>,
}

pub async fn list(visit: Visit) -> Shown {
    let kind = kind(&visit)?;
    let page = sets::list(&visit.service, &visit.actor, kind.0, &visit.paging()).await?;
    render(List { users: sets::users(&visit.service, &visit.actor, &page.items).await?, visit, kind, page })
}

#[derive(Deserialize)]
pub struct View {
    version: Option<String>,
    #[serde(default)]
    q: String,
}

#[derive(Template)]
#[template(path = "set.html")]
struct Set {
    visit: Visit,
    kind: SetKind,
    set: SetVersion,
    versions: Vec<Item>,
    query: String,
    scenarios: Vec<Scenario>,
    files: Vec<(String, String)>,
    hits: Vec<Hit>,
    next: Option<String>,
}

fn is_found(scenario: &Scenario, query: &str) -> bool {
    let turns = scenario.turns.iter().flat_map(|turn| &turn.message);
    query.is_empty()
        || [&scenario.id]
            .into_iter()
            .chain(&scenario.goal)
            .chain(&scenario.tags)
            .chain(turns)
            .any(|text| text.to_lowercase().contains(query))
}

pub async fn show(visit: Visit, Query(view): Query<View>) -> Shown {
    let (kind, set_id, service, actor) =
        (kind(&visit)?.0, visit.name("set_id").to_owned(), &visit.service, &visit.actor);
    let versions = sets::versions(service, actor, kind, &set_id, &Paging::default()).await?.items;
    let set = SetVersion {
        set_id,
        version: view.version.or(versions.first().map(|latest| latest.id.clone())).unwrap_or_default(),
    };
    let (mut scenarios, mut files, mut hits, mut next) = Default::default();
    if !set.version.is_empty() {
        let upload = sets::version(service, actor, kind, &set.set_id, &set.version).await?;
        match kind {
            SetKind::ScenarioSet => {
                let (all, query) = (sets::scenarios(service, actor, &set).await?, view.q.trim().to_lowercase());
                let (page, after) =
                    visit.page_of(all.values().filter(|scenario| is_found(scenario, &query)), PAGE_LENGTH);
                (scenarios, next) = (page.into_iter().cloned().collect(), after);
            }
            SetKind::Corpus if view.q.is_empty() => {}
            SetKind::Corpus => hits = sets::search(service, actor, &set, &view.q, 10).await?,
            _ => {
                for path in upload.files.keys() {
                    let text = text_of(&visit, &upload, path)
                        .await?
                        .unwrap_or_else(|| "This file is too large to show.".to_owned());
                    Vec::push(&mut files, (path.clone(), words::clip(&text, 200_000)));
                }
            }
        }
    }
    render(Set { visit, kind, set, versions, query: view.q, scenarios, files, hits, next })
}
