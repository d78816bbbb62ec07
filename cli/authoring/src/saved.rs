//! Saving a folder under a name, and removing one. Nothing of the user's is destroyed:
//! what is replaced or removed moves to `.plurai/replaced/`, as git may not have it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use mockyard_spec::{files, sets::SetKind};

use crate::{Contents, Error, Folder, gitignore, init::SCHEMA, write};

impl Folder {
    /// Makes `target` hold this folder's input files, as they are on disk, and no others.
    /// Returns where its old ones went.
    pub fn copy_into(&self, target: &Folder) -> Result<Option<PathBuf>, Error> {
        let contents = self.read()?;
        let old = target.make_way_for(&contents, |_| true)?;
        // A harness may import the modules beside it.
        let beside = self.names_in(".");
        let extras = gitignore::kept_files()
            .chain([SCHEMA, files::IMPORTS].map(str::to_owned))
            .chain(beside.filter(|name| name.ends_with(".py") || name.ends_with(".mjs")));
        let extras: Vec<String> = extras.filter(|name| self.path.join(name).is_file()).collect();
        // A folder counts as an environment once it has its config, so that goes last.
        let names = contents
            .all_files()
            .map(|(name, _)| name)
            .chain(&extras)
            .map(String::as_str)
            .filter(|name| *name != files::CONFIG);
        for name in names.chain([files::CONFIG]) {
            let source = self.path.join(name);
            write(&target.path.join(name), fs::read(&source).map_err(Error::io("read", &source))?)?;
        }
        Ok(old)
    }

    /// Sets aside the revision's files, the sets that are `replaced`, and whatever else `new` would overwrite.
    /// A file that `new` has just the same stays.
    pub(crate) fn make_way_for(
        &self,
        new: &Contents,
        replaced: impl Fn(SetKind) -> bool,
    ) -> Result<Option<PathBuf>, Error> {
        let old = self.read()?;
        let kinds = || SetKind::ALL.into_iter().filter(|kind| replaced(*kind));
        let files = old
            .revision
            .0
            .keys()
            .chain(new.revision.0.keys())
            .map(String::as_str)
            .chain(kinds().flat_map(|kind| kind.files().iter().copied()));
        let is_same = |name: &&str| {
            new.all_files().any(|(path, content)| {
                path == name && fs::read(self.path.join(name)).is_ok_and(|held| held == *content)
            })
        };
        let folders = kinds().filter_map(SetKind::folder).map(|folder| folder.trim_end_matches('/'));

        let mut place = None;
        for name in files.filter(|name| !is_same(name)).chain(folders) {
            if self.require_inside(name).is_ok() && self.path.join(name).symlink_metadata().is_ok() {
                let aside: PathBuf = place.take().map_or_else(|| self.aside(), Ok)?;
                move_to(&self.path.join(name), &aside.join(name))?;
                place = Some(aside);
            }
        }
        Ok(place)
    }

    /// Refuses a path that would lead out of the folder through a link.
    pub(crate) fn require_inside(&self, name: &str) -> Result<(), Error> {
        let parents = Path::new(name).ancestors().skip(1).filter(|parent| !parent.is_empty());
        match parents.map(|parent| self.path.join(parent)).find(|parent| parent.is_symlink()) {
            Some(link) => Err(Error::refused(
                format!("{} is a link, so `{name}` would be written somewhere else", link.display()),
                "remove the link",
            )),
            None => Ok(()),
        }
    }

    /// Returns where the folder went.
    pub fn delete(&self) -> Result<PathBuf, Error> {
        let place = self.aside()?;
        move_to(&self.path, &place).map(|()| place)
    }

    /// The other saved environment with this `env_id`, as a merge can leave one.
    pub fn twin(&self, env_id: &str) -> Option<Folder> {
        let is_twin = |other: &Folder| {
            other.name != self.name && other.manifest().is_ok_and(|manifest| manifest.env_id.as_deref() == Some(env_id))
        };
        self.project.saved().into_iter().find(is_twin)
    }

    fn aside(&self) -> Result<PathBuf, Error> {
        let stamp = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3f");
        Ok(self
            .project
            .local_state()?
            .join(format!("replaced/{stamp}-{}", self.name.as_deref().unwrap_or("plurai_sim"))))
    }
}

fn move_to(from: &Path, to: &Path) -> Result<(), Error> {
    to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(from, to)).map_err(Error::io("move", from))
}
