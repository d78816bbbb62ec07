use std::{collections::HashSet, process::ExitCode, time::Duration};

use mockyard_engine::grade;
use mockyard_platforms::{Platform, Setup};
use mockyard_runner::{
    Agent, Cast, Pace, Suite, check_playable,
    harness::{Launch, agent_variables},
    read_attachment,
};
use mockyard_spec::{
    failure::Failure,
    limits,
    report::Report,
    run::{Finding, Plan, RunKind, Verdict},
    scenario::Scenario,
    words,
};

use crate::{
    output::Output,
    runs::{self, baseline, fixes, pinned::Pinned},
};

/// A harness may need one fix after another, but not for ever.
const MOST_FIXES: usize = 20;

#[derive(clap::Args)]
#[group(id = "run")]
pub struct Options {
    /// Only these scenarios; `*` stands for any text
    #[arg(value_name = "SCENARIO")]
    named: Vec<String>,
    /// The same as naming it
    #[arg(long = "scenario", value_name = "ID", hide = true)]
    also_named: Vec<String>,
    /// Only the scenarios with one of these tags
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Attempts at each scenario
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=limits::TRIALS))]
    trials: u64,
    /// Attempts at once, each in a process of its own
    #[arg(long, short, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// How long the agent may take over one turn
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = seconds)]
    timeout: Duration,
    /// Start a new process for each attempt, for an agent that keeps state in its modules
    #[arg(long)]
    isolate: bool,
    /// Make the attempts that a run lacks, or could not measure [default: the latest run]
    #[arg(long, value_name = "RUN", num_args = 0..=1, conflicts_with_all = ["named", "also_named", "tags", "trials", "branch"])]
    resume: Option<Option<String>>,
    /// Show what the agent prints, which otherwise goes to .plurai/logs/
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    consent: fixes::Consent,
    #[command(flatten)]
    common: runs::Options,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds, up to 86400")
}

pub async fn run(options: Options, output: &mut Output) -> Result<ExitCode, Failure> {
    for fixes_made in 0.. {
        let pinned = Pinned::new(&options.common.backend, output).await?;
        if let Some(report) = options.run_pinned(&pinned, fixes_made < MOST_FIXES, output).await? {
            if report.missing > 0 && !report.attempts.is_empty() {
                output.note(format_args!("`mockyard run --resume {}` makes the rest.", report.run_id));
            }
            return Ok(options.common.exit_code(&report));
        }
    }
    unreachable!("no fix is applied after the last one allowed")
}

impl Options {
    /// `None` if the harness had to be fixed first, which changes what must be pinned.
    async fn run_pinned(&self, pinned: &Pinned, may_fix: bool, output: &Output) -> Result<Option<Report>, Failure> {
        let (suite, config) = (pinned.suite(), &pinned.own.revision.config);
        let earlier = match &self.resume {
            Some(named) => Some(resumable(pinned, named.as_deref()).await?),
            None => None,
        };
        let plan: Plan = match &earlier {
            Some(earlier) => earlier.scenarios.iter().map(|(id, result)| (id.clone(), result.planned)).collect(),
            None => self.select(suite)?.into_iter().map(|scenario| (scenario.id.clone(), self.trials)).collect(),
        };
        let attempts = remaining(suite, &plan, earlier.as_ref());
        let scenarios = plan.keys().filter_map(|id| suite.scenarios.get(id));
        require_playable(pinned, scenarios.clone())?;

        let agent = self.agent(pinned)?;
        let consent = (may_fix && earlier.is_none()).then_some(self.consent);
        let ready = match Cast::new(config, suite, scenarios, true, self.common.token_budget) {
            Err(finding) => Err(finding),
            Ok(cast) => match agent.prove().await {
                Ok(harness) => Ok((cast, harness)),
                Err(problem) => match fixes::consider(&problem, pinned, consent, output)? {
                    Some(finding) => Err(finding),
                    None => return Ok(None),
                },
            },
        };
        let started = match earlier {
            Some(earlier) => self.common.resume(pinned, earlier.run_id, &plan).await?,
            None => self.common.start(pinned, RunKind::Run, plan.clone()).await?,
        };
        let (cast, harness) = match ready {
            Ok(ready) => ready,
            Err(finding) => return started.abandon(finding, output).await.map(Some),
        };
        let slots = grade::owned_types(&suite.revision).map_or(u64::MAX, |_| config.world_state.slots.unwrap_or(1));
        let pace =
            Pace { jobs: slots.min(self.jobs.into()) as usize, turn_timeout: self.timeout, isolate: self.isolate };
        let report = started
            .follow(cast, attempts.len(), output, async |runner| runner.run(&agent, harness, &attempts, pace).await)
            .await;
        // Of the attempts that a signal or a failure has cut off.
        agent.clear(None).await.iter().for_each(|left| output.note(format_args!("warning: {}", left.message)));
        report.map(Some)
    }

