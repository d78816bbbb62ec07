//! Runs Starlark in worker processes, which are this same binary started again.
//! A job has no effect of its own, so one that a worker did not finish is simply sent again.

mod allocator;
mod guard;
mod link;
mod mirror;
mod pool;
mod protocol;
mod quarantine;
mod worker;

use mockyard_engine::{
    corpus::Library,
    session::Session,
    star::{HandlerBug, Handlers},
    transaction::{Circumstances, Outcome},
};
use mockyard_spec::{diagnostic::Diagnostic, files, json::Json};

pub use self::{allocator::Allocator, worker::run as run_worker};
use self::{
    link::{Delivery, Link},
    pool::{Pool, Wish},
    protocol::{CallJob, CorpusFile, Job, Reply, Request},
};
pub(crate) use self::{mirror::Mirror, quarantine::Quarantine};
use crate::{
    error::{Error, Result},
    revisions::{Indexed, Loaded},
};

/// The argument that makes the binary a worker.
pub const WORKER_ARGUMENT: &str = "__worker";

pub(crate) struct Workers {
    pool: Pool,
}

pub(crate) struct HandlerCall<'a> {
    pub workspace_id: &'a str,
    pub loaded: &'a Loaded,
    pub corpus: Option<&'a Indexed>,
    pub session: &'a Session,
    /// The text of `checks.star`, if the function is there.
    pub source: Option<&'a str>,
    pub function: &'a str,
    pub args: &'a Json,
    pub circumstances: Circumstances,
}

impl Workers {
    pub fn new(most: Option<usize>) -> Self {
        Self { pool: Pool::new(most) }
    }

    pub fn count(&self) -> usize {
        self.pool.count()
    }

    pub async fn inspect(&self, workspace_id: &str, source: String) -> Result<Result<Handlers, Diagnostic>> {
        Ok(match self.run(workspace_id, None, true, |_, _| Job::Inspect { source: source.clone() }).await? {
            Ok(Reply::Inspected(handlers)) => handlers,
            Err(death) => {
                Err(Diagnostic::error(files::HANDLERS, format!("this file cannot be loaded: {}", death.message)))
            }
            Ok(_) => return Err(Error::internal("a worker answered another job")),
        })
    }

    pub async fn call(&self, call: HandlerCall<'_>, mirror: &mut Mirror) -> Result<Result<Outcome, HandlerBug>> {
        let turn = call.loaded.quarantine.turn(call.function).await;
        let preferred = mirror.worker();
        let job = |link: &Link, is_retry: bool| {
            Job::Call(Box::new(CallJob {
                pack_path: call.loaded.pack_path.to_path_buf(),
                corpus: match (call.corpus, &call.session.library) {
                    (Some(indexed), _) => CorpusFile::At(indexed.path.to_path_buf()),
                    (None, Library::Deleted) => CorpusFile::Deleted,
                    (None, _) => CorpusFile::None,
                },
                world: mirror.update(link.id, call.session, is_retry),
                source: call.source.map(str::to_owned),
                function: call.function.to_owned(),
                args: call.args.clone(),
                circumstances: call.circumstances.clone(),
            }))
        };
        let reply =
            self.run(call.workspace_id, preferred, turn.is_some(), job).await.inspect_err(|_| mirror.forget())?;
        call.loaded.quarantine.note(call.function, reply.is_err(), turn);
        match reply {
            Ok(Reply::Called(outcome)) => Ok(outcome),
            Err(death) => Ok(Err(death)),
            Ok(Reply::Broken(cause)) => Err(Error::internal(cause)),
            Ok(_) => Err(Error::internal("a worker answered another job")),
        }
    }

    /// The inner error is how the job killed its worker.
    async fn run(
        &self,
        workspace_id: &str,
        preferred: Option<u64>,
        mut announce: bool,
        mut job: impl FnMut(&Link, bool) -> Job,
    ) -> Result<Result<Reply, HandlerBug>> {
        let (mut is_retry, mut deaths) = (false, 0);
        let mut wish = Wish { workspace_id, preferred, since: tokio::time::Instant::now(), was_passed_over: false };
        while deaths < 50 {
            let link = self.pool.acquire(&wish).await?;
            match link.send(&Request::Run { job: job(&link, is_retry), announce }).await {
                Delivery::Answered(Reply::UnknownWorld) => {}
                Delivery::PassedOver => wish.was_passed_over = true,
                Delivery::Answered(reply) => return Ok(Ok(reply)),
                Delivery::Killed(death) => return Ok(Err(death)),
                // Any of the unanswered jobs may be to blame, so each now says when it starts.
                Delivery::Lost => (announce, deaths) = (true, deaths + 1),
            }
            is_retry = true;
        }
        Err(Error::internal("handler workers keep dying before they start a job"))
    }
}
