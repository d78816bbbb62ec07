//! API tokens.

use mockyard_spec::{
    api::Page,
    team::{ApiToken, NewToken},
};
use sqlx::AssertSqlSafe;

use super::{Paging, Workspace, lookup, role, timestamp};
use crate::{
    error::{Error, Result},
    now_ms, random_id,
};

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
