//! How long work tells its caller how far it is.

use alltoallsim_traces::Phrase;

/// Hears of long work, from any thread. The progress `()` hears nothing.
pub trait Progress: Sync {
    /// A task of so many steps begins.
    fn begin(&self, _task: &str, _steps: u64) {}

    /// There is something to know before the work ends.
    fn note(&self, _text: Phrase) {}

    /// One step is done.
    fn step(&self) {}
}

impl Progress for () {}
