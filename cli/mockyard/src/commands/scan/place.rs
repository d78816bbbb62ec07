//! Which folder is read, and which is written.

use std::path::{Path, PathBuf};

use anyhow::Context;
use mockyard_authoring::{Folder, Project};
use mockyard_spec::{diagnostic::Diagnostic, failure::Failure};

use crate::output::Output;

pub struct Place {
    pub root: PathBuf,
    pub folder: Folder,
    pub from_project: String,
    /// The part of the root that the user has named.
    pub entry: Option<String>,
}

impl Place {
    pub fn find(path: Option<&Path>, output: &Output) -> Result<Self, Failure> {
        let here = std::env::current_dir().context("cannot read the working directory")?;
        let named = path
            .map(|path| {
                path.canonicalize().map_err(|cause| Failure::usage(format!("cannot read {}: {cause}", path.display())))
            })
            .transpose()?;
        let holds = |project: &Project| {
            project.root().is_ok_and(|root| named.as_ref().is_none_or(|named| named.starts_with(root)))
        };
        let project = match (output.given_dir(), path) {
            (Some(given), _) => output.project().unwrap_or_else(|_| Project::at(Some(given))),
            (None, Some(folder)) if folder.is_dir() => Project::find(Some(folder))
                .ok()
                .or_else(|| output.project().ok().filter(holds))
                .unwrap_or_else(|| Project::at(Some(&folder.join("plurai_sim")))),
            (None, _) => output.project().unwrap_or_else(|_| Project::at(None)),
        };
        let above = here.join(project.path()).parent().map_or_default(Path::to_owned);
        let project_root = project.root().ok().or_else(|| above.canonicalize().ok()).unwrap_or(above);
        let (root, from_project, entry) = match &named {
            None => (project_root, String::new(), None),
            Some(named) => match named.strip_prefix(&project_root) {
                Ok(part) => (
                    project_root.clone(),
                    String::new(),
                    Some(part.to_string_lossy().into_owned()).filter(|part| !part.is_empty()),
                ),
                Err(_) if named.is_dir() => (named.clone(), named.to_string_lossy().into_owned(), None),
                Err(_) => {
                    return Err(Failure::usage(format!("{} is not in this project", named.display()))
                        .hint("name its repository's folder"));
                }
            },
        };
        Ok(Self { root, folder: project.working(output.chosen_env())?, from_project, entry })
    }

    pub fn name(&self) -> String {
        self.root.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Of the interpreter that a run would use, which is not started.
    pub fn site_packages(&self) -> Result<Vec<PathBuf>, Failure> {
        let python = Project::python_for(&self.root)?;
        let on_path = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
            .map(|folder| folder.join(&python))
            .find(|path| path.is_file());
        let libraries =
            on_path.unwrap_or(python).ancestors().nth(2).and_then(|prefix| prefix.join("lib").read_dir().ok());
        Ok(libraries
            .into_iter()
            .flatten()
            .flatten()
            .map(|version| version.path().join("site-packages"))
            .filter(|folder| folder.is_dir())
            .collect())
    }

    pub fn shown_root(&self) -> String {
        self.root.to_string_lossy().into_owned()
    }

    pub fn show(&self, findings: &[Diagnostic], output: &Output) {
        show(&self.root, findings, output);
    }
}

/// With each file as it would be typed from here.
pub fn show(root: &Path, findings: &[Diagnostic], output: &Output) {
    let here = std::env::current_dir().unwrap_or_default();
    for finding in findings {
        let path = root.join(&finding.file);
        let shown = path.strip_prefix(&here).ok().filter(|shown| !shown.is_empty()).unwrap_or(&path);
        output.note(format_args!("{}\n", finding.render(&shown.to_string_lossy())));
    }
}
