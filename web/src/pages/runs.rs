//! Runs: over time, one as a grid, and two compared.

use askama::Template;
use itertools::Itertools;
use mockyard_engine::report;
use mockyard_server::{
    Cell, Paging,
    ops::{environments, runs},
};
use mockyard_spec::{
    api::Page,
    report::{Change, Comparison, Report, ScenarioResult},
    run::Run,
};
use serde::Deserialize;

use super::environments::Scope;
use crate::{
    browser::{Query, Shown, render},
    show,
    visit::{PAGE_LENGTH, Visit},
};

const CELLS_ON_A_PAGE: u64 = 2_000;

#[derive(Template)]
#[template(path = "runs.html")]
struct List {
    visit: Visit,
    page: Page<Run>,
}

pub async fn list(visit: Visit) -> Shown {
    render(List { page: runs::list(&visit.service, &visit.actor, None, None, &visit.paging()).await?, visit })
}

#[derive(Deserialize)]
pub struct Filter {
    #[serde(default)]
    branch: String,
}

#[derive(Template)]
#[template(path = "environment_runs.html")]
struct OverTime {
    visit: Visit,
    scope: Scope,
    branch: String,
    page: Page<Run>,
}

impl OverTime {
    /// The complete runs, oldest first, each with its place in the chart and its pass rate.
    fn points(&self) -> Vec<(usize, f64, f64, &Run)> {
        let rate = |run: &Run| run.summary.as_ref().filter(|summary| summary.missing == 0)?.pass_rate;
        let rated: Vec<(f64, &Run)> = self.page.items.iter().rev().filter_map(|run| Some((rate(run)?, run))).collect();
        let across = |index: usize| 60 + (index * 680).checked_div(rated.len() - 1).unwrap_or(340);
        rated
            .iter()
            .enumerate()
            .map(|(index, (rate, run))| (across(index), (150.0 - 140.0 * rate).round(), *rate, *run))
            .collect()
    }
}

pub async fn of_environment(visit: Visit, Query(Filter { branch }): Query<Filter>) -> Shown {
    let (scope, only) = (Scope::of(&visit).await?, Some(branch.trim()).filter(|name| !name.is_empty()));
    let page = runs::list(&visit.service, &visit.actor, Some(scope.id()), only, &visit.paging()).await?;
    render(OverTime { visit, scope, branch, page })
}

#[derive(Template)]
#[template(path = "run.html")]
struct Grid {
    visit: Visit,
    report: Report,
    environment: String,
    rows: Vec<(String, ScenarioResult, Vec<Cell>)>,
    others: Vec<Run>,
    /// The inputs that the latest run of its branch has changed.
    stale: Vec<String>,
    next: Option<String>,
}

pub async fn show(visit: Visit) -> Shown {
    let (service, actor) = (&visit.service, &visit.actor);
    let report = runs::overview(service, actor, visit.name("run_id")).await?;
    let trials = report.scenarios.values().map(|result| result.planned).max().unwrap_or(1).max(1);
    // What needs a look comes first.
    let ordered =
        report.scenarios.iter().sorted_by_key(|(_, result)| (result.tally.error == 0, result.tally.fail == 0));
    let (shown, next) = visit.page_of(ordered, (CELLS_ON_A_PAGE / trials).clamp(1, PAGE_LENGTH as u64) as usize);
    let names: Vec<&str> = shown.iter().map(|(id, _)| id.as_str()).collect();
    let mut cells = runs::cells(service, actor, &report.run_id, &names)
        .await?
        .into_iter()
        .into_group_map_by(|cell| cell.scenario.clone());
    let rows =
        shown.into_iter().map(|(id, result)| (id.clone(), *result, cells.remove(id).unwrap_or_default())).collect();

    // A guest keeps its runs after the share has ended.
    let (env_id, latest) = (&report.run.env_id, Paging { after: None, limit: Some(30) });
    let environment = environments::get(service, actor, env_id)
        .await
        .map_or_else(|_| env_id.clone(), |row| show::name(&row).to_owned());
    let mut others = runs::list(service, actor, Some(env_id), None, &latest).await.map_or_default(|page| page.items);
    let newest = others.iter().find(|run| run.subject.branch == report.run.subject.branch);
    let stale = newest.map_or_default(|newest| report.run.subject.changed(&newest.subject.inputs));
    others.retain(|run| run.run_id != report.run_id);
    render(Grid { visit, report, environment, rows, others, stale, next })
}

#[derive(Deserialize)]
pub struct Against {
    baseline: String,
}

#[derive(Template)]
#[template(path = "compare.html")]
struct Compared {
    visit: Visit,
    run: Run,
    baseline: Run,
    comparison: Option<Comparison>,
    changes: Vec<Change>,
    next: Option<String>,
}

pub async fn compare(visit: Visit, Query(Against { baseline }): Query<Against>) -> Shown {
    let overview = |id| runs::overview(&visit.service, &visit.actor, id);
    let (current, baseline) = tokio::try_join!(overview(visit.name("run_id")), overview(&baseline))?;
    let mut comparison = report::compare(&baseline, &current);
    let (changes, next) = visit
        .page_of(comparison.iter_mut().flat_map(|comparison| std::mem::take(&mut comparison.changes)), PAGE_LENGTH);
    render(Compared { visit, run: current.run, baseline: baseline.run, comparison, changes, next })
}
