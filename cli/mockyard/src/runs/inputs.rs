//! What a run is made from, beyond what is uploaded: the harness's files, attachments, and the commit.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Context;
use mockyard_authoring::{Folder, Project};
use mockyard_runner::{
    Suite,
    harness::{Places, Runtime},
    read_attachment,
};
use mockyard_spec::{
    config::Config,
    failure::Failure,
    files::{self, Files},
    scenario::Attachment,
};

/// A saved environment's own folder comes before `plurai_sim/`.
pub fn folders(folder: &Folder) -> Vec<PathBuf> {
    vec![folder.path().to_owned(), folder.project.path().to_owned()]
}

pub fn places(folder: &Folder, config: &Config) -> Result<Places, Failure> {
    let locate = |name: &str| {
        let own = files::inner_path(name).map(|inner| folder.path().join(inner)).filter(|path| path.is_file());
        let path = own.unwrap_or_else(|| folder.project.path().join(name));
        path.canonicalize().or_else(|_| std::path::absolute(&path)).context("cannot read the working directory")
    };
    Ok(Places {
        root: folder.project.root()?,
        local_state: folder.project.local_state()?,
        harness: locate(folder.harness_name())?,
        entry_wrapper: config.harness.entry_wrapper.as_deref().map(locate).transpose()?,
    })
}

pub fn runtime(folder: &Folder) -> Result<Runtime, Failure> {
    Ok(match folder.harness_name() {
        files::NODE_HARNESS => Runtime::Node(Project::program("MOCKYARD_NODE", || "node".into())?),
        _ => Runtime::Python(folder.project.python()?),
    })
}

/// Adds to the fingerprints of the folder's own files. A run is stale once any of them changes.
pub fn fingerprints(
    folder: &Folder,
    mut own: BTreeMap<String, String>,
    suite: &Suite,
) -> Result<BTreeMap<String, String>, Failure> {
    let (config, folders) = (&suite.revision.config, folders(folder));
    let Places { harness, entry_wrapper, .. } = places(folder, config)?;
    for (name, path) in
        [(folder.harness_name(), harness)].into_iter().chain(config.harness.entry_wrapper.as_deref().zip(entry_wrapper))
    {
        if let Ok(content) = std::fs::read(path) {
            let content = String::from_utf8_lossy(&content).replace("\r\n", "\n");
            own.insert(name.to_owned(), files::chunk_hash(content.as_bytes())[..32].to_owned());
        }
    }
    // As one, so that no file's name leaves the machine.
    let names: BTreeSet<&String> =
        suite.scenarios.values().flat_map(|scenario| scenario.attachments()).map(|file| &file.0).collect();
    let hashed = |name: &String| {
        let (_, content) = read_attachment(&folders, &Attachment(name.clone())).ok()?;
        Some((name.clone(), files::chunk_hash(&content).into()))
    };
    let attached = Files(names.into_iter().filter_map(hashed).collect());
    own.extend((!attached.0.is_empty()).then(|| ("the scenarios' files".to_owned(), attached.fingerprint())));
    Ok(own)
}

/// The branch and the commit. CI checks out a bare commit, and names the branch in a variable.
pub fn source_control(root: &Path) -> (Option<String>, Option<String>) {
    let git = |arguments: &[&str]| {
        let output = Command::new("git")
            .current_dir(root)
            .args(arguments)
            .output()
            .ok()
            .filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned()).filter(|text| !text.is_empty())
    };
    let of_ci = ["GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|branch| !branch.is_empty()));
    (of_ci.or_else(|| git(&["branch", "--show-current"])), git(&["rev-parse", "HEAD"]))
}
