//! A backup is a SQLite store of its own, so the migrations that upgrade a store upgrade a backup too.

use std::{
    fs::{File, Permissions},
    io::{self, Read},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::Context;
use mockyard_spec::failure::Failure;
use serde::Serialize;
use tempfile::{TempDir, TempPath};

use super::Operator;
use crate::{
    error::Result,
    log::{Commit, Created, Creation, Key, SessionLog, SqlLog},
    service::{Settings, open_database, open_log},
    sessions::{Head, Header, decode},
    store::{Database, Store},
};

#[derive(Serialize)]
pub struct Copied {
    pub workspaces: usize,
    pub sessions: usize,
}

/// A finished backup, which is deleted unless it is moved.
pub struct Backup {
    pub file: TempPath,
    _folder: TempDir,
}

impl Backup {
    /// In a folder of its own, which also takes SQLite's files beside it.
    fn start(within: &Path) -> anyhow::Result<Self> {
        let folder =
            tempfile::Builder::new().prefix(".mockyard-").permissions(Permissions::from_mode(0o700)).tempdir_in(within);
        let folder = folder.with_context(|| format!("cannot write in {}", within.display()))?;
        Ok(Self { file: tempfile::NamedTempFile::new_in(&folder)?.into_temp_path(), _folder: folder })
    }
}

impl Operator {
    pub async fn back_up(&self, within: &Path, with_sessions: bool) -> anyhow::Result<(Backup, Copied)> {
        let backup = Backup::start(within)?;
        let copy = Database::sqlite(&backup.file).await?;
        copy.replace_with(&self.database, &copy.tables().await?).await?;
        let workspaces = workspace_ids(&copy).await?;
        let mut sessions = 0;
        if with_sessions {
            let log = open_log(&self.settings, &self.database).await?;
            sessions = copy_sessions(&*log, &SqlLog::new(copy.clone()), &workspaces).await?;
        }
        copy.close().await?;
        File::open(&backup.file)?.sync_all()?;
        Ok((backup, Copied { workspaces: workspaces.len(), sessions }))
    }
}

pub async fn restore(settings: &Settings, mut input: impl Read, may_replace: bool) -> Result<Copied, Failure> {
    let database = open_database(settings).await?;
    let replaced = workspace_ids(&database).await?;
    if !may_replace && !replaced.is_empty() {
        return Err(Failure::usage("this store is not empty").hint("`--replace` deletes what is in it"));
    }
    let (log, backup) = (open_log(settings, &database).await?, Backup::start(&settings.data_dir)?);
    // A copy, as opening it may migrate it.
    let source = async {
        io::copy(&mut input, &mut File::create(&backup.file)?)?;
        let source = Database::sqlite(&backup.file).await?;
        let (workspaces, tables) = (workspace_ids(&source).await?, source.tables().await?);
        anyhow::ensure!(!workspaces.is_empty() && source.is_sound().await?, "it is empty or damaged");
        Ok((source, workspaces, tables))
    };
    let (source, workspaces, tables) = source.await.map_err(|cause: anyhow::Error| {
        Failure::usage(format!("this is not a whole backup of this release or an earlier one: {}", cause.root_cause()))
    })?;
    database.replace_with(&source, &tables).await?;
    // Sessions in Redis may rest on revisions that have just gone.
    for workspace_id in replaced.iter().chain(&workspaces).filter(|_| may_replace) {
        for (name, _) in log.list(workspace_id, "").await? {
            log.delete(&Key::listed(name), workspace_id).await?;
        }
    }
    let sessions = copy_sessions(&SqlLog::new(source), &*log, &workspaces).await;
    let sessions = sessions.context("all was restored but the live sessions")?;
    Ok(Copied { workspaces: workspaces.len(), sessions })
}

async fn workspace_ids(database: &Database) -> Result<Vec<String>> {
    Ok(Store::new(database.clone()).workspaces().await?.into_iter().map(|(id, ..)| id).collect())
}

async fn copy_sessions(from: &dyn SessionLog, to: &dyn SessionLog, workspaces: &[String]) -> anyhow::Result<usize> {
    let mut copied = 0;
    for workspace_id in workspaces {
        for (name, _) in from.list(workspace_id, "").await? {
            copied += usize::from(copy_session(from, to, workspace_id, &Key::listed(name)).await?);
        }
    }
    Ok(copied)
}

/// False if it has expired meanwhile, or is there already.
async fn copy_session(
    from: &dyn SessionLog,
    to: &dyn SessionLog,
    workspace_id: &str,
    key: &Key,
) -> anyhow::Result<bool> {
    let Some(mut first) = from.read(key, 0..1).await? else { return Ok(false) };
    let (header, head) = (first.entries.pop().unwrap_or_default(), first.head);
    let (keep_for, end) = (decode::<Header>(&header)?.keep_for(), decode::<Head>(&head)?);
    let creation = Creation { key, workspace_id, header, head: head.clone(), keep_for, quota: None };
    if keep_for.is_zero() || to.create(creation).await? != Created::Yes {
        return Ok(false);
    }
    let in_use = "a session changed while it was copied; stop the service first";
    for first_seq in (1..=end.calls).step_by(end.page_length() as usize) {
        let page = from.read(key, first_seq..first_seq + end.page_length()).await?;
        let entries = page.filter(|page| page.head == head).context(in_use)?.entries;
        let (key, expected, head) = (key.clone(), head.clone(), head.clone());
        anyhow::ensure!(
            to.commit(Commit { key, expected, head, clear: false, first_seq, entries, keep_for }).await?,
            in_use
        );
    }
    Ok(true)
}
