//! The definitions of the quantities, for one rank in one call. Output, help and docs all quote these.

/// A quantity's name and meaning.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// What it is called.
    pub name: &'static str,
    /// What it means.
    pub definition: &'static str,
}

/// Time in the call.
pub const EXECUTION: Term = Term {
    name: "execution time",
    definition: "exit - enter, as the application sees it; it includes waiting for late peers",
};
/// Time after the first arrival.
pub const LATENESS: Term =
    Term { name: "lateness", definition: "enter - the call's first enter; large for a straggler" };
/// Time before the last arrival.
pub const WAIT: Term = Term {
    name: "wait",
    definition: "the call's last enter - enter; zero for the straggler (collective_profiler's \"late arrival\")",
};
/// Time between calls.
pub const GAP: Term = Term {
    name: "gap",
    definition: "enter - the same rank's previous exit: compute, and any MPI that the trace does not hold",
};
/// The length of the run.
pub const MAKESPAN: Term =
    Term { name: "makespan", definition: "the last exit, counted from the start of the trace" };

/// Every term.
pub const ALL: [Term; 5] = [EXECUTION, LATENESS, WAIT, GAP, MAKESPAN];
