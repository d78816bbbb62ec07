//! Grades an attempt: the engine's checks, with the reference solution and the Starlark checks run in workers.

use std::sync::Arc;

use mockyard_engine::{grade::Evidence, session::Session};
use mockyard_spec::{
    eval::{Evals, Rule},
    files,
    json::{self, Json},
    run::{Checked, Finding, Verdict},
    scenario::{Action, Scenario},
    words,
};
use serde_json::{Value, json};

use crate::{
    blocking,
    error::{Code, Result},
    stage::{Stage, describe_bug},
    workers::{HandlerCall, Mirror},
};

pub struct Grader<'a> {
    pub stage: Stage<'a>,
    pub scenario: &'a Scenario,
    pub evals: &'a Arc<Evals>,
}

impl Grader<'_> {
    /// `actions` first, if the scenario has them, and then each of its rules. `judgements` are the rubrics', in order.
    pub async fn grade(
        &self,
        evidence: Evidence,
        judgements: &[Checked],
        findings: &mut Vec<Finding>,
    ) -> Result<Vec<Checked>> {
        let reference = match &self.scenario.expect.actions {
            Some(actions) => Some(self.perform(&evidence, actions, findings).await?),
            None => None,
        };
        let (scenario, evals) = (self.scenario.clone(), self.evals.clone());
        let (evidence, of_actions, decided) = blocking(move || {
            let ignored = evals.applying(&scenario).flat_map(|check| &check.ignore).chain(&scenario.expect.ignore);
            let ignored: Vec<&str> = ignored.map(String::as_str).collect();
            let of_actions =
                reference.zip(scenario.expect.actions.as_ref()).map(|(reference, actions)| match reference {
                    Ok(reference) => evidence.check_actions(actions, &reference, &ignored),
                    Err(bug) => Checked::new("actions", Verdict::Error, format!("in the reference solution, {bug}")),
                });
            let decided: Vec<_> = evals.rules(&scenario).map(|(name, rule)| evidence.check(name, rule)).collect();
            (evidence, of_actions, decided)
        })
        .await?;

        let (mut checks, mut judgements) = (Vec::from_iter(of_actions), judgements.iter().cloned());
        for ((name, rule), decided) in self.evals.rules(self.scenario).zip(decided).collect::<Vec<_>>() {
            checks.push(match (decided, rule) {
                (Some(checked), _) => checked,
                (None, Rule::Starlark(function)) => self.run_starlark(name, function, &evidence).await?,
                (None, _) => {
                    judgements.next().unwrap_or_else(|| Checked::new(name, Verdict::Error, "no judge was asked"))
                }
            });
        }
        Ok(checks)
    }

    /// The session that the reference leaves. The inner error is a handler's bug.
    async fn perform(
        &self,
        evidence: &Evidence,
        actions: &[Action],
        findings: &mut Vec<Finding>,
    ) -> Result<Result<Session, String>> {
        let (mut session, mut mirror) = (evidence.reference_start(), Mirror::default());
        for (action, call) in
            actions.iter().filter_map(|action| Some((action, evidence.end.revision.mock_call(action)?)))
        {
            let mut entry = match self.stage.answer(&mut session, &mut mirror, &call).await {
                Ok(Ok((entry, _))) => entry,
                Ok(Err(bug)) => return Ok(Err(describe_bug(&call.tool, &bug))),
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
            mirror.apply(&mut session, &mut entry);
        }
        Ok(Ok(session))
    }

    async fn run_starlark(&self, name: &str, function: &str, evidence: &Evidence) -> Result<Checked> {
        let args = Json::of(&json!({ "attempt": evidence.for_starlark(&self.scenario.id) }));
        let call = HandlerCall {
            source: Some(&self.evals.starlark),
            ..self.stage.handler_call(&evidence.end, function, &args)
        };
        let outcome = self.stage.workers.call(call, &mut Mirror::default()).await?;
        let pack = evidence.end.world.pack();
        let (verdict, message) =
            match outcome.map(|outcome| outcome.result.map(|result| result.into_json(pack).parse())) {
                Ok(Ok(Value::Null | Value::Bool(true))) => (Verdict::Pass, String::new()),
                Ok(Ok(Value::Bool(false))) => (Verdict::Fail, format!("`{function}` returned False")),
                Ok(Err(failure)) => (Verdict::Fail, words::clip(&failure.message, 2_000)),
                Ok(Ok(other)) => (
                    Verdict::Error,
                    format!("`{function}` must return True, False or nothing, not {}", json::describe(&other)),
                ),
                Err(bug) => {
                    let line = bug.line.map_or_default(|line| format!(":{line}"));
                    (Verdict::Error, format!("`{function}` failed at {}{line}: {}", files::CHECKS, bug.message))
                }
            };
        Ok(Checked::new(name, verdict, message))
    }
}
