//! What every reader is given, and what it gives back.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::{
    Error, ErrorKind, Profile, Ranges, Result, Run, Setting, Span, Wording, compressed, phrase, text,
};

/// What a reader needs that some formats do not hold.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// Floating-point operations per second, for traces that give compute as a number of them.
    pub flops: Option<f64>,
    /// The length of one count, for profiles that do not name their metric.
    pub time_unit: Option<Span>,
    /// How the notes that stay with a run or a profile refer to settings.
    pub wording: Wording,
}

/// What a file or folder holds.
#[derive(Clone, Debug)]
pub enum Input {
    /// Calls, one by one.
    Run(Box<Run>),
    /// Totals only.
    Profile(Box<Profile>),
}

impl Input {
    /// The file or folder that it was read from.
    pub fn source(&self) -> &Path {
        match self {
            Self::Run(run) => &run.source,
            Self::Profile(profile) => &profile.source,
        }
    }

    /// The run, if it is one.
    pub fn run(&self) -> Option<&Run> {
        if let Self::Run(run) = self { Some(run) } else { None }
    }

    /// Only these calls, or with none all of them.
    pub fn select(self, calls: Option<&Ranges>) -> Result<Self> {
        match (self, calls) {
            (input, None) => Ok(input),
            (Self::Run(run), Some(calls)) => Ok(Self::Run(run.select(calls)?.into())),
            (Self::Profile(profile), Some(_)) => Err(Self::no_calls_to_select().in_file(&profile.source)),
        }
    }

    /// The error for a choice of calls in a profile.
    pub fn no_calls_to_select() -> Error {
        Error::new("a profile has no calls to choose among", phrase!("leave out {}", Setting::Calls))
            .of_kind(ErrorKind::BadRequest)
    }
}

/// A file or folder that may hold a run.
pub(crate) struct Source {
    /// The path as given.
    pub path: PathBuf,
    /// The path if it is a folder, else the folder that holds it.
    pub folder: PathBuf,
    /// The names in the folder, sorted, or the file's own name. Those of compressed files lack that ending.
    pub names: Vec<String>,
}

impl Source {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if path.metadata().map_err(|error| Error::reading(path, error))?.is_dir() {
            return Self::folder(path);
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self {
            path: path.to_owned(),
            folder: path.parent().unwrap_or(path).to_owned(),
            names: vec![compressed::plain_name(&name).to_owned()],
        })
    }

    /// Lists a folder. The empty path is the current one.
    pub(crate) fn folder(path: &Path) -> Result<Self> {
        let entries = Path::new(".").join(path).read_dir().map_err(|error| Error::reading(path, error))?;
        let names = entries
            .flatten()
            .map(|entry| compressed::plain_name(&entry.file_name().to_string_lossy()).to_owned())
            .sorted()
            .dedup();
        Ok(Self { path: path.to_owned(), folder: path.to_owned(), names: names.collect() })
    }

    /// The file with this name, in any letter case.
    pub(crate) fn find(&self, name: &str) -> Option<PathBuf> {
        self.names.iter().find(|known| known.eq_ignore_ascii_case(name)).map(|name| self.folder.join(name))
    }

    /// The files of the whole folder that have such a name, even if only one file was given.
    pub(crate) fn beside(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
        let names = Self::folder(&self.folder).map(|folder| folder.names).unwrap_or_default();
        names.iter().filter(|name| is_wanted(name)).map(|name| self.folder.join(name)).collect()
    }

    /// The regular files among the names.
    pub(crate) fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.names.iter().map(|name| self.folder.join(name)).filter(|path| text::exists(path))
    }
}
