//! A file that appears whole or not at all.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::scratch::{self, Unfinished};
use crate::{Error, Result};

/// A place for a file that has been found writable. Nothing is there yet, so a stop leaves nothing behind.
pub struct Draft {
    path: PathBuf,
}

/// A whole file beside its final place. It is removed if dropped.
pub struct Filled {
    path: PathBuf,
    file: NamedTempFile,
}

/// Creates a folder, clears the drafts of killed writers from it, and checks that it takes a new file.
pub(super) fn prepare(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    scratch::clear_left_behind(folder);
    Unfinished::lock().file_in(folder).map(drop)
}

impl Draft {
    /// Checks that `path` can be written, and creates its folder.
    pub(super) fn new(path: &Path) -> Result<Self> {
        // It is looked at once, since another writer may move it at any moment.
        let kind = path.metadata().ok().map(|file| file.file_type());
        if kind.is_some_and(|kind| kind.is_dir()) {
            return Err(Error::new("it is a folder", "give a file's name").in_file(path));
        }
        if kind.is_some_and(|kind| !kind.is_file()) {
            return Err(Error::new(
                "it is a device or a pipe, which a new file would replace",
                "give a file's name",
            )
            .in_file(path));
        }
        let draft = Self { path: path.to_owned() };
        prepare(draft.folder()).map_err(|error| Error::writing(path, error))?;
        Ok(draft)
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    /// Writes these bytes, and puts the file in its place.
    pub fn write(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.fill(|out| out.write_all(bytes.as_ref()))?.publish()
    }

    /// Writes the content, through to the disk.
    pub fn fill(&self, content: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>) -> Result<Filled> {
        let write = || -> io::Result<NamedTempFile> {
            fs::create_dir_all(self.folder())?;
            let file = Unfinished::lock().file_in(self.folder())?;
            let mut writer = BufWriter::with_capacity(1 << 16, file.as_file());
            content(&mut writer).and_then(|()| writer.flush())?;
            drop(writer);
            file.as_file().sync_all().map(|()| file)
        };
        let file = write().map_err(|error| Error::writing(&self.path, error))?;
        Ok(Filled { file, path: self.path.clone() })
    }
}

impl Filled {
    /// Puts the file in its place.
    pub fn publish(self) -> Result<()> {
        self.file.persist(&self.path).map(drop).map_err(|error| Error::writing(&self.path, error))
    }

    /// Puts the file in another folder, under its final name.
    pub(super) fn move_into(self, folder: &Path) -> io::Result<()> {
        Ok(self.file.persist(folder.join(self.path.file_name().unwrap_or_default())).map(drop)?)
    }
}
