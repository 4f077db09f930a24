//! SimGrid's time-independent traces: a file of actions, or a list of such files.

mod actions;
mod pairing;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rayon::prelude::*;

use super::source::{ReadOptions, Source};
use crate::text::{self, Lines};
use crate::{Error, Result, RunBuilder, limits, number};

/// The speed taken for `compute` actions when no platform gives one.
const DEFAULT_FLOPS: f64 = 1e9;
const HEAD_BYTES: u64 = 4096;

fn first_line(path: &Path) -> Option<String> {
    let head = text::exists(path).then(|| text::head(path, HEAD_BYTES).ok())??;
    head.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#')).map(str::to_owned)
}

fn holds_actions(path: &Path) -> bool {
    first_line(path).is_some_and(|line| {
        let mut words = line.split_ascii_whitespace();
        words.next().and_then(number::digits).is_some() && words.next().is_some_and(actions::is_action)
    })
}

/// A listed file: beside the list if it is there, else from the current folder, as `smpirun` has it.
fn listed(list: &Path, name: &str) -> PathBuf {
    let beside = list.with_file_name(name);
    if text::exists(&beside) || !text::exists(Path::new(name)) { beside } else { name.into() }
}

fn is_list(path: &Path) -> bool {
    first_line(path).is_some_and(|name| holds_actions(&listed(path, &name)))
}

/// The file to start from: the one given, or the only list in a folder.
fn entry(source: &Source) -> Option<PathBuf> {
    if !source.path.is_dir() {
        return (holds_actions(&source.path) || is_list(&source.path)).then(|| source.path.clone());
    }
    let mut lists = source.names.iter().map(|name| source.folder.join(name)).filter(|path| is_list(path));
    lists.next().filter(|_| lists.next().is_none())
}

pub(super) fn recognises(source: &Source) -> bool {
    entry(source).is_some()
}

pub(super) fn files_read(source: &Source) -> Vec<PathBuf> {
    let Some(entry) = entry(source) else { return Vec::new() };
    let listed = if holds_actions(&entry) { Vec::new() } else { read_list(&entry).unwrap_or_default() };
    [vec![entry], listed].concat()
}

pub(super) fn read(source: &Source, options: &ReadOptions, run: &mut RunBuilder) -> Result<()> {
    let entry = entry(source).unwrap_or_else(|| source.path.clone());
    let files = if holds_actions(&entry) { vec![entry] } else { read_list(&entry)? };
    let ranks = match files.as_slice() {
        [file] => count_ranks(file)?,
        files => files.len(),
    };
    run.reserve_ranks(ranks as u64)?;
    let flops = options.flops.unwrap_or(DEFAULT_FLOPS);
    let context = actions::Context { ranks, flops, matrices: Mutex::new(&mut run.matrices) };
    let parsed: Vec<_> =
        files.par_iter().enumerate().map(|(index, file)| context.read(file, index)).collect();

    let mut programs: Vec<Option<actions::Program>> = (0..ranks).map(|_| None).collect();
    for (rank, program) in parsed.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten() {
        let file = &files[program.file];
        if let Some(other) = programs[rank.index()].replace(program) {
            let cause = format!("rank {rank} also has actions in {}", files[other.file].display());
            return Err(Error::new(cause, "list one file for each rank, or one for all").in_file(file));
        }
    }
    if let Some(rank) = programs.iter().position(Option::is_none) {
        return Err(Error::new(
            format!("rank {rank} has no actions"),
            "number the ranks from 0, with none left out",
        ));
    }
    let programs: Vec<_> = programs.into_iter().flatten().collect();
    if programs.iter().any(|program| program.computes) {
        let source = if options.flops.is_some() { "the cluster's speed" } else { "an assumption" };
        run.note(format!("`compute` actions run at {} Gflop/s, {source}.", flops / 1e9));
    }
    pairing::add_calls(&programs, &files, run)
}

fn read_list(path: &Path) -> Result<Vec<PathBuf>> {
    Lines::parse(path, |lines| {
        let mut files = Vec::new();
        while lines.advance()? {
            if !lines.text().starts_with('#') {
                files.push(listed(path, lines.text()));
                limits::RANKS.check(files.len() as u64)?;
            }
        }
        Ok(files)
    })
}

/// The length of an alltoallv line depends on the number of ranks, so a file for all ranks is read twice.
fn count_ranks(path: &Path) -> Result<usize> {
    Lines::parse(path, |lines| {
        let mut ranks = 0;
        while lines.advance()? {
            if let Some(rank) = lines.text().split_ascii_whitespace().next().and_then(number::digits) {
                ranks = ranks.max(limits::RANKS.check(rank.saturating_add(1))?);
            }
        }
        Ok(ranks)
    })
}
