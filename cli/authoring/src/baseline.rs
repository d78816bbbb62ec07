//! What a folder records of its last deploy: the manifest, the marker files, and this clone's own note.

use std::collections::{BTreeMap, BTreeSet};

use mockyard_spec::{
    diagnostic::{Diagnostic, Diagnostics},
    files,
    manifest::Manifest,
    sets::{SetKind, SetVersion},
};
use serde::{Deserialize, Serialize};

use crate::{Error, Folder, read_text, remove, write};

const SYNCED: &str = ".synced.json";

/// A content folder, as this clone last uploaded or pulled it. The manifest cannot say:
/// git updates the manifest and leaves the folder behind.
#[derive(Clone, Serialize, Deserialize)]
pub struct Synced {
    pub fingerprint: String,
    pub version: String,
}

/// What a folder's files are compared with.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Baseline {
    pub manifest: Manifest,
    pub synced: BTreeMap<SetKind, Synced>,
}

impl Baseline {
    /// Whether a content folder holds no edit of this clone's. An absent one holds none.
    pub fn is_unedited(&self, kind: SetKind, fingerprints: &BTreeMap<String, String>) -> bool {
        let folder = kind.folder().unwrap_or_default();
        fingerprints.get(folder).is_none_or(|now| {
            self.manifest.fingerprints.get(folder) == Some(now)
                || self.synced.get(&kind).is_some_and(|synced| synced.fingerprint == *now)
        })
    }

    /// Whether a content folder is here, and holds another version than `stored`, through no edit of this clone's.
    pub fn is_behind(&self, kind: SetKind, stored: &SetVersion, fingerprints: &BTreeMap<String, String>) -> bool {
        let here = kind.folder().and_then(|folder| fingerprints.get(folder));
        self.synced
            .get(&kind)
            .is_some_and(|synced| Some(&synced.fingerprint) == here && synced.version != stored.version)
    }

    /// The files that were changed, added or removed since the manifest was written.
    pub fn drift(&self, fingerprints: &BTreeMap<String, String>) -> Vec<String> {
        let recorded = &self.manifest.fingerprints;
        let names: BTreeSet<&String> = recorded.keys().chain(fingerprints.keys()).collect();
        let has_drifted = |name: &&String| match SetKind::ALL.into_iter().find(|kind| kind.folder() == Some(name)) {
            Some(kind) => !self.is_unedited(kind, fingerprints),
            None => recorded.get(*name) != fingerprints.get(*name),
        };
        names.into_iter().filter(has_drifted).cloned().collect()
    }
}

impl Folder {
    pub fn baseline(&self) -> Result<Baseline, Error> {
        let synced = read_text(&self.path.join(SYNCED))?.and_then(|text| serde_json::from_str(&text).ok());
        Ok(Baseline { manifest: self.manifest()?, synced: synced.unwrap_or_default() })
    }

    pub fn manifest(&self) -> Result<Manifest, Error> {
        let Some(source) = self.read_all([files::MANIFEST])?.source(files::MANIFEST).transpose()? else {
            return Ok(Manifest::default());
        };
        let (document, mut found) = (source.whole(), Diagnostics::default());
        let value = document.yaml().map_err(|error| {
            error.help("after a merge conflict, keep either side; `mockyard env pull ENV_ID --force` rewrites the file")
        })?;
        if value["format"].as_u64() > Some(Manifest::FORMAT) {
            return Err(Diagnostic::error(files::MANIFEST, "a newer release of Mockyard wrote this file")
                .help("upgrade")
                .into());
        }
        document.root().read(&value, &mut found).ok_or_else(|| Error::Invalid(found.into_vec()))
    }

    /// Writes the manifest and the marker files. `workspace_id` is left as it is if none is given.
    pub fn record(&self, Baseline { manifest, synced }: &Baseline, workspace_id: Option<&str>) -> Result<(), Error> {
        let yaml = serde_saphyr::to_string(&Manifest { format: Manifest::FORMAT, ..manifest.clone() })
            .expect("a manifest is plain data");
        write(
            &self.path.join(files::MANIFEST),
            format!("# Written by mockyard. Commit it, so that teammates get the same mock; do not edit it.\n{yaml}"),
        )?;
        let mark = |name: &str, value: Option<String>| match value {
            Some(value) => write(&self.path.join(name), value + "\n"),
            None => remove(&self.path.join(name)),
        };
        for kind in SetKind::ALL.into_iter().filter(|kind| *kind != SetKind::TraceSet) {
            mark(&format!(".{}_id", kind.key()), manifest.set_id(kind).cloned())?;
        }
        workspace_id.map_or(Ok(()), |id| mark(".workspace_id", Some(id.to_owned())))?;
        mark(SYNCED, (!synced.is_empty()).then(|| serde_json::json!(synced).to_string()))
    }
}
