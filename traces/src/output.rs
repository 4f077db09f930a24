//! Output files that appear whole or not at all, and never in place of an input.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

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

/// A file being written beside its final place. It is removed if dropped.
pub struct Draft {
    path: PathBuf,
    file: NamedTempFile,
}

impl Draft {
    /// Starts a file for `path`, and creates its folder.
    pub fn new(path: &Path) -> Result<Self> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        if path.is_dir() {
            return Err(Error::new("it is a folder", "give a file's name").in_file(path));
        }
        let create = |path: &Path| fs::File::create_new(path);
        let file = fs::create_dir_all(folder)
            .and_then(|()| tempfile::Builder::new().prefix(".alltoallsim-draft-").make_in(folder, create));
        Ok(Self { path: path.to_owned(), file: file.map_err(|error| Error::writing(path, error))? })
    }

    /// Writes the content, through to the disk.
    pub fn fill(self, content: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<Self> {
        let mut writer = BufWriter::with_capacity(1 << 16, self.file.as_file());
        let written = content(&mut writer).and_then(|()| writer.flush());
        drop(writer);
        written
            .and_then(|()| self.file.as_file().sync_all())
            .map_err(|error| Error::writing(&self.path, error))?;
        Ok(self)
    }

    /// Puts the file in its place.
    pub fn publish(self) -> Result<()> {
        self.file.persist(&self.path).map(drop).map_err(|error| Error::writing(&self.path, error))
    }
}
