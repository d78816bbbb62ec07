//! One environment's files: a saved one's folder, or `plurai_sim/` itself.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    time::Duration,
};

use bytes::Bytes;
use mockyard_spec::{
    diagnostic::Diagnostic,
    files::{self, Files},
    limits,
    read::Source,
    sets::SetKind,
    words,
};
use walkdir::WalkDir;

use crate::{Contents, Error, Project, credentials, documents, generated, gitignore, read_text};

#[derive(Clone)]
pub struct Folder {
    pub(crate) path: PathBuf,
    pub(crate) name: Option<String>,
    pub project: Project,
}

impl Folder {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Empty for `plurai_sim/` itself.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    pub fn saved_name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub fn exists(&self) -> bool {
        self.path.join(files::CONFIG).is_file()
    }

    pub fn read_text(&self, name: &str) -> Result<Option<String>, Error> {
        read_text(&self.path.join(name))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<(), Error> {
        self.require_inside(name).and_then(|()| crate::write(&self.path.join(name), content))
    }

    /// Removes a folder that only a command writes, and writes these files.
    pub fn replace(
        &self,
        inner: &str,
        files: impl IntoIterator<Item = (String, impl AsRef<[u8]>)>,
    ) -> Result<(), Error> {
        let path = self.path.join(inner);
        self.require_inside(&format!("{inner}/any"))?;
        path.exists().then(|| fs::remove_dir_all(&path)).transpose().map_err(Error::io("remove", &path))?;
        files.into_iter().try_for_each(|(name, content)| self.write(&name, content))
    }

    /// Files of `plurai_sim/` itself that were edited after this saved copy of them, which is what commands read.
    pub fn overlooked_edits(&self) -> Vec<&'static str> {
        // A checkout writes both within moments.
        const MARGIN: Duration = Duration::from_secs(2);
        let is_overlooked = |name: &str| {
            let (left, saved) = (self.project.path().join(name), self.path.join(name));
            let is_newer = left.metadata()?.modified()? > saved.metadata()?.modified()? + MARGIN;
            std::io::Result::Ok(is_newer && fs::read(left)? != fs::read(saved)?)
        };
        let edited = [files::CONFIG, files::HANDLERS, files::SCENARIOS[0], files::EVALS[0]];
        edited.into_iter().filter(|name| is_overlooked(name).unwrap_or(false)).collect()
    }

