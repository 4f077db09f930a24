//! Output files that appear whole or not at all, and never in place of an input.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use tempfile::{NamedTempFile, TempDir};

pub use crate::table::guard;
use crate::{Error, Result};

/// Refuses an output that is one of the inputs.
pub fn check_not_input<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let Ok(real) = output.canonicalize() else { return Ok(()) };
    if inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|input| input == real)) {
        return Err(
            Error::new("it is an input of this command", "write the result somewhere else").in_file(output)
        );
    }
    Ok(())
}

/// The unfinished files and the scratch folders of this process, and some that are gone.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Removes the unfinished files and the scratch folders, and calls `end` before another can be started.
pub fn abandon(end: impl FnOnce()) {
    let unfinished = UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner);
    unfinished.iter().for_each(|path| _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)));
    end();
}

/// Waits while [`abandon`] is at work. It takes files from under their readers, whose errors then mean nothing.
pub fn yield_to_abandon() {
    drop(UNFINISHED.lock());
}

/// A folder in `TMPDIR` that is removed when it is dropped, or by [`abandon`].
pub(crate) fn scratch_folder() -> io::Result<TempDir> {
    let mut unfinished = UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner);
    let folder = tempfile::Builder::new().prefix("alltoallsim-").tempdir()?;
    unfinished.push(folder.path().to_owned());
    Ok(folder)
}

/// A place for a file that has been found writable. Nothing is there yet, so a stop leaves nothing behind.
pub struct Draft {
    path: PathBuf,
}

/// A whole file beside its final place. It is removed if dropped.
pub struct Filled {
    path: PathBuf,
    file: NamedTempFile,
}

impl Draft {
    /// Checks that `path` can be written, and creates its folder.
    pub fn new(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Err(Error::new("it is a folder", "give a file's name").in_file(path));
        }
        if path.exists() && !path.is_file() {
            return Err(Error::new(
                "it is a device or a pipe, which a new file would replace",
                "give a file's name",
            )
            .in_file(path));
        }
        let draft = Self { path: path.to_owned() };
        draft.create().map_err(|error| Error::writing(path, error))?;
        Ok(draft)
    }

    fn create(&self) -> io::Result<NamedTempFile> {
        let folder =
            self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut unfinished = UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner);
        let file = tempfile::Builder::new()
            .prefix(".alltoallsim-draft-")
            .make_in(folder, |path| fs::File::create_new(path))?;
        unfinished.push(file.path().to_owned());
        Ok(file)
    }

    /// Writes the content, through to the disk.
    pub fn fill(self, content: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>) -> Result<Filled> {
        let written = self.create().and_then(|file| {
            let mut writer = BufWriter::with_capacity(1 << 16, file.as_file());
            content(&mut writer).and_then(|()| writer.flush())?;
            drop(writer);
            file.as_file().sync_all().map(|()| file)
        });
        Ok(Filled { file: written.map_err(|error| Error::writing(&self.path, error))?, path: self.path })
    }
}

impl Filled {
    /// Puts the file in its place.
    pub fn publish(self) -> Result<()> {
        let path = self.path.clone();
        self.publish_as(&path)
    }

    pub(crate) fn publish_as(self, path: &Path) -> Result<()> {
        self.file.persist(path).map(drop).map_err(|error| Error::writing(&self.path, error))
    }
}
