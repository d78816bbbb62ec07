use std::{path::PathBuf, process::ExitCode};

use mockyard_import::Document;
use mockyard_runner::{Cast, replay};
use mockyard_spec::{failure::Failure, read::Source, run::RunKind};

use super::fidelity;
use crate::{
    output::Output,
    runs::{self, pinned::Pinned},
};

#[derive(clap::Args)]
pub struct Options {
    /// JSON Lines of {scenario, trial, finished, messages}, with OpenAI chat messages. Without scenarios, only the mock is measured
    file: PathBuf,
    /// Exit 1 if the mock answers any call otherwise than the recording
    #[arg(long)]
    strict: bool,
    /// Conversations at once
    #[arg(long, short, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,
    #[command(flatten)]
    common: runs::Options,
}

pub async fn run(mut options: Options, output: &mut Output) -> Result<ExitCode, Failure> {
    options.common.strict = options.strict;
    let content = runs::read_file(&options.file)?;
    let source = Source::decode(&options.file.to_string_lossy(), &content).map_err(|unreadable| vec![unreadable]);
    // A slip in the key's name must not turn grading off.
    let names_scenarios = |source: &&Source| source.text.contains("\"scenario") || source.text.contains("\"Scenario");
    if let Some(Ok(Document::Traces(conversations))) =
        source.iter().find(|source| !names_scenarios(source)).map(|source| mockyard_import::read(source, &|_| true))
    {
        return fidelity::measure(&conversations, options.strict, output).await;
    }
    let pinned = Pinned::new(&options.common.backend, output).await?;
    let suite = pinned.suite();
    output.leave();
    let recordings =
        source.and_then(|source| replay::read(&source, &suite.scenarios)).map_err(Failure::invalid_files)?;
    let plan = replay::plan(&recordings);
    let scenarios = plan.keys().map(|id| &suite.scenarios[id]);
    let cast = Cast::new(&pinned.own.revision.config, suite, scenarios, false, options.common.token_budget);
    let started = options.common.start(&pinned, RunKind::Replay, plan).await?;
    let report = match cast {
        Ok(cast) => {
            started
                .follow(cast, recordings.len(), output, async |runner| {
                    runner.replay(recordings, options.jobs.into()).await
                })
                .await?
        }
        Err(finding) => started.abandon(finding, output).await?,
    };
    Ok(options.common.exit_code(&report))
}
