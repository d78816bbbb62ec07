//! Who a token or a member is when it acts.

use mockyard_spec::team::Role;
use sqlx::AssertSqlSafe;

use super::{QuotaSettings, Store, lookup, role};
use crate::{error::Result, now_ms};

/// A token, or a member in the dashboard.
pub struct Principal {
    pub id: String,
    pub workspace_id: String,
    pub workspace_name: String,
    pub role: Role,
    /// The only environment that it can reach.
    pub env_id: Option<String>,
    /// Itself, or the member whom the token goes with.
    pub member_id: Option<String>,
    /// For the audit trail.
    pub label: String,
    pub quotas: QuotaSettings,
}

pub enum PrincipalLookup<'a> {
    /// A token's, or a member's.
    Id(&'a str),
    TokenHash(&'a str),
    Member {
        user_id: &'a str,
        workspace_id: &'a str,
    },
}

impl Store {
    pub async fn principal(&self, lookup_by: PrincipalLookup<'_>) -> Result<Option<Principal>> {
        match lookup_by {
            PrincipalLookup::Id(id) if id.starts_with("mem_") => self.member("m.id = $1", &[id]).await,
            PrincipalLookup::Id(id) => self.token("id", id).await,
            PrincipalLookup::TokenHash(hash) => self.token("hash", hash).await,
            PrincipalLookup::Member { user_id, workspace_id } => {
                self.member("m.user_id = $1 AND w.id = $2", &[user_id, lookup(workspace_id)]).await
            }
        }
    }

    async fn member(&self, condition: &str, values: &[&str]) -> Result<Option<Principal>> {
        let query = sqlx::query_as(AssertSqlSafe(format!(
            "SELECT m.id, m.role, u.email, w.id, w.name, w.is_first, w.quotas
            FROM members m JOIN users u ON u.id = m.user_id JOIN workspaces w ON w.id = m.workspace_id WHERE {condition}"
        )));
        let row: Option<(String, String, String, String, String, i64, String)> =
            values.iter().fold(query, |query, value| query.bind(*value)).fetch_optional(self.database.reader()).await?;
        let Some((id, own_role, label, workspace_id, workspace_name, is_first, quotas)) = row else { return Ok(None) };
        let (role, quotas) = (role(&own_role)?, QuotaSettings::read(is_first, &quotas)?);
        Ok(Some(Principal {
            member_id: Some(id.clone()),
            id,
            workspace_id,
            workspace_name,
            role,
            env_id: None,
            label,
            quotas,
        }))
    }

    /// Also notes its use.
    async fn token(&self, column: &str, value: &str) -> Result<Option<Principal>> {
        type Text = Option<String>;
        type Columns = (String, String, String, Text, Option<i64>, Text, Text, Text, String, String, i64, String);
        let query = sqlx::query_as(AssertSqlSafe(format!(
            "SELECT t.id, t.name, t.role, t.environment_id, t.last_used_at, m.id, m.role, u.email, w.id, w.name, w.is_first, w.quotas
            FROM tokens t JOIN workspaces w ON w.id = t.workspace_id
            LEFT JOIN members m ON m.id = t.member_id LEFT JOIN users u ON u.id = m.user_id
            WHERE t.{column} = $1 AND (t.expires_at IS NULL OR t.expires_at > $2)"
        )));
        let row: Option<Columns> = query.bind(value).bind(now_ms()).fetch_optional(self.database.reader()).await?;
        let Some((
            id,
            name,
            own_role,
            env_id,
            used_at,
            member_id,
            member_role,
            email,
            workspace_id,
            workspace_name,
            is_first,
            quotas,
        )) = row
        else {
            return Ok(None);
        };
        if used_at.is_none_or(|used_at| now_ms() - used_at > 60_000) {
            self.write(sqlx::query("UPDATE tokens SET last_used_at = $1 WHERE id = $2").bind(now_ms()).bind(&id))
                .await?;
        }
        let role = role(&own_role)?.min(member_role.as_deref().map_or(Ok(Role::Owner), role)?);
        let label =
            email.map_or_else(|| format!("the token “{name}”"), |email| format!("{email}, with the token “{name}”"));
        Ok(Some(Principal {
            id,
            workspace_id,
            workspace_name,
            role,
            env_id,
            member_id,
            label,
            quotas: QuotaSettings::read(is_first, &quotas)?,
        }))
    }
}
