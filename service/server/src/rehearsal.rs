//! A folder's files at work in this process, with no store: calls and grading take the service's own path.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use mockyard_engine::{
    corpus::Library,
    grade::{self, Evidence},
    revision::Revision,
    session::{self, Call, Entry, Session},
    star::Handlers,
};
use mockyard_spec::{
    eval::Evals,
    files::{self, Files},
    json::Problem,
    run::{Checked, Exchange, Finding},
    scenario::{Scenario, Scenarios},
    sets::SetKind,
    wire::OpenSession,
};
use tempfile::TempDir;

use crate::{
    compile::{check_suite, compile, inspect},
    error::{Error, Result},
    grading::Grader,
    packs::Packs,
    revisions::{Indexed, Loaded},
    scratch::Scratch,
    stage::{Stage, describe_bug},
    workers::{Mirror, Workers},
};

pub struct Rehearsal {
    pub revision: Arc<Revision>,
    pub scenarios: Scenarios,
    pub evals: Arc<Evals>,
    /// What `checks.star` defines.
    pub check_functions: Handlers,
    pub library: Library,
    /// One for all takes, so that their relative dates agree.
    now: Timestamp,
    loaded: Loaded,
    corpus: Option<Indexed>,
    workers: Workers,
    _scratch: (Arc<Scratch>, TempDir),
}

/// One session of a rehearsal.
pub struct Take {
    pub session: Session,
    pub entries: Vec<Entry>,
    mirror: Mirror,
}

impl Rehearsal {
    /// The corpus among `sets` is in its stored form.
    pub async fn load(revision: Files, sets: &BTreeMap<SetKind, Files>, packs: Packs) -> Result<Self> {
        let (workers, folder) = (Workers::new(None), tempfile::tempdir().map_err(Error::internal)?);
        let scratch = Arc::new(Scratch::claim(folder.path()).map_err(Error::internal)?);
        let (loaded, _) =
            Loaded::map(String::new(), compile(&workers, "", revision, packs).await?, scratch.clone()).await?;
        let (scenarios, evals, found) = check_suite(&workers, "", loaded.revision.clone(), sets).await?;
        if found.has_errors() {
            return Err(Error::invalid_files(found.into_vec()));
        }
        let eval_files = sets.get(&SetKind::EvalSet).cloned().unwrap_or_default();
        let corpus = sets
            .get(&SetKind::Corpus)
            .map(|files| Indexed::of(files, &scratch))
            .transpose()?
            .map(|(indexed, _)| indexed);
        Ok(Self {
            revision: loaded.revision.clone(),
            scenarios,
            evals: Arc::new(evals),
            check_functions: inspect(&workers, "", &eval_files, files::CHECKS).await?.unwrap_or_default(),
            library: corpus.as_ref().map_or_default(|indexed| Library::Corpus(indexed.corpus.clone())),
            now: Timestamp::now(),
            loaded,
            corpus,
            workers,
            _scratch: (scratch, folder),
        })
    }

    /// Faults are off.
    pub fn begin(&self, scenario: Option<&Scenario>) -> Result<Take, Problem> {
        let request = OpenSession { faults: Some(Vec::new()), ..OpenSession::default() };
        let start = session::start(&self.revision, scenario, &request, self.now)?;
        Ok(Take::from(Session::new(self.revision.clone(), Arc::new(start), self.library.clone())))
    }

    fn stage(&self, session: &Session) -> Stage<'_> {
        let (workers, loaded, corpus) = (&self.workers, &self.loaded, self.corpus.as_ref());
        Stage { workers, loaded, corpus, now: session.start.now, tenant: None }
    }

    /// The inner error is a handler's bug.
    pub async fn call<'a>(&self, take: &'a mut Take, call: &Call) -> Result<Result<&'a Entry, String>> {
        let mut entry = match self.stage(&take.session).answer(&mut take.session, &mut take.mirror, call).await? {
            Ok((entry, _)) => entry,
            Err(bug) => {
                return Ok(Err(describe_bug(&call.tool, &bug) + &bug.hint.map_or_default(|hint| format!(" ({hint})"))));
            }
        };
        let writes = entry.writes.clone();
        take.mirror.apply(&mut take.session, &mut entry);
        Ok(Ok(take.entries.push_mut(Entry { writes, ..entry })))
    }

    /// As a run grades, but for rubrics, which are errors. The agent's own store is taken to hold what the mock does.
    pub async fn grade(
        &self,
        take: Take,
        scenario: &Scenario,
        transcript: Vec<Exchange>,
    ) -> Result<(Vec<Checked>, Vec<Finding>)> {
        let owned = grade::owned_types(&self.revision).map(|types| take.session.records(types.into_iter()).parse());
        let grader = Grader { stage: self.stage(&take.session), scenario, evals: &self.evals };
        let (mut evidence, mut findings) = (Evidence::new(take.session, take.entries, transcript), Vec::new());
        owned.map_or(Ok(()), |state| evidence.take_owned(&state)).map_err(Error::internal)?;
        Ok((grader.grade(evidence, &[], &mut findings).await?, findings))
    }
}

impl From<Session> for Take {
    fn from(session: Session) -> Self {
        Self { session, entries: Vec::new(), mirror: Mirror::default() }
    }
}
