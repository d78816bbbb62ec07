//! Answers a call on a session, wherever the session is kept.

use std::time::Duration;

use jiff::Timestamp;
use mockyard_engine::{
    corpus::Library,
    session::{Call, Entry, Refusal, Session, Step},
    star::HandlerBug,
};
use mockyard_spec::{files, json::Json};

use crate::{
    auth::Actor,
    error::{Code, Error, Result},
    revisions::{Indexed, Loaded},
    service::Service,
    workers::{HandlerCall, Mirror, Workers},
};

/// What calls need, besides their session.
#[derive(Clone, Copy)]
pub struct Stage<'a> {
    pub workers: &'a Workers,
    pub loaded: &'a Loaded,
    pub corpus: Option<&'a Indexed>,
    pub now: Timestamp,
    /// Whose turn it takes, and where it is traced. `None` in a rehearsal.
    pub tenant: Option<(&'a Service, &'a Actor)>,
}

impl<'a> Stage<'a> {
    /// The entry that the call would add, and how long its reply must wait. The session is left as it was.
    pub async fn answer(
        &self,
        session: &mut Session,
        mirror: &mut Mirror,
        call: &Call,
    ) -> Result<Result<(Entry, Duration), HandlerBug>> {
        let decided = match self.tenant.filter(|_| session.may_scan(&call.tool)) {
            Some((_, actor)) => {
                let _scanning = actor.meter.scans.acquire().await;
                tokio::task::block_in_place(|| session.decide(call, self.now))
            }
            None => session.decide(call, self.now),
        };
        let (decision, step) = decided.map_err(|refusal| refused(refusal, &call.tool))?;
        let outcome = match step {
            Step::Done(outcome) => Ok(outcome),
            Step::Handler { function, line, args } => {
                let end_span = self.tenant.map(|(service, _)| service.instruments.handler(&function));
                let outcome = self.workers.call(self.handler_call(session, &function, &args), mirror).await?;
                end_span.into_iter().for_each(|end| end(outcome.is_err()));
                // One that was stopped from outside has no line of its own.
                outcome.map_err(|bug| HandlerBug { line: bug.line.or(Some(line)), ..bug })
            }
        };
        let delay = decision.delay;
        Ok(outcome.map(|outcome| (session.entry(call, decision, outcome), delay)))
    }

    pub fn handler_call(&self, session: &'a Session, function: &'a str, args: &'a Json) -> HandlerCall<'a> {
        HandlerCall {
            workspace_id: self.tenant.map_or("", |(_, actor)| actor.workspace_id()),
            loaded: self.loaded,
            corpus: self.corpus,
            session,
            source: None,
            function,
            args,
            circumstances: session.circumstances(self.now),
        }
    }
}

pub fn describe_bug(tool: &str, bug: &HandlerBug) -> String {
    let place = bug.line.map_or_default(|line| format!(" at {}:{line}", files::HANDLERS));
    format!("the handler of `{tool}` failed{place}: {}", bug.message)
}

fn refused(refusal: Refusal, tool: &str) -> Error {
    match refusal {
        Refusal::NotMocked(mode) => Code::WrongMode
            .because(format!("`{tool}` has mode `{mode}`, so the mock does not answer it"))
            .hint(format!("run the real tool, then post its result to the session's `observe/{tool}`")),
        Refusal::NotReal => {
            Code::WrongMode.because(format!("`{tool}` has mode `mock`, so it has no real result to observe"))
        }
        Refusal::CorpusDeleted => {
            Code::CorpusDeleted.because(Library::DELETED).hint("deploy a corpus, and open a new session")
        }
        Refusal::Unknown(message) => Code::NotFound.because(message),
    }
}
