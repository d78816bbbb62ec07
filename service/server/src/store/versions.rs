//! Immutable versions of files: an environment's revisions, and a set's versions.

use mockyard_spec::{
    api::{Item, Page, Posture, Upload},
    json::Json,
};
use sqlx::AssertSqlSafe;

use super::{Paging, Workspace, lookup, shares::DEPLOYED_FOR_GUEST};
use crate::{
    error::{Code, Error, Result},
    now_ms,
};

/// An environment or a set. Having one shows that it is in the workspace's reach.
pub struct Owner {
    pub(super) table: &'static str,
    pub id: String,
    pub workspace_id: String,
    pub posture: Option<Posture>,
}

impl Owner {
    pub(super) fn new(table: &'static str, id: String, workspace_id: String, posture: Option<String>) -> Self {
        Self { table, id, workspace_id, posture: posture.map(decode_posture) }
    }

    pub fn admit(&self, posture: &Posture) -> Result<()> {
        self.posture.as_ref().map_or(Ok(()), |stored| require_same(posture, stored))
    }
}

fn decode_posture(stored: String) -> Posture {
    Posture { key_fingerprint: Some(stored).filter(|fingerprint| !fingerprint.is_empty()) }
}

fn require_same(given: &Posture, stored: &Posture) -> Result<()> {
    given.clash(stored).map_or(Ok(()), |(message, hint)| Err(Code::PostureMismatch.because(message).hint(hint)))
}

impl Workspace<'_> {
    /// The first version settles the owner's posture.
    pub async fn add_version(&self, owner: &Owner, id: &str, upload: &Upload) -> Result<()> {
        self.require_own(owner)?;
        let posture = upload.posture.key_fingerprint.as_deref();
        if posture.is_some_and(|fingerprint| lookup(fingerprint).is_empty()) {
            return Err(Error::invalid("`key_fingerprint` must be letters and digits"));
        }
        let mut writing = self.database.write().await?;
        let settle =
            format!("UPDATE {} SET posture = COALESCE(posture, $1) WHERE id = $2 RETURNING posture", owner.table);
        let settle = sqlx::query_scalar(AssertSqlSafe(settle)).bind(posture.unwrap_or_default()).bind(&owner.id);
        let stored =
            settle.fetch_all(writing.connection()).await?.pop().ok_or_else(|| Error::not_found("id", &owner.id))?;
        require_same(&upload.posture, &decode_posture(stored))?;

        let insert = sqlx::query(
            "INSERT INTO versions (owner_id, id, files, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        );
        insert
            .bind(&owner.id)
            .bind(id)
            .bind(Json::of(&upload.files).text())
            .bind(now_ms())
            .execute(writing.connection())
            .await?;
        Ok(writing.commit().await?)
    }

    pub async fn version(&self, owner: &Owner, id: &str) -> Result<Upload> {
        let query = sqlx::query_scalar(AssertSqlSafe(format!("SELECT files {} AND id = $3", self.versions_of(owner))))
            .bind(self.id)
            .bind(&owner.id)
            .bind(lookup(id));
        let noun = if owner.table == "sets" { "version" } else { "revision" };
        let files: String =
            query.fetch_optional(self.database.reader()).await?.ok_or_else(|| Error::not_found(noun, id))?;
        Ok(Upload {
            files: serde_json::from_str(&files).map_err(Error::internal)?,
            posture: owner.posture.clone().unwrap_or_default(),
        })
    }

    pub async fn versions(&self, owner: &Owner, paging: &Paging) -> Result<Page<Item>> {
        self.page_of_items(&format!("SELECT id, created_at {}", self.versions_of(owner)), &[self.id, &owner.id], paging)
            .await
    }

    /// It takes the workspace's id and the owner's.
    fn versions_of(&self, owner: &Owner) -> String {
        format!(
            "FROM versions v WHERE owner_id = $2 AND {}",
            if owner.workspace_id == self.id { "$1 <> ''" } else { DEPLOYED_FOR_GUEST }
        )
    }

    /// With its versions. Their chunks may be others' too, and stay.
    pub async fn delete(&self, owner: &Owner) -> Result<()> {
        self.require_own(owner)?;
        let mut writing = self.database.write().await?;
        for delete in [
            format!("DELETE FROM {} WHERE id = $1", owner.table),
            "DELETE FROM versions WHERE owner_id = $1".to_owned(),
        ] {
            sqlx::query(AssertSqlSafe(delete)).bind(&owner.id).execute(writing.connection()).await?;
        }
        Ok(writing.commit().await?)
    }
}
