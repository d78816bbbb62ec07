//! The login that `mockyard login` saves, for this user on this machine.

use std::{
    fs::{self, DirBuilder},
    io::{ErrorKind, Write},
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
};

use anyhow::Context;
use mockyard_spec::failure::Failure;
use serde::{Deserialize, Serialize};

use crate::variable;

#[derive(Serialize, Deserialize)]
pub struct Login {
    pub url: String,
    pub token: String,
}

impl Login {
    fn folder() -> Option<PathBuf> {
        let config = variable("XDG_CONFIG_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(PathBuf::from(variable("HOME")?).join(".config")));
        Some(config?.join("mockyard"))
    }

    pub fn read() -> Result<Option<Self>, Failure> {
        let Some(path) = Self::folder().map(|folder| folder.join("login.json")) else { return Ok(None) };
        let unreadable = |cause: &dyn std::fmt::Display| {
            Failure::usage(format!("cannot read {}: {cause}", path.display())).hint("run `mockyard login URL`")
        };
        match fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            read => {
                serde_json::from_slice(&read.map_err(|cause| unreadable(&cause))?).map_err(|cause| unreadable(&cause))
            }
        }
    }

    /// Only this user can read the file.
    pub fn save(&self) -> Result<PathBuf, Failure> {
        let folder = Self::folder().ok_or_else(|| Failure::usage("neither HOME nor XDG_CONFIG_HOME is set"))?;
        let path = folder.join("login.json");
        let save = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
            draft.write_all(&serde_json::to_vec(self)?)?;
            anyhow::Ok(draft.persist(&path)?)
        };
        save().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    pub fn forget() -> Result<(), Failure> {
        let path = Self::folder().unwrap_or_default().join("login.json");
        Ok(fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?)
    }
}
