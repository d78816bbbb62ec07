//! Brings a cached session level with its log.

use std::sync::Arc;

use mockyard_engine::{
    corpus::Library,
    session::{Entry, Session},
};

use super::{Head, Header, Live, Slot, decode};
use crate::{
    error::{Code, Error, Result},
    log::Key,
    revisions::Indexed,
    service::Service,
    store::Workspace,
    workers::Mirror,
};

/// Enough to meet another replica's recent calls in one read.
const FIRST_PAGE: u64 = 16;

/// Leaves the slot empty if the session is gone. If the call `watch` is among the new entries, `watched` gets it.
pub async fn catch_up(
    service: &Service,
    workspace: Workspace<'_>,
    env_id: &str,
    key: &Key,
    slot: &mut Slot,
    watch: Option<u64>,
    watched: &mut Option<Entry>,
) -> Result<()> {
    let (upsets, mut is_rewritten) = (service.sessions.log.upsets(), false);
    // The instance and the vouched version of a copy that had to be dropped.
    let mut dropped = None;
    loop {
        // Starting at the last entry that we have shows whether the log still holds it.
        let from = slot.live.as_ref().map_or(0, |live| live.session.seq);
        let length = slot.live.as_ref().map_or(FIRST_PAGE, |live| {
            live.head.page_length().min(live.head.calls.saturating_sub(from).max(FIRST_PAGE))
        });
        let Some(page) = service.sessions.log.read(key, from..from + length + 1).await? else {
            slot.live = None;
            return Ok(());
        };
        let (head, mut entries): (Head, _) = (decode(&page.head)?, page.entries.iter());
        let first = entries.next();

        let live = match &mut slot.live {
            None => {
                let header: Arc<Header> = decode(first.map_or("", String::as_str))?;
                if header.format > Header::FORMAT {
                    return Err(Error::unavailable("this session was opened by a newer release"));
                }
                let loaded = service.revisions.get(&service.workers, workspace, env_id, &header.revision).await?;
                let (library, corpus) = library(service, workspace, &header).await?;
                let session = Session::new(loaded.revision.clone(), header.start.clone(), library);
                let (key, head, head_text, mirror) = (key.clone(), head.clone(), String::new(), Mirror::default());
                let vouched =
                    dropped.filter(|(instance, _)| *instance == header.instance).map_or(0, |(_, vouched)| vouched);
                let live =
                    Live { key, header, head, head_text, vouched, checked_at: None, loaded, corpus, session, mirror };
                slot.live.insert(Box::new(live))
            }
            Some(live) => {
                let last_call_id = first
                    .filter(|_| from > 0)
                    .map(|entry| decode::<Entry>(entry))
                    .transpose()?
                    .map_or(0, |entry| entry.call_id);
                let is_same_epoch = live.head.epoch == head.epoch;
                if !is_same_epoch || last_call_id != live.session.last_call_id {
                    // A failover may take back a call that was read here and never answered, which is no loss.
                    is_rewritten = is_same_epoch && live.vouched == live.head.version;
                    (dropped, *watched) = (Some((live.header.instance, live.vouched)), None);
                    slot.live = None;
                    continue;
                }
                live
            }
        };
        // Until the end is reached, no commit can match.
        (live.head, live.head_text) = (head, String::new());
        for stored in entries {
            let mut entry: Entry = decode(stored)?;
            live.apply(&mut entry);
            if Some(entry.call_id) == watch {
                *watched = Some(super::entries::read(stored, live.session.world.pack())?);
            }
        }
        if live.session.seq < live.head.calls {
            if page.entries.len() < 2 {
                return Err(Error::internal("a session's log has a gap"));
            }
            continue;
        }
        live.head_text = page.head;
        if let Some(marks) = service.sessions.marks.as_ref().filter(|_| live.checked_at != upsets) {
            live.vouched = live.vouched.max(marks.version(key, &live.header).await?);
            live.checked_at = upsets;
            // The mark may be newer than the page.
            if live.head.version < live.vouched {
                continue;
            }
        }
        if !is_rewritten && live.head.version >= live.vouched {
            return Ok(());
        }
        // Marked in the store, so that every replica refuses it rather than carry on from an older world.
        // The version leaps past any that another replica can have seen, so that a reset satisfies them all.
        let lost =
            Head { is_lost: true, version: live.vouched.max(live.head.version) + (1 << 32), ..live.head.changed() };
        if service.sessions.commit(live, lost, Vec::new()).await? {
            return Ok(());
        }
    }
}

async fn library(
    service: &Service,
    workspace: Workspace<'_>,
    header: &Header,
) -> Result<(Library, Option<Arc<Indexed>>)> {
    let Some(version) = &header.corpus else { return Ok((Library::Empty, None)) };
    match service.revisions.corpus(workspace, version).await {
        Ok(indexed) => Ok((Library::Corpus(indexed.corpus.clone()), Some(indexed))),
        // The tools that do not search still work.
        Err(error) if error.code == Code::NotFound => Ok((Library::Deleted, None)),
        Err(error) => Err(error),
    }
}
