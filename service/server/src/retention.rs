//! Deletes old runs, and content that nothing refers to.

use std::{collections::HashSet, time::Duration};

use serde::Serialize;

use crate::{
    error::Result,
    log::{Key, SessionLog},
    now_ms,
    sessions::{Header, decode},
    store::Store,
};

#[derive(Clone, Copy)]
pub struct Retention {
    /// `None` for ever.
    pub runs: Option<Duration>,
    pub unused: Duration,
}

#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    pub runs: usize,
    pub versions: usize,
    pub content_bytes: u64,
}

impl Default for Retention {
    fn default() -> Self {
        Self { runs: None, unused: Duration::from_hours(48) }
    }
}

fn ago(age: Duration) -> i64 {
    now_ms().saturating_sub(age.as_millis().try_into().unwrap_or(i64::MAX))
}

pub(crate) async fn prune(store: &Store, log: &dyn SessionLog, retention: Retention) -> Result<Pruned> {
    let (mut pruned, mut released) = (Pruned::default(), Vec::new());
    for (id, ..) in store.workspaces().await? {
        let workspace = store.as_operator(&id);
        let (runs, versions) = match retention.runs {
            Some(age) => workspace.delete_runs(ago(age)).await?,
            None => Default::default(),
        };
        if runs > 0 {
            workspace.note("retention", "runs.prune", &id, &mockyard_spec::words::count(runs, "run")).await?;
        }
        pruned.runs += runs;
        released.push((id, versions));
    }
    let mut unused = released.iter().flat_map(|(_, versions)| versions).cloned().collect();
    store.keep_only_unused(&mut unused).await?;
    for (id, mut versions) in released {
        let workspace = store.as_operator(&id);
        versions.retain(|version| unused.contains(version));
        let pinned = if versions.is_empty() { HashSet::new() } else { pinned_by_sessions(log, &id).await? };
        for (owner_id, version) in versions.iter().filter(|(_, version)| !pinned.contains(version)) {
            pruned.versions += usize::from(workspace.delete_superseded(owner_id, version).await?);
        }
        pruned.content_bytes += workspace.delete_unused_chunks(|| ago(retention.unused)).await?;
    }
    Ok(pruned)
}

async fn pinned_by_sessions(log: &dyn SessionLog, workspace_id: &str) -> Result<HashSet<String>> {
    let mut pinned = HashSet::new();
    for (name, _) in log.list(workspace_id, "").await? {
        for header in log.read(&Key::listed(name), 0..1).await?.iter().flat_map(|page| &page.entries) {
            let Header { revision, corpus, .. } = decode(header)?;
            pinned.extend(corpus.map(|corpus| corpus.version).into_iter().chain([revision]));
        }
    }
    Ok(pinned)
}
