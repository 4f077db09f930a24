//! The results of a sweep so far: a folder with a file for each process, and in that a line for each scenario.

use std::fs::{self, File};
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use alltoallsim_results::sweep::Outcome;
use alltoallsim_traces::{Error, Result};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::request::Case;
use super::study::Study;

const ENDING: &str = ".jsonl";

/// A hash of a scenario, of the files that it reads and of the program, so that no stale result is ever used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key(u128);

/// The hashes of the program and of a study's files.
pub(super) struct Keys {
    program: u128,
    files: FxHashMap<PathBuf, u128>,
}

/// The hash of a file, or of the files in a folder.
fn fingerprint(path: &Path) -> Result<u128> {
    let inside = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut hash = Xxh3::new();
    for file in inside.chain([path.to_owned()]).filter(|file| file.is_file()).sorted() {
        File::open(&file)
            .and_then(|mut content| io::copy(&mut content, &mut hash))
            .map_err(|error| Error::reading(&file, error))?;
    }
    Ok(hash.digest128())
}

impl Keys {
    pub fn of(inputs: &[PathBuf]) -> Result<Self> {
        let program =
            std::env::current_exe().map_err(|error| Error::reading(Path::new("this program"), error))?;
        let files = inputs.iter().unique().map(|path| Ok((path.clone(), fingerprint(path)?)));
        Ok(Self { program: fingerprint(&program)?, files: files.collect::<Result<_>>()? })
    }

    pub fn key(&self, study: &Study, case: Case) -> Key {
        let (text, files) = study.identity(case);
        let files = files.iter().filter_map(|path| self.files.get(path)).join(" ");
        Key(xxh3_128(format!("{} {text} {files}", self.program).as_bytes()))
    }
}

pub(super) struct Journal {
    folder: PathBuf,
    known: FxHashMap<Key, Outcome>,
    /// This process's own file, once it has a result.
    own: Mutex<Option<File>>,
}

impl Journal {
    pub fn folder_of(table: &Path) -> PathBuf {
        table.with_extension("parts")
    }

    /// Reads the journal of a table. A line that a kill cut short is no result.
    pub fn open(table: &Path) -> Result<Self> {
        let folder = Self::folder_of(table);
        fs::create_dir_all(&folder).map_err(|error| Error::writing(&folder, error))?;
        let mut known = FxHashMap::default();
        let paths = fs::read_dir(&folder)
            .map_err(|error| Error::reading(&folder, error))?
            .flatten()
            .map(|entry| entry.path());
        for path in paths.filter(|path| path.to_string_lossy().ends_with(ENDING)) {
            let failed = |error| Error::reading(&path, error);
            for line in io::BufReader::new(File::open(&path).map_err(failed)?).split(b'\n') {
                let entry = serde_json::from_slice::<(u128, Outcome)>(&line.map_err(failed)?);
                known.extend(entry.map(|(key, outcome)| (Key(key), outcome)));
            }
        }
        Ok(Self { folder, known, own: Mutex::new(None) })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn get(&self, key: Key) -> Option<&Outcome> {
        self.known.get(&key)
    }

    pub fn append(&self, key: Key, outcome: &Outcome) -> Result<()> {
        let write = || {
            let mut own = self.own.lock().unwrap_or_else(PoisonError::into_inner);
            let file = match &mut *own {
                Some(file) => file,
                none => {
                    let made = tempfile::Builder::new()
                        .prefix("results-")
                        .suffix(ENDING)
                        .make_in(&self.folder, |path| File::create_new(path));
                    none.insert(made?.keep()?.0)
                }
            };
            file.write_all((serde_json::to_string(&(key.0, outcome))? + "\n").as_bytes())
        };
        write().map_err(|error: io::Error| Error::writing(&self.folder, error))
    }
}
