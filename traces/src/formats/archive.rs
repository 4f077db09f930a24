//! Tar archives, which are unpacked into a scratch folder for as long as they are being read.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::scratch::{Unfinished, clear_left_behind, yield_to_abandon};
use crate::{Error, Result, compressed, limits};

/// Where a tar header has its mark.
const MARK: (usize, &[u8]) = (257, b"ustar");

pub(super) fn is_archive(path: &Path) -> bool {
    let mut start = [0; MARK.0 + MARK.1.len()];
    path.is_file()
        && compressed::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start.ends_with(MARK.1)
}

/// The files of an archive.
pub(super) struct Unpacked {
    scratch: TempDir,
}

impl Unpacked {
    /// Takes out the regular files. Links are left, since they could lead anywhere.
    pub fn new(path: &Path) -> Result<Self> {
        let failed = |error: io::Error| {
            let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
            let cure = "check that the archive is whole, and that TMPDIR has room for its files";
            Error::new(format!("cannot unpack it: {cause}"), cure).in_file(path)
        };
        clear_left_behind(&std::env::temp_dir());
        let scratch = Unfinished::lock().folder_in(&std::env::temp_dir()).map_err(failed)?;
        let mut room = compressed::most_unpacked(path.metadata().map_err(failed)?.len());
        let mut archive = tar::Archive::new(compressed::open(path).map_err(failed)?);
        for (entry, count) in archive.entries().map_err(failed)?.zip(1..) {
            let mut entry = entry.map_err(failed)?;
            limits::ARCHIVE_FILES.check(count).map_err(|error| error.in_file(path))?;
            room = room.checked_sub(entry.size()).ok_or_else(|| failed(compressed::too_dense()))?;
            // macOS adds a hidden twin of each file.
            let is_twin = entry
                .path()
                .map_err(failed)?
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"));
            if entry.header().entry_type().is_file() && !is_twin {
                yield_to_abandon();
                entry.unpack_in(scratch.path()).map_err(failed)?;
            }
        }
        // The checksum of a compressed stream comes after the last entry.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(failed)?;
        Ok(Self { scratch })
    }

    /// The top folder, and what lies within it for as long as a folder holds only one thing.
    pub fn tops(&self) -> impl Iterator<Item = PathBuf> {
        std::iter::successors(Some(self.scratch.path().to_owned()), |folder| {
            itertools::Itertools::exactly_one(folder.read_dir().ok()?.flatten()).ok().map(|only| only.path())
        })
    }

    /// The error, with the archive's path in place of the scratch folder's.
    pub fn blame(&self, error: Error, archive: &Path) -> Error {
        error.moved(self.scratch.path(), archive)
    }
}
