//! What the operator does from the command line, directly in the store.

mod backup;

use std::collections::BTreeMap;

use mockyard_spec::team::{Quotas, Role};
use serde::Serialize;

pub use self::backup::{Copied, restore};
use crate::{
    auth,
    error::{Error, Result},
    ops::{self, links},
    quotas,
    retention::{self, Pruned},
    service::{SQLITE_FILE, Settings, open_database, open_log},
    store::{Database, LinkKind, NewLink, Store, Workspace},
};

const OPERATOR: &str = "the operator";

pub struct Operator {
    database: Database,
    store: Store,
    settings: Settings,
}

#[derive(Serialize)]
pub struct Listed {
    pub workspace_id: String,
    pub name: String,
    pub quotas: Quotas,
}

impl Operator {
    pub async fn open(settings: &Settings) -> anyhow::Result<Self> {
        // A new store would be one that no service uses.
        let exists = settings.database_url.is_some() || settings.data_dir.join(SQLITE_FILE).exists();
        anyhow::ensure!(
            exists,
            "there is no store in {}; give the service's `--data-dir` or `--database-url`",
            settings.data_dir.display()
        );
        let database = open_database(settings).await?;
        Ok(Self { store: Store::new(database.clone()), database, settings: settings.clone() })
    }

    pub async fn prune(&self) -> anyhow::Result<Pruned> {
        let log = open_log(&self.settings, &self.database).await?;
        Ok(retention::prune(&self.store, &*log, self.settings.retention).await?)
    }

    /// Its id, its owner's token, and the path of its owner's invitation.
    pub async fn create_workspace(&self, name: &str) -> Result<(String, String, String)> {
        let token = auth::new_token();
        let id = self
            .store
            .create_workspace(ops::label("a workspace's name", name)?, Some(&auth::hash(&token)), false)
            .await?;
        let id = id.ok_or_else(|| Error::internal("the workspace was not created"))?;
        let workspace = self.store.as_operator(&id);
        workspace.note(OPERATOR, "workspace.create", &id, name).await?;
        let invitation = first_invitation(workspace).await?;
        Ok((id, token, invitation))
    }

    pub async fn workspaces(&self) -> Result<Vec<Listed>> {
        let listed = |(workspace_id, name, own)| Listed {
            workspace_id,
            name,
            quotas: quotas::in_force(&own, self.settings.max_sessions),
        };
        Ok(self.store.workspaces().await?.into_iter().map(listed).collect())
    }

    async fn find(&self, name_or_id: &str) -> Result<Listed> {
        let mut named = self.workspaces().await?;
        named.retain(|listed| listed.workspace_id == name_or_id || listed.name == name_or_id);
        let unclear = |count| {
            Error::invalid(format!("{count} workspaces are called `{name_or_id}`"))
                .hint("`mockyard workspace list` shows their ids")
        };
        named
            .pop()
            .ok_or_else(|| unclear(0))
            .and_then(|found| if named.is_empty() { Ok(found) } else { Err(unclear(named.len() + 1)) })
    }

    /// The path of a link that sets this address's password, and gives it at least `role`.
    pub async fn recover(&self, workspace: &str, email: &str, role: Role) -> Result<String> {
        let (id, email) = (self.find(workspace).await?.workspace_id, ops::email(email)?);
        let workspace = self.store.as_operator(&id);
        let link = NewLink { kind: LinkKind::Recovery, role, email: Some(&email), made_by: None };
        let (made, path) = links::make(workspace, link).await?;
        workspace.note(OPERATOR, "member.recover", &made.invitation_id, &email).await?;
        Ok(path)
    }

    /// `changes` are by the names of [`Quotas`].
    pub async fn set_quotas(&self, workspace: &str, changes: BTreeMap<String, Option<u64>>) -> Result<Listed> {
        let id = self.find(workspace).await?.workspace_id;
        if !changes.is_empty() {
            let (workspace, detail) = (self.store.as_operator(&id), serde_json::json!(changes).to_string());
            workspace.set_quotas(changes).await?;
            workspace.note(OPERATOR, "workspace.quotas", &id, &detail).await?;
        }
        self.find(&id).await
    }
}

pub(crate) async fn first_invitation(workspace: Workspace<'_>) -> Result<String> {
    Ok(links::make(workspace, NewLink { kind: LinkKind::Invitation, role: Role::Owner, email: None, made_by: None })
        .await?
        .1)
}
