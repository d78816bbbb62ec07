use std::{collections::BTreeMap, process::ExitCode};

use mockyard_authoring::Folder;
use mockyard_client::Client;
use mockyard_spec::{
    failure::{Exit, Failure},
    report::Report,
    run::{AttemptDetail, Run},
    words,
};
use serde_json::{Value, json};

use crate::{
    backend::Backend,
    output::Output,
    publish, report,
    runs::{baseline, inputs},
};

#[derive(clap::Args)]
pub struct Options {
    /// A run's id [default: the latest run]
    run: Option<String>,
    /// List the latest runs
    #[arg(long, conflicts_with_all = ["run", "attempt", "baseline", "files"])]
    list: bool,
    /// Show one attempt's conversation and calls [default trial: the first that did not pass]
    #[arg(long, value_name = "SCENARIO[:TRIAL]", conflicts_with_all = ["baseline", "files"])]
    attempt: Option<String>,
    #[command(flatten)]
    report: report::Options,
    #[command(flatten)]
    backend: Backend,
}

pub async fn run(options: Options, output: &mut Output) -> Result<ExitCode, Failure> {
    let folder = output.folder()?;
    let (client, env_id) = options.backend.locate(&folder).await?;
    let latest = async || match &env_id {
        Some(env_id) => baseline::latest_runs(&client, env_id, None).await,
        None => Ok(Vec::new()),
    };
    if options.list {
        list(&latest().await?, &current_inputs(&folder).await?, output);
        return Ok(ExitCode::SUCCESS);
    }
    let run_id = match options.run {
        Some(run_id) => run_id,
        None => {
            latest()
                .await?
                .into_iter()
                .next()
                .ok_or_else(|| Failure::usage("there has been no run yet").hint("`mockyard run` makes one"))?
                .run_id
        }
    };
    let mut report = baseline::report(&client, &run_id).await?;
    if let Some(name) = &options.attempt {
        let detail = attempt(&client, &report, name).await?;
        output.result(&detail, &report::transcript(&detail));
        return Ok(ExitCode::SUCCESS);
    }
    report.stale = report.run.subject.changed(&current_inputs(&folder).await?);
    let earlier = match &options.report.baseline {
        Some(name) => {
            let plan = report.scenarios.iter().map(|(id, result)| (id.clone(), result.planned)).collect();
            Some(
                baseline::find(&client, &report.run.env_id, name, report.run.subject.kind, &plan, Some(&run_id))
                    .await?,
            )
        }
        None => None,
    };
    options.report.show(&mut report, earlier.as_ref(), output)?;
    Ok(if report.baseline.is_some_and(|comparison| comparison.regressed) {
        Exit::FellShort.into()
    } else {
        ExitCode::SUCCESS
    })
}

async fn current_inputs(folder: &Folder) -> Result<BTreeMap<String, String>, Failure> {
    let contents = folder.read()?;
    match publish::check(&contents).await {
        Ok((suite, _)) => inputs::fingerprints(folder, contents.fingerprints(), &suite),
        // Files that have become invalid have changed, which is all that matters here.
        Err(_) => Ok(contents.fingerprints()),
    }
}

fn list(runs: &[Run], inputs: &BTreeMap<String, String>, output: &Output) {
    let row = |run: &Run| {
        let outcome = run.summary.as_ref().map_or_else(
            || "not ended".to_owned(),
            |summary| match summary.missing {
                0 => summary.tally.to_string(),
                missing => format!("{}, {missing} not made", summary.tally),
            },
        );
        let stale = if run.subject.changed(inputs).is_empty() { "" } else { "stale" };
        let branch = report::printable(run.subject.branch.as_deref().unwrap_or("-"));
        format!("{}  {}  {stale:5}  {branch:12}  {outcome}", run.run_id, run.created_at.strftime("%F %R"))
    };
    let described = |run: &Run| {
        let mut described = json!(run);
        described["stale"] = run.subject.changed(inputs).into();
        described
    };
    let text = if runs.is_empty() {
        "There has been no run yet.".to_owned()
    } else {
        runs.iter().map(row).collect::<Vec<_>>().join("\n")
    };
    output.result(&json!({ "runs": runs.iter().map(described).collect::<Value>() }), &text);
}

async fn attempt(client: &Client, report: &Report, name: &str) -> Result<AttemptDetail, Failure> {
    let numbered = name.rsplit_once(':').filter(|_| !report.scenarios.contains_key(name));
    let (scenario, trial) = numbered.and_then(|(scenario, trial)| Some((scenario, trial.parse::<u64>().ok()?))).unzip();
    let scenario = scenario.unwrap_or(name);
    let own = report
        .attempts
        .iter()
        .filter(|attempt| attempt.scenario == scenario && trial.is_none_or(|trial| trial == attempt.trial));
    let chosen = own.min_by_key(|attempt| attempt.shortfalls().next().is_none()).ok_or_else(|| {
        Failure::usage(format!("{} has no attempt `{name}`", report.run_id))
            .hint(words::suggest(scenario, report.scenarios.keys()))
    })?;
    client.get(&["api", "v1", "runs", &report.run_id, "attempts", &chosen.attempt_id]).await
}
