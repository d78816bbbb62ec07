//! Grades a finished attempt from its session's journal, and keeps it.

use std::sync::Arc;

use mockyard_engine::grade::Evidence;
use mockyard_spec::{
    eval::{Evals, Rule},
    files,
    json::Json,
    limits,
    run::{Attempt, Checked, Finding, NewAttempt, Run, Verdict},
    scenario::{Action, Scenario},
    team::Role,
    words,
};
use serde_json::{Value, json};

use super::{access::Target, calls, history, runs, sessions};
use crate::{
    auth::Actor,
    blocking,
    error::{Code, Error, Result},
    random_id,
    service::Service,
    sessions::{Live, decode, encode},
    workers::{HandlerCall, Mirror},
};

pub async fn add(service: &Service, actor: &Actor, run_id: &str, mut new: NewAttempt) -> Result<Attempt> {
    actor.require(Role::Runner)?;
    let (run, workspace) = (runs::get(service, actor, run_id).await?, service.store.of(actor));
    let scenarios = service.revisions.scenarios(workspace, &run.subject.sets).await?;
    let scenario = scenarios.get(&new.scenario).ok_or_else(|| Error::not_found("scenario", &new.scenario))?;
    if i64::try_from(new.trial).is_err() || !new.transcript.is_sorted_by_key(|exchange| exchange.last_seq) {
        return Err(Error::invalid("`trial` must fit in 63 bits, and `last_seq` must not fall from turn to turn"));
    }
    let seen = new.transcript.last().map_or(0, |exchange| exchange.last_seq);
    let target = new.session.take().map(|id| Target { seen, ..Target::session(actor, &run.env_id, &id) });
    let session = match &target {
        Some(target) => history::whole(service, target, limits::GRADED_JOURNAL_BYTES).await,
        None => Err(Code::NotFound.because("no session was opened")),
    };

    let mut checks: Vec<Checked> = new.cut_short.take().into_iter().collect();
    let journal = match session {
        Ok((live, entries)) => {
            let grader = Grader { service, actor, scenario, live };
            let evals = service.revisions.evals(workspace, &run.subject.sets).await?;
            grader.require_own(&run)?;
            let broken = grader
                .live
                .head
                .failure
                .as_ref()
                .map(|failure| Checked::new("handler", Verdict::Error, &failure.message));
            checks = broken.map_or(checks, |broken| vec![broken]);
            if !checks.iter().any(|checked| checked.verdict == Verdict::Error) {
                checks.extend(grader.grade(&entries, &evals, &mut new).await?);
                let unchecked = || {
                    Finding::new(
                        "nothing_expected",
                        format!("nothing is expected of `{}`, so any answer passes", scenario.id),
                    )
                };
                new.findings.extend(checks.is_empty().then(unchecked));
            }
            format!("[{}]", entries.join(","))
        }
        Err(error) if matches!(error.code, Code::NotFound | Code::SessionLost | Code::TooLarge) => {
            checks.push(Checked::new("service", Verdict::Error, error.body.message));
            "[]".to_owned()
        }
        Err(error) => return Err(error),
    };
    let NewAttempt { scenario, trial, transcript, usage, findings, calls, duration_ms, .. } = new;
    let (attempt_id, verdict) =
        (random_id("att", 16), checks.iter().map(|checked| checked.verdict).max().unwrap_or(Verdict::Pass));
    let attempt = Attempt { attempt_id, scenario, trial, verdict, checks, duration_ms, usage, findings, calls };
    let transcript = encode(&transcript);
    super::admit_stored(service, actor, encode(&attempt).len() + transcript.len() + journal.len()).await?;
    let attempt = workspace.add_attempt(&run, attempt, &transcript, &journal).await?;
    if let Some(target) = target {
        // One that cannot be deleted expires.
        sessions::delete(service, &target).await.ok();
    }
    Ok(attempt)
}

struct Grader<'a> {
    service: &'a Service,
    actor: &'a Actor,
    scenario: &'a Scenario,
    /// A copy that nothing commits.
    live: Live,
}

