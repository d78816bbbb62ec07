//! Uploaded content, by hash within its workspace.

use std::collections::HashMap;

use bytes::Bytes;
use mockyard_spec::{
    api::Upload,
    files::{self, Files},
    limits, words,
};
use sqlx::AssertSqlSafe;

use super::{Owner, Workspace, lookup};
use crate::{
    error::{Code, Error, Result},
    now_ms,
};

impl Workspace<'_> {
    /// The sizes of those that are stored, which are then kept for the upload that asks.
    pub async fn chunk_sizes(&self, hashes: &[&str]) -> Result<HashMap<String, i64>> {
        if hashes.len() > limits::UPLOAD_CHUNKS {
            return Err(Code::TooLarge.because(format!("an upload may have {} chunks", limits::UPLOAD_CHUNKS)));
        }
        let mut sizes = HashMap::new();
        for batch in hashes.chunks(500) {
            let places = super::placeholders(2, batch.len());
            let query = sqlx::query_as(AssertSqlSafe(format!(
                "SELECT hash, size, unused_since FROM chunks WHERE workspace_id = $1 AND hash IN ({places})"
            )));
            let query =
                batch.iter().fold(query.persistent(false).bind(self.id), |query, hash| query.bind(lookup(hash)));
            let stored: Vec<(String, i64, Option<i64>)> = query.fetch_all(self.database.reader()).await?;
            for (hash, size, unused_since) in stored {
                if unused_since.is_some() {
                    self.note_unused(&hash, None).await?;
                }
                sizes.insert(hash, size);
            }
        }
        Ok(sizes)
    }

    pub async fn add_chunk(&self, hash: &str, content: &[u8]) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO chunks (workspace_id, hash, size, created_at, content) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
        );
        self.write(query.bind(self.id).bind(hash).bind(content.len() as i64).bind(now_ms()).bind(content))
            .await
            .map(drop)
    }

    /// Any of the workspace's, for a token that is not confined; otherwise, only part of an environment in reach.
    pub async fn chunk(&self, hash: &str) -> Result<Vec<u8>> {
        match if self.only.is_empty() { self.own_chunk(hash).await? } else { None } {
            Some(content) => Ok(content),
            None => self.chunk_in_reach(hash).await?.ok_or_else(|| Error::not_found("chunk", hash)),
        }
    }

    async fn own_chunk(&self, hash: &str) -> Result<Option<Vec<u8>>> {
        let query = sqlx::query_scalar("SELECT content FROM chunks WHERE workspace_id = $1 AND hash = $2");
        Ok(query.bind(self.id).bind(lookup(hash)).fetch_optional(self.database.reader()).await?)
    }

    /// A version's files, from the workspace that owns it.
    pub async fn stored_files(&self, owner: &Owner, id: &str) -> Result<Files> {
        Workspace { id: &owner.workspace_id, ..*self }.files(&self.version(owner, id).await?).await
    }

    /// Puts the files together, once it is known that they are all here and within the limits.
    pub async fn files(&self, upload: &Upload) -> Result<Files> {
        if upload.files.len() > limits::UPLOAD_FILES {
            return Err(Code::TooLarge.because(format!("an upload may have {} files", limits::UPLOAD_FILES)));
        }
        if let Some(path) = upload.files.keys().find(|path| files::inner_path(path).as_ref() != Some(path)) {
            return Err(Error::invalid(format!("`{}` is not a plain relative path", words::clip(path, 200))));
        }
        let hashes: Vec<&str> = upload.files.values().flatten().map(String::as_str).collect();
        let sizes = self.chunk_sizes(&hashes).await?;
        let size = |hash: &&str| {
            sizes
                .get(*hash)
                .ok_or_else(|| Error::invalid(format!("the chunk `{}` has not been uploaded", words::clip(hash, 70))))
        };
        if hashes.iter().map(size).sum::<Result<i64>>()? > limits::REVISION_BYTES as i64 {
            return Err(
                Code::TooLarge.because(format!("the files take more than {}", limits::size(limits::REVISION_BYTES)))
            );
        }

        let mut files = Files::default();
        for (path, hashes) in &upload.files {
            let mut content = Vec::new();
            for hash in hashes {
                content.append(&mut self.own_chunk(hash).await?.ok_or_else(|| Error::not_found("chunk", hash))?);
            }
            files.0.insert(path.clone(), Bytes::from(content));
        }
        Ok(files)
    }
}
