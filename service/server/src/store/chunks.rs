//! Uploaded content, by hash within its workspace.

use bytes::Bytes;
use mockyard_spec::{
    files::{self, Files},
    limits,
    wire::Upload,
    words,
};

use super::Workspace;
use crate::{
    error::{Code, Error, Result},
    now_ms,
};

impl Workspace<'_> {
    pub async fn chunk_size(&self, hash: &str) -> Result<Option<usize>> {
        if !words::is_identifier(hash) {
            return Ok(None);
        }
        let query = sqlx::query_scalar("SELECT size FROM chunks WHERE workspace_id = $1 AND hash = $2")
            .bind(self.id)
            .bind(hash);
        Ok(query.fetch_optional(&self.database.pool).await?.map(|size: i64| size as usize))
    }

    pub async fn add_chunk(&self, hash: &str, content: &[u8]) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO chunks (workspace_id, hash, size, created_at, content) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
        );
        self.write(query.bind(self.id).bind(hash).bind(content.len() as i64).bind(now_ms()).bind(content)).await
    }

    /// Puts the files together, once it is known that they are all here and within the limits.
    pub async fn files(&self, upload: &Upload) -> Result<Files> {
        let most_chunks = limits::REVISION_FILES + limits::REVISION_BYTES / limits::CHUNK_BYTES;
        if upload.files.len() > limits::REVISION_FILES || upload.files.values().flatten().count() > most_chunks {
            return Err(Code::TooLarge
                .because(format!("an upload may have {} files in {most_chunks} chunks", limits::REVISION_FILES)));
        }
        if let Some(path) = upload.files.keys().find(|path| files::inner_path(path).as_ref() != Some(path)) {
            return Err(Error::invalid(format!("`{}` is not a plain relative path", words::clip(path, 200))));
        }
        let mut total = 0;
        for hash in upload.files.values().flatten() {
            total += self.chunk_size(hash).await?.ok_or_else(|| {
                Error::invalid(format!("the chunk `{}` has not been uploaded", words::clip(hash, 70)))
            })?;
        }
        if total > limits::REVISION_BYTES {
            return Err(
                Code::TooLarge.because(format!("the files take more than {}", limits::size(limits::REVISION_BYTES)))
            );
        }

        let mut files = Files::default();
        for (path, hashes) in &upload.files {
            let mut content = Vec::new();
            for hash in hashes {
                let query = sqlx::query_scalar("SELECT content FROM chunks WHERE workspace_id = $1 AND hash = $2")
                    .bind(self.id)
                    .bind(hash);
                content.append(&mut query.fetch_one(&self.database.pool).await?);
            }
            files.0.insert(path.clone(), Bytes::from(content));
        }
        Ok(files)
    }
}
