//! Shares a run's attempts among workers.

use std::{cell::RefCell, time::Duration};

use futures_util::future::try_join_all;
use mockyard_spec::{failure::Failure, scenario::Scenario};

use crate::{Agent, Driver, Runner};

#[derive(Clone, Copy)]
pub struct Pace {
    /// Attempts at once. Each has a harness process, and a slot of the agent's own store.
    pub jobs: usize,
    pub turn_timeout: Duration,
    /// A new process for each attempt.
    pub isolate: bool,
}

impl Runner<'_> {
    /// Gives each item to one of `workers`, until none is left or the run is stopped.
    pub(crate) async fn share<W, T>(
        &self,
        workers: impl IntoIterator<Item = W>,
        items: impl IntoIterator<Item = T>,
        work: impl AsyncFn(&mut W, T) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let items = RefCell::new(items.into_iter());
        let next = || items.borrow_mut().next().filter(|_| self.stop.get().is_none());
        let drain = async |mut worker| {
            while let Some(item) = next() {
                work(&mut worker, item).await?;
            }
            Ok::<(), Failure>(())
        };
        try_join_all(workers.into_iter().map(drain)).await.map(drop)
    }

    /// `proven` is the driver for slot 0.
    pub async fn run<'a>(
        &self,
        agent: &'a Agent,
        proven: Driver<'a>,
        attempts: &[(&Scenario, u64)],
        pace: Pace,
    ) -> Result<(), Failure> {
        let mut proven = Some(proven);
        let workers = (0..pace.jobs).map(|slot| (slot, proven.take()));
        self.share(workers, attempts, async |(slot, kept), (scenario, trial)| {
            let mut harness = match kept.take() {
                Some(harness) => harness,
                None => match agent.start(*slot).await {
                    Ok(harness) => harness,
                    Err(problem) => {
                        self.stop.set(problem.finding()).ok();
                        return Ok(());
                    }
                },
            };
            let attempt = self.open(scenario, *trial).await?;
            let ended = attempt.converse(&mut harness, *slot, pace.turn_timeout).await;
            agent.clear(Some(&attempt.opened.session.id)).await.into_iter().for_each(|finding| attempt.note(finding));
            *kept = Some(harness).filter(|harness| harness.is_idle() && !pace.isolate);
            attempt.hand_in(ended).await
        })
        .await
    }
}
