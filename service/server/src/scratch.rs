//! This process's folder for files that can be made again. It goes when the process does,
//! or else when the next one starts.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use tempfile::{NamedTempFile, TempDir, TempPath};

pub struct Scratch {
    folder: TempDir,
    /// Held for as long as this process lives.
    _lock: File,
}

impl Scratch {
    pub fn claim(data_dir: &Path) -> io::Result<Self> {
        let parent = std::path::absolute(data_dir)?.join("scratch");
        fs::create_dir_all(&parent)?;
        // Keeps another process from taking a folder for abandoned before its lock is taken.
        let turn = File::open(&parent)?;
        turn.lock()?;
        for folder in fs::read_dir(&parent)? {
            let folder = folder?.path();
            if File::open(&folder).is_ok_and(|lock| lock.try_lock().is_ok()) {
                fs::remove_dir_all(folder).ok();
            }
        }
        let folder = TempDir::new_in(parent)?;
        let lock = File::open(folder.path())?;
        lock.lock()?;
        Ok(Self { folder, _lock: lock })
    }

    /// The file is removed when the path is dropped.
    pub fn write(&self, bytes: &[u8]) -> io::Result<TempPath> {
        let mut file = NamedTempFile::new_in(self.folder.path())?;
        file.write_all(bytes)?;
        Ok(file.into_temp_path())
    }
}

#[expect(unsafe_code, reason = "mapping a file")]
pub fn map(path: &Path) -> io::Result<bytes::Bytes> {
    // SAFETY: these files are written once, before they are mapped, and are only ever unlinked.
    unsafe { memmap2::Mmap::map(&File::open(path)?) }.map(bytes::Bytes::from_owner)
}
