//! A tool call: run it against the cached session, and append it if the log still ends there.

use std::{sync::Arc, time::Duration};

use mockyard_engine::{
    session::{Call, Entry},
    star::HandlerBug,
};
use mockyard_spec::{limits, team::Role, wire::CallReply, words};

use super::{
    access::{Held, Target},
    detached::detached,
};
use crate::{
    error::{Code, Error, Result},
    service::Service,
    sessions::{Failure, Head, Live, entries},
    stage::{Stage, describe_bug},
};

pub async fn call(service: &Arc<Service>, target: Target, call: Call) -> Result<CallReply> {
    // Small enough for a JavaScript reader of the journal to hold exactly.
    let call = Call { id: rand::random::<u64>() >> 11, ..call };
    target.actor.require_role(Role::Runner)?;
    if call.observed.is_some() {
        target.actor.require(Role::Runner)?;
    }
    if call.tool.len() > limits::NAME_CHARS {
        return Err(Error::invalid(format!("a tool's name has at most {} characters", limits::NAME_CHARS)));
    }
    if call.idempotency_key.as_ref().is_some_and(|key| !(1..=limits::IDEMPOTENCY_KEY_BYTES).contains(&key.len())) {
        return Err(Error::invalid(format!(
            "an `Idempotency-Key` has 1 to {} characters",
            limits::IDEMPOTENCY_KEY_BYTES
        )));
    }
    let answer = |service: Arc<Service>| async move {
        let journalled = journal(&service, &target, &call).await;
        let answer = journalled.as_ref().ok().map(|(entry, _)| (entry.seq, entry.error.is_some()));
        service.instruments.call(target.actor.workspace_id(), &call.tool, answer);
        journalled
    };
    let (entry, delay) = detached(service, answer).await?;
    // After the lock is gone, so that a delayed call holds up no other.
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }
    Ok(entry.into_reply())
}

async fn journal(service: &Service, target: &Target, call: &Call) -> Result<(Entry, Duration)> {
    let (mut held, mut delay) = (Held::new(service, target).await?, Duration::ZERO);
    held.require_running()?;
    loop {
        match attempt(&mut held, call, &mut delay).await {
            Ok(Some(entry)) => return Ok((entry, delay)),
            // A refusal that rests on the cache stands only once the store has confirmed the cache.
            Err(error)
                if held.is_fresh || matches!(error.code, Code::HandlerFailed | Code::Unavailable | Code::Internal) =>
            {
                return Err(error);
            }
            Ok(None) | Err(_) => {}
        }
        // An append can land and its reply be lost.
        if let Some(entry) = held.refresh(Some(call.id)).await? {
            return held.confirm(entry.seq).await.map(|()| (entry, delay));
        }
    }
}

/// `None` if the cache was behind the store.
async fn attempt(held: &mut Held<'_>, call: &Call, delay: &mut Duration) -> Result<Option<Entry>> {
    let (service, target) = (held.service, held.target);
    let live = held.live();
    live.require_intact(target.seen)?;
    if let Some(seq) = call.idempotency_key.as_ref().and_then(|key| live.session.seq_of_key(key)) {
        *delay = Duration::ZERO;
        return first_reply(held, call, seq).await;
    }
    require_room(&live.head)?;

    let mut entry;
    let Live { loaded, corpus, session, mirror, head, .. } = live;
    let stage = Stage {
        workers: &service.workers,
        loaded,
        corpus: corpus.as_deref(),
        now: head.now,
        tenant: Some((service, &target.actor)),
    };
    (entry, *delay) = match stage.answer(session, mirror, call).await? {
        Ok(answered) => answered,
        Err(bug) => return mark_failed(held, &call.tool, bug).await,
    };
    let (text, bytes) = entries::stored(&mut entry, live.session.world.pack());
    super::admit_journal(service, &target.actor, bytes).await?;
    let head = Head { calls: entry.seq, bytes: live.head.bytes + bytes, ..live.head.changed() };
    Ok(held.commit(head, vec![text]).await?.then(|| {
        held.live().apply(&mut entry);
        entry
    }))
}

async fn first_reply(held: &mut Held<'_>, call: &Call, seq: u64) -> Result<Option<Entry>> {
    let head = held.live().head.clone();
    if !held.renew().await? {
        return Ok(None);
    }
    let page = held.service.sessions.page(&held.live().key, &head, seq..seq + 1).await?;
    let entry = entries::read(&page[0], held.live().session.world.pack())?;
    if !call.repeats(&entry) {
        let message = format!("this `Idempotency-Key` was used for call {seq}, with another tool or other arguments");
        return Err(Code::IdempotencyKeyReused
            .because(message)
            .hint("send a fresh key with each call; a model's tool-call ids repeat"));
    }
    Ok(Some(entry))
}

fn require_room(head: &Head) -> Result<()> {
    let limit = match head {
        Head { calls: limits::SESSION_CALLS.., .. } => format!("{} calls", limits::SESSION_CALLS),
        Head { bytes: limits::JOURNAL_BYTES.., .. } => limits::size(limits::JOURNAL_BYTES as usize),
        _ => return Ok(()),
    };
    Err(Code::SessionFull
        .because(format!("this session's journal has reached its limit of {limit}"))
        .hint("reset the session, or open a new one"))
}

/// The commit also proves that the handler failed on the session as it stands, not on a stale copy.
async fn mark_failed(held: &mut Held<'_>, tool: &str, bug: HandlerBug) -> Result<Option<Entry>> {
    let message = describe_bug(tool, &bug);
    let mut head = held.live().head.changed();
    head.failure.get_or_insert_with(|| {
        Box::new(Failure { after_seq: head.calls, tool: tool.to_owned(), message: words::clip(&message, 400) })
    });
    if !held.commit(head, Vec::new()).await? {
        return Ok(None);
    }
    let mut error = Code::HandlerFailed.because(message);
    error.body.line = bug.line;
    Err(error.hint(bug.hint.unwrap_or_else(|| "nothing was written; fix the handler and deploy again".to_owned())))
}
