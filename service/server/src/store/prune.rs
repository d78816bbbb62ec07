//! The queries of retention.

use std::{
    collections::{BTreeMap, HashSet},
    time::Duration,
};

use futures_util::TryStreamExt;
use itertools::Itertools;
use mockyard_spec::{
    run::{Run, RunKind, Subject},
    sets::SetVersions,
};
use sqlx::AssertSqlSafe;

use super::{Store, Workspace};
use crate::{error::Result, now_ms, sessions::decode};

/// Revisions and sets' versions, each with its owner's id first.
type Versions = HashSet<(String, String)>;

fn versions_of(env_id: String, revision: String, sets: SetVersions) -> impl Iterator<Item = (String, String)> {
    sets.into_values().map(|set| (set.set_id, set.version)).chain([(env_id, revision)])
}

/// What `--baseline branch:NAME` would pick from: of each branch's complete runs and replays, the latest and the widest.
fn baselines(runs: &[Run]) -> HashSet<&str> {
    let complete =
        runs.iter().filter_map(|run| Some((run, run.summary.as_ref().filter(|summary| summary.missing == 0)?)));
    let branches =
        complete.into_group_map_by(|(run, _)| (&run.env_id, &run.subject.branch, run.subject.kind == RunKind::Run));
    let kept = branches.into_values().flat_map(|runs| {
        let widest = runs.iter().max_by_key(|(run, summary)| (summary.tally.measured(), run.created_at));
        [widest, runs.iter().max_by_key(|(run, _)| run.created_at)].map(|kept| kept.map(|(run, _)| run.run_id.as_str()))
    });
    kept.flatten().collect()
}

impl Store {
    /// Deletes what has expired.
    pub async fn sweep(&self) -> Result<()> {
        for table in ["sign_ins", "password_tries", "links", "session_marks"] {
            self.write(
                sqlx::query(AssertSqlSafe(format!("DELETE FROM {table} WHERE expires_at <= $1"))).bind(now_ms()),
            )
            .await?;
        }
        Ok(())
    }

    /// Leaves in `versions` those that no run and no deployment names, in any workspace.
    pub async fn keep_only_unused(&self, versions: &mut Versions) -> Result<()> {
        if versions.is_empty() {
            return Ok(());
        }
        let mut runs = sqlx::query_as::<_, (String, String)>("SELECT environment_id, subject FROM runs")
            .fetch(self.database.reader());
        while let Some((env_id, subject)) = runs.try_next().await? {
            let Subject { revision, sets, .. } = decode(&subject)?;
            versions_of(env_id, revision, sets).for_each(|used| _ = versions.remove(&used));
        }
        let deployments =
            sqlx::query_as::<_, (String, String, String)>("SELECT environment_id, revision_id, sets FROM deployments");
        let mut deployments = deployments.fetch(self.database.reader());
        while let Some((env_id, revision, sets)) = deployments.try_next().await? {
            versions_of(env_id, revision, decode(&sets)?).for_each(|used| _ = versions.remove(&used));
        }
        Ok(())
    }

    /// True for one caller in each period, among all replicas.
    pub async fn claim_pruning(&self, period: Duration) -> Result<bool> {
        let claim = sqlx::query(
            "INSERT INTO settings (name, value) VALUES ('pruned', $1)
            ON CONFLICT (name) DO UPDATE SET value = $1 WHERE settings.value <> $1",
        );
        Ok(self.write(claim.bind((now_ms() / period.as_millis() as i64).to_string())).await? > 0)
    }
}

impl Workspace<'_> {
    /// Returns how many went, and what they used.
    pub async fn delete_runs(&self, before: i64) -> Result<(usize, Versions)> {
        let runs = self.all_runs().await?;
        let baselines = baselines(&runs);
        let old = runs
            .iter()
            .filter(|run| run.created_at.as_millisecond() < before && !baselines.contains(run.run_id.as_str()));
        let (mut count, mut used) = (0, Versions::new());
        for run in old.collect_vec() {
            used.extend(versions_of(run.env_id.clone(), run.subject.revision.clone(), run.subject.sets.clone()));
            self.delete_run(run).await?;
            count += 1;
        }
        Ok((count, used))
    }

    /// Unless it is its owner's latest.
    pub async fn delete_superseded(&self, owner_id: &str, id: &str) -> Result<bool> {
        let delete = sqlx::query(
            "DELETE FROM versions WHERE owner_id = $1 AND id = $2
            AND created_at < (SELECT MAX(created_at) FROM versions WHERE owner_id = $1)",
        );
        Ok(self.write(delete.bind(owner_id).bind(id)).await? > 0)
    }

    /// Notes which chunks are unused, and deletes those that have been so since `cutoff`. Returns their size.
    /// An upload clears the note of each chunk that it counts on, so none goes from under it.
    pub async fn delete_unused_chunks(&self, cutoff: impl Fn() -> i64) -> Result<u64> {
        let chunks =
            sqlx::query_as("SELECT hash, size, unused_since FROM chunks WHERE workspace_id = $1").bind(self.id);
        let chunks: Vec<(String, i64, Option<i64>)> = chunks.fetch_all(self.database.reader()).await?;
        let (used, mut deleted) = (self.chunks_in_use().await?, 0);
        for (hash, size, noted) in chunks {
            let unused_since = (!used.contains(&hash)).then(|| noted.unwrap_or_else(now_ms));
            if unused_since != noted {
                self.note_unused(&hash, unused_since).await?;
            }
            if unused_since.is_some_and(|since| since <= cutoff()) {
                let delete =
                    sqlx::query("DELETE FROM chunks WHERE workspace_id = $1 AND hash = $2 AND unused_since = $3");
                deleted += size as u64 * self.write(delete.bind(self.id).bind(hash).bind(unused_since)).await?;
            }
        }
        Ok(deleted)
    }

    pub(super) async fn note_unused(&self, hash: &str, since: Option<i64>) -> Result<()> {
        let note = sqlx::query("UPDATE chunks SET unused_since = $3 WHERE workspace_id = $1 AND hash = $2");
        self.write(note.bind(self.id).bind(hash).bind(since)).await.map(drop)
    }

    async fn chunks_in_use(&self) -> Result<HashSet<String>> {
        let versions = sqlx::query_scalar::<_, String>(
            "SELECT files FROM versions WHERE owner_id IN
            (SELECT id FROM environments WHERE workspace_id = $1 UNION SELECT id FROM sets WHERE workspace_id = $1)",
        );
        let (mut versions, mut used) = (versions.bind(self.id).fetch(self.database.reader()), HashSet::new());
        while let Some(files) = versions.try_next().await? {
            used.extend(decode::<BTreeMap<String, Vec<String>>>(&files)?.into_values().flatten());
        }
        Ok(used)
    }
}
