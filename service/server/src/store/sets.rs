//! Scenario sets, eval sets, corpora, traces and documents: one store, with a kind.

use mockyard_spec::{
    api::{Item, Page},
    sets::SetKind,
};
use sqlx::AssertSqlSafe;

use super::{
    Owner, Paging, Workspace, Writing, lookup,
    shares::{FOR_GUESTS, IN_REACH},
    timestamp,
};
use crate::{
    error::{Error, Result},
    now_ms, random_id,
};

/// The workspace's own sets of the kind `$3`; for a guest, or a token of one environment, those that the environment uses.
fn in_reach() -> String {
    format!(
        "s.kind = $3 AND ((s.workspace_id = $1 AND $2 = '') OR ((s.workspace_id = $1 OR {FOR_GUESTS}) AND EXISTS (
            SELECT 1 FROM set_uses u JOIN environments e ON e.id = u.environment_id WHERE u.set_id = s.id AND {IN_REACH}
            AND (s.workspace_id = $1 OR s.workspace_id = e.workspace_id))))"
    )
}

pub(super) async fn note_use(writing: &mut Writing, set_id: &str, env_id: &str) -> Result<()> {
    let insert = sqlx::query(
        "INSERT INTO set_uses (set_id, environment_id) SELECT $1, id FROM environments WHERE id = $2 ON CONFLICT DO NOTHING",
    );
    insert.bind(set_id).bind(env_id).execute(writing.connection()).await?;
    Ok(())
}

impl Workspace<'_> {
    pub async fn create_set(&self, kind: SetKind) -> Result<Item> {
        let (id, now) = (random_id(kind.key().split('_').next().unwrap_or_default(), 16), now_ms());
        let mut writing = self.database.write().await?;
        let insert = sqlx::query("INSERT INTO sets (id, workspace_id, kind, created_at) VALUES ($1, $2, $3, $4)");
        insert.bind(&id).bind(self.id).bind(kind.key()).bind(now).execute(writing.connection()).await?;
        note_use(&mut writing, &id, self.only).await?;
        writing.commit().await?;
        Ok(Item { id, created_at: timestamp(now) })
    }

    pub async fn set(&self, kind: SetKind, id: &str) -> Result<(Owner, Item)> {
        let query = sqlx::query_as(AssertSqlSafe(format!(
            "SELECT workspace_id, posture, created_at FROM sets s WHERE {} AND s.id = $4",
            in_reach()
        )));
        let row = query
            .bind(self.id)
            .bind(self.only)
            .bind(kind.key())
            .bind(lookup(id))
            .fetch_optional(self.database.reader())
            .await?;
        let (workspace_id, posture, created_at) = row.ok_or_else(|| Error::not_found(&kind.to_string(), id))?;
        Ok((
            Owner::new("sets", id.to_owned(), workspace_id, posture),
            Item { id: id.to_owned(), created_at: timestamp(created_at) },
        ))
    }

    pub async fn sets(&self, kind: SetKind, paging: &Paging) -> Result<Page<Item>> {
        let select = format!("SELECT id, created_at FROM sets s WHERE s.workspace_id = $1 AND {}", in_reach());
        self.page_of_items(&select, &[self.id, self.only, &kind.key()], paging).await
    }

    /// The environments that have used these sets: the set's id, then the environment's id and name.
    pub async fn set_users(&self, sets: &[Item]) -> Result<Vec<(String, String, String)>> {
        let query = sqlx::query_as(AssertSqlSafe(format!(
            "SELECT u.set_id, e.id, e.name FROM set_uses u JOIN environments e ON e.id = u.environment_id WHERE {IN_REACH} AND u.set_id IN ({})",
            super::placeholders(3, sets.len())
        )));
        let query =
            sets.iter().fold(query.persistent(false).bind(self.id).bind(self.only), |query, set| query.bind(&set.id));
        Ok(query.fetch_all(self.database.reader()).await?)
    }
}
