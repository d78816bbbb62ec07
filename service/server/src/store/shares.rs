//! Environments that other workspaces may use. A guest sees only what has been deployed.

use mockyard_spec::{api::Page, team::Share};

use super::{Owner, Paging, Workspace, lookup};
use crate::{
    error::{Error, Result},
    now_ms,
};

/// The environment `e` is the workspace `$1`'s or shared with it, and is `$2` unless that is empty.
pub(super) const IN_REACH: &str = "(e.workspace_id = $1 OR e.id IN (SELECT environment_id FROM shares WHERE workspace_id = $1)) AND ($2 = '' OR e.id = $2)";

/// The version `v` has been deployed in an environment that is shared with the workspace `$1`.
pub(super) const DEPLOYED_FOR_GUEST: &str =
    "EXISTS (SELECT 1 FROM shares h JOIN deployments d ON d.environment_id = h.environment_id
    WHERE h.workspace_id = $1 AND (d.revision_id = v.id OR d.sets LIKE '%' || v.id || '%'))";

/// The set `s` is needed to use a mock. Traces and documents are not, and hold customers' data.
pub(super) const FOR_GUESTS: &str = "s.kind IN ('scenario_set', 'eval_set', 'corpus')";

impl Workspace<'_> {
    /// An unknown workspace is refused, so that a slip shares with nobody in silence.
    pub async fn share(&self, environment: &Owner, guest: &str) -> Result<()> {
        self.require_own(environment)?;
        let insert = sqlx::query(
            "INSERT INTO shares (environment_id, workspace_id, created_at) SELECT $1, id, $3 FROM workspaces WHERE id = $2 AND id <> $4
            ON CONFLICT (environment_id, workspace_id) DO UPDATE SET created_at = shares.created_at",
        );
        match self.write(insert.bind(&environment.id).bind(lookup(guest)).bind(now_ms()).bind(self.id)).await? {
            0 => Err(Error::not_found("other workspace", guest)
                .hint("its members see its id on their Usage page, and with `mockyard whoami`")),
            _ => Ok(()),
        }
    }

    pub async fn unshare(&self, environment: &Owner, guest: &str) -> Result<()> {
        self.require_own(environment)?;
        let delete = sqlx::query("DELETE FROM shares WHERE environment_id = $1 AND workspace_id = $2");
        match self.write(delete.bind(&environment.id).bind(lookup(guest))).await? {
            0 => Err(Error::not_found("share with", guest)),
            _ => Ok(()),
        }
    }

    pub async fn shares(&self, environment: &Owner, paging: &Paging) -> Result<Page<Share>> {
        self.require_own(environment)?;
        let select = "SELECT id, created_at FROM (SELECT workspace_id AS id, created_at, environment_id FROM shares) AS guests WHERE environment_id = $1";
        let page = self.page_of_items(select, &[&environment.id], paging).await?;
        page.try_map(|guest| Ok(Share { workspace_id: guest.id, created_at: guest.created_at }))
    }

    pub async fn guests(&self, environment: &Owner) -> Result<Vec<String>> {
        let query =
            sqlx::query_scalar("SELECT workspace_id FROM shares WHERE environment_id = $1").bind(&environment.id);
        Ok(query.fetch_all(self.database.reader()).await?)
    }

    /// A chunk of an environment in reach, or of its sets.
    pub(super) async fn chunk_in_reach(&self, hash: &str) -> Result<Option<Vec<u8>>> {
        let query = sqlx::query_scalar(sqlx::AssertSqlSafe(format!(
            "SELECT c.content FROM environments e JOIN chunks c ON c.workspace_id = e.workspace_id AND c.hash = $3
            WHERE {IN_REACH} AND EXISTS (
                SELECT 1 FROM versions v WHERE v.owner_id IN (
                    SELECT e.id UNION SELECT s.id FROM set_uses u JOIN sets s ON s.id = u.set_id
                    WHERE u.environment_id = e.id AND (e.workspace_id = $1 OR {FOR_GUESTS})
                ) AND v.files LIKE '%' || c.hash || '%' AND (e.workspace_id = $1 OR {DEPLOYED_FOR_GUEST})
            ) LIMIT 1"
        )));
        Ok(query.bind(self.id).bind(self.only).bind(lookup(hash)).fetch_optional(self.database.reader()).await?)
    }
}
