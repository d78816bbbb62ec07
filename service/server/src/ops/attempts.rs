//! Grades a finished attempt from its session's journal, and keeps it.

use mockyard_engine::{grade::Evidence, session::Session};
use mockyard_spec::{
    limits,
    run::{Attempt, Checked, Finding, NewAttempt, Run, Verdict},
    scenario::Scenario,
    team::Role,
};

use super::{access::Target, history, runs, sessions};
use crate::{
    auth::Actor,
    error::{Code, Error, Result},
    grading::Grader,
    random_id,
    service::Service,
    sessions::{Header, Live, decode, encode},
    stage::Stage,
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
            let Live { header, head, loaded, corpus, session, .. } = live;
            let evals = &service.revisions.evals(workspace, &run.subject.sets).await?;
            require_own(&header, &run, scenario)?;
            let broken = head.failure.as_ref().map(|failure| Checked::new("handler", Verdict::Error, &failure.message));
            checks = broken.map_or(checks, |broken| vec![broken]);
            if !checks.iter().any(|checked| checked.verdict == Verdict::Error) {
                let stage = Stage {
                    workers: &service.workers,
                    loaded: &loaded,
                    corpus: corpus.as_deref(),
                    now: head.now,
                    tenant: Some((service, actor)),
                };
                checks.extend(grade(Grader { stage, scenario, evals }, session, &entries, &mut new).await?);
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

fn require_own(header: &Header, run: &Run, scenario: &Scenario) -> Result<()> {
    let is_own = header.revision == run.subject.revision && header.scenario.as_ref() == Some(&scenario.id);
    is_own.ok_or_else(|| Error::invalid("this session was not opened for this run and scenario"))
}

async fn grade(grader: Grader<'_>, end: Session, entries: &[String], new: &mut NewAttempt) -> Result<Vec<Checked>> {
    let entries = entries.iter().map(|entry| decode(entry)).collect::<Result<_>>()?;
    let mut evidence = Evidence::new(end, entries, new.transcript.clone());
    if let Some(Err(misfit)) = new.owned_state.as_ref().map(|state| evidence.take_owned(state)) {
        return Ok(vec![Checked::new("harness", Verdict::Error, misfit)]);
    }
    grader.grade(evidence, &new.judgements, &mut new.findings).await
}
