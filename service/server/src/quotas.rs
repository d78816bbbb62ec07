//! What each workspace may use, and this replica's estimate of what it does.

use std::{
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use mockyard_spec::{limits, team::Quotas};
use quick_cache::sync::Cache;
use serde_json::json;
use tokio::sync::Semaphore;

use crate::{
    admission::Share,
    error::{Code, Result},
    store::{Principal, QuotaSettings},
};

pub(crate) struct Meters {
    /// For every workspace that has no session quota of its own.
    max_sessions: Option<u64>,
    by_workspace: Cache<String, Arc<Meter>>,
}

pub(crate) struct Meter {
    pub quotas: Quotas,
    requests: Option<DefaultDirectRateLimiter>,
    pub stored: Gauge,
    pub journal: Gauge,
    pub share: Arc<Share>,
    /// Turns at a behavior that goes through many records, each of which takes a thread.
    pub scans: Semaphore,
}

pub(crate) fn in_force(settings: &QuotaSettings, max_sessions: Option<u64>) -> Quotas {
    let unless_first = |quota| (!settings.is_first).then_some(quota);
    let mut quotas = json!(Quotas {
        sessions: max_sessions.or(unless_first(10_000)),
        stored_bytes: Some(20 << 30),
        journal_bytes: Some(8 << 30),
        requests_per_second: unless_first(5_000),
    });
    settings.own.iter().for_each(|(name, quota)| quotas[name] = json!(quota));
    serde_json::from_value(quotas).expect("each is a number or null")
}

impl Meters {
    pub fn new(max_sessions: Option<u64>) -> Self {
        Self { max_sessions, by_workspace: Cache::new(10_000) }
    }

    pub fn of(&self, principal: &Principal) -> Arc<Meter> {
        let quotas = in_force(&principal.quotas, self.max_sessions);
        self.by_workspace.remove_if(&principal.workspace_id, |meter| meter.quotas != quotas);
        let rate = |rate: u64| NonZeroU32::new(rate.try_into().unwrap_or(u32::MAX)).unwrap_or(NonZeroU32::MIN);
        let new = || {
            let requests = quotas.requests_per_second.map(|quota| RateLimiter::direct(Quota::per_second(rate(quota))));
            let stored = Gauge::new(
                quotas.stored_bytes,
                "stored files and attempts",
                "delete old runs, or ask the operator for more",
            );
            let journal =
                Gauge::new(quotas.journal_bytes, "live sessions' journals", "delete the sessions that are finished");
            let (share, scans) =
                (Arc::default(), Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)));
            Ok::<_, !>(Arc::new(Meter { quotas, requests, stored, journal, share, scans }))
        };
        let Ok(meter) = self.by_workspace.get_or_insert_with(&principal.workspace_id, new);
        meter
    }
}

impl Meter {
    pub fn admit_request(&self) -> Result<()> {
        match self.requests.as_ref().map(RateLimiter::check) {
            Some(checked) if checked.is_err() || self.quotas.requests_per_second == Some(0) => {
                let rate = self.quotas.requests_per_second.unwrap_or_default();
                Err(Code::RateLimited.because(format!("this workspace may make {rate} requests a second")))
            }
            _ => Ok(()),
        }
    }
}

/// Measuring reads the store, so it is done only after a replica has added a 64th of the quota, or seems to be over it.
pub(crate) struct Gauge {
    quota: Option<u64>,
    about: (&'static str, &'static str),
    /// Until the first measurement, more than any quota.
    measured: AtomicU64,
    added: AtomicU64,
    measured_at: tokio::sync::Mutex<Option<Instant>>,
}

impl Gauge {
    fn new(quota: Option<u64>, what: &'static str, hint: &'static str) -> Self {
        Self { quota, about: (what, hint), measured: u64::MAX.into(), added: 0.into(), measured_at: Default::default() }
    }

    pub async fn admit<F: Future<Output = Result<u64>>>(&self, bytes: u64, measure: impl FnOnce() -> F) -> Result<()> {
        let Some(quota) = self.quota else { return Ok(()) };
        let fits = || self.measured.load(Relaxed).saturating_add(self.added.load(Relaxed) + bytes) <= quota;
        // While there is room, only the request that measures waits for it.
        let turn = match fits() {
            true => (self.added.load(Relaxed) > quota / 64).then(|| self.measured_at.try_lock().ok()).flatten(),
            false => Some(self.measured_at.lock().await),
        };
        if let Some(mut measured_at) = turn {
            if measured_at.is_none_or(|at| at.elapsed() >= Duration::from_secs(1)) {
                let counted = self.added.load(Relaxed);
                self.measured.store(Box::pin(measure()).await?, Relaxed);
                self.added.fetch_sub(counted, Relaxed);
                *measured_at = Some(Instant::now());
            }
            if !fits() {
                let message = format!("this workspace's {} may take {}", self.about.0, limits::size(quota as usize));
                return Err(Code::QuotaExceeded.because(message).hint(self.about.1));
            }
        }
        self.added.fetch_add(bytes, Relaxed);
        Ok(())
    }
}
