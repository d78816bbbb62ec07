//! Large packs, kept on disk so that the next command need not check the same records again.
//! A hosted service keeps none: they would outlive a deleted environment.

use std::{
    cmp::Reverse,
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use mockyard_engine::{pack::Pack, revision::Built};
use mockyard_spec::{
    diagnostic::Diagnostic,
    files::{self, Files},
    limits::MIB,
};
use tempfile::TempDir;

use crate::scratch;

/// A folder's files as they are and as they were scrubbed, and one other version of each.
const KEPT: usize = 4;

#[derive(Clone, Default)]
pub struct Packs(Option<PathBuf>);

/// Where one revision's pack is, or would be.
struct Shelf(PathBuf);

impl Packs {
    pub fn under(folder: &Path) -> Self {
        Self(Some(folder.join("packs")))
    }

    /// Smaller revisions compile in about the time that it takes to write them.
    pub fn would_keep(files: &Files) -> bool {
        files.0.values().map(|content| content.len()).sum::<usize>() > MIB
    }

    pub(crate) fn get_or_build(&self, files: &Files, build: &dyn Fn() -> Built) -> Built {
        let Some(shelf) = self.shelf(files) else { return build() };
        shelf.get().unwrap_or_else(|_| {
            let (pack, found) = build();
            if !found.iter().any(Diagnostic::is_error) {
                // Failing to keep it only costs the next command time.
                shelf.keep(&pack, &found).ok();
            }
            (pack, found)
        })
    }

    fn shelf(&self, files: &Files) -> Option<Shelf> {
        let folder = self.0.as_ref().filter(|_| Self::would_keep(files))?;
        // Another build may lay packs out differently, or check records differently.
        let program = env::current_exe().and_then(fs::metadata).ok()?;
        let mut of_records = files.clone();
        of_records.0.retain(|name, _| name != files::HANDLERS && !files::INPUTS.contains(&name.as_str()));
        let key = format!("{} {} {:?}", of_records.fingerprint(), program.len(), program.modified().ok()?);
        Some(Shelf(folder.join(&files::chunk_hash(key.as_bytes())[..32])))
    }
}

impl Shelf {
    fn get(&self) -> io::Result<Built> {
        let warnings = serde_json::from_slice(&fs::read(self.0.join("warnings.json"))?)?;
        Ok((Pack::open(scratch::map(&self.0.join("pack"))?)?, warnings))
    }

    fn keep(&self, pack: &Pack, warnings: &[Diagnostic]) -> io::Result<()> {
        let folder = self.0.parent().expect("a shelf is in a folder");
        fs::create_dir_all(folder)?;
        let mut others: Vec<fs::DirEntry> = fs::read_dir(folder)?.flatten().collect();
        others.sort_by_cached_key(|other| Reverse(other.metadata().and_then(|facts| facts.modified()).ok()));
        for stale in others.iter().map(fs::DirEntry::path).skip(KEPT - 1).chain([self.0.clone()]) {
            fs::remove_dir_all(stale).ok();
        }

        let draft = TempDir::new_in(folder)?;
        let mut file = fs::File::create(draft.path().join("pack"))?;
        file.write_all(pack.bytes())?;
        file.sync_data()?;
        fs::write(draft.path().join("warnings.json"), serde_json::to_vec(warnings)?)?;
        fs::rename(draft.path(), &self.0)
    }
}
