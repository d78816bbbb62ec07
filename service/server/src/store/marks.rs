//! How far each session in Redis is known to have got.

use sqlx::AssertSqlSafe;

use super::{Store, rows_of};
use crate::{error::Result, log::Key, now_ms};

const BATCH: usize = 200;

#[derive(Clone, Copy)]
pub struct Mark {
    pub instance: u64,
    pub version: u64,
    pub expires_at: i64,
}

impl Store {
    /// For a new session that can be reached by name.
    pub async fn name_session(&self, key: &Key, mark: Mark) -> Result<()> {
        let insert = sqlx::query(
            "INSERT INTO session_marks (name, instance, version, expires_at, is_named) VALUES ($1, $2, 0, $3, 1)
            ON CONFLICT (name) DO UPDATE SET instance = $2, version = 0, expires_at = $3, is_named = 1
            WHERE session_marks.instance <> $2",
        );
        self.write(insert.bind(key.as_str()).bind(mark.instance as i64).bind(mark.expires_at)).await.map(drop)
    }

    pub async fn advance_marks(&self, marks: &[(Key, Mark)]) -> Result<()> {
        for batch in marks.chunks(BATCH) {
            let upsert = sqlx::query(AssertSqlSafe(format!(
                "INSERT INTO session_marks (name, instance, version, expires_at) VALUES {}
                ON CONFLICT (name) DO UPDATE SET version = excluded.version, expires_at = excluded.expires_at
                WHERE session_marks.instance = excluded.instance AND session_marks.version <= excluded.version",
                rows_of(batch.len(), 4)
            )));
            let upsert = batch.iter().fold(upsert.persistent(batch.len() == BATCH), |upsert, (key, mark)| {
                upsert.bind(key.as_str()).bind(mark.instance as i64).bind(mark.version as i64).bind(mark.expires_at)
            });
            self.write(upsert).await?;
        }
        Ok(())
    }

    pub async fn marked_version(&self, key: &Key, instance: u64) -> Result<Option<u64>> {
        let query = sqlx::query_scalar::<_, i64>("SELECT version FROM session_marks WHERE name = $1 AND instance = $2");
        Ok(query
            .bind(key.as_str())
            .bind(instance as i64)
            .fetch_optional(self.database.reader())
            .await?
            .map(|version| version as u64))
    }

    /// Whether a session of this name was opened, and has been neither deleted nor left to expire.
    pub async fn expects_session(&self, key: &Key) -> Result<bool> {
        let query = sqlx::query("SELECT 1 FROM session_marks WHERE name = $1 AND is_named = 1 AND expires_at > $2");
        Ok(query.bind(key.as_str()).bind(now_ms()).fetch_optional(self.database.reader()).await?.is_some())
    }

    /// Says whether the session was expected.
    pub async fn delete_mark(&self, key: &Key) -> Result<bool> {
        let mut writing = self.database.write().await?;
        let delete = sqlx::query_as("DELETE FROM session_marks WHERE name = $1 RETURNING is_named, expires_at");
        let deleted: Vec<(i64, i64)> = delete.bind(key.as_str()).fetch_all(writing.connection()).await?;
        writing.commit().await?;
        Ok(deleted.iter().any(|(is_named, expires_at)| *is_named == 1 && *expires_at > now_ms()))
    }
}
