//! What a session's log can tell: the journal, the world after any call, and forks from there.

use std::sync::Arc;

use mockyard_engine::{
    pack::Pack,
    session::{Entry, Session},
};
use mockyard_spec::{json::Json, limits, team::Role};
use serde::Serialize;

use super::{
    access::{Held, Target},
    sessions::{self, Opened},
};
use crate::{
    blocking,
    error::{Code, Error, Result},
    log::{Commit, Key},
    service::Service,
    sessions::{Head, Header, Live, decode, encode, entries},
};

#[derive(Clone, Copy)]
pub enum View {
    Records,
    Changes,
}

#[derive(Serialize)]
pub struct Journal {
    entries: Vec<Json>,
    /// The `after` that gives the next page.
    next: Option<u64>,
}

/// A session's log up to one call. It is read without holding the session.
pub(super) struct Past {
    pub key: Key,
    header: Arc<Header>,
    pack: Arc<Pack>,
    pub head: Head,
    pub seq: u64,
}

impl Past {
    pub fn of(held: &mut Held, at: Option<u64>) -> Result<Self> {
        let (seen, live) = (held.target.seen, held.live());
        live.require_intact(seen)?;
        let seq = at.unwrap_or(live.head.calls);
        if seq > live.head.calls {
            return Err(Error::invalid(format!(
                "`at` is {seq}, but the session has had only {}",
                mockyard_spec::words::count(live.head.calls as usize, "call")
            )));
        }
        let pack = live.session.world.pack().clone();
        Ok(Self { key: live.key.clone(), header: live.header.clone(), pack, head: live.head.clone(), seq })
    }

    pub async fn page_after(&self, service: &Service, after: u64) -> Result<Vec<String>> {
        self.stored_after(service, after).await?.into_iter().map(|entry| entries::shown(entry, &self.pack)).collect()
    }

    async fn stored_after(&self, service: &Service, after: u64) -> Result<Vec<String>> {
        service.sessions.page(&self.key, &self.head, after + 1..self.seq + 1).await
    }
}

pub(super) async fn hold<'a>(service: &'a Service, target: &'a Target) -> Result<Held<'a>> {
    target.actor.require(Role::Viewer)?;
    Held::current(service, target).await
}

/// The view after call `at`, of one entity type or of all, with the `seq` that it is as of.
pub async fn view(
    service: &Service,
    target: &Target,
    view: View,
    at: Option<u64>,
    only: Option<&str>,
) -> Result<(u64, Json)> {
    let mut held = hold(service, target).await?;
    let past = Past::of(&mut held, at)?;
    let mut session: Session =
        if past.seq == past.head.calls { held.live().session.clone() } else { held.live().session.restarted() };
    drop(held);
    while session.seq < past.seq {
        for entry in past.stored_after(service, session.seq).await? {
            session.apply(&mut decode(&entry)?);
        }
    }
    let only = only.map(|name| session.world.pack().type_named(name)).transpose().map_err(Error::invalid)?;
    blocking(move || {
        let types = session.world.pack().types().filter(|of| only.is_none_or(|only| only == *of));
        (
            session.seq,
            match view {
                View::Records => session.records(types),
                View::Changes => session.changes(types),
            },
        )
    })
    .await
}

pub async fn journal(service: &Service, target: &Target, after: u64, limit: u64) -> Result<Journal> {
    let mut past = Past::of(&mut hold(service, target).await?, None)?;
    past.seq = past.seq.min(after.saturating_add(limit));
    let entries = if after < past.seq { past.page_after(service, after).await? } else { Vec::new() };
    let last = after + entries.len() as u64;
    let entries = entries.iter().map(|entry| decode(entry)).collect::<Result<_>>()?;
    Ok(Journal { entries, next: (last < past.head.calls).then_some(last) })
}

/// The session as it stands, with every entry of its journal, unless they take more than `most_bytes`.
pub(super) async fn whole(service: &Service, target: &Target, most_bytes: usize) -> Result<(Live, Vec<String>)> {
    let mut held = hold(service, target).await?;
    let past = Past::of(&mut held, None)?;
    if past.head.bytes > most_bytes as u64 {
        return Err(
            Code::TooLarge.because(format!("the session's journal is larger than {}", limits::size(most_bytes)))
        );
    }
    let (live, mut entries) = (held.live().detached(), Vec::new());
    drop(held);
    while (entries.len() as u64) < past.seq {
        entries.extend(past.page_after(service, entries.len() as u64).await?);
    }
    Ok((live, entries))
}

/// A fork has its own copy of the log, so it outlives its parent.
pub async fn fork(service: &Service, target: &Target, at: Option<u64>) -> Result<Opened> {
    target.actor.require(Role::Runner)?;
    let mut held = hold(service, target).await?;
    held.require_running()?;
    let past = Past::of(&mut held, at)?;
    drop(held);
    super::admit_journal(service, &target.actor, past.head.bytes * past.seq / past.head.calls.max(1)).await?;
    let (actor, parent, id) = (&target.actor, &past.header, sessions::generated_id());
    let key = Key::new(actor.workspace_id(), &target.env_id, &id);
    let header = Header::new(
        parent.revision.clone(),
        parent.scenario.clone(),
        parent.corpus.clone(),
        parent.ttl_seconds,
        parent.start.clone(),
    );
    let mut head = Head { now: if at.is_some() { parent.start.now } else { past.head.now }, ..Head::new(&header) };
    head.failure = past.head.failure.clone().filter(|failure| at.is_none_or(|at| failure.after_seq < at));
    // Nobody knows the fork's id until it is whole, and one left unfinished expires.
    sessions::store(service, actor, &key, &header, &head).await?;

    while head.calls < past.seq {
        let (entries, expected, first_seq) =
            (past.stored_after(service, head.calls).await?, encode(&head), head.calls + 1);
        head.calls += entries.len() as u64;
        head.bytes += entries.iter().map(|entry| entries::counted_bytes(entry, &past.pack)).sum::<Result<u64>>()?;
        if let (Some(_), Some(last)) = (at, entries.last()) {
            head.now = decode::<Entry>(last)?.now;
        }
        let commit = Commit {
            key: key.clone(),
            expected,
            head: encode(&head),
            clear: false,
            first_seq,
            entries,
            keep_for: header.keep_for(),
        };
        if !service.sessions.log.commit(commit).await? {
            return Err(Error::unavailable("the fork expired while it was being copied"));
        }
    }
    sessions::opened(service, actor, &target.env_id, id, &header)
}
