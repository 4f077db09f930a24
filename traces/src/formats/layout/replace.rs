//! How a new run takes the place of an old one, whatever other writers do and whenever any of them is killed.
//!
//! It takes no lock, and needs only plain `rename` and `rmdir`, which NFS and Lustre have.
//!
//! 1. A writer gathers its files in `DRAFT/ID`, with an empty `DRAFT/ID/old`. No two writers have the same `ID`.
//! 2. It renames `DRAFT` to [`NEXT`], which fails while that holds another writer's run. From this moment the new
//!    run is the folder's: readers take the files in `NEXT/ID` before those of the folder itself.
//! 3. The old tables are taken out by way of `NEXT/ID/old`, which is then removed.
//! 4. The new files are moved into place, the calls last, and `NEXT/ID` is removed.
//!
//! A writer that finds another's run in `NEXT` does steps 3 and 4 for it, so none waits for one that may be dead.
//! Each move in those steps has one end in a folder that the step's end removes, so a writer that comes late moves nothing.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use itertools::Itertools;

use super::files::{self, NEXT};
use super::manifest;
use crate::scratch::Unfinished;

const OLD: &str = "old";
/// A turn is lost only to another writer's whole run, so this many mean that something else is in the way.
const MOST_TURNS: usize = 1000;

/// Replaces the run in `folder` with the files that `gather` moves into the folder that it is given.
pub(crate) fn with(folder: &Path, gather: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    // This is held throughout, so Ctrl-C cannot empty the draft as it takes over.
    let mut unfinished = Unfinished::lock();
    let draft = unfinished.folder_in(folder)?;
    let staged = draft.path().join(draft.path().file_name().unwrap_or_default());
    fs::create_dir_all(staged.join(OLD))?;
    gather(&staged)?;
    let mut turns = 0;
    while let Err(error) = fs::rename(draft.path(), folder.join(NEXT)) {
        turns += 1;
        if !is_occupied(&error) || turns == MOST_TURNS {
            return Err(error);
        }
        put_in_place(folder, &mut unfinished)?;
    }
    put_in_place(folder, &mut unfinished)
}

/// Puts in place a run that has taken over, if there is one.
pub(crate) fn finish(folder: &Path) -> io::Result<()> {
    put_in_place(folder, &mut Unfinished::lock())
}

fn put_in_place(folder: &Path, unfinished: &mut Unfinished) -> io::Result<()> {
    if let Some(staged) = files::staged(folder) {
        // Removing large files is slow, and on NFS those that are open linger. So they wait here until the end.
        let trash = unfinished.folder_in(folder)?;
        take_out_old(folder, &staged.join(OLD), trash.path())?;
        for name in files::all_names() {
            unless_done(fs::rename(staged.join(name), folder.join(name)))?;
        }
        unless_done(fs::remove_dir(&staged))?;
    }
    // This fails if yet another run has taken over, which its own writer puts in place.
    _ = fs::remove_dir(folder.join(NEXT));
    Ok(())
}

/// The calls go first, so that no other program finds them beside messages that are not theirs. The manifest stays
/// until the new one replaces it, so that other writers can always tell whose run this is.
fn take_out_old(folder: &Path, old: &Path, trash: &Path) -> io::Result<()> {
    let move_into =
        |path: &Path, to: &Path| unless_done(fs::rename(path, to.join(path.file_name().unwrap_or_default())));
    for path in files::stored_in(folder).iter().filter(|path| !path.ends_with(manifest::NAME)).sorted() {
        move_into(path, old)?;
    }
    for entry in old.read_dir().into_iter().flatten().flatten() {
        move_into(&entry.path(), trash)?;
    }
    unless_done(fs::remove_dir(old))
}

fn is_occupied(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::DirectoryNotEmpty | ErrorKind::AlreadyExists)
}

/// A step that another writer has already taken is no failure.
fn unless_done(step: io::Result<()>) -> io::Result<()> {
    match step {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle) => {
            Ok(())
        }
        other => other,
    }
}
