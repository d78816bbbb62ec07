//! Tests a suite with no agent and no model: what should fail must, and what should pass must.

mod checks;
mod play;
mod variants;

use std::collections::HashSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use mockyard_server::Rehearsal;
use mockyard_spec::{
    eval::{Check, Rule},
    failure::Failure,
    run::Verdict,
    scenario::{Action, Scenario},
};
use serde::Serialize;

use self::play::{Played, play};

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// `None` for a check of `evals.yaml`.
    pub scenario: Option<String>,
    pub kind: String,
    pub message: String,
}

#[derive(Default, Serialize)]
pub struct Audit {
    pub findings: Vec<Finding>,
    pub scenarios: usize,
    pub plays: usize,
    /// Scenarios in which only a judge can fail a silent agent.
    pub left_to_judges: Vec<String>,
    /// The addresses of the checks that some play did not pass.
    #[serde(skip)]
    have_failed: HashSet<usize>,
}

pub async fn suite(rehearsal: &Rehearsal) -> Result<Audit, Failure> {
    let each = stream::iter(rehearsal.scenarios.values()).map(|own| scenario(rehearsal, own)).buffered(8);
    let mut whole = Audit::default();
    for one in each.try_collect::<Vec<_>>().await? {
        whole.findings.extend(one.findings);
        whole.left_to_judges.extend(one.left_to_judges);
        whole.have_failed.extend(one.have_failed);
        (whole.scenarios, whole.plays) = (whole.scenarios + 1, whole.plays + one.plays);
    }
    whole.findings.extend(checks::that_cannot_fail(rehearsal, |check| whole.have_failed.contains(&address(check))));
    Ok(whole)
}

fn address(check: &Check) -> usize {
    std::ptr::from_ref(check).addr()
}

/// The scenario need not be one of the rehearsal's.
pub async fn scenario(rehearsal: &Rehearsal, scenario: &Scenario) -> Result<Audit, Failure> {
    let mut auditor = Auditor { rehearsal, scenario, audit: Audit::default() };
    let passes_in_silence = auditor.try_silence().await?;
    if let Some(actions) = &scenario.expect.actions
        && let Some(reference) = auditor.try_reference(actions).await?
        && !passes_in_silence
    {
        auditor.try_variants(actions, &reference).await?;
    }
    Ok(auditor.audit)
}

struct Auditor<'a> {
    rehearsal: &'a Rehearsal,
    scenario: &'a Scenario,
    audit: Audit,
}

impl Auditor<'_> {
    fn report(&mut self, kind: &str, message: impl Into<String>) {
        self.audit.findings.push(Finding {
            scenario: Some(self.scenario.id.clone()),
            kind: kind.to_owned(),
            message: message.into(),
        });
    }

    async fn play(&mut self, actions: Option<&[Action]>) -> Result<Played, Failure> {
        let played = play(self.rehearsal, self.scenario, actions).await?;
        let owners = self.rehearsal.evals.applying(self.scenario).flat_map(|check| check.rules().map(move |_| check));
        let failed = owners.collect::<Vec<_>>().into_iter().rev().zip(played.checks.iter().rev());
        self.audit
            .have_failed
            .extend(failed.filter(|(_, checked)| checked.verdict != Verdict::Pass).map(|(check, _)| address(check)));
        self.audit.plays += 1;
        Ok(played)
    }

    async fn try_silence(&mut self) -> Result<bool, Failure> {
        let (silent, scenario, evals) = (self.play(None).await?, self.scenario, &self.rehearsal.evals);
        let rules = evals.rules(scenario).collect::<Vec<_>>().into_iter().rev().zip(silent.checks.iter().rev());
        for (_, checked) in
            rules.filter(|((_, rule), checked)| matches!(rule, Rule::Starlark(_)) && checked.verdict == Verdict::Error)
        {
            self.report("check_error", format!("when the agent says nothing, {}", checked.message));
        }
        if silent.checks.iter().any(|checked| checked.verdict == Verdict::Fail) {
            return Ok(false);
        }
        // A rubric for every scenario is about manners, and silence has none to fault.
        let is_judge = |check: &Check| check.rules().any(|(_, rule)| matches!(rule, Rule::Judge(_)));
        let is_aimed = |check: &Check| !(check.scenarios.is_empty() && check.tags.is_empty());
        if scenario.expect.checks.iter().any(is_judge)
            || evals.applying(scenario).any(|check| is_judge(check) && is_aimed(check))
        {
            self.audit.left_to_judges.push(scenario.id.clone());
            return Ok(false);
        }
        let reason = match &scenario.expect.actions {
            Some(actions) if actions.is_empty() => "it expects only an unchanged world",
            Some(_) => "its actions change nothing that is compared",
            None => "nothing that it expects takes a call or a word",
        };
        self.report(
            "silent_agent_passes",
            format!("an agent that does and says nothing passes, as {reason}; add `says`, or a check such as `called`"),
        );
        Ok(true)
    }

    /// `None` if a handler failed.
    async fn try_reference(&mut self, actions: &[Action]) -> Result<Option<Played>, Failure> {
        let reference = self.play(Some(actions)).await?;
        if let Some(bug) = &reference.bug {
            self.report("handler_failed", format!("in the reference solution, {bug}"));
            return Ok(None);
        }
        // What a run would have observed is not there.
        let observes = self.rehearsal.revision.observes;
        for finding in reference.findings.iter().filter(|finding| !(observes && finding.message.ends_with("not found")))
        {
            self.report(&finding.kind, format!("{}; {}", finding.message, finding.hint.as_deref().unwrap_or_default()));
        }
        // An agent also reads and speaks, which can meet the other rules, and not these.
        let rules = self
            .rehearsal
            .evals
            .rules(self.scenario)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .zip(reference.checks.iter().rev());
        for ((name, rule), checked) in rules.filter(|(_, checked)| checked.verdict == Verdict::Fail).rev() {
            // A call that the reference lacks would leave another world, unless it failed.
            let demands_a_write = matches!(rule, Rule::Called(pattern) if pattern.error != Some(true) && self.scenario.faults.is_empty() && actions.iter().any(|action| action.tool == pattern.tool && !action.error) && !self.rehearsal.revision.tools[&pattern.tool].report.writes.is_empty());
            if demands_a_write
                || matches!(rule, Rule::World(_) | Rule::Notified(_))
                || matches!(rule, Rule::Never(pattern) if pattern.before.is_none())
            {
                let place = checked.differences.first().map_or_default(|difference| format!(": {difference}"));
                self.report(
                    "reference_fails",
                    format!("the reference solution fails the check `{name}`, as {}{place}", checked.message),
                );
            }
        }
        Ok(Some(reference))
    }

    async fn try_variants(&mut self, actions: &[Action], reference: &Played) -> Result<(), Failure> {
        for variant in variants::of(self.rehearsal, actions, reference) {
            for actions in &variant.ways {
                let played = self.play(Some(actions)).await?;
                if played.bug.is_some() || (variant.must_work && played.errors > reference.errors) {
                    continue;
                }
                let mut verdicts =
                    reference.checks.iter().zip(&played.checks).map(|(right, wrong)| (right.verdict, wrong.verdict));
                let is_caught = verdicts.any(|verdicts| verdicts == (Verdict::Pass, Verdict::Fail));
                if !is_caught && (variant.leaves_no_trace || !played.has_same_effect(reference)) {
                    self.report(variant.kind, &variant.message);
                }
                break;
            }
        }
        Ok(())
    }
}
