//! Finds the folder, and reads the files that the service needs from it.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use mockyard_spec::{
    diagnostic::{Diagnostic, Diagnostics},
    files::{self, Files},
    limits,
    manifest::Manifest,
};

use crate::Error;

pub(crate) const NAME: &str = "plurai_sim";

pub struct Folder {
    /// As the user would type it from the working directory.
    path: PathBuf,
}

#[derive(Clone)]
pub struct Contents {
    pub revision: Files,
    pub scenarios: Files,
}

impl Folder {
    /// The folder given, or the nearest one at or above the working directory.
    pub fn find(given: Option<&Path>) -> Result<Self, Error> {
        let at = |place: &Path| {
            [place.to_owned(), place.join(NAME)].into_iter().find(|path| path.join(files::CONFIG).is_file())
        };
        let path = match given {
            Some(given) => at(given).ok_or_else(|| Error::NoConfig(given.to_owned()))?,
            None => {
                let here = std::env::current_dir().map_err(Error::io("read", Path::new(".")))?;
                let found = here.ancestors().find_map(at).ok_or_else(|| Error::NoFolder(here.clone()))?;
                found.strip_prefix(&here).map_or_else(|_| found.clone(), Path::to_owned)
            }
        };
        Ok(Self { path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// `.plurai/` beside the folder, and the folder's own name.
    pub fn local_state(&self) -> Result<(PathBuf, String), Error> {
        let absolute = self.path.join(".").canonicalize().map_err(Error::io("read", &self.path))?;
        let name = absolute.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok((absolute.parent().unwrap_or(&absolute).join(".plurai"), name))
    }

    /// Only files that are named here or in the config, so nothing else in the folder is ever uploaded.
    pub fn read(&self) -> Result<Contents, Error> {
        let mut revision = self.read_all([files::CONFIG, files::HANDLERS].into_iter().chain(files::INPUTS))?;
        // A config that does not parse names no files; checking it will say why.
        let config =
            revision.source(files::CONFIG).and_then(|source| source.ok()?.whole().yaml().ok()).unwrap_or_default();
        let entities =
            config["world_state"]["entity_types"].as_object().into_iter().flat_map(|entities| entities.values());
        let records: Vec<String> =
            entities.filter_map(|entity| files::inner_path(entity["records"].as_str()?)).collect();
        revision.0.extend(self.read_all(records.iter().map(String::as_str))?.0);
        Ok(Contents { revision, scenarios: self.read_all(files::SCENARIOS)? })
    }

    fn read_all<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<Files, Error> {
        let (mut files, mut total) = (Files::default(), 0);
        for name in names {
            let path = self.path.join(name);
            total += match fs::metadata(&path) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
                metadata => metadata.map_err(Error::io("read", &path))?.len(),
            };
            if total > limits::REVISION_BYTES as u64 {
                let message =
                    format!("with this one, the files take more than {}", limits::size(limits::REVISION_BYTES));
                return Err(Error::Invalid(vec![Diagnostic::error(name, message)]));
            }
            files.0.insert(name.to_owned(), fs::read(&path).map_err(Error::io("read", &path))?.into());
        }
        Ok(files)
    }

    pub fn manifest(&self) -> Result<Manifest, Error> {
        let Some(source) = self.read_all([files::MANIFEST])?.source(files::MANIFEST) else {
            return Ok(Manifest::default());
        };
        let mut found = Diagnostics::default();
        let manifest = found.take(source).and_then(|source| {
            let document = source.whole();
            document.root().read::<Manifest>(&found.take(document.yaml())?, &mut found)
        });
        if manifest.as_ref().is_some_and(|manifest| manifest.format > Manifest::FORMAT) {
            return Err(Error::Invalid(vec![
                Diagnostic::error(files::MANIFEST, "a newer release of Mockyard wrote this file").help("upgrade"),
            ]));
        }
        manifest.ok_or_else(|| Error::Invalid(found.into_vec()))
    }

    pub fn write_manifest(&self, manifest: &Manifest) -> Result<(), Error> {
        let yaml = serde_saphyr::to_string(&Manifest { format: Manifest::FORMAT, ..manifest.clone() })
            .expect("a manifest is plain data");
        let (path, draft) = (self.path.join(files::MANIFEST), self.path.join(format!(".{}.new", files::MANIFEST)));
        let text =
            format!("# Written by `mockyard deploy`. Commit it, so that teammates deploy to the same URL.\n{yaml}");
        fs::write(&draft, text).and_then(|()| fs::rename(&draft, &path)).map_err(Error::io("write", &path))
    }
}