impl Grader<'_> {
    fn require_own(&self, run: &Run) -> Result<()> {
        let header = &self.live.header;
        match header.revision == run.subject.revision && header.scenario.as_ref() == Some(&self.scenario.id) {
            true => Ok(()),
            false => Err(Error::invalid("this session was not opened for this run and scenario")),
        }
    }

    async fn grade(mut self, entries: &[String], evals: &Arc<Evals>, new: &mut NewAttempt) -> Result<Vec<Checked>> {
        let entries = entries.iter().map(|entry| decode(entry)).collect::<Result<_>>()?;
        let mut evidence = Evidence::new(self.live.session.clone(), entries, new.transcript.clone());
        if let Some(Err(misfit)) = new.owned_state.as_ref().map(|state| evidence.take_owned(state)) {
            return Ok(vec![Checked::new("harness", Verdict::Error, misfit)]);
        }
        let reference = match &self.scenario.expect.actions {
            Some(actions) => {
                Some(self.perform(&evidence, actions, &mut new.findings).await?.map(|()| self.live.session.clone()))
            }
            None => None,
        };

        let (scenario, own_evals) = (self.scenario.clone(), evals.clone());
        let (evidence, of_actions, decided) = blocking(move || {
            let ignored = own_evals.applying(&scenario).flat_map(|check| &check.ignore).chain(&scenario.expect.ignore);
            let ignored: Vec<&str> = ignored.map(String::as_str).collect();
            let of_actions =
                reference.zip(scenario.expect.actions.as_ref()).map(|(reference, actions)| match reference {
                    Ok(reference) => evidence.check_actions(actions, &reference, &ignored),
                    Err(bug) => Checked::new("actions", Verdict::Error, format!("in the reference solution, {bug}")),
                });
            let decided: Vec<_> = own_evals.rules(&scenario).map(|(name, rule)| evidence.check(name, rule)).collect();
            (evidence, of_actions, decided)
        })
        .await?;

        let (mut checks, mut judgements) = (Vec::from_iter(of_actions), new.judgements.iter().cloned());
        for ((name, rule), decided) in evals.rules(self.scenario).zip(decided).collect::<Vec<_>>() {
            checks.push(match (decided, rule) {
                (Some(checked), _) => checked,
                (None, Rule::Starlark(function)) => {
                    self.run_starlark(name, function, &evals.starlark, &evidence).await?
                }
                (None, _) => {
                    judgements.next().unwrap_or_else(|| Checked::new(name, Verdict::Error, "no judge was asked"))
                }
            });
        }
        Ok(checks)
    }

    /// Leaves the reference's world in `live`. The inner error is a handler's bug.
    async fn perform(
        &mut self,
        evidence: &Evidence,
        actions: &[Action],
        findings: &mut Vec<Finding>,
    ) -> Result<Result<(), String>> {
        (self.live.session, self.live.mirror) = (evidence.reference_start(), Mirror::default());
        for (action, call) in actions.iter().filter_map(|action| Some((action, evidence.reference_call(action)?))) {
            let mut entry = match calls::answer(self.service, self.actor, &mut self.live, &call).await {
                Ok(Ok((entry, _))) => entry,
                Ok(Err(bug)) => return Ok(Err(calls::describe_bug(&call.tool, &bug))),
                Err(error) if error.code == Code::CorpusDeleted => return Ok(Err(error.body.message)),
                Err(error) => return Err(error),
            };
            if entry.error.is_some() != action.error {
                let outcome =
                    entry.error.as_ref().map_or("succeeds, though it says `error: true`".to_owned(), |error| {
                        format!("fails: {}", words::clip(&error.message, 200))
                    });
                let message = format!("in the reference solution of `{}`, `{}` {outcome}", self.scenario.id, call.tool);
                findings.push(Finding::new("reference_error", message).hint("correct the action, or its `error`"));
            }
            self.live.apply(&mut entry);
        }
        Ok(Ok(()))
    }

    async fn run_starlark(&self, name: &str, function: &str, source: &str, evidence: &Evidence) -> Result<Checked> {
        let call = HandlerCall {
            workspace_id: self.actor.workspace_id(),
            loaded: &self.live.loaded,
            corpus: self.live.corpus.as_deref(),
            session: &evidence.end,
            source: Some(source),
            function,
            args: &Json::of(&json!({ "attempt": evidence.for_starlark(&self.scenario.id) })),
            circumstances: evidence.end.circumstances(self.live.head.now),
        };
        let outcome = self.service.workers.call(call, &mut Mirror::default()).await?;
        let (verdict, message) = match outcome.map(|outcome| outcome.result.map(|result| result.parse())) {
            Ok(Ok(Value::Null | Value::Bool(true))) => (Verdict::Pass, String::new()),
            Ok(Ok(Value::Bool(false))) => (Verdict::Fail, format!("`{function}` returned False")),
            Ok(Err(failure)) => (Verdict::Fail, words::clip(&failure.message, 2_000)),
            Ok(Ok(other)) => {
                let returned = mockyard_spec::json::describe(&other);
                (Verdict::Error, format!("`{function}` must return True, False or nothing, not {returned}"))
            }
            Err(bug) => {
                let line = bug.line.map(|line| format!(":{line}")).unwrap_or_default();
                (Verdict::Error, format!("`{function}` failed at {}{line}: {}", files::CHECKS, bug.message))
            }
        };
        Ok(Checked::new(name, verdict, message))
    }
}
