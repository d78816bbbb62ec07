//! Environments, with their revisions and deployments.

use mockyard_spec::{
    wire::{Deployment, SetVersion, Upload},
    words,
};

use super::{Workspace, decode_files, encode_files};
use crate::{
    error::{Error, Result},
    now_ms, random_id,
};

/// Having one shows that the environment is the workspace's own.
#[non_exhaustive]
pub struct EnvironmentRow {
    pub id: String,
    pub name: String,
    /// How many times it has been deployed.
    pub deploys: i64,
    pub deployed: Option<Deployment>,
}

impl Workspace<'_> {
    pub async fn create_environment(&self, name: &str) -> Result<EnvironmentRow> {
        let id = random_id("env", 16);
        let query = sqlx::query(
            "INSERT INTO environments (id, workspace_id, name, deployment, created_at) VALUES ($1, $2, $3, 0, $4)",
        );
        self.write(query.bind(&id).bind(self.id).bind(name).bind(now_ms())).await?;
        Ok(EnvironmentRow { id, name: name.to_owned(), deploys: 0, deployed: None })
    }

    pub async fn environment(&self, id: &str) -> Result<EnvironmentRow> {
        let unknown = || Error::not_found("environment", id);
        let query = sqlx::query_as(
            "SELECT e.name, e.deployment, d.revision_id, d.scenario_set_id, d.scenario_version
             FROM environments e LEFT JOIN deployments d ON d.environment_id = e.id AND d.number = e.deployment
             WHERE e.id = $1 AND e.workspace_id = $2",
        );
        let query = query.bind(words::is_identifier(id).then_some(id).ok_or_else(unknown)?).bind(self.id);
        let (name, deploys, revision, set_id, version): (String, i64, Option<String>, Option<String>, Option<String>) =
            query.fetch_optional(&self.database.pool).await?.ok_or_else(unknown)?;
        let scenarios = set_id.zip(version).map(|(set_id, version)| SetVersion { set_id, version });
        Ok(EnvironmentRow {
            id: id.to_owned(),
            name,
            deploys,
            deployed: revision.map(|revision| Deployment { revision, scenarios }),
        })
    }

    pub async fn add_revision(&self, environment: &EnvironmentRow, id: &str, upload: &Upload) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO revisions (environment_id, id, files, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        );
        self.write(query.bind(&environment.id).bind(id).bind(encode_files(upload)).bind(now_ms())).await
    }

    pub async fn revision(&self, env_id: &str, id: &str) -> Result<Upload> {
        let unknown = || Error::not_found("revision", id);
        let query = sqlx::query_scalar(
            "SELECT r.files FROM revisions r JOIN environments e ON e.id = r.environment_id
             WHERE r.id = $1 AND e.id = $2 AND e.workspace_id = $3",
        );
        let query = query.bind(words::is_identifier(id).then_some(id).ok_or_else(unknown)?).bind(env_id).bind(self.id);
        let files: String = query.fetch_optional(&self.database.pool).await?.ok_or_else(unknown)?;
        decode_files(&files)
    }

    /// The revision and its scenarios take effect together, or not at all.
    pub async fn deploy(&self, environment: &EnvironmentRow, deployment: &Deployment, token_id: &str) -> Result<()> {
        let mut writing = self.database.write().await?;
        let next = sqlx::query_scalar(
            "UPDATE environments SET deployment = deployment + 1 WHERE id = $1 RETURNING deployment",
        );
        let number: i64 = next.bind(&environment.id).fetch_one(writing.connection()).await?;
        sqlx::query(
            "INSERT INTO deployments (environment_id, number, revision_id, scenario_set_id, scenario_version, token_id, created_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7)",
        )
        .bind(&environment.id)
        .bind(number)
        .bind(&deployment.revision)
        .bind(deployment.scenarios.as_ref().map(|scenarios| scenarios.set_id.as_str()))
        .bind(deployment.scenarios.as_ref().map(|scenarios| scenarios.version.as_str()))
        .bind(token_id)
        .bind(now_ms())
        .execute(writing.connection())
        .await?;
        Ok(writing.commit().await?)
    }
}
