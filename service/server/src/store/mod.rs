//! What is kept in SQL. All that belongs to a tenant is reached through a [`Workspace`],
//! whose every query names it, or starts from a row that was found in it.

mod chunks;
mod copy;
mod database;
mod deadline;
mod environments;
mod links;
mod marks;
mod members;
mod paging;
mod principals;
mod prune;
mod runs;
mod sets;
mod shares;
mod tokens;
mod users;
mod versions;
mod workspaces;

use itertools::Itertools;
use mockyard_spec::team::Role;
use sqlx::{Any, any::AnyArguments, query::Query};

pub use self::{
    database::{Database, Writing},
    environments::EnvironmentRow,
    links::{Link, LinkKind, NewLink},
    marks::Mark,
    paging::Paging,
    principals::{Principal, PrincipalLookup},
    runs::Cell,
    users::{Membership, User, UserLookup},
    versions::Owner,
    workspaces::QuotaSettings,
};
use crate::{
    auth::Actor,
    error::{Code, Error, Result},
};

#[derive(Clone)]
pub struct Store {
    database: Database,
}

#[derive(Clone, Copy)]
pub struct Workspace<'a> {
    database: &'a Database,
    pub id: &'a str,
    /// The only environment in reach; empty for all.
    only: &'a str,
}

impl Store {
    pub fn new(database: Database) -> Self {
        Self { database }
    }

    pub fn of<'a>(&'a self, actor: &'a Actor) -> Workspace<'a> {
        Workspace {
            database: &self.database,
            id: actor.workspace_id(),
            only: actor.principal.env_id.as_deref().unwrap_or_default(),
        }
    }

    /// For the operator, and for those who are just joining.
    pub fn as_operator<'a>(&'a self, id: &'a str) -> Workspace<'a> {
        Workspace { database: &self.database, id, only: "" }
    }

    async fn write(&self, query: Query<'_, Any, AnyArguments>) -> Result<u64> {
        self.as_operator("").write(query).await
    }

    /// A standby refuses this, though it changes nothing.
    pub async fn require_ready(&self) -> Result<()> {
        let check = if self.database.is_sqlite() { "SELECT 1" } else { "DELETE FROM settings WHERE name = ''" };
        sqlx::query(check).execute(self.database.reader()).await?;
        Ok(())
    }
}

impl Workspace<'_> {
    /// Returns how many rows it changed.
    async fn write(&self, query: Query<'_, Any, AnyArguments>) -> Result<u64> {
        let mut writing = self.database.write().await?;
        let done = query.execute(writing.connection()).await?;
        writing.commit().await?;
        Ok(done.rows_affected())
    }

    /// Every change to an environment or a set goes through this.
    pub fn require_own(&self, owner: &Owner) -> Result<()> {
        let shared =
            || Code::Forbidden.because(format!("`{}` is shared with this workspace for use, not for change", owner.id));
        if owner.workspace_id == self.id {
            Ok(())
        } else {
            Err(shared().hint("`mockyard deploy --new` makes a copy of your own"))
        }
    }
}

/// For `IN (…)`, which may not be empty.
fn placeholders(first: usize, count: usize) -> String {
    (first..first + count).map(|number| format!("${number}")).chain(["''".to_owned()]).join(", ")
}

/// `($1, $2), ($3, $4)`. Unquoted, both databases name the columns `column1` and so on.
pub fn rows_of(rows: usize, columns: usize) -> String {
    let row =
        |row: usize| format!("({})", (1..=columns).map(|column| format!("${}", row * columns + column)).join(", "));
    (0..rows).map(row).join(", ")
}

fn role(stored: &str) -> Result<Role> {
    stored.parse().map_err(Error::internal)
}

/// What to look an id up as. One that cannot be an id finds nothing; PostgreSQL would refuse a NUL in it.
fn lookup(id: &str) -> &str {
    if mockyard_spec::words::is_identifier(id) { id } else { "" }
}

fn timestamp(milliseconds: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}