    fn agent(&self, pinned: &Pinned) -> Result<Agent, Failure> {
        let (places, project, revision) = (&pinned.places, &pinned.folder.project, &pinned.own.revision);
        let setup = Setup {
            revision: revision.clone(),
            root: places.root.clone(),
            project: project.absolute()?,
            folder: pinned.folder.path().to_owned(),
            local_state: places.local_state.clone(),
            service: pinned.client.service(),
            variables: agent_variables(&pinned.client),
            shows_output: self.verbose,
        };
        if let Some(platform) = Platform::of(setup)? {
            return Ok(Agent::Platform(Box::new(platform)));
        } else if !places.harness.is_file() {
            return Err(Failure::usage(format!("there is no harness at {}", places.harness.display()))
                .hint("`mockyard scan` writes one, and docs/harness.md has examples"));
        } else if let Some(absent) = places.entry_wrapper.as_ref().filter(|path| !path.is_file()) {
            return Err(Failure::usage(format!(
                "`harness.entry_wrapper` names {}, which does not exist",
                absent.display()
            )));
        }
        Ok(Agent::Harness(Box::new(Launch::new(
            runs::inputs::runtime(&pinned.folder)?,
            places,
            revision,
            &pinned.client,
            self.verbose,
        )?)))
    }

    fn select<'a>(&self, suite: &'a Suite) -> Result<Vec<&'a Scenario>, Failure> {
        let (all, names) = (&suite.scenarios, || self.named.iter().chain(&self.also_named));
        if let Some(unknown) = names().find(|name| !all.keys().any(|id| words::fits(name, id))) {
            return Err(
                Failure::usage(format!("there is no scenario `{unknown}`")).hint(words::suggest(unknown, all.keys()))
            );
        }
        let is_named =
            |scenario: &&Scenario| names().next().is_none() || names().any(|name| words::fits(name, &scenario.id));
        let is_tagged =
            |scenario: &&Scenario| self.tags.is_empty() || self.tags.iter().any(|tag| scenario.tags.contains(tag));
        let selected: Vec<&Scenario> = all.values().filter(is_named).filter(is_tagged).collect();
        match self.tags.first() {
            _ if !selected.is_empty() => Ok(selected),
            Some(tag) => Err(Failure::usage(format!("no chosen scenario has the tag {}", words::one_of(&self.tags)))
                .hint(words::suggest(
                    tag,
                    all.values().flat_map(|scenario| &scenario.tags).collect::<std::collections::BTreeSet<_>>(),
                ))),
            None => Err(Failure::usage("there is no scenario to run")
                .hint("run `mockyard generate`, or write one in scenarios.yaml")),
        }
    }
}

/// Trial by trial, so that a run which is cut short has still seen every scenario.
fn remaining<'a>(suite: &'a Suite, plan: &Plan, earlier: Option<&Report>) -> Vec<(&'a Scenario, u64)> {
    let measured =
        earlier.iter().flat_map(|report| &report.attempts).filter(|attempt| attempt.verdict != Verdict::Error);
    let measured: HashSet<(&str, u64)> = measured.map(|attempt| (attempt.scenario.as_str(), attempt.trial)).collect();
    let planned = plan.iter().filter_map(|(id, trials)| Some((suite.scenarios.get(id)?, *trials)));
    let mut attempts: Vec<_> =
        planned.flat_map(|(scenario, trials)| (0..trials).map(move |trial| (scenario, trial))).collect();
    attempts.retain(|(scenario, trial)| !measured.contains(&(scenario.id.as_str(), *trial)));
    attempts.sort_by_key(|(_, trial)| *trial);
    attempts
}

async fn resumable(pinned: &Pinned, named: Option<&str>) -> Result<Report, Failure> {
    let run_id = match named {
        Some(run_id) => run_id.to_owned(),
        None => {
            let runs = baseline::latest_runs(&pinned.client, &pinned.env_id, None).await?;
            let is_ours = |run: &&mockyard_spec::run::Run| run.subject.kind == RunKind::Run;
            // Teammates' and CI's runs are in the same list.
            let same_files = runs.iter().filter(is_ours).find(|run| run.subject.changed(&pinned.inputs).is_empty());
            same_files
                .or(runs.iter().find(is_ours))
                .ok_or_else(|| Failure::usage("there is no run to resume"))?
                .run_id
                .clone()
        }
    };
    let report = baseline::report(&pinned.client, &run_id).await?;
    let refused =
        |reason: String| Err(Failure::usage(format!("{run_id} cannot be resumed: {reason}")).hint("start a new run"));
    match &report.run.subject.changed(&pinned.inputs)[..] {
        _ if report.run.subject.kind != RunKind::Run => refused("it is a replay".to_owned()),
        _ if report.run.env_id != pinned.env_id => refused(format!("it is a run of {}", report.run.env_id)),
        [] => Ok(report),
        changed => refused(format!("it is stale, as {} changed", words::all_of(changed))),
    }
}

fn require_playable<'a>(pinned: &Pinned, scenarios: impl Iterator<Item = &'a Scenario>) -> Result<(), Failure> {
    let suite = pinned.suite();
    let mut seen = HashSet::new();
    for scenario in scenarios {
        let mut files = scenario.attachments().filter(|file| !file.is_url() && seen.insert(&file.0));
        let playable = files.try_for_each(|file| read_attachment(&pinned.folders, file).map(drop));
        playable
            .and(check_playable(&suite.revision.config, scenario))
            .map_err(|Finding { message, .. }| Failure::usage(message))?;
    }
    Ok(())
}
