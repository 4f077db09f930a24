//! The files of a run's folder, and how three new ones take the place of three old ones in one step.
//!
//! The new files are first put beside the old under staged names, the calls last. While an old table of calls is
//! there, the folder is the old run. From the moment that it is removed, a staged file counts in place of its final
//! name. So a stop at any point leaves one whole run.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::formats::source::Source;
use crate::{Error, Result, compressed};

pub(super) const MANIFEST: &str = "run.toml";
const STAGED: &str = ".next-";

/// How the two tables of a run are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// As text.
    #[default]
    Csv,
    /// Compactly.
    Parquet,
}

impl Form {
    const ALL: [Self; 2] = [Self::Csv, Self::Parquet];

    /// The manifest, the messages and the calls.
    pub(super) fn names(self) -> [&'static str; 3] {
        match self {
            Self::Csv => [MANIFEST, "messages.csv", "calls.csv"],
            Self::Parquet => [MANIFEST, "messages.parquet", "calls.parquet"],
        }
    }
}

pub(super) fn all_names() -> impl Iterator<Item = &'static str> {
    Form::ALL.into_iter().flat_map(Form::names)
}

pub(super) fn staged(name: &str) -> String {
    format!("{STAGED}{name}")
}

/// The form of a new run that has taken over but is not yet all in place.
fn taking_over(folder: &Source) -> Option<Form> {
    let has_calls = |form: &Form| folder.find(form.names()[2]).is_some();
    Form::ALL
        .into_iter()
        .find(|form| folder.find(&staged(form.names()[2])).is_some())
        .filter(|_| !Form::ALL.iter().any(has_calls))
}

/// The manifest, the messages and the calls of a folder, where it has them.
pub(super) fn find(folder: &Source) -> Result<[Option<PathBuf>; 3]> {
    if let Some(form) = taking_over(folder) {
        return Ok(form.names().map(|name| folder.find(&staged(name)).or_else(|| folder.find(name))));
    }
    let [text, compact] = Form::ALL.map(|form| form.names().map(|name| folder.find(name)));
    if let Some((text, compact)) =
        text.iter().zip(&compact).skip(1).find_map(|pair| pair.0.as_ref().zip(pair.1.as_ref()))
    {
        return Err(
            Error::new(format!("{} is there too", compact.display()), "keep one of the two").in_file(text)
        );
    }
    Ok([0, 1, 2].map(|at| text[at].clone().or(compact[at].clone())))
}

fn remove(path: &Path) -> Result<()> {
    compressed::forms(path).try_for_each(|path| match fs::remove_file(&path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::writing(&path, error)),
        _ => Ok(()),
    })
}

/// Lets the staged run take over.
pub(super) fn commit(folder: &Path) -> Result<()> {
    let listed = Source::folder(folder)?;
    Form::ALL.iter().filter_map(|form| listed.find(form.names()[2])).try_for_each(|path| remove(&path))?;
    settle(folder)
}

/// Puts in place the staged files of a run that has taken over, and removes those of one that has not.
pub(super) fn settle(folder: &Path) -> Result<()> {
    let listed = Source::folder(folder)?;
    if let Some(form) = taking_over(&listed) {
        all_names()
            .filter(|name| !form.names().contains(name))
            .try_for_each(|name| remove(&folder.join(name)))?;
        for name in form.names().into_iter().filter(|name| listed.find(&staged(name)).is_some()) {
            let path = folder.join(name);
            fs::rename(folder.join(staged(name)), &path).map_err(|error| Error::writing(&path, error))?;
        }
    }
    all_names().try_for_each(|name| remove(&folder.join(staged(name))))
}
