use mockyard_authoring::Folder;
use mockyard_client::Client;
use mockyard_spec::{
    api::{Environment, State},
    failure::Failure,
    sets::SetKind,
};
use serde::Serialize;
use serde_json::json;

use super::missing_sets;
use crate::output::Output;

#[derive(Serialize)]
struct Row {
    name: String,
    env_id: Option<String>,
    active: bool,
    /// Null if there is no service to ask.
    deployed: Option<bool>,
    missing: Vec<String>,
    drifted: Vec<String>,
    #[serde(skip)]
    cells: [&'static str; 3],
}

pub async fn run(output: &mut Output) -> Result<(), Failure> {
    let (project, client) = (output.project()?, Client::from_environment()?);
    let (saved, active) = (project.saved(), project.active()?);
    let mut rows = Vec::new();
    for folder in &saved {
        output.enter(folder);
        rows.push(
            row(folder, active.as_ref().is_some_and(|active| active.name() == folder.name()), client.as_ref(), output)
                .await?,
        );
    }
    if rows.is_empty() {
        output.note("No environment has been saved; `mockyard env save NAME` saves one.");
    } else if client.is_none() {
        output.note("MOCKYARD_URL is not set, so what the service holds is unknown.");
    }

    let width = rows.iter().map(|row| row.name.chars().count()).chain(["NAME".len()]).max().unwrap_or(0);
    let line = |mark: &str, name: &str, env_id: &str, [mock, scenarios, evals]: [&str; 3], drifted: &str| {
        format!("{mark:6}  {name:width$}  {env_id:20}  {mock:14}  {scenarios:9}  {evals:7}  {drifted}")
            .trim_end()
            .to_owned()
    };
    let header =
        (!rows.is_empty()).then(|| line("ACTIVE", "NAME", "ENV ID", ["MOCK", "SCENARIOS", "EVALS"], "DRIFTED"));
    let lines = rows.iter().map(|row| {
        line(
            if row.active { "*" } else { "" },
            &row.name,
            row.env_id.as_deref().unwrap_or("-"),
            row.cells,
            &row.drifted.join(", "),
        )
    });
    output.result(&json!({ "envs": rows }), &header.into_iter().chain(lines).collect::<Vec<_>>().join("\n"));
    Ok(())
}

async fn row(folder: &Folder, active: bool, client: Option<&Client>, output: &Output) -> Result<Row, Failure> {
    let baseline = folder
        .baseline()
        .inspect_err(|_| {
            output.note(format_args!(
                "warning: `{}` has an invalid manifest; `mockyard check --env {0}` says why",
                folder.name()
            ))
        })
        .unwrap_or_default();
    let (manifest, drifted) = (&baseline.manifest, baseline.drift(&folder.read()?.fingerprints()));
    let (mock, missing) = match (&manifest.env_id, client) {
        (None, _) => ("never deployed", Vec::new()),
        (Some(_), None) => ("unknown", Vec::new()),
        (Some(env_id), Some(client)) => {
            let mock = match client
                .find::<Environment>(&["api", "v1", "environments", env_id])
                .await?
                .map(|environment| environment.state)
            {
                None => "deleted",
                Some(State::NeverDeployed) => "never deployed",
                Some(State::Deployed) => "deployed",
                Some(State::Stopped) => "stopped",
            };
            (mock, missing_sets(client, manifest).await?)
        }
    };
    let set = |kind| match manifest.set_id(kind) {
        None => "-",
        Some(_) if client.is_none() => "unknown",
        Some(_) if missing.contains(&kind) => "deleted",
        Some(_) => "stored",
    };
    Ok(Row {
        name: folder.name().to_owned(),
        env_id: manifest.env_id.clone(),
        active,
        deployed: (mock != "unknown").then_some(mock == "deployed"),
        cells: [mock, set(SetKind::ScenarioSet), set(SetKind::EvalSet)],
        missing: (mock == "deleted")
            .then(|| "environment".to_owned())
            .into_iter()
            .chain(missing.iter().map(|kind| kind.key()))
            .collect(),
        drifted,
    })
}
