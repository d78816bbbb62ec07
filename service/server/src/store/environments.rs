//! Environments and their deployments.

use jiff::Timestamp;
use mockyard_spec::{
    api::{Deployment, NewDeployment, Page, State},
    json::Json,
};
use sqlx::AssertSqlSafe;

use super::{Owner, Paging, Workspace, lookup, sets, shares::IN_REACH, timestamp};
use crate::{
    error::{Code, Error, Result},
    now_ms, random_id,
};

pub struct EnvironmentRow {
    pub owner: Owner,
    pub name: String,
    pub state: State,
    pub deployment: Option<Deployment>,
    pub created_at: Timestamp,
}

const ENVIRONMENTS: &str =
    "SELECT e.id, e.name, e.posture, e.stopped_at, e.created_at, e.deployment, d.revision_id, d.sets, d.created_at, e.workspace_id
    FROM environments e LEFT JOIN deployments d ON d.environment_id = e.id AND d.number = e.deployment";
type EnvironmentColumns =
    (String, String, Option<String>, Option<i64>, i64, i64, Option<String>, Option<String>, Option<i64>, String);

const DEPLOYMENTS: &str = "SELECT number, revision_id, sets, created_at FROM deployments WHERE environment_id = $1";
type DeploymentColumns = (i64, String, String, i64);

fn environment(
    (id, name, posture, stopped_at, created_at, number, revision, sets, deployed_at, workspace_id): EnvironmentColumns,
) -> Result<EnvironmentRow> {
    let deployment = revision
        .zip(sets)
        .zip(deployed_at)
        .map(|((revision, sets), at)| deployment((number, revision, sets, at)))
        .transpose()?;
    let state = match (&deployment, stopped_at) {
        (None, _) => State::NeverDeployed,
        (_, None) => State::Deployed,
        (_, Some(_)) => State::Stopped,
    };
    Ok(EnvironmentRow {
        owner: Owner::new("environments", id, workspace_id, posture),
        name,
        state,
        deployment,
        created_at: timestamp(created_at),
    })
}

fn deployment((number, revision, sets, created_at): DeploymentColumns) -> Result<Deployment> {
    Ok(Deployment {
        number: number as u64,
        revision,
        sets: serde_json::from_str(&sets).map_err(Error::internal)?,
        created_at: timestamp(created_at),
    })
}

impl Workspace<'_> {
    pub async fn create_environment(&self, name: &str) -> Result<EnvironmentRow> {
        let id = random_id("env", 16);
        let query = sqlx::query(
            "INSERT INTO environments (id, workspace_id, name, deployment, created_at) VALUES ($1, $2, $3, 0, $4)",
        );
        self.write(query.bind(&id).bind(self.id).bind(name).bind(now_ms())).await?;
        self.environment(&id).await
    }

    pub async fn environment(&self, id: &str) -> Result<EnvironmentRow> {
        let query = sqlx::query_as(AssertSqlSafe(format!("{ENVIRONMENTS} WHERE {IN_REACH} AND e.id = $3")))
            .bind(self.id)
            .bind(self.only)
            .bind(lookup(id));
        let mut row = environment(
            query.fetch_optional(self.database.reader()).await?.ok_or_else(|| Error::not_found("environment", id))?,
        )?;
        if let Some(deployed) = row.deployment.as_mut().filter(|_| row.owner.workspace_id != self.id) {
            deployed.sets.retain(|kind, _| kind.is_for_use());
        }
        Ok(row)
    }

    pub async fn environments(&self, paging: &Paging) -> Result<Page<EnvironmentRow>> {
        let page = self
            .page(
                &format!("{ENVIRONMENTS} WHERE {IN_REACH}"),
                &[self.id, self.only],
                ["e.created_at", "e.id"],
                |row: &EnvironmentColumns| (row.4, &row.0),
                paging,
            )
            .await?;
        page.try_map(environment)
    }

    pub async fn deployments(&self, of: &Owner, paging: &Paging) -> Result<Page<Deployment>> {
        let page = self
            .page(DEPLOYMENTS, &[&of.id], ["number", "revision_id"], |row: &DeploymentColumns| (row.0, &row.1), paging)
            .await?;
        page.try_map(deployment)
    }

    /// The one numbered `number`, or else the latest that differs from `current`.
    pub async fn earlier_deployment(
        &self,
        of: &Owner,
        number: Option<u64>,
        current: &Deployment,
    ) -> Result<Option<Deployment>> {
        let query = match number {
            Some(number) => {
                sqlx::query_as(AssertSqlSafe(format!("{DEPLOYMENTS} AND number = $2"))).bind(&of.id).bind(number as i64)
            }
            None => sqlx::query_as(AssertSqlSafe(format!(
                "{DEPLOYMENTS} AND (revision_id <> $2 OR sets <> $3) ORDER BY number DESC LIMIT 1"
            )))
            .bind(&of.id)
            .bind(&current.revision)
            .bind(Json::of(&current.sets).text().to_owned()),
        };
        query.fetch_optional(self.database.reader()).await?.map(deployment).transpose()
    }

    /// The revision and its sets take effect together, or not at all.
    pub async fn deploy(&self, of: &Owner, new: &NewDeployment, token_id: &str) -> Result<()> {
        self.require_own(of)?;
        let mut writing = self.database.write().await?;
        let next = sqlx::query_scalar(
            "UPDATE environments SET deployment = deployment + 1, stopped_at = NULL WHERE id = $1 RETURNING deployment",
        );
        let number: i64 = next
            .bind(&of.id)
            .fetch_all(writing.connection())
            .await?
            .pop()
            .ok_or_else(|| Error::not_found("environment", &of.id))?;
        if new.replaces.is_some_and(|replaces| replaces != number as u64 - 1) {
            return Err(Code::Stale
                .because("someone else deployed this environment a moment ago")
                .hint("try again, to see what they changed"));
        }
        let insert = sqlx::query(
            "INSERT INTO deployments (environment_id, number, revision_id, sets, token_id, created_at) VALUES ($1, $2, $3, $4, $5, $6)",
        );
        let insert = insert.bind(&of.id).bind(number).bind(&new.revision).bind(Json::of(&new.sets).text().to_owned());
        insert.bind(token_id).bind(now_ms()).execute(writing.connection()).await?;
        for set in new.sets.values() {
            sets::note_use(&mut writing, &set.set_id, &of.id).await?;
        }
        Ok(writing.commit().await?)
    }

    pub async fn set_stopped(&self, of: &Owner, stopped: bool) -> Result<()> {
        self.require_own(of)?;
        self.write(
            sqlx::query("UPDATE environments SET stopped_at = $1 WHERE id = $2")
                .bind(stopped.then(now_ms))
                .bind(&of.id),
        )
        .await
        .map(drop)
    }
}
