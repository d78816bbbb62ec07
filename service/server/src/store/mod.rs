//! What is kept in SQL. All that belongs to a tenant is reached through a [`Workspace`],
//! whose every query names it, or starts from a row that was found in it.

mod chunks;
mod database;
mod environments;
mod paging;
mod runs;
mod sets;
mod versions;
mod workspaces;

use sqlx::{Any, any::AnyArguments, query::Query};

pub use self::{
    database::{Database, Writing},
    environments::EnvironmentRow,
    paging::Paging,
    versions::Owner,
    workspaces::{Token, TokenLookup},
};
use crate::{auth::Actor, error::Result};

pub struct Store {
    database: Database,
}

#[derive(Clone, Copy)]
pub struct Workspace<'a> {
    database: &'a Database,
    pub id: &'a str,
}

impl Store {
    pub fn new(database: Database) -> Self {
        Self { database }
    }

    pub fn of<'a>(&'a self, actor: &'a Actor) -> Workspace<'a> {
        Workspace { database: &self.database, id: actor.workspace_id() }
    }

    pub async fn ping(&self) -> Result<()> {
        sqlx::query("SELECT 1").execute(&self.database.pool).await?;
        Ok(())
    }
}

impl Workspace<'_> {
    async fn write(&self, query: Query<'_, Any, AnyArguments>) -> Result<()> {
        let mut writing = self.database.write().await?;
        query.execute(writing.connection()).await?;
        Ok(writing.commit().await?)
    }
}

/// What to look an id up as. One that cannot be an id finds nothing; PostgreSQL would refuse a NUL in it.
fn lookup(id: &str) -> &str {
    if mockyard_spec::words::is_identifier(id) { id } else { "" }
}

fn timestamp(milliseconds: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}
