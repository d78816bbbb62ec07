//! Finds the session that a request means, and holds it while the request works on it.

use std::time::{Duration, Instant};

use mockyard_engine::session::Entry;
use mockyard_spec::{
    api::State,
    limits,
    team::Role,
    wire::{DEFAULT_SESSION, OpenSession},
    words,
};
use tokio::sync::OwnedMutexGuard;

use super::{environments, sessions};
use crate::{
    auth::Actor,
    error::{Code, Error, Result},
    log::Key,
    service::Service,
    sessions::{Head, Live, Slot, catch_up},
};

/// How long a request waits for its session, and then goes on losing to other replicas' commits.
const PATIENCE: Duration = Duration::from_secs(20);
const STORE_FAILURES: u32 = 4;

/// A session as a request names it.
#[derive(Clone)]
pub struct Target {
    pub actor: Actor,
    pub env_id: String,
    /// `None` for the token's own.
    pub session_id: Option<String>,
    /// At the stable URL, a session is made on first use.
    pub opens: bool,
    /// The last `seq` that the client saw.
    pub seen: u64,
}

impl Target {
    /// A session that exists.
    pub fn session(actor: &Actor, env_id: &str, id: &str) -> Self {
        Self { actor: actor.clone(), env_id: env_id.to_owned(), session_id: Some(id.to_owned()), opens: false, seen: 0 }
    }

    /// The session's id, once the actor is known to have a right to it.
    pub async fn resolve(&self, service: &Service) -> Result<String> {
        let named = self.session_id.as_deref().filter(|id| *id != DEFAULT_SESSION);
        match (&self.actor.confined_to, named) {
            (Some(own), _) if own.env == self.env_id && named.is_none_or(|id| id == own.session) => {
                Ok(own.session.clone())
            }
            (Some(_), _) => self.actor.require(Role::Viewer).map(|()| String::new()),
            (None, Some(id)) if words::is_identifier(&self.env_id) && words::is_identifier(id.trim_prefix('~')) => {
                Ok(id.to_owned())
            }
            (None, Some(id)) if self.opens && !words::is_identifier(id) => Err(sessions::bad_id(id)),
            (None, Some(id)) => Err(no_session(id)),
            (None, None) => {
                // Read each time: a deploy through any replica must start it afresh at once.
                self.actor.take_turn().await?;
                let environment = service.store.of(&self.actor).environment(&self.env_id).await?;
                Ok(format!(
                    "~{}.{}",
                    self.actor.principal.id,
                    environment.deployment.map_or(0, |deployed| deployed.number)
                ))
            }
        }
    }
}

pub fn no_session(id: &str) -> Error {
    Error::not_found("session", id).hint("it may have expired or been deleted")
}

/// A session, locked on this replica.
pub(crate) struct Held<'a> {
    pub service: &'a Service,
    pub target: &'a Target,
    pub id: String,
    key: Key,
    state: State,
    slot: Option<OwnedMutexGuard<Slot>>,
    /// Whether the store has been read since the lock was taken.
    pub is_fresh: bool,
    started: Instant,
    failures: u32,
}

impl<'a> Held<'a> {
    /// The cached session may be behind the store; a commit finds that out.
    pub async fn new(service: &'a Service, target: &'a Target) -> Result<Self> {
        let id = target.resolve(service).await?;
        let state = environments::state(service, &target.actor, &target.env_id).await;
        let state = state
            .map_err(|error| if error.code == Code::NotFound && !target.opens { no_session(&id) } else { error })?;
        let key = Key::new(target.actor.workspace_id(), &target.env_id, &id);
        let busy = |_| Error::unavailable("this session has too many calls waiting");
        let slot = Some(tokio::time::timeout(PATIENCE, service.sessions.lock(&key)).await.map_err(busy)?);
        let mut held =
            Self { service, target, id, key, state, slot, is_fresh: false, started: Instant::now(), failures: 0 };
        if !held.is_usable() {
            held.refresh(None).await?;
        }
        Ok(held)
    }

    /// The session as the store has it now. This counts as activity, so it renews the session.
    pub async fn current(service: &'a Service, target: &'a Target) -> Result<Self> {
        let mut held = Self::new(service, target).await?;
        // If it has moved on meanwhile, whatever moved it renewed it too.
        if !held.renew().await? {
            held.refresh(None).await?;
        }
        Ok(held)
    }

    /// A stopped environment's sessions can be read, but take no calls.
    pub fn require_running(&self) -> Result<()> {
        environments::require_running(&self.target.env_id, self.state)
    }

