//! Workspaces, their quotas and audit trails, and the installation's settings.

use std::collections::BTreeMap;

use mockyard_spec::{
    api::Page,
    team::{AuditEntry, Role},
    words,
};

use super::{Paging, Store, Workspace, timestamp};
use crate::{
    error::Result,
    now_ms, random_id,
    sessions::{decode, encode},
};

pub struct QuotaSettings {
    /// The operator's own workspace.
    pub is_first: bool,
    /// What the operator has set.
    pub own: BTreeMap<String, Option<u64>>,
}

impl QuotaSettings {
    pub(super) fn read(is_first: i64, own: &str) -> Result<Self> {
        Ok(Self { is_first: is_first == 1, own: decode(own)? })
    }
}

const ADD_SETTING: &str = "INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT DO NOTHING";

impl Store {
    /// The stored setting, which is `initial` if no replica has stored one yet.
    pub async fn setting_or(&self, name: &str, initial: &str) -> Result<String> {
        let mut writing = self.database.write().await?;
        sqlx::query(ADD_SETTING).bind(name).bind(initial).execute(writing.connection()).await?;
        let value = sqlx::query_scalar("SELECT value FROM settings WHERE name = $1")
            .bind(name)
            .fetch_one(writing.connection())
            .await?;
        writing.commit().await?;
        Ok(value)
    }

    /// Returns the new workspace's id. With `only_if_first`, replicas that start together make one between them.
    pub async fn create_workspace(
        &self,
        name: &str,
        token_hash: Option<&str>,
        only_if_first: bool,
    ) -> Result<Option<String>> {
        let id = random_id("ws", 16);
        let mut writing = self.database.write().await?;
        let claimed = sqlx::query(ADD_SETTING).bind("first_workspace").bind(&id).execute(writing.connection()).await?;
        if only_if_first && claimed.rows_affected() == 0 {
            return Ok(None);
        }
        let workspace = sqlx::query(
            "INSERT INTO workspaces (id, name, is_first, quotas, created_at) VALUES ($1, $2, $3, '{}', $4)",
        );
        workspace
            .bind(&id)
            .bind(name)
            .bind(claimed.rows_affected() as i64)
            .bind(now_ms())
            .execute(writing.connection())
            .await?;
        if let Some(hash) = token_hash {
            let token = sqlx::query(
                "INSERT INTO tokens (id, workspace_id, hash, name, role, created_at) VALUES ($1, $2, $3, 'first token', $4, $5)",
            );
            let token =
                token.bind(random_id("tok", 16)).bind(&id).bind(hash).bind(Role::Owner.to_string()).bind(now_ms());
            token.execute(writing.connection()).await?;
        }
        writing.commit().await?;
        Ok(Some(id))
    }

    /// Each one's id, name and quotas, oldest first.
    pub async fn workspaces(&self) -> Result<Vec<(String, String, QuotaSettings)>> {
        let query = sqlx::query_as("SELECT id, name, is_first, quotas FROM workspaces ORDER BY created_at, id");
        let rows: Vec<(String, String, i64, String)> = query.fetch_all(self.database.reader()).await?;
        rows.into_iter().map(|(id, name, is_first, own)| Ok((id, name, QuotaSettings::read(is_first, &own)?))).collect()
    }
}

impl Workspace<'_> {
    pub async fn set_quotas(&self, changes: BTreeMap<String, Option<u64>>) -> Result<()> {
        let query = sqlx::query_scalar::<_, String>("SELECT quotas FROM workspaces WHERE id = $1").bind(self.id);
        let mut own: BTreeMap<String, Option<u64>> = decode(&query.fetch_one(self.database.reader()).await?)?;
        own.extend(changes);
        self.write(sqlx::query("UPDATE workspaces SET quotas = $1 WHERE id = $2").bind(encode(&own)).bind(self.id))
            .await
            .map(drop)
    }

    pub async fn stored_bytes(&self) -> Result<u64> {
        let query = sqlx::query_scalar::<_, i64>(
            "SELECT CAST((SELECT COALESCE(SUM(size), 0) FROM chunks WHERE workspace_id = $1)
            + (SELECT COALESCE(SUM(size), 0) FROM runs WHERE workspace_id = $1) AS BIGINT)",
        );
        Ok(query.bind(self.id).fetch_one(self.database.reader()).await? as u64)
    }

    /// Adds to the audit trail.
    pub async fn note(&self, actor: &str, action: &str, subject: &str, detail: &str) -> Result<()> {
        let insert = sqlx::query(
            "INSERT INTO audit (workspace_id, at_us, id, actor, action, subject, detail) VALUES ($1, $2, $3, $4, $5, $6, $7)",
        );
        let insert = insert.bind(self.id).bind(jiff::Timestamp::now().as_microsecond()).bind(random_id("aud", 8));
        let detail = words::clip(detail, 500).replace(char::is_control, " ");
        self.write(insert.bind(actor).bind(action).bind(subject).bind(detail)).await.map(drop)
    }

    pub async fn audit_trail(&self, paging: &Paging) -> Result<Page<AuditEntry>> {
        type Columns = (i64, String, String, String, String, String);
        let select = "SELECT at_us, id, actor, action, subject, detail FROM audit WHERE workspace_id = $1";
        let page = self.page(select, &[self.id], ["at_us", "id"], |row: &Columns| (row.0, &row.1), paging).await?;
        page.try_map(|(at, _, actor, action, subject, detail)| {
            Ok(AuditEntry { at: timestamp(at / 1_000), actor, action, subject, detail })
        })
    }
}
