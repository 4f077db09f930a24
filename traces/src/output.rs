//! Files and runs that appear whole or not at all, and never in place of an input or of one another.
//!
//! Only [`Outputs`], which must be given a command's inputs, hands out a [`Draft`] or a [`Destination`].

mod destination;
mod draft;
mod inputs;

use std::path::{Path, PathBuf};

pub use self::destination::Destination;
pub use self::draft::{Draft, Filled};
use self::inputs::{Inputs, resolved};
use crate::formats::layout::{files, manifest};
pub use crate::scratch::{abandon, yield_to_abandon};
pub use crate::table::guard;
use crate::{Error, Origin, Result};

/// The outputs of one command. Ask for each before the work, so that a bad path is refused at once.
pub struct Outputs {
    inputs: Inputs,
    /// The outputs so far, with no link in their paths.
    claimed: Vec<PathBuf>,
}

impl Outputs {
    /// For a command that reads these files, runs and profiles. The names of presets and rules do no harm.
    pub fn new(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let inputs = inputs.into_iter().map(|path| path.as_ref().to_owned()).collect();
        Self { inputs: Inputs::new(inputs), claimed: Vec::new() }
    }

    /// For files that are made from no input.
    pub fn without_inputs() -> Self {
        Self::new(std::iter::empty::<&Path>())
    }

    /// A file. It is never one of a run's own, whether or not the command reads that run.
    pub fn file(&mut self, path: &Path) -> Result<Draft> {
        self.claim(path)?;
        let real = resolved(path);
        if files::is_part_of_a_run(&real) || (real.ends_with(manifest::NAME) && real.is_file()) {
            return Err(Error::new("that name is kept for a file of a run", "give another").in_file(path));
        }
        Draft::new(path)
    }

    /// A folder for a run of this origin.
    pub fn run(&mut self, folder: &Path, origin: Origin) -> Result<Destination> {
        self.inputs.check_not_among(folder)?;
        files::all_names().try_for_each(|name| self.claim(&folder.join(name)))?;
        files::stored_in(folder).iter().try_for_each(|path| self.inputs.check_not_among(path))?;
        Destination::new(folder, origin)
    }

    /// Checks and creates a folder for files whose names are not known yet. Each is then asked for with [`Self::file`].
    pub fn folder(&self, path: &Path) -> Result<()> {
        let real = resolved(path);
        if self.claimed.iter().any(|other| real.starts_with(other)) {
            return Err(shared_name(path));
        }
        draft::prepare(path).map_err(|error| Error::writing(path, error))
    }

    /// Keeps a folder for the command's own use, such as a journal. No input and no other output may be in it.
    pub fn private_folder(&mut self, path: &Path) -> Result<()> {
        self.claim(path)?;
        let mut entries = path.read_dir().into_iter().flatten().flatten();
        entries.try_for_each(|entry| self.inputs.check_not_among(&entry.path()))
    }

    fn claim(&mut self, path: &Path) -> Result<()> {
        self.inputs.check_not_among(path)?;
        let real = resolved(path);
        if self.claimed.iter().any(|other| other.starts_with(&real) || real.starts_with(other)) {
            return Err(shared_name(path));
        }
        self.claimed.push(real);
        Ok(())
    }
}

fn shared_name(path: &Path) -> Error {
    Error::new("another output of this command has that name", "give each its own").in_file(path)
}
