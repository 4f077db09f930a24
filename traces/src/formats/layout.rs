//! The run layout: `calls.csv`, `messages.csv` and `run.toml`.

mod calls;
mod manifest;
mod messages;
mod write;

pub use write::Destination;

use super::{ReadOptions, Source};
use crate::{Error, Result, RunBuilder};

/// The key, in a run's scenario, of the recipe that it was generated from.
pub const GENERATED: &str = "generate";

const CALLS: &str = "calls.csv";
const MESSAGES: &str = "messages.csv";
const MANIFEST: &str = "run.toml";

pub(super) fn recognises(source: &Source) -> bool {
    source.find(CALLS).or_else(|| source.find(MESSAGES)).is_some()
}

pub(super) fn read(source: &Source, _: &ReadOptions, run: &mut RunBuilder) -> Result<()> {
    let folder = Source::folder(&source.folder)?;
    let file = |name: &str| {
        let missing = || Error::new("it is missing", format!("keep {CALLS} and {MESSAGES} in one folder"));
        folder.find(name).ok_or_else(|| missing().in_file(&folder.folder.join(name)))
    };
    let (calls_path, messages_path) = (file(CALLS)?, file(MESSAGES)?);
    let manifest = folder.find(MANIFEST).map(|path| manifest::read(&path, run)).transpose()?;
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
            "{MESSAGES} holds {bytes} bytes, but {MANIFEST} says that it was written with {written}. \
             It was edited or cut off, and is used as it is."
        ));
    }
    Ok(())
}
