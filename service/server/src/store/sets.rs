//! Sets of files stored by id, each with immutable versions.

use mockyard_spec::{
    wire::{SetVersion, Upload},
    words,
};

use super::{Workspace, decode_files, encode_files};
use crate::{
    error::{Error, Result},
    now_ms, random_id,
};

#[derive(Clone, Copy)]
pub struct SetKind {
    name: &'static str,
    id_prefix: &'static str,
}

impl SetKind {
    pub const SCENARIOS: Self = Self { name: "scenario set", id_prefix: "scn" };
}

impl Workspace<'_> {
    pub async fn create_set(&self, kind: SetKind) -> Result<String> {
        let id = random_id(kind.id_prefix, 16);
        let query = sqlx::query("INSERT INTO sets (id, workspace_id, kind, created_at) VALUES ($1, $2, $3, $4)");
        self.write(query.bind(&id).bind(self.id).bind(kind.name).bind(now_ms())).await?;
        Ok(id)
    }

    pub async fn add_version(&self, kind: SetKind, version: &SetVersion, upload: &Upload) -> Result<()> {
        self.require_set(kind, &version.set_id).await?;
        let query = sqlx::query(
            "INSERT INTO set_versions (set_id, id, files, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        );
        self.write(query.bind(&version.set_id).bind(&version.version).bind(encode_files(upload)).bind(now_ms())).await
    }

    pub async fn version(&self, kind: SetKind, SetVersion { set_id, version }: &SetVersion) -> Result<Upload> {
        self.require_set(kind, set_id).await?;
        let unknown = || Error::not_found("version", version);
        let query = sqlx::query_scalar("SELECT files FROM set_versions WHERE set_id = $1 AND id = $2").bind(set_id);
        let query = query.bind(words::is_identifier(version).then_some(version).ok_or_else(unknown)?);
        let files: String = query.fetch_optional(&self.database.pool).await?.ok_or_else(unknown)?;
        decode_files(&files)
    }

    async fn require_set(&self, kind: SetKind, id: &str) -> Result<()> {
        let unknown = || Error::not_found(kind.name, id);
        let query = sqlx::query("SELECT id FROM sets WHERE id = $1 AND workspace_id = $2 AND kind = $3");
        let query =
            query.bind(words::is_identifier(id).then_some(id).ok_or_else(unknown)?).bind(self.id).bind(kind.name);
        query.fetch_optional(&self.database.pool).await?.map(drop).ok_or_else(unknown)
    }
}
