//! Scenario sets, eval sets, corpora, traces and documents: one store, with a kind.

use mockyard_spec::{
    api::{Item, Page},
    sets::SetKind,
};

use super::{Owner, Paging, Workspace, lookup, timestamp};
use crate::{
    error::{Error, Result},
    now_ms, random_id,
};

impl Workspace<'_> {
    pub async fn create_set(&self, kind: SetKind) -> Result<Item> {
        let (id, now) = (random_id(kind.key().split('_').next().unwrap_or_default(), 16), now_ms());
        let query = sqlx::query("INSERT INTO sets (id, workspace_id, kind, created_at) VALUES ($1, $2, $3, $4)");
        self.write(query.bind(&id).bind(self.id).bind(kind.key()).bind(now)).await?;
        Ok(Item { id, created_at: timestamp(now) })
    }

    pub async fn set(&self, kind: SetKind, id: &str) -> Result<(Owner, Item)> {
        let query =
            sqlx::query_as("SELECT posture, created_at FROM sets WHERE id = $1 AND workspace_id = $2 AND kind = $3");
        let row = query.bind(lookup(id)).bind(self.id).bind(kind.key()).fetch_optional(&self.database.pool).await?;
        let (posture, created_at) = row.ok_or_else(|| Error::not_found(&kind.to_string(), id))?;
        Ok((Owner::new("sets", id.to_owned(), posture), Item { id: id.to_owned(), created_at: timestamp(created_at) }))
    }

    pub async fn sets(&self, kind: SetKind, paging: &Paging) -> Result<Page<Item>> {
        self.page_of_items(
            "SELECT id, created_at FROM sets WHERE workspace_id = $1 AND kind = $2",
            &[self.id, &kind.key()],
            paging,
        )
        .await
    }
}
