//! Saving a folder under a name, and removing one.

use std::fs;

use mockyard_spec::{files, sets::SetKind};

use crate::{Error, Folder, init::SCHEMA, remove, write};

impl Folder {
    /// Makes `target` hold this folder's input files, as they are on disk, and no others.
    pub fn copy_into(&self, target: &Folder) -> Result<(), Error> {
        let contents = self.read()?;
        target.clear(|kind| contents.sets.contains_key(&kind) || kind.folder().is_none())?;
        let extras = [SCHEMA, ".workspace_id"].into_iter().filter(|name| self.path.join(name).is_file());
        // A folder counts as an environment once it has its config, so that goes last.
        let names = contents.all_files().map(|(name, _)| name.as_str()).filter(|name| *name != files::CONFIG);
        for name in names.chain(extras).chain([files::CONFIG]) {
            let source = self.path.join(name);
            write(&target.path.join(name), fs::read(&source).map_err(Error::io("read", &source))?)?;
        }
        Ok(())
    }

    /// Makes way for a revision's files, and for the sets that are about to be `replaced`.
    pub(crate) fn clear(&self, replaced: impl Fn(SetKind) -> bool) -> Result<(), Error> {
        if !self.exists() {
            return Ok(());
        }
        let old = self.read()?;
        let in_git = old
            .sets
            .iter()
            .filter(|(kind, _)| kind.folder().is_none() && replaced(**kind))
            .map(|(_, files)| files)
            .chain([&old.revision]);
        for name in in_git.flat_map(|files| files.0.keys()).filter(|name| self.require_inside(name).is_ok()) {
            remove(&self.path.join(name))?;
        }
        self.set_aside(replaced)
    }

    /// Content folders are not in git, and the service holds no original PDF, so they are moved, never deleted.
    fn set_aside(&self, chosen: impl Fn(SetKind) -> bool) -> Result<(), Error> {
        let folders = SetKind::ALL
            .into_iter()
            .filter(|kind| chosen(*kind))
            .filter_map(SetKind::folder)
            .map(|folder| folder.trim_end_matches('/'));
        for folder in folders.filter(|folder| self.path.join(folder).symlink_metadata().is_ok()) {
            let stamp = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3f");
            let (from, to) =
                (self.path.join(folder), self.project.local_state()?.join(format!("replaced/{stamp}/{}", self.name())));
            fs::create_dir_all(&to)
                .and_then(|()| fs::rename(&from, to.join(folder)))
                .map_err(Error::io("move", &from))?;
        }
        Ok(())
    }

    /// Refuses a path that would lead out of the folder through a link.
    pub(crate) fn require_inside(&self, name: &str) -> Result<(), Error> {
        let parents = std::path::Path::new(name).ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty());
        match parents.map(|parent| self.path.join(parent)).find(|parent| parent.is_symlink()) {
            Some(link) => Err(Error::refused(
                format!("{} is a link, so `{name}` would be written somewhere else", link.display()),
                "remove the link",
            )),
            None => Ok(()),
        }
    }

    pub fn delete(&self) -> Result<(), Error> {
        self.set_aside(|_| true)?;
        fs::remove_dir_all(&self.path).map_err(Error::io("remove", &self.path))
    }
}
