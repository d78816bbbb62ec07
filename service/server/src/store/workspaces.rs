//! Workspaces, their tokens, and the installation's settings.

use super::Store;
use crate::{error::Result, now_ms, random_id};

pub struct Token {
    pub id: String,
    pub workspace_id: String,
}

pub enum TokenLookup<'a> {
    Id(&'a str),
    Hash(&'a str),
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
    pub async fn create_workspace(&self, name: &str, token_hash: &str, only_if_first: bool) -> Result<Option<String>> {
        let id = random_id("ws", 16);
        let mut writing = self.database.write().await?;
        let claimed = sqlx::query(ADD_SETTING).bind("first_workspace").bind(&id).execute(writing.connection()).await?;
        if only_if_first && claimed.rows_affected() == 0 {
            return Ok(None);
        }
        let workspace = sqlx::query("INSERT INTO workspaces (id, name, created_at) VALUES ($1, $2, $3)");
        workspace.bind(&id).bind(name).bind(now_ms()).execute(writing.connection()).await?;
        let token = sqlx::query("INSERT INTO tokens (id, workspace_id, hash, created_at) VALUES ($1, $2, $3, $4)");
        token
            .bind(random_id("tok", 16))
            .bind(&id)
            .bind(token_hash)
            .bind(now_ms())
            .execute(writing.connection())
            .await?;
        writing.commit().await?;
        Ok(Some(id))
    }

    pub async fn token(&self, lookup: TokenLookup<'_>) -> Result<Option<Token>> {
        let query = match lookup {
            TokenLookup::Id(id) => sqlx::query_as("SELECT id, workspace_id FROM tokens WHERE id = $1").bind(id),
            TokenLookup::Hash(hash) => sqlx::query_as("SELECT id, workspace_id FROM tokens WHERE hash = $1").bind(hash),
        };
        Ok(query.fetch_optional(&self.database.pool).await?.map(|(id, workspace_id)| Token { id, workspace_id }))
    }
}