    fn slot(&mut self) -> &mut Slot {
        self.slot.as_mut().expect("held until dropped")
    }

    pub fn live(&mut self) -> &mut Live {
        self.slot().live.as_mut().expect("`new` and `refresh` fail when there is no session")
    }

    fn is_found(&mut self) -> bool {
        let own = self.target.actor.confined_to.as_ref().map(|own| own.instance);
        self.slot().live.as_ref().is_some_and(|live| own.is_none_or(|instance| instance == live.header.instance))
    }

    fn is_usable(&mut self) -> bool {
        self.is_found() && self.service.sessions.is_level(self.live())
    }

    /// `false` means that it did not land, or may not have: refresh, and look.
    pub async fn commit(&mut self, head: Head, entries: Vec<String>) -> Result<bool> {
        match self.service.sessions.commit(self.live(), head, entries).await {
            Ok(landed) => Ok(landed),
            Err(error) => self.tolerate(error).await.map(|()| false),
        }
    }

    /// For a call that was found in the log: a commit after it proves that the store has made it safe.
    pub async fn confirm(&mut self, seq: u64) -> Result<()> {
        let epoch = self.live().head.epoch;
        while self.live().head.epoch == epoch {
            self.live().require_intact(seq)?;
            if self.renew().await? {
                break;
            }
            self.refresh(None).await?;
        }
        Ok(())
    }

    pub async fn renew(&mut self) -> Result<bool> {
        let head = self.live().head.clone();
        self.commit(head, Vec::new()).await
    }

    /// Catches up with the store. Returns the entry of the call `watch`, if it is among the new ones.
    pub async fn refresh(&mut self, watch: Option<u64>) -> Result<Option<Entry>> {
        if self.started.elapsed() > PATIENCE {
            return Err(Error::unavailable("other replicas kept changing this session"));
        }
        let (service, target, key) = (self.service, self.target, self.key.clone());
        let mut watched = None;
        loop {
            let workspace = service.store.of(&target.actor);
            match Box::pin(catch_up(service, workspace, &target.env_id, &key, self.slot(), watch, &mut watched)).await {
                Err(error) => self.tolerate(error).await?,
                Ok(()) if self.is_found() => break,
                Ok(()) => Box::pin(self.open()).await?,
            }
        }
        self.is_fresh = true;
        Ok(watched)
    }

    async fn open(&self) -> Result<()> {
        let is_default = self.target.session_id.as_deref().is_none_or(|id| id == DEFAULT_SESSION);
        let is_free_name = self.target.opens && !self.id.starts_with('~') && !sessions::is_generated(&self.id);
        if self.target.actor.confined_to.is_some() || !(is_default || is_free_name) {
            return Err(no_session(&self.id));
        }
        if self.target.seen > 0 {
            return Err(Code::SessionLost
                .because(format!("the client has seen call {}, but the session is gone", self.target.seen)));
        }
        if self.service.sessions.is_lost(&self.key).await? {
            let hint = if is_default { "reset it, to start afresh" } else { "delete it, or use another name" };
            return Err(Code::SessionLost.because("the store has lost this session").hint(hint));
        }
        if let Some((own, number)) = self.id.rsplit_once('.').filter(|_| is_default) {
            let deployment = |id: &str| id.strip_prefix(own)?.strip_prefix('.')?.parse::<u64>().ok();
            let is_earlier = |id: &str| deployment(id).is_some_and(|earlier| Some(earlier) < number.parse().ok());
            sessions::discard(self.service, self.target.actor.workspace_id(), &self.target.env_id, is_earlier).await?;
        }
        // Nobody would be told if such a session expired and was made again, so it gets the longest life.
        let request = OpenSession { ttl_seconds: Some(limits::SESSION_LIFETIME.as_secs()), ..OpenSession::default() };
        match sessions::create(self.service, &self.target.actor, &self.target.env_id, &self.id, request).await {
            Err(error) if error.code != Code::SessionExists => Err(error),
            _ => Ok(()),
        }
    }

    /// A connection that has just dropped is usually back at once.
    async fn tolerate(&mut self, error: Error) -> Result<()> {
        self.failures += 1;
        if error.code != Code::Unavailable || self.failures > STORE_FAILURES || self.started.elapsed() > PATIENCE / 4 {
            return Err(error);
        }
        tokio::time::sleep(Duration::from_millis(5 << self.failures)).await;
        Ok(())
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        if let Some(slot) = self.slot.take() {
            self.service.sessions.unlock(&self.key, slot);
        }
    }
}