    /// The nearer of the two, and Python's if there is neither.
    pub fn harness_name(&self) -> &'static str {
        let within =
            |folder: &Path| [files::HARNESS, files::NODE_HARNESS].into_iter().find(|name| folder.join(name).is_file());
        within(&self.path).or_else(|| within(self.project.path())).unwrap_or(files::HARNESS)
    }

    /// Only files that are named here or in the config, and those of the three content folders.
    pub fn read(&self) -> Result<Contents, Error> {
        let mut revision = self.read_all([files::CONFIG, files::HANDLERS].into_iter().chain(files::INPUTS))?;
        let referred = referred_files(&revision);
        if let Some(secret) = referred.iter().find(|name| credentials::is_credentials_file(&self.path.join(name))) {
            return Err(Diagnostic::error(
                secret,
                "the config refers to this file, but it looks like credentials, which are never uploaded",
            )
            .into());
        }
        revision.0.extend(self.read_all(referred.iter().map(String::as_str))?.0);

        let is_ignored = |name: &&String| name.split('/').rev().skip(1).any(gitignore::ignores_folder);
        let ignored = referred
            .iter()
            .filter(is_ignored)
            .map(|name| Diagnostic::error(name, "git ignores this file's folder, so a clone will lack it").warning());
        let (warnings, project) = (ignored.collect(), Some(self.project.clone()));
        let mut contents = Contents { revision, warnings, project, ..Contents::default() };
        contents.warnings.extend(self.misnamed());
        contents.warnings.extend(generated::outdated(self, &contents.revision));
        let unused =
            self.names_in("records").map(|name| format!("records/{name}")).filter(|name| !referred.contains(name));
        let help = "name it under an entity type's `records`";
        contents
            .warnings
            .extend(unused.map(|name| Diagnostic::error(&name, "this file is not read").help(help).warning()));
        for kind in SetKind::ALL {
            let files = match kind.folder() {
                Some(folder) => {
                    self.read_all(self.walk(kind, folder, &mut contents.warnings)?.iter().map(String::as_str))?
                }
                None => self.read_all(kind.files().iter().copied())?,
            };
            // An empty folder counts as an absent one.
            contents.sets.extend((!files.0.is_empty()).then_some((kind, files)));
        }
        Ok(contents)
    }

    /// Files that are meant as the suite's, and would be passed over in silence.
    fn misnamed(&self) -> Vec<Diagnostic> {
        let known = [SetKind::ScenarioSet, SetKind::EvalSet].map(SetKind::files).concat();
        let warning = |name: String| {
            let meant =
                words::slip_for(&name.replace(".json", ".yaml"), &known).filter(|_| !known.contains(&name.as_str()))?;
            Some(Diagnostic::error(&name, "this file is not read").help(format!("did you mean `{meant}`?")).warning())
        };
        self.names_in(".").filter_map(warning).collect()
    }

    /// Its files that are not hidden.
    pub(crate) fn names_in(&self, inner: &str) -> impl Iterator<Item = String> {
        let entries =
            fs::read_dir(self.path.join(inner)).into_iter().flatten().flatten().filter(|entry| entry.path().is_file());
        entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(|name| !name.starts_with(['.', '~']))
    }

    fn walk(&self, kind: SetKind, folder: &str, skipped: &mut Vec<Diagnostic>) -> Result<Vec<String>, Error> {
        let (mut names, top) = (Vec::new(), self.path.join(folder));
        let is_hidden = |entry: &walkdir::DirEntry| {
            entry.depth() > 0 && entry.file_name().to_string_lossy().starts_with(['.', '~'])
        };
        for entry in top
            .is_dir()
            .then(|| {
                WalkDir::new(&top)
                    .follow_links(true)
                    .sort_by_file_name()
                    .into_iter()
                    .filter_entry(|entry| !is_hidden(entry))
            })
            .into_iter()
            .flatten()
        {
            let entry = entry.map_err(|cause| Error::io("read", &top)(cause.into()))?;
            let name = entry.path().trim_prefix(&self.path).to_string_lossy().into_owned();
            let reason = match kind {
                _ if !entry.file_type().is_file() => continue,
                _ if credentials::is_credentials_file(entry.path()) => {
                    "this file looks like credentials, so it is never uploaded"
                }
                SetKind::Corpus if !documents::is_readable(&name) => {
                    "this file is left out: a corpus takes Markdown, text, HTML, PDF and docx"
                }
                _ => {
                    names.push(name);
                    continue;
                }
            };
            skipped.push(Diagnostic::error(&name, reason).warning());
        }
        Ok(names)
    }

    pub(crate) fn read_all<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<Files, Error> {
        let (mut files, mut total) = (Files::default(), 0);
        for name in names {
            let path = self.path.join(name);
            total += match fs::metadata(&path) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
                metadata => metadata.map_err(Error::io("read", &path))?.len(),
            };
            if total > limits::REVISION_BYTES as u64 {
                return Err(Diagnostic::error(
                    name,
                    format!("with this one, the files take more than {}", limits::size(limits::REVISION_BYTES)),
                )
                .into());
            }
            files.0.insert(name.to_owned(), with_unix_lines(name, fs::read(&path).map_err(Error::io("read", &path))?));
        }
        Ok(files)
    }

    /// Adds the key at the end of the config, leaving every other line as it is.
    pub fn record_anonymize(&self, answer: bool) -> Result<(), Error> {
        let path = self.path.join(files::CONFIG);
        let mut text = read_text(&path)?.unwrap_or_default();
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        text += &format!("{}{newline}anonymize: {answer}{newline}", if text.ends_with('\n') { "" } else { newline });
        if !Source::decode(files::CONFIG, text.as_bytes())?
            .whole()
            .yaml()
            .is_ok_and(|config| config["anonymize"] == answer)
        {
            return Err(Error::refused(
                format!("the answer cannot be added to {}", path.display()),
                format!("write `anonymize: {answer}` in it yourself"),
            ));
        }
        fs::write(&path, text).map_err(Error::io("write", &path))
    }
}

/// So that a CRLF checkout is the same revision, and is not drift.
fn with_unix_lines(name: &str, content: Vec<u8>) -> Bytes {
    match content.contains(&b'\r').then(|| str::from_utf8(&content)) {
        Some(Ok(text)) if !documents::is_binary(name) => text.replace("\r\n", "\n").into(),
        _ => content.into(),
    }
}

/// The record files that the config names. One that does not parse names none; checking it will say why.
pub(crate) fn referred_files(revision: &Files) -> Vec<String> {
    let config = revision.source(files::CONFIG).and_then(|source| source.ok()?.whole().yaml().ok()).unwrap_or_default();
    let entities = config["world_state"]["entity_types"].as_object().into_iter().flat_map(|entities| entities.values());
    let named = entities.map(|entity| &entity["records"]).chain([&config["harness"]["entry_wrapper"]]);
    named.filter_map(|path| files::inner_path(path.as_str()?)).collect()
}
