//! What `run` and `replay` share: pinning the working tree, following the attempts, and showing the report.

pub mod baseline;
pub mod fixes;
mod gates;
pub mod inputs;
pub mod pinned;

use std::{
    cell::{Cell, OnceCell},
    io::{IsTerminal, stderr},
    path::PathBuf,
};

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};
use mockyard_authoring::audit;
use mockyard_runner::{Cast, Runner, Scrubber};
use mockyard_server::Telemetry;
use mockyard_spec::{
    failure::Failure,
    files::Files,
    report::Report,
    run::{Attempt, Finding, NewRun, Plan, Run, RunEnd, RunKind, Subject, Tally},
};
use reqwest::Method;
use tokio::signal::unix::{SignalKind, signal};

use self::pinned::Pinned;
use crate::{backend::Backend, output::Output, report};

#[derive(clap::Args)]
#[group(id = "grading")]
pub struct Options {
    /// Pass in spite of failures if pass^1 is at least this, from 0 to 1
    #[arg(long, value_name = "P", value_parser = share)]
    min_pass: Option<f64>,
    /// The branch to file the run under [default: CI's, or git's]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The most tokens that simulated users and judges may use [default: 10,000,000]
    #[arg(long, value_name = "N")]
    pub token_budget: Option<u64>,
    /// For `replay`, whose own option it is.
    #[arg(skip)]
    pub strict: bool,
    #[command(flatten)]
    pub report: report::Options,
    #[command(flatten)]
    pub backend: Backend,
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("give a number from 0 to 1, such as 0.9")
}

/// A stored run, ready for its attempts.
pub struct Started<'a> {
    pinned: &'a Pinned,
    options: &'a Options,
    run_id: String,
    baseline: Option<Report>,
}

impl Options {
    pub async fn start<'a>(&'a self, pinned: &'a Pinned, kind: RunKind, plan: Plan) -> Result<Started<'a>, Failure> {
        let baseline = self.baseline(pinned, kind, &plan).await?;
        let (branch, commit) = inputs::source_control(&pinned.places.root);
        let (revision, sets, inputs) = (pinned.revision.clone(), pinned.sets.clone(), pinned.inputs.clone());
        let subject = Subject { kind, revision, sets, branch: self.branch.clone().or(branch), commit, inputs };
        let run: Run = pinned
            .client
            .post(&["api", "v1", "environments", &pinned.env_id, "runs"], &NewRun { subject, plan })
            .await?;
        Ok(Started { pinned, options: self, run_id: run.run_id, baseline })
    }

    pub async fn resume<'a>(&'a self, pinned: &'a Pinned, run_id: String, plan: &Plan) -> Result<Started<'a>, Failure> {
        Ok(Started { pinned, options: self, run_id, baseline: self.baseline(pinned, RunKind::Run, plan).await? })
    }

    /// Before the first attempt, so that a slip in its name costs none.
    async fn baseline(&self, pinned: &Pinned, kind: RunKind, plan: &Plan) -> Result<Option<Report>, Failure> {
        let Some(name) = &self.report.baseline else { return Ok(None) };
        baseline::find(&pinned.client, &pinned.env_id, name, kind, plan, None).await.map(Some)
    }
}

impl Started<'_> {
    /// Makes `count` attempts with `work`, until it is done or a signal comes.
    pub async fn follow(
        self,
        cast: Cast,
        count: usize,
        output: &Output,
        work: impl AsyncFnOnce(&Runner) -> Result<(), Failure>,
    ) -> Result<Report, Failure> {
        let (pinned, tally) = (self.pinned, Cell::new(Tally::default()));
        if self.options.backend.is_remote()? {
            let kind = format!("the conversations and calls of {}", self.run_id);
            audit::note(
                &pinned.folder.project,
                &pinned.client.service(),
                &pinned.env_id,
                &kind,
                &pinned.posture(),
                &Files::default(),
            )?;
        }
        output.note(format_args!("Run {}: {}", self.run_id, mockyard_spec::words::count(count, "attempt")));
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len}  {msg}").expect("a valid template");
        let bar = ProgressBar::new(count as u64).with_style(style);
        let on_attempt = |attempt: &Attempt| {
            tally.update(|mut tally| (tally.add(attempt.verdict), tally).1);
            bar.set_message(tally.get().to_string());
            bar.inc(1);
            // A log gets some twenty lines in place of the bar.
            if !stderr().is_terminal()
                && bar.position().is_multiple_of(count.div_ceil(20) as u64)
                && bar.elapsed().as_secs() >= 2
            {
                output.note(format_args!("  {}/{count}: {}", bar.position(), tally.get()));
            }
        };
        // A run is worth more than its traces.
        let unexported =
            |cause: &anyhow::Error| output.note(format_args!("warning: traces are not exported: {cause:#}"));
        let telemetry = Telemetry::of_run().inspect_err(unexported).unwrap_or_default();
        let runner = Runner {
            client: &pinned.client,
            run_id: &self.run_id,
            env_id: &pinned.env_id,
            suite: pinned.suite(),
            cast,
            scrubber: pinned.scrubber().await?,
            folders: &pinned.folders,
            on_attempt: &on_attempt,
            stop: OnceCell::new(),
        };
        let [mut interrupt, mut terminate] = [SignalKind::interrupt(), SignalKind::terminate()]
            .map(|kind| signal(kind).expect("these signals can be caught"));
        let interrupted = || Some(Finding::new("interrupted", "the run was interrupted"));
        let stopped = tokio::select! {
            worked = work(&runner) => worked.err().map(|Failure { error, .. }| Finding { hint: error.hint, ..Finding::new(&error.code, error.message) }),
            _ = interrupt.recv() => interrupted(),
            _ = terminate.recv() => interrupted(),
        };
        bar.finish_and_clear();
        telemetry.finish().await.inspect_err(unexported).ok();
        let Runner { stop, scrubber, .. } = runner;
        self.end(stop.into_inner().into_iter().chain(stopped).collect(), &scrubber, output).await
    }

    /// For a run that cannot start.
    pub async fn abandon(self, finding: Finding, output: &Output) -> Result<Report, Failure> {
        let scrubber = self.pinned.scrubber().await?;
        self.end(vec![finding], &scrubber, output).await
    }

    async fn end(self, findings: Vec<Finding>, scrubber: &Scrubber, output: &Output) -> Result<Report, Failure> {
        let client = &self.pinned.client;
        let ended = async {
            let end = RunEnd { findings: scrubber.scrub(findings.clone()).await? };
            client
                .fetch_patiently::<Report>(
                    client.request(Method::POST, &["api", "v1", "runs", &self.run_id, "end"]).json(&end),
                )
                .await
        };
        let mut report = ended.await.map_err(|failure| {
            findings.iter().for_each(|finding| output.note(format_args!("error: {}", finding.message)));
            failure.hint(format!("the finished attempts are kept, as run {}", self.run_id))
        })?;
        report.gates = self.options.gates(&report);
        self.options.report.show(&mut report, self.baseline.as_ref(), output)?;
        if self.options.backend.is_remote()? {
            output.note(format_args!(
                "Dashboard: {}/w/{}/runs/{}",
                client.service(),
                self.pinned.workspace_id,
                self.run_id
            ));
        }
        Ok(report)
    }
}

pub fn read_file(path: &PathBuf) -> Result<Vec<u8>, Failure> {
    std::fs::read(path)
        .with_context(|| format!("cannot read {}", path.display()))
        .map_err(|cause| Failure::usage(format!("{cause:#}")))
}
