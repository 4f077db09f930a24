//! Results on standard output, and progress and complaints on standard error.

use std::io::{ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use alltoallsim_report::printable;
use alltoallsim_results::caveats::Worded;
use alltoallsim_studies::Progress;
use alltoallsim_traces::text::counted;
use alltoallsim_traces::{Error, Phrase, Result, Run, output};
use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;
use serde_json::json;

use super::wording::FLAGS;

/// Work that ends sooner than this shows no bar.
const BAR_AFTER: Duration = Duration::from_millis(500);
/// A log gets a line of progress this often.
const LOG_EVERY: Duration = Duration::from_secs(10);

/// Writes a line to standard error. If that is closed, there is nobody to tell.
pub fn complain(kind: &str, text: &str) {
    _ = writeln!(std::io::stderr(), "{kind}: {}", printable(text));
}

pub struct Console {
    json: bool,
    terminal: bool,
    bar: ProgressBar,
    logged: Mutex<Instant>,
}

impl Console {
    pub fn new(json: bool) -> Self {
        let style = ProgressStyle::with_template("{msg} {bar:40} {percent}%, {eta} left");
        let bar = ProgressBar::hidden().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Self { json, terminal: std::io::stderr().is_terminal(), bar, logged: Mutex::new(Instant::now()) }
    }

    /// Prints a result as JSON or as text. The text holds its warnings; with JSON they also go to standard error.
    pub fn print<T: Serialize>(
        &self,
        result: &T,
        warnings: &[String],
        text: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        output::yield_to_abandon();
        self.bar.finish_and_clear();
        let failed = |error: &dyn std::fmt::Display| Error::writing(Path::new("standard output"), error);
        let text = if self.json {
            warnings.iter().for_each(|warning| complain("warning", warning));
            serde_json::to_string_pretty(&Worded(result, FLAGS)).map_err(|error| failed(&error))? + "\n"
        } else {
            text(result)
        };
        match std::io::stdout().write_all(text.as_bytes()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(failed(&error)),
            _ => Ok(()),
        }
    }

    /// Says that a run was written to a folder.
    pub fn wrote(&self, run: &Run, folder: &Path) -> Result<()> {
        let result =
            json!({ "out": folder.to_string_lossy(), "ranks": run.ranks(), "calls": run.calls.len() });
        let whence = if run.info.estimate { ", as estimated from the profile," } else { "" };
        let (calls, ranks) = (counted(run.calls.len(), "call"), counted(run.ranks(), "rank"));
        self.print(&result, &[], |_| {
            printable(&format!("Wrote {calls} of {ranks}{whence} to {}\n", folder.display()))
        })
    }
}

impl Progress for Console {
    fn begin(&self, task: &str, steps: u64) {
        self.bar.reset();
        self.bar.set_length(steps);
        self.bar.set_message(task.to_owned());
    }

    fn note(&self, text: Phrase) {
        complain("note", &FLAGS.word(text));
    }

    fn step(&self) {
        self.bar.inc(1);
        let Ok(mut logged) = self.logged.try_lock() else { return };
        if self.terminal && logged.elapsed() > BAR_AFTER && self.bar.is_hidden() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        } else if !self.terminal && logged.elapsed() > LOG_EVERY {
            *logged = Instant::now();
            let (done, all) = (self.bar.position(), self.bar.length().unwrap_or(0).max(self.bar.position()));
            complain(
                &self.bar.message(),
                &format!("{done} of {all} steps, about {} left", HumanDuration(self.bar.eta())),
            );
        }
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
