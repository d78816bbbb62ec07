//! Runs and their attempts, which outlive their sessions.

use mockyard_spec::{
    api::Page,
    json::Json,
    report::Report,
    run::{Attempt, AttemptDetail, NewRun, Plan, Run, Verdict},
};
use sqlx::AssertSqlSafe;

use super::{Owner, Paging, Workspace, lookup, timestamp};
use crate::{
    error::{Error, Result},
    now_ms, random_id,
    sessions::{decode, encode},
};

const RUNS: &str = "SELECT id, environment_id, subject, summary, created_at FROM runs WHERE workspace_id = $1 AND ($2 = '' OR environment_id = $2)";
type RunColumns = (String, String, String, Option<String>, i64);

/// An attempt in a grid of scenarios by trials.
pub struct Cell {
    pub scenario: String,
    pub trial: i64,
    pub attempt_id: String,
    pub verdict: String,
}

fn run((run_id, env_id, subject, summary, created_at): RunColumns) -> Result<Run> {
    let summary = summary.as_deref().map(decode).transpose()?;
    Ok(Run { run_id, env_id, subject: decode(&subject)?, summary, created_at: timestamp(created_at) })
}

impl Workspace<'_> {
    pub async fn create_run(&self, environment: &Owner, new: &NewRun) -> Result<Run> {
        let id = random_id("run", 16);
        let insert = sqlx::query(
            "INSERT INTO runs (id, workspace_id, environment_id, branch, subject, created_at, size) VALUES ($1, $2, $3, $4, $5, $6, $7)",
        );
        let insert = insert.bind(&id).bind(self.id).bind(&environment.id).bind(encode(&new.subject.branch));
        let mut writing = self.database.write().await?;
        insert
            .bind(encode(&new.subject))
            .bind(now_ms())
            .bind(encode(new).len() as i64)
            .execute(writing.connection())
            .await?;
        sqlx::query("INSERT INTO run_plans (run_id, plan) VALUES ($1, $2)")
            .bind(&id)
            .bind(encode(&new.plan))
            .execute(writing.connection())
            .await?;
        writing.commit().await?;
        self.run(&id).await
    }

    pub async fn run(&self, id: &str) -> Result<Run> {
        let query =
            sqlx::query_as(AssertSqlSafe(format!("{RUNS} AND id = $3"))).bind(self.id).bind(self.only).bind(lookup(id));
        run(query.fetch_optional(self.database.reader()).await?.ok_or_else(|| Error::not_found("run", id))?)
    }

    /// Of one environment, or of all.
    pub async fn runs(&self, environment: Option<&Owner>, branch: Option<&str>, paging: &Paging) -> Result<Page<Run>> {
        let branch = branch.map_or_default(|name| encode(&name));
        let values = [self.id, environment.map_or(self.only, |environment| &environment.id), &branch];
        let select = format!("{RUNS} AND ($3 = '' OR branch = $3)");
        self.page(&select, &values, ["created_at", "id"], |row: &RunColumns| (row.4, &row.0), paging)
            .await?
            .try_map(run)
    }

    pub(super) async fn all_runs(&self) -> Result<Vec<Run>> {
        sqlx::query_as(RUNS)
            .bind(self.id)
            .bind(self.only)
            .fetch_all(self.database.reader())
            .await?
            .into_iter()
            .map(run)
            .collect()
    }

    pub async fn plan(&self, run: &Run) -> Result<Plan> {
        let query = sqlx::query_scalar::<_, String>("SELECT plan FROM run_plans WHERE run_id = $1").bind(&run.run_id);
        decode(
            &query.fetch_optional(self.database.reader()).await?.ok_or_else(|| Error::not_found("run", &run.run_id))?,
        )
    }

    /// `overview` is its report without the attempts.
    pub async fn end_run(&self, overview: &Report) -> Result<()> {
        let update = sqlx::query(
            "UPDATE runs SET size = size + length($1) - COALESCE(length(summary), 0), summary = $1, overview = $2 WHERE id = $3",
        );
        self.write(update.bind(encode(&overview.run.summary)).bind(encode(overview)).bind(&overview.run_id))
            .await
            .map(drop)
    }

    /// `None` if it has had an attempt since it last ended.
    pub async fn overview(&self, run: &Run) -> Result<Option<Report>> {
        let query =
            sqlx::query_scalar::<_, Option<String>>("SELECT overview FROM runs WHERE id = $1").bind(&run.run_id);
        query.fetch_optional(self.database.reader()).await?.flatten().as_deref().map(decode).transpose()
    }

    pub async fn cells(&self, run: &Run, scenarios: &[&str]) -> Result<Vec<Cell>> {
        let query = sqlx::query_as(AssertSqlSafe(format!(
            "SELECT scenario, trial, id, verdict FROM attempts WHERE run_id = $1 AND scenario IN ({}) ORDER BY trial",
            super::placeholders(2, scenarios.len())
        )));
        let query =
            scenarios.iter().fold(query.persistent(false).bind(&run.run_id), |query, scenario| query.bind(*scenario));
        let rows: Vec<(String, i64, String, String)> = query.fetch_all(self.database.reader()).await?;
        Ok(rows
            .into_iter()
            .map(|(scenario, trial, attempt_id, verdict)| Cell { scenario, trial, attempt_id, verdict })
            .collect())
    }

    pub async fn delete_run(&self, run: &Run) -> Result<()> {
        self.write(sqlx::query("DELETE FROM runs WHERE id = $1").bind(&run.run_id)).await.map(drop)
    }

    /// `transcript` and `journal` are JSON.
    /// A measured attempt is never replaced, so that no retry can pick a better verdict. Returns the one that stands.
    pub async fn add_attempt(&self, run: &Run, attempt: Attempt, transcript: &str, journal: &str) -> Result<Attempt> {
        let insert = sqlx::query(
            "INSERT INTO attempts (run_id, scenario, trial, id, verdict, result, transcript, journal) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
            ON CONFLICT (run_id, scenario, trial) DO UPDATE SET id = $4, verdict = $5, result = $6, transcript = $7, journal = $8
            WHERE attempts.verdict = 'error'",
        );
        let insert =
            insert.bind(&run.run_id).bind(&attempt.scenario).bind(attempt.trial as i64).bind(&attempt.attempt_id);
        let insert = insert.bind(attempt.verdict.to_string()).bind(encode(&attempt)).bind(transcript).bind(journal);
        let mut writing = self.database.write().await?;
        let is_stored = insert.execute(writing.connection()).await?.rows_affected() > 0;
        let size = if is_stored { encode(&attempt).len() + transcript.len() + journal.len() } else { 0 };
        let grow = sqlx::query("UPDATE runs SET size = size + $1, overview = NULL WHERE id = $2")
            .bind(size as i64)
            .bind(&run.run_id);
        grow.execute(writing.connection()).await?;
        writing.commit().await?;
        let earlier =
            if is_stored { None } else { self.measured_attempt(run, &attempt.scenario, attempt.trial).await? };
        Ok(earlier.unwrap_or(attempt))
    }

    async fn measured_attempt(&self, run: &Run, scenario: &str, trial: u64) -> Result<Option<Attempt>> {
        let query = sqlx::query_scalar::<_, String>(
            "SELECT result FROM attempts WHERE run_id = $1 AND scenario = $2 AND trial = $3 AND verdict <> $4",
        );
        let query = query.bind(&run.run_id).bind(scenario).bind(trial as i64).bind(Verdict::Error.to_string());
        query.fetch_optional(self.database.reader()).await?.as_deref().map(decode).transpose()
    }

    pub async fn attempts(&self, run: &Run) -> Result<Vec<Attempt>> {
        let query = sqlx::query_scalar::<_, String>("SELECT result FROM attempts WHERE run_id = $1").bind(&run.run_id);
        query.fetch_all(self.database.reader()).await?.iter().map(|result| decode(result)).collect()
    }

    pub async fn attempt(&self, run: &Run, id: &str) -> Result<AttemptDetail> {
        let query = sqlx::query_as("SELECT result, transcript, journal FROM attempts WHERE run_id = $1 AND id = $2");
        let row = query.bind(&run.run_id).bind(lookup(id)).fetch_optional(self.database.reader()).await?;
        let (result, transcript, journal): (String, String, String) =
            row.ok_or_else(|| Error::not_found("attempt", id))?;
        Ok(AttemptDetail {
            attempt: decode(&result)?,
            transcript: decode(&transcript)?,
            journal: decode::<Json>(&journal)?,
        })
    }
}
