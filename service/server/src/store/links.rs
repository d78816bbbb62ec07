//! One-time links into a workspace. Only the hashes of their keys are kept.

use std::time::Duration;

use mockyard_spec::{
    api::Page,
    team::{Invitation, Role},
};

use super::{Paging, Principal, Store, Workspace, lookup, role, timestamp};
use crate::{
    error::{Error, Result},
    now_ms, random_id,
    sessions::{decode, encode},
};

#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkKind {
    Invitation,
    /// Sets the password of its address's account.
    Recovery,
    /// Signs in as its address, with no password.
    Entry,
}

pub struct NewLink<'a> {
    pub kind: LinkKind,
    pub role: Role,
    pub email: Option<&'a str>,
    /// It ends with their membership, or their token.
    pub made_by: Option<&'a Principal>,
}

pub struct Link {
    pub id: String,
    pub kind: LinkKind,
    pub role: Role,
    pub email: Option<String>,
    pub workspace_id: String,
    pub workspace_name: String,
}

impl Workspace<'_> {
    pub async fn create_link(&self, hash: &str, new: NewLink<'_>, life: Duration) -> Result<Invitation> {
        let (id, expires_at) = (random_id("inv", 16), now_ms() + life.as_millis() as i64);
        let insert = sqlx::query(
            "INSERT INTO links (id, workspace_id, hash, kind, role, email, made_by, made_with, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
        );
        let insert = insert.bind(&id).bind(self.id).bind(hash).bind(encode(&new.kind)).bind(new.role.to_string());
        let member_id = new.made_by.and_then(|maker| maker.member_id.as_deref());
        let token_id = new.made_by.map(|maker| maker.id.as_str()).filter(|id| Some(*id) != member_id);
        self.write(insert.bind(new.email).bind(member_id).bind(token_id).bind(expires_at)).await?;
        Ok(Invitation {
            invitation_id: id,
            role: new.role,
            email: new.email.map(str::to_owned),
            expires_at: timestamp(expires_at),
            url: None,
        })
    }

    /// Every unused link, since each lets someone in.
    pub async fn invitations(&self, paging: &Paging) -> Result<Page<Invitation>> {
        type Columns = (String, String, Option<String>, i64);
        let select =
            "SELECT id, role, email, expires_at FROM links WHERE workspace_id = $1 AND expires_at > CAST($2 AS BIGINT)";
        let now = now_ms().to_string();
        let page =
            self.page(select, &[self.id, &now], ["expires_at", "id"], |row: &Columns| (row.3, &row.0), paging).await?;
        page.try_map(|(invitation_id, given, email, ends)| {
            Ok(Invitation { invitation_id, role: role(&given)?, email, expires_at: timestamp(ends), url: None })
        })
    }

    pub async fn delete_link(&self, id: &str) -> Result<()> {
        match self
            .write(sqlx::query("DELETE FROM links WHERE workspace_id = $1 AND id = $2").bind(self.id).bind(lookup(id)))
            .await?
        {
            0 => Err(Error::not_found("invitation", id)),
            _ => Ok(()),
        }
    }
}

impl Store {
    pub async fn link(&self, hash: &str) -> Result<Option<Link>> {
        let query = sqlx::query_as(
            "SELECT l.id, l.kind, l.role, l.email, w.id, w.name FROM links l JOIN workspaces w ON w.id = l.workspace_id
            WHERE l.hash = $1 AND l.expires_at > $2",
        );
        let row: Option<(String, String, String, Option<String>, String, String)> =
            query.bind(hash).bind(now_ms()).fetch_optional(self.database.reader()).await?;
        let Some((id, kind, given, email, workspace_id, workspace_name)) = row else { return Ok(None) };
        Ok(Some(Link { id, kind: decode(&kind)?, role: role(&given)?, email, workspace_id, workspace_name }))
    }
}
