//! Which of a repository's files are its own.

use std::path::Path;

/// The paths of a folder's own files, in order: not what is hidden, ignored by git, installed, or a simulation's.
pub fn files_under(root: &Path) -> impl Iterator<Item = String> {
    let mut walk = ignore::WalkBuilder::new(root);
    let is_own = |entry: &ignore::DirEntry| {
        const SKIPPED: [&str; 5] = ["node_modules", "site-packages", "dist-packages", "__pycache__", "plurai_sim"];
        let is_environment = || ["pyvenv.cfg", "conda-meta"].iter().any(|sign| entry.path().join(sign).exists());
        let is_inner_folder = entry.depth() > 0 && entry.file_type().is_some_and(|kind| kind.is_dir());
        !is_inner_folder || !(SKIPPED.iter().any(|name| entry.file_name() == *name) || is_environment())
    };
    // A folder that was asked for is read even if one above it is ignored, as an installed package's is.
    walk.require_git(false).parents(false).git_global(false).filter_entry(is_own).sort_by_file_name(Ord::cmp);
    walk.build()
        .flatten()
        .filter(|entry| entry.path().is_file())
        .filter_map(move |entry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.to_owned()))
}
