//! Runs and their attempts, which outlive their sessions.

use mockyard_spec::{
    api::Page,
    json::Json,
    run::{Attempt, AttemptDetail, Exchange, NewRun, Plan, Run, Summary, Verdict},
};
use sqlx::AssertSqlSafe;

use super::{Owner, Paging, Workspace, lookup, timestamp};
use crate::{
    error::{Error, Result},
    now_ms, random_id,
    sessions::{decode, encode},
};

const RUNS: &str = "SELECT id, environment_id, subject, summary, created_at FROM runs WHERE workspace_id = $1";
type RunColumns = (String, String, String, Option<String>, i64);

fn run((run_id, env_id, subject, summary, created_at): RunColumns) -> Result<Run> {
    let summary = summary.as_deref().map(decode).transpose()?;
    Ok(Run { run_id, env_id, subject: decode(&subject)?, summary, created_at: timestamp(created_at) })
}

impl Workspace<'_> {
    pub async fn create_run(&self, environment: &Owner, new: &NewRun) -> Result<Run> {
        let id = random_id("run", 16);
        let insert = sqlx::query(
            "INSERT INTO runs (id, workspace_id, environment_id, branch, subject, plan, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7)",
        );
        let insert = insert.bind(&id).bind(self.id).bind(&environment.id).bind(encode(&new.subject.branch));
        self.write(insert.bind(encode(&new.subject)).bind(encode(&new.plan)).bind(now_ms())).await?;
        self.run(&id).await
    }

    pub async fn run(&self, id: &str) -> Result<Run> {
        let query = sqlx::query_as(AssertSqlSafe(format!("{RUNS} AND id = $2"))).bind(self.id).bind(lookup(id));
        run(query.fetch_optional(&self.database.pool).await?.ok_or_else(|| Error::not_found("run", id))?)
    }

    pub async fn runs(&self, environment: &Owner, branch: Option<&str>, paging: &Paging) -> Result<Page<Run>> {
        let branch = branch.map(|name| encode(&name));
        let select =
            format!("{RUNS} AND environment_id = $2{}", if branch.is_some() { " AND branch = $3" } else { "" });
        let values: Vec<&str> = [self.id, &environment.id].into_iter().chain(branch.as_deref()).collect();
        self.page(&select, &values, ["created_at", "id"], |row: &RunColumns| (row.4, &row.0), paging)
            .await?
            .try_map(run)
    }

    pub async fn plan(&self, run: &Run) -> Result<Plan> {
        let query = sqlx::query_scalar::<_, String>("SELECT plan FROM runs WHERE id = $1").bind(&run.run_id);
        decode(&query.fetch_optional(&self.database.pool).await?.ok_or_else(|| Error::not_found("run", &run.run_id))?)
    }

    pub async fn summarize_run(&self, run: &Run, summary: &Summary) -> Result<()> {
        self.write(sqlx::query("UPDATE runs SET summary = $1 WHERE id = $2").bind(encode(summary)).bind(&run.run_id))
            .await
    }

    pub async fn delete_run(&self, run: &Run) -> Result<()> {
        self.write(sqlx::query("DELETE FROM runs WHERE id = $1").bind(&run.run_id)).await
    }

    /// A measured attempt is never replaced, so that no retry can pick a better verdict. Returns the one that stands.
    pub async fn add_attempt(
        &self,
        run: &Run,
        attempt: Attempt,
        transcript: &[Exchange],
        journal: &str,
    ) -> Result<Attempt> {
        let insert = sqlx::query(
            "INSERT INTO attempts (run_id, scenario, trial, id, verdict, result, transcript, journal) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
            ON CONFLICT (run_id, scenario, trial) DO UPDATE SET id = $4, verdict = $5, result = $6, transcript = $7, journal = $8
            WHERE attempts.verdict = 'error'",
        );
        let insert =
            insert.bind(&run.run_id).bind(&attempt.scenario).bind(attempt.trial as i64).bind(&attempt.attempt_id);
        let insert =
            insert.bind(attempt.verdict.to_string()).bind(encode(&attempt)).bind(encode(&transcript)).bind(journal);
        let mut writing = self.database.write().await?;
        let is_stored = insert.execute(writing.connection()).await?.rows_affected() > 0;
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
        query.fetch_optional(&self.database.pool).await?.as_deref().map(decode).transpose()
    }

    pub async fn attempts(&self, run: &Run) -> Result<Vec<Attempt>> {
        let query = sqlx::query_scalar::<_, String>("SELECT result FROM attempts WHERE run_id = $1").bind(&run.run_id);
        query.fetch_all(&self.database.pool).await?.iter().map(|result| decode(result)).collect()
    }

    pub async fn attempt(&self, run: &Run, id: &str) -> Result<AttemptDetail> {
        let query = sqlx::query_as("SELECT result, transcript, journal FROM attempts WHERE run_id = $1 AND id = $2");
        let row = query.bind(&run.run_id).bind(lookup(id)).fetch_optional(&self.database.pool).await?;
        let (result, transcript, journal): (String, String, String) =
            row.ok_or_else(|| Error::not_found("attempt", id))?;
        Ok(AttemptDetail {
            attempt: decode(&result)?,
            transcript: decode(&transcript)?,
            journal: decode::<Json>(&journal)?,
        })
    }
}
