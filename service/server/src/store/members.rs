//! A workspace's members.

use mockyard_spec::{
    api::Page,
    team::{Member, Role},
};
use sqlx::AssertSqlSafe;

use super::{Paging, Workspace, lookup, role, timestamp};
use crate::error::{Code, Error, Result};

const MEMBERS: &str = "SELECT m.id, u.email, m.role, m.created_at FROM members m JOIN users u ON u.id = m.user_id WHERE m.workspace_id = $1";
type Columns = (String, String, String, i64);

fn member((member_id, email, own_role, created_at): Columns) -> Result<Member> {
    Ok(Member { member_id, email, role: role(&own_role)?, created_at: timestamp(created_at) })
}

impl Workspace<'_> {
    pub async fn members(&self, paging: &Paging) -> Result<Page<Member>> {
        self.page(MEMBERS, &[self.id], ["m.created_at", "m.id"], |row: &Columns| (row.3, &row.0), paging)
            .await?
            .try_map(member)
    }

    pub async fn member(&self, id: &str) -> Result<Member> {
        let query = sqlx::query_as(AssertSqlSafe(format!("{MEMBERS} AND m.id = $2"))).bind(self.id).bind(lookup(id));
        member(query.fetch_optional(self.database.reader()).await?.ok_or_else(|| Error::not_found("member", id))?)
    }

    /// With no role, the member is removed, and their tokens go too. Their unused invitations go either way.
    pub async fn set_role(&self, member: &Member, role: Option<Role>) -> Result<()> {
        let mut writing = self.database.write().await?;
        // Locks the workspace's row, so that two owners cannot each remove the other.
        sqlx::query("UPDATE workspaces SET name = name WHERE id = $1")
            .bind(self.id)
            .execute(writing.connection())
            .await?;
        let change = match role {
            Some(role) => {
                sqlx::query("UPDATE members SET role = $2 WHERE id = $1").bind(&member.member_id).bind(role.to_string())
            }
            None => sqlx::query("DELETE FROM members WHERE id = $1").bind(&member.member_id),
        };
        change.execute(writing.connection()).await?;
        if role != Some(Role::Owner) {
            sqlx::query("DELETE FROM links WHERE made_by = $1")
                .bind(&member.member_id)
                .execute(writing.connection())
                .await?;
        }
        let owners =
            sqlx::query_scalar::<_, i64>("SELECT COUNT(*) FROM members WHERE workspace_id = $1 AND role = 'owner'");
        if member.role == Role::Owner && owners.bind(self.id).fetch_one(writing.connection()).await? == 0 {
            return Err(Code::LastOwner
                .because(format!("{} is the last owner", member.email))
                .hint("make someone else an owner first"));
        }
        Ok(writing.commit().await?)
    }
}
