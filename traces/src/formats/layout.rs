//! The run layout: a table of calls, a table of messages, and `run.toml`.

mod calls;
pub(crate) mod files;
pub(crate) mod manifest;
mod messages;
mod parquet;
pub(crate) mod replace;
pub(crate) mod write;

use std::path::PathBuf;

pub use files::Form;
use files::RunFiles;

use super::source::{ReadOptions, Source};
use crate::{Error, Result, RunBuilder};

/// The key, in a run's scenario, of the recipe that it was generated from.
pub const GENERATED: &str = "generate";

pub(super) fn recognises(source: &Source) -> bool {
    !matches!(files::find(source), Ok(RunFiles { messages: None, calls: None, .. }))
}

pub(super) fn files_read(source: &Source) -> Vec<PathBuf> {
    files::stored_in(&source.folder)
}

pub(super) fn read(source: &Source, _: &ReadOptions, run: &mut RunBuilder) -> Result<()> {
    let RunFiles { manifest, messages: messages_path, calls: calls_path } =
        files::find(&Source::folder(&source.folder)?)?;
    let missing = |name: &str| {
        Error::new("it is missing", "keep calls.csv and messages.csv in one folder")
            .in_file(&source.folder.join(name))
    };
    let calls_path = calls_path.ok_or_else(|| missing("calls.csv"))?;
    let messages_path = messages_path.ok_or_else(|| missing("messages.csv"))?;
    let manifest = manifest.map(|path| manifest::read(&path, run)).transpose()?;
    let calls = calls::read(&calls_path, run)?;
    let matrices = messages::read(&messages_path, &calls.calls, run)?;
    let mut timings = calls.timings.into_iter();
    let mut bytes = 0u64;
    for (draft, &matrix) in calls.calls.iter().zip(&matrices) {
        let call =
            run.call(draft.id, draft.op, draft.comm, matrix).map_err(|error| error.in_file(&calls_path))?;
        run.time(&call, timings.by_ref().take(call.size()));
        bytes = bytes.saturating_add(matrix.map_or(0, |id| run.matrices.total(id).0));
    }
    if let Some(written) = manifest.flatten().filter(|&written| written != bytes) {
        run.note(format!(
            "messages.csv holds {bytes} bytes, but run.toml says that it was written with {written}. \
             It was edited or cut off, and is used as it is."
        ));
    }
    Ok(())
}
