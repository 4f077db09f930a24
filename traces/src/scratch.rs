//! Unfinished files and scratch folders, and their removal after a signal or a kill.
//!
//! Each is named after the machine and the process that made it. So a later process can tell whether its maker is
//! alive without a file lock, which NFS and Lustre may lack, or honour on one host only.

use std::fs::{self, DirEntry, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use tempfile::{Builder, NamedTempFile, TempDir};
use xxhash_rust::xxh3::xxh3_64;

const PREFIX: &str = ".alltoallsim-draft-";
/// Another machine's processes cannot be seen, so its files count as left behind once they are unchanged for so long.
const LEFT_BEHIND_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// The start of the names that this machine gives. A container with its own process ids is a machine of its own.
static MACHINE_PREFIX: LazyLock<String> = LazyLock::new(|| {
    let system = rustix::system::uname();
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok();
    let namespace = fs::read_link("/proc/self/ns/pid").ok();
    let machine = format!("{:?} {boot:?} {namespace:?}", system.nodename());
    format!("{PREFIX}{:016x}-", xxh3_64(machine.as_bytes()))
});

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The unfinished files and the scratch folders of this process, and some that are gone. While this is held,
/// [`abandon`] waits.
pub(crate) struct Unfinished(MutexGuard<'static, Vec<PathBuf>>);

impl Unfinished {
    pub fn lock() -> Self {
        Self(UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// A new file in `parent` that is removed when it is dropped, or by [`abandon`].
    pub fn file_in(&mut self, parent: &Path) -> io::Result<NamedTempFile> {
        let file = Builder::new().prefix(&own_prefix()).make_in(parent, |path| File::create_new(path))?;
        self.0.push(file.path().to_owned());
        Ok(file)
    }

    /// The same for a folder.
    pub fn folder_in(&mut self, parent: &Path) -> io::Result<TempDir> {
        let folder = Builder::new().prefix(&own_prefix()).tempdir_in(parent)?;
        self.0.push(folder.path().to_owned());
        Ok(folder)
    }
}

fn own_prefix() -> String {
    format!("{}{}-", *MACHINE_PREFIX, std::process::id())
}

/// Removes the unfinished files and the scratch folders, and calls `end` before another can be started.
pub fn abandon(end: impl FnOnce()) {
    let unfinished = Unfinished::lock();
    unfinished.0.iter().for_each(|path| remove(path));
    end();
}

/// Waits while [`abandon`] is at work. It takes files from under their readers, whose errors then mean nothing.
pub fn yield_to_abandon() {
    drop(Unfinished::lock());
}

/// Removes what killed processes left in a folder, as far as it may.
pub(crate) fn clear_left_behind(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(is_left_behind).for_each(|entry| remove(&entry.path()));
}

fn remove(path: &Path) {
    _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

fn is_left_behind(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    let Some(name) = name.to_str().filter(|name| name.starts_with(PREFIX)) else { return false };
    let local_maker = || name.strip_prefix(&*MACHINE_PREFIX)?.split_once('-')?.0.parse::<u32>().ok();
    let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
    match local_maker() {
        Some(process) => has_ended(process),
        None => age().is_some_and(|age| age > LEFT_BEHIND_AFTER),
    }
}

fn has_ended(process: u32) -> bool {
    let pid = i32::try_from(process).ok().and_then(Pid::from_raw);
    // A killed process keeps its id, as a zombie, until its parent waits for it.
    let is_zombie = |status: String| status.contains("\nState:\tZ");
    pid.is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH))
        || fs::read_to_string(format!("/proc/{process}/status")).is_ok_and(is_zombie)
}
