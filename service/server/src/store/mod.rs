//! What is kept in SQL. All that belongs to a tenant is reached through a [`Workspace`],
//! whose every query names it.

mod chunks;
mod database;
mod environments;
mod sets;
mod workspaces;

use mockyard_spec::{json::Json, wire::Upload};
use sqlx::{Any, any::AnyArguments, query::Query};

pub use self::{
    database::{Database, Writing},
    environments::EnvironmentRow,
    sets::SetKind,
    workspaces::{Token, TokenLookup},
};
use crate::{
    auth::Actor,
    error::{Error, Result},
};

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

fn encode_files(upload: &Upload) -> String {
    Json::of(&upload.files).text().to_owned()
}

fn decode_files(files: &str) -> Result<Upload> {
    Ok(Upload { files: serde_json::from_str(files).map_err(Error::internal)? })
}
