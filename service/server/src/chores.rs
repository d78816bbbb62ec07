//! What a replica does in the background. A failure is logged where it happens, and the next round tries again.

use std::{sync::Arc, time::Duration};

use tokio::{task::JoinSet, time::sleep};

use crate::{
    retention::{self, Pruned, Retention},
    service::Service,
    sessions::MARK_EVERY,
};

const SWEEP_EVERY: Duration = Duration::from_secs(30);
const PRUNE_EVERY: Duration = Duration::from_hours(1);

pub fn start(tasks: &mut JoinSet<()>, service: &Arc<Service>, retention: Retention) {
    tasks.spawn(write_marks(service.clone()));
    tasks.spawn(sweep(service.clone()));
    tasks.spawn(prune(service.clone(), retention));
}

async fn write_marks(service: Arc<Service>) {
    while let Some(marks) = &service.sessions.marks {
        sleep(MARK_EVERY).await;
        marks.write().await;
    }
}

async fn sweep(service: Arc<Service>) {
    loop {
        sleep(SWEEP_EVERY).await;
        service.sessions.sweep().await;
        service.store.sweep().await.ok();
    }
}

async fn prune(service: Arc<Service>, retention: Retention) {
    loop {
        sleep(2 * SWEEP_EVERY).await;
        if service.store.claim_pruning(PRUNE_EVERY).await.unwrap_or(false)
            && let Ok(Pruned { runs, versions, content_bytes }) =
                retention::prune(&service.store, &*service.sessions.log, retention).await
        {
            tracing::info!(runs, versions, content_bytes, "pruned");
        }
    }
}
