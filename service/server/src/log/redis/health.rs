//! What the servers say of themselves.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use redis::{
    InfoDict,
    cluster_routing::MultipleNodeRoutingInfo::{AllMasters, AllNodes},
};

use super::connection::Connection;
use crate::error::{Code, Result};

/// Redis refuses a script with this first line whenever it would refuse a write.
const WOULD_WRITE: &str = "#!lua\nreturn 1";

pub async fn check_at_start(connection: &Connection) -> anyhow::Result<()> {
    let nodes: Vec<InfoDict> =
        connection.ask_each(AllNodes, redis::cmd("INFO").arg("memory").arg("persistence")).await?;
    require_no_eviction(&nodes)?;
    if nodes.iter().any(|node| node.get("aof_enabled") == Some(false)) {
        tracing::warn!("Redis has `appendonly no`, so its restart loses live sessions' calls");
    }
    Ok(())
}

pub async fn require_ready(connection: &Connection) -> Result<()> {
    connection.ask_each::<u8>(AllMasters, redis::cmd("EVAL").arg(WOULD_WRITE).arg(0)).await?;
    require_no_eviction(&connection.ask_each(AllMasters, redis::cmd("INFO").arg("memory")).await?)
}

fn require_no_eviction(nodes: &[InfoDict]) -> Result<()> {
    let mut policies = nodes.iter().filter_map(|node| node.get::<String>("maxmemory_policy"));
    policies.find(|policy| policy != "noeviction").map_or(Ok(()), |policy| {
        Err(Code::Unavailable
            .because(format!("Redis's maxmemory-policy is {policy}, which drops live sessions; set it to noeviction")))
    })
}

/// A Cluster's client hides restarts and failovers, but each gives a primary a new replication id.
pub async fn watch(connection: Connection, upsets: Arc<AtomicU64>) {
    let mut known: Vec<Option<String>> = Vec::new();
    loop {
        if let Ok(primaries) = connection.ask_each::<InfoDict>(AllMasters, redis::cmd("INFO").arg("replication")).await
        {
            let ids = primaries.iter().map(|primary| primary.get("master_replid")).collect();
            if std::mem::replace(&mut known, ids) != known {
                upsets.fetch_add(1, Relaxed);
            }
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}
