//! API tokens, and who a token or a member is when it acts.

use mockyard_spec::{
    api::Page,
    team::{ApiToken, NewToken, Role},
};
use sqlx::AssertSqlSafe;

use super::{Paging, QuotaSettings, Store, Workspace, lookup, role, timestamp};
use crate::{
    error::{Error, Result},
    now_ms, random_id,
};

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

const TOKENS: &str =
    "SELECT t.id, t.name, t.role, t.environment_id, u.email, t.created_at, t.expires_at, t.last_used_at
    FROM tokens t LEFT JOIN members m ON m.id = t.member_id LEFT JOIN users u ON u.id = m.user_id
    WHERE t.workspace_id = $1 AND ($2 = '' OR t.member_id = $2)";
type TokenColumns = (String, String, String, Option<String>, Option<String>, i64, Option<i64>, Option<i64>);

fn token(
    (token_id, name, own_role, env_id, member, created_at, expires_at, used_at): TokenColumns,
) -> Result<ApiToken> {
    let (created_at, expires_at, last_used_at) =
        (timestamp(created_at), expires_at.map(timestamp), used_at.map(timestamp));
    Ok(ApiToken {
        token_id,
        name,
        role: role(&own_role)?,
        env_id,
        member,
        created_at,
        expires_at,
        last_used_at,
        token: None,
    })
}

impl Workspace<'_> {
    pub async fn create_token(
        &self,
        hash: &str,
        new: &NewToken,
        member_id: Option<&str>,
        expires_at: Option<i64>,
    ) -> Result<ApiToken> {
        let id = random_id("tok", 16);
        let insert = sqlx::query(
            "INSERT INTO tokens (id, workspace_id, hash, name, role, environment_id, member_id, expires_at, created_at)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING",
        );
        let insert = insert
            .bind(&id)
            .bind(self.id)
            .bind(hash)
            .bind(&new.name)
            .bind(new.role.to_string())
            .bind(new.env_id.as_deref());
        match self.write(insert.bind(member_id).bind(expires_at).bind(now_ms())).await? {
            0 => Err(Error::invalid("this login has already been approved")),
            _ => self.token(&id, None).await,
        }
    }

    /// With `of_member`, only one of that member's own.
    pub async fn token(&self, id: &str, of_member: Option<&str>) -> Result<ApiToken> {
        let query = sqlx::query_as(AssertSqlSafe(format!("{TOKENS} AND t.id = $3")));
        let query = query.bind(self.id).bind(of_member.unwrap_or_default()).bind(lookup(id));
        token(query.fetch_optional(self.database.reader()).await?.ok_or_else(|| Error::not_found("token", id))?)
    }

    pub async fn tokens(&self, of_member: Option<&str>, paging: &Paging) -> Result<Page<ApiToken>> {
        let values = [self.id, of_member.unwrap_or_default()];
        self.page(TOKENS, &values, ["t.created_at", "t.id"], |row: &TokenColumns| (row.5, &row.0), paging)
            .await?
            .try_map(token)
    }

    pub async fn delete_token(&self, token: &ApiToken) -> Result<()> {
        self.write(sqlx::query("DELETE FROM tokens WHERE id = $1").bind(&token.token_id)).await.map(drop)
    }
}
