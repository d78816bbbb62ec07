//! Finds the earlier run that `--baseline` names.

use std::path::PathBuf;

use mockyard_client::Client;
use mockyard_spec::{
    api::Page,
    failure::Failure,
    report::Report,
    run::{Plan, Run, RunKind},
};
use reqwest::Method;

/// How many of a branch's latest complete runs are looked at.
const CANDIDATES: usize = 10;

pub async fn report(client: &Client, run_id: &str) -> Result<Report, Failure> {
    client.find(&["api", "v1", "runs", run_id]).await?.ok_or_else(|| {
        Failure::usage(format!("there is no run `{run_id}` here")).hint("`mockyard report --list` shows the latest")
    })
}

/// Newest first.
pub async fn latest_runs(client: &Client, env_id: &str, branch: Option<&str>) -> Result<Vec<Run>, Failure> {
    let request = client.request(Method::GET, &["api", "v1", "environments", env_id, "runs"]);
    Ok(client.fetch::<Page<Run>>(request.query(branch.map(|name| ("branch", name)).as_slice())).await?.items)
}

/// `name` is a run's id, a JSON report's path, or `branch:NAME`. `own_id` is the run that it is for, if that exists.
pub async fn find(
    client: &Client,
    env_id: &str,
    name: &str,
    kind: RunKind,
    plan: &Plan,
    own_id: Option<&str>,
) -> Result<Report, Failure> {
    let overlap = |report: &Report| {
        plan.keys().filter(|id| report.scenarios.get(*id).is_some_and(|result| result.tally.measured() > 0)).count()
    };
    let found = match name.strip_prefix("branch:") {
        Some(branch) => {
            let is_complete = |run: &Run| run.summary.as_ref().is_some_and(|summary| summary.missing == 0);
            let mut runs = latest_runs(client, env_id, Some(branch)).await?;
            runs.retain(|run| run.subject.kind == kind && is_complete(run) && Some(run.run_id.as_str()) != own_id);
            // Someone's quick run of one scenario must not hide the branch's full one.
            let mut best: Option<Report> = None;
            for run in runs.iter().take(CANDIDATES) {
                if best.as_ref().is_some_and(|best| overlap(best) == plan.len()) {
                    break;
                }
                let candidate = report(client, &run.run_id).await?;
                best = best.filter(|best| overlap(best) >= overlap(&candidate)).or(Some(candidate));
            }
            best.ok_or_else(|| {
                Failure::usage(format!("the branch `{branch}` has no complete run in this environment"))
                    .hint("run once on that branch, without `--baseline`")
            })?
        }
        None if name.starts_with("run_") && !PathBuf::from(name).exists() => report(client, name).await?,
        None => serde_json::from_slice(
            &super::read_file(&name.into())
                .map_err(|failure| failure.hint(format!("for a branch, write `branch:{name}`")))?,
        )
        .map_err(|cause| {
            Failure::usage(format!("{name} is not a JSON report: {cause}")).hint("write one with `--report FILE.json`")
        })?,
    };
    match overlap(&found) {
        0 => Err(Failure::usage(format!("the baseline {} measured none of these scenarios", found.run_id))),
        _ => Ok(found),
    }
}
