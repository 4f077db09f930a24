//! The trace and profile formats, recognised by content.

mod archive;
pub mod benchmark;
pub mod capture;
mod dumpi;
pub mod layout;
mod profiler;
mod profiles;
mod simgrid;

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::{Error, Profile, Result, Run, RunBuilder, Span, compressed, text};

/// What a reader needs that some formats do not hold.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// Floating-point operations per second, for traces that give compute as a number of them.
    pub flops: Option<f64>,
    /// The length of one count, for profiles that do not name their metric.
    pub time_unit: Option<Span>,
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

struct Format {
    name: &'static str,
    recognises: fn(&Source) -> bool,
    read: fn(&Source, &ReadOptions, &mut RunBuilder) -> Result<()>,
}

const FORMATS: [Format; 4] = [
    Format { name: "unmerged capture", recognises: capture::recognises, read: capture::read },
    Format { name: "run layout", recognises: layout::recognises, read: layout::read },
    Format { name: "collective_profiler", recognises: profiler::recognises, read: profiler::read },
    Format { name: "SimGrid trace", recognises: simgrid::recognises, read: simgrid::read },
];

impl Source {
    fn open(path: &Path) -> Result<Self> {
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

    /// The regular files among the names.
    pub(crate) fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.names.iter().map(|name| self.folder.join(name)).filter(|path| text::exists(path))
    }

    fn format(&self) -> Option<&'static Format> {
        FORMATS.iter().find(|format| (format.recognises)(self))
    }
}

/// Reads the run or the profile in a file, folder or archive of any known format.
pub fn open(path: &Path, options: &ReadOptions) -> Result<Input> {
    if !archive::is_archive(path) {
        return open_in_place(path, options);
    }
    let unpacked = archive::Unpacked::new(path)?;
    let top = unpacked.tops().find_or_last(|top| is_run(top) || is_profile(top)).unwrap_or_default();
    let mut input = open_in_place(&top, options).map_err(|error| unpacked.blame(error, path))?;
    match &mut input {
        Input::Run(run) => path.clone_into(&mut run.source),
        Input::Profile(profile) => path.clone_into(&mut profile.source),
    }
    Ok(input)
}

fn open_in_place(path: &Path, options: &ReadOptions) -> Result<Input> {
    let source = Source::open(path)?;
    let input = if let Some(format) = source.format() {
        let mut run = RunBuilder::new(path, format.name);
        (format.read)(&source, options, &mut run)
            .and_then(|()| run.finish())
            .map(|run| Input::Run(run.into()))
    } else if dumpi::recognises(&source) {
        dumpi::read(&source)
    } else {
        let profile = profiles::read(&source, options).transpose().ok_or_else(|| unrecognised(&source))?;
        profile.map(|profile| Input::Profile(profile.into()))
    };
    input.map_err(|error| error.in_file(path))
}

/// Reads the run in a file or folder of any known format.
pub fn read(path: &Path, options: &ReadOptions) -> Result<Run> {
    match open(path, options)? {
        Input::Run(run) => Ok(*run),
        Input::Profile(profile) => Err(Error::new(
            format!("it holds the totals of a profile ({}), and no calls one by one", profile.format),
            "give a trace here, such as `alltoallsim record` writes",
        )
        .in_file(path)),
    }
}

/// Whether `path` holds a run in a known format, or is an archive that may.
pub fn is_run(path: &Path) -> bool {
    archive::is_archive(path)
        || (path.is_dir() || path.is_file())
            && Source::open(path).is_ok_and(|source| source.format().is_some() || dumpi::recognises(&source))
}

/// Whether `path` holds a profile in a known format.
pub fn is_profile(path: &Path) -> bool {
    (path.is_dir() || path.is_file()) && Source::open(path).is_ok_and(|source| profiles::recognises(&source))
}

fn unrecognised(source: &Source) -> Error {
    let inner = source.names.iter().map(|name| source.folder.join(name));
    let runs: Vec<_> =
        inner.filter(|path| path.is_dir() && (is_run(path) || is_profile(path))).take(3).collect();
    let cure = if runs.is_empty() {
        "give a folder with calls.csv and messages.csv, a collective_profiler folder, a SimGrid or DUMPI trace, \
         or a profile from IPM, mpiP, TAU, TALP or Open MPI's monitoring"
            .to_owned()
    } else {
        format!(
            "name one of the runs inside it, such as {}",
            runs.iter().map(|path| path.display()).join(" or ")
        )
    };
    Error::new("it is not a run in a known format", cure).in_file(&source.path)
}
