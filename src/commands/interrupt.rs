//! Ctrl-C and `kill`.

use alltoallsim_traces::output;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// From now on, a signal that ends the program first removes the files that it has half written.
pub fn tidy_up_on_signals() {
    // If this fails they stay behind, under hidden names that nothing reads.
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) else { return };
    _ = std::thread::Builder::new().spawn(move || {
        signals.forever().for_each(|signal| output::abandon(|| _ = emulate_default_handler(signal)));
    });
}
