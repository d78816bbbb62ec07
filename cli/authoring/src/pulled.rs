//! Writes what the service stores back into a folder.

use std::path::PathBuf;

use mockyard_spec::{files, sets::SetKind, words};

use crate::{Contents, Error, Folder, credentials, folder::referred_files, write};

impl Folder {
    /// Replaces the input files with `contents`. A content folder that it lacks is left as it is,
    /// and so are the files of a kind that `is_lost` on the service, as they may be the last copy. Returns where the old ones went.
    pub fn replace_with(
        &self,
        contents: &Contents,
        is_lost: impl Fn(SetKind) -> bool,
    ) -> Result<Option<PathBuf>, Error> {
        // Whoever uploaded these chose the paths, so only those that a deploy from here could have sent are taken.
        let referred = referred_files(&contents.revision);
        let is_input = |name: &str| {
            [files::CONFIG, files::HANDLERS].contains(&name)
                || files::INPUTS.contains(&name)
                || referred.iter().any(|known| known == name)
        };
        let in_sets =
            contents.sets.iter().flat_map(|(kind, files)| files.0.keys().map(move |name| (name, kind.holds(name))));
        for (name, belongs) in contents.revision.0.keys().map(|name| (name, is_input(name))).chain(in_sets) {
            let is_plain =
                files::inner_path(name).as_ref() == Some(name) && !name.split('/').any(|part| part.starts_with('.'));
            let is_reserved = name.to_lowercase().starts_with("envs/")
                || name == files::MANIFEST
                || credentials::is_credentials_file(name.as_ref());
            if !belongs || !is_plain || is_reserved {
                let message = format!(
                    "the service holds a file `{}`, which has no place in an environment's folder",
                    words::clip(name, 200)
                );
                return Err(Error::refused(message, "nothing was written; ask whoever deployed it"));
            }
        }
        contents.revision.0.keys().try_for_each(|name| self.require_inside(name))?;

        let old = self.make_way_for(contents, |kind| {
            contents.sets.contains_key(&kind) || (kind.folder().is_none() && !is_lost(kind))
        })?;
        for (name, content) in contents.all_files() {
            self.require_inside(name).and_then(|()| write(&self.path.join(name), content))?;
        }
        Ok(old)
    }
}
