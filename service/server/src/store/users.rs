//! Accounts, which belong to no workspace, and their sign-ins.

use std::time::Duration;

use mockyard_spec::team::Role;
use sqlx::AssertSqlSafe;

use super::{Link, LinkKind, Store, Writing, role};
use crate::{
    error::{Error, Result},
    now_ms, random_id,
};

#[derive(Clone)]
pub struct User {
    pub id: String,
    pub email: String,
    pub(crate) password_hash: Option<String>,
    /// The provider's issuer and subject.
    pub(crate) oidc_subject: Option<String>,
}

pub enum UserLookup<'a> {
    Email(&'a str),
    OidcSubject(&'a str),
    SignIn(&'a str),
}

pub struct Membership {
    pub workspace_id: String,
    pub name: String,
    pub role: Role,
}

impl User {
    /// One that is not stored yet.
    pub(crate) fn new(email: String, password_hash: Option<String>, oidc_subject: Option<String>) -> Self {
        Self { id: random_id("usr", 16), email, password_hash, oidc_subject }
    }

    pub fn has_password(&self) -> bool {
        self.password_hash.is_some()
    }

    pub fn has_single_sign_on(&self) -> bool {
        self.oidc_subject.is_some()
    }
}

async fn save(writing: &mut Writing, user: &User) -> Result<()> {
    let save = sqlx::query(
        "INSERT INTO users (id, email, password_hash, oidc_subject, created_at) VALUES ($1, $2, $3, $4, $5)
        ON CONFLICT (id) DO UPDATE SET password_hash = $3, oidc_subject = $4",
    );
    let save =
        save.bind(&user.id).bind(&user.email).bind(user.password_hash.as_deref()).bind(user.oidc_subject.as_deref());
    match save.bind(now_ms()).execute(writing.connection()).await {
        Err(sqlx::Error::Database(cause)) if cause.is_unique_violation() => Err(Error::account_exists(&user.email)),
        saved => Ok(saved.map(drop)?),
    }
}

/// A member's role is never lowered this way.
async fn admit(writing: &mut Writing, user: &User, workspace_id: &str, given: Role) -> Result<()> {
    let held = sqlx::query_scalar::<_, String>("SELECT role FROM members WHERE workspace_id = $1 AND user_id = $2");
    let held = held.bind(workspace_id).bind(&user.id).fetch_optional(writing.connection()).await?;
    let insert = sqlx::query(
        "INSERT INTO members (id, workspace_id, user_id, role, created_at) VALUES ($1, $2, $3, $4, $5)
        ON CONFLICT (workspace_id, user_id) DO UPDATE SET role = $4",
    );
    let given = given.max(held.as_deref().map_or(Ok(given), role)?).to_string();
    insert
        .bind(random_id("mem", 16))
        .bind(workspace_id)
        .bind(&user.id)
        .bind(given)
        .bind(now_ms())
        .execute(writing.connection())
        .await?;
    Ok(())
}

async fn sign_out_everywhere(writing: &mut Writing, user: &User) -> Result<()> {
    sqlx::query("DELETE FROM sign_ins WHERE user_id = $1").bind(&user.id).execute(writing.connection()).await?;
    Ok(())
}

impl Store {
    pub async fn user(&self, lookup: UserLookup<'_>) -> Result<Option<User>> {
        let (condition, value) = match lookup {
            UserLookup::Email(email) => ("email = $1", email),
            UserLookup::OidcSubject(subject) => ("oidc_subject = $1", subject),
            UserLookup::SignIn(id) => ("id = (SELECT user_id FROM sign_ins WHERE id = $1)", id),
        };
        let query = sqlx::query_as(AssertSqlSafe(format!(
            "SELECT id, email, password_hash, oidc_subject FROM users WHERE {condition}"
        )));
        let row = query.bind(value).fetch_optional(self.database.reader()).await?;
        Ok(row.map(|(id, email, password_hash, oidc_subject)| User { id, email, password_hash, oidc_subject }))
    }

    /// Stores an account, or its new credentials, and ends its sign-ins.
    pub async fn save_user(&self, user: &User) -> Result<()> {
        let mut writing = self.database.write().await?;
        save(&mut writing, user).await?;
        sign_out_everywhere(&mut writing, user).await?;
        Ok(writing.commit().await?)
    }

    pub async fn add_owner(&self, user: &User, workspace_id: &str) -> Result<()> {
        let mut writing = self.database.write().await?;
        admit(&mut writing, user, workspace_id, Role::Owner).await?;
        Ok(writing.commit().await?)
    }

    /// Uses the link up, stores the account and admits it, all or nothing. `false` if someone else was quicker.
    pub async fn join(&self, link: &Link, user: &User) -> Result<bool> {
        let mut writing = self.database.write().await?;
        if sqlx::query("DELETE FROM links WHERE id = $1")
            .bind(&link.id)
            .execute(writing.connection())
            .await?
            .rows_affected()
            == 0
        {
            return Ok(false);
        }
        save(&mut writing, user).await?;
        admit(&mut writing, user, &link.workspace_id, link.role).await?;
        if link.kind == LinkKind::Recovery {
            // Whoever held the account before keeps nothing of it.
            sign_out_everywhere(&mut writing, user).await?;
            for delete in [
                "DELETE FROM tokens WHERE member_id IN (SELECT id FROM members WHERE user_id = $1)",
                "DELETE FROM links WHERE made_by IN (SELECT id FROM members WHERE user_id = $1)
                OR (kind = '\"recovery\"' AND email = (SELECT email FROM users WHERE id = $1))",
            ] {
                sqlx::query(delete).bind(&user.id).execute(writing.connection()).await?;
            }
        }
        writing.commit().await?;
        Ok(true)
    }

    pub async fn memberships(&self, user: &User) -> Result<Vec<Membership>> {
        let query = sqlx::query_as(
            "SELECT w.id, w.name, m.role FROM members m JOIN workspaces w ON w.id = m.workspace_id WHERE m.user_id = $1 ORDER BY m.created_at",
        );
        let rows: Vec<(String, String, String)> = query.bind(&user.id).fetch_all(self.database.reader()).await?;
        rows.into_iter()
            .map(|(workspace_id, name, held)| Ok(Membership { workspace_id, name, role: role(&held)? }))
            .collect()
    }

    pub async fn create_sign_in(&self, user: &User, expires_at: i64) -> Result<String> {
        let id = random_id("sin", 26);
        let insert = sqlx::query("INSERT INTO sign_ins (id, user_id, expires_at) VALUES ($1, $2, $3)");
        self.write(insert.bind(&id).bind(&user.id).bind(expires_at)).await.map(|_| id.clone())
    }

    pub async fn delete_sign_in(&self, id: &str) -> Result<()> {
        self.write(sqlx::query("DELETE FROM sign_ins WHERE id = $1").bind(id)).await.map(drop)
    }

    /// Counts a try at this address's password, before it is checked, so that tries made at once count too.
    /// Returns how many there have been since `window` began.
    pub async fn count_try(&self, email: &str, window: Duration) -> Result<u64> {
        let mut writing = self.database.write().await?;
        sqlx::query("DELETE FROM password_tries WHERE email = $1 AND expires_at <= $2")
            .bind(email)
            .bind(now_ms())
            .execute(writing.connection())
            .await?;
        let count = sqlx::query_scalar::<_, i64>(
            "INSERT INTO password_tries (email, tries, expires_at) VALUES ($1, 1, $2)
            ON CONFLICT (email) DO UPDATE SET tries = password_tries.tries + 1 RETURNING tries",
        );
        let tries =
            count.bind(email).bind(now_ms() + window.as_millis() as i64).fetch_all(writing.connection()).await?;
        writing.commit().await?;
        Ok(tries.into_iter().sum::<i64>() as u64)
    }

    pub async fn forget_tries(&self, email: &str) -> Result<()> {
        self.write(sqlx::query("DELETE FROM password_tries WHERE email = $1").bind(email)).await.map(drop)
    }
}
