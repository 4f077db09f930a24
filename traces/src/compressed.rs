//! Files that are compressed with gzip or zstd, and stand for the file without that ending.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use crate::limits;

const ENDINGS: [&str; 2] = [".gz", ".zst"];
const GZIP: &[u8] = &[0x1f, 0x8b];
const ZSTD: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];

/// A file's name without the ending that compressing it added.
pub(crate) fn plain_name(name: &str) -> &str {
    ENDINGS.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
}

/// The path itself, and those that it would have if it were compressed.
pub(crate) fn forms(path: &Path) -> impl Iterator<Item = PathBuf> {
    [""].iter().chain(&ENDINGS).map(move |ending| {
        let mut name = path.as_os_str().to_owned();
        name.push(ending);
        name.into()
    })
}

/// The file that is there for a path: itself, or else a compressed one.
pub(crate) fn stored(path: &Path) -> PathBuf {
    forms(path).find(|form| form.exists()).unwrap_or_else(|| path.to_owned())
}

/// The most that a file of this size may unpack to.
pub(crate) fn most_unpacked(size: u64) -> u64 {
    size.saturating_mul(limits::UNPACKED_RATIO).max(limits::UNPACKED_FLOOR)
}

pub(crate) fn too_dense() -> io::Error {
    let (floor, ratio) = (limits::UNPACKED_FLOOR >> 20, limits::UNPACKED_RATIO);
    io::Error::other(format!(
        "it unpacks to over {floor} MiB and {ratio} times its size, which is past the limit; if that is right, unpack it first"
    ))
}

/// A reader that fails once it has given so many bytes.
struct Bounded<R> {
    source: R,
    left: u64,
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.left = self.left.checked_sub(count as u64).ok_or_else(too_dense)?;
        Ok(count)
    }
}

/// The bytes of a file, unpacked.
pub(crate) fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let file = File::open(stored(path))?;
    let left = most_unpacked(file.metadata()?.len());
    let mut file = BufReader::new(file);
    Ok(match file.fill_buf()? {
        start if start.starts_with(GZIP) => {
            Box::new(Bounded { source: flate2::bufread::MultiGzDecoder::new(file), left })
        }
        start if start.starts_with(ZSTD) => {
            Box::new(Bounded { source: zstd::Decoder::with_buffer(file)?, left })
        }
        _ => Box::new(file),
    })
}
