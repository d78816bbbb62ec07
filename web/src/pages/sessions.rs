//! The playground, and a session's timeline.

use askama::Template;
use mockyard_engine::session::Call;
use mockyard_server::{
    Error,
    ops::{
        access::Target,
        calls, history,
        sessions::{self, Status},
        sets,
        timeline::{self, Moment},
    },
};
use mockyard_spec::{api::State, config::Mode, sets::SetKind, team::Role, wire::OpenSession};
use serde::Deserialize;

use super::{
    environments::Scope,
    fields::{self, Input},
};
use crate::{
    browser::{Form, Query, Shown, given, go_to, render},
    show,
    visit::{PAGE_LENGTH, Visit},
};

const SUGGESTED_SCENARIOS: usize = 500;
const CALLS_ON_A_PAGE: u64 = 25;

#[derive(Template)]
#[template(path = "sessions.html")]
struct List {
    visit: Visit,
    scope: Scope,
    scenarios: Vec<String>,
    sessions: Vec<(String, u64)>,
    next: Option<String>,
}

pub async fn list(visit: Visit) -> Shown {
    let scope = Scope::of(&visit).await?;
    let scenarios = match scope.row.deployment.as_ref().and_then(|deployed| deployed.sets.get(&SetKind::ScenarioSet)) {
        // They are only suggestions, and the set may have been deleted.
        Some(set) => sets::scenarios(&visit.service, &visit.actor, set).await.unwrap_or_default(),
        None => Default::default(),
    };
    let (sessions, next) = visit.page_of(sessions::list(&visit.service, &visit.actor, scope.id()).await?, PAGE_LENGTH);
    render(List {
        scenarios: scenarios.keys().take(SUGGESTED_SCENARIOS).cloned().collect(),
        sessions,
        next,
        scope,
        visit,
    })
}

fn go_to_session(visit: &Visit, id: &str, query: &str) -> Shown {
    go_to(&format!("{}/sessions/{id}{query}", visit.environment_path(visit.name("env_id"))))
}

fn target(visit: &Visit) -> Target {
    Target::session(&visit.actor, visit.name("env_id"), visit.name("session"))
}

#[derive(Deserialize)]
pub struct Opening {
    #[serde(default)]
    scenario: String,
}

pub async fn open(visit: Visit, Form(opening): Form<Opening>) -> Shown {
    let request = OpenSession { scenario: given(&opening.scenario), ..OpenSession::default() };
    go_to_session(&visit, &sessions::open(&visit.service, &visit.actor, visit.name("env_id"), request).await?.id, "")
}

#[derive(Deserialize)]
pub struct Choice {
    tool: Option<String>,
}

struct ToolForm {
    name: String,
    description: String,
    inputs: Vec<Input>,
}

#[derive(Template)]
#[template(path = "session.html")]
struct Timeline {
    visit: Visit,
    scope: Scope,
    status: Status,
    tools: Vec<String>,
    form: Option<ToolForm>,
    moments: Vec<Moment>,
    next: Option<String>,
}

pub async fn show(visit: Visit, Query(choice): Query<Choice>) -> Shown {
    let (scope, target) = (Scope::of(&visit).await?, target(&visit));
    let (status, loaded) =
        (sessions::status(&visit.service, &target).await?, sessions::revision(&visit.service, &target).await?);
    let last = visit
        .after
        .as_deref()
        .and_then(|after| after.parse::<u64>().ok())
        .map(|after| after.saturating_sub(1).min(status.seq));
    let moments = timeline::page(&visit.service, &target, last, CALLS_ON_A_PAGE).await?;
    let mocked = || loaded.revision.tools.values().map(|served| &served.tool).filter(|tool| tool.mode == Mode::Mock);
    let chosen = mocked().find(|tool| choice.tool.as_ref().is_none_or(|name| *name == tool.name));
    let form = chosen.filter(|_| visit.is(Role::Runner) && scope.row.state != State::Stopped).map(|tool| ToolForm {
        name: tool.name.clone(),
        description: tool.descriptor.description.clone().unwrap_or_default(),
        inputs: fields::inputs(tool),
    });
    let next = moments.last().map(|oldest| oldest.entry.seq).filter(|seq| *seq > 1).map(|seq| seq.to_string());
    render(Timeline {
        tools: mocked().map(|tool| tool.name.clone()).collect(),
        visit,
        scope,
        status,
        form,
        moments,
        next,
    })
}

pub async fn call(visit: Visit, Form(form): Form<Vec<(String, String)>>) -> Shown {
    let (target, name) = (target(&visit), visit.name("tool"));
    let loaded = sessions::revision(&visit.service, &target).await?;
    let args =
        fields::arguments(&loaded.revision.tools.get(name).ok_or_else(|| Error::not_found("tool", name))?.tool, form)?;
    let call = Call::new(name, args);
    calls::call(&visit.service, target, call).await?;
    go_to_session(&visit, visit.name("session"), &format!("?tool={name}"))
}

#[derive(Deserialize)]
pub struct ForkPoint {
    at: u64,
}

pub async fn fork(visit: Visit, Form(ForkPoint { at }): Form<ForkPoint>) -> Shown {
    go_to_session(&visit, &history::fork(&visit.service, &target(&visit), Some(at)).await?.id, "")
}

pub async fn delete(visit: Visit) -> Shown {
    sessions::delete(&visit.service, &target(&visit)).await?;
    go_to(&format!("{}/sessions", visit.environment_path(visit.name("env_id"))))
}
