//! What a replay takes from a run: its calls, and the time before each.

use std::ops::Range;

use alltoallsim_models::{Faults, Placement};
use alltoallsim_traces::{Call, Gap, Run, Span, Time};

/// What turns the independent calls of a trace with no timeline into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chaining {
    /// The gap before each call, to which its arrival offsets add.
    pub compute: Span,
    /// Whether the members of a call start their next gaps together, when the last of them leaves.
    pub realign: bool,
}

/// A run, prepared for any number of replays.
#[derive(Clone, Debug)]
pub struct Workload {
    run: Run,
    /// For each row, the gap, or the arrival offset if calls are independent.
    gaps: Vec<Gap>,
    chaining: Option<Chaining>,
}

impl Workload {
    /// The workload of `run`. `chaining` matters only if it has no timeline.
    pub fn new(run: Run, chaining: Option<Chaining>) -> Self {
        let chaining = chaining.filter(|_| !run.info.timeline);
        let gaps = run.gaps().unwrap_or_else(|| {
            let base = chaining.map_or(Span::ZERO, |chaining| chaining.compute);
            let mut gaps = Vec::with_capacity(run.rows());
            for call in run.calls.iter() {
                let first = call.rows().filter_map(|row| run.times.entered(row)).min().unwrap_or(Time::START);
                let offsets = call.rows().map(|row| run.times.entered(row).unwrap_or(first) - first);
                gaps.extend(offsets.map(|offset| Gap { compute: base + offset, other_mpi: Span::ZERO }));
            }
            gaps
        });
        Self { run, gaps, chaining }
    }

    /// The calls that `keep` accepts, one straight after another, each with the gaps that it has here.
    #[must_use]
    pub fn filter(&self, keep: impl Fn(&Call) -> bool) -> Self {
        let gaps = self.run.calls.iter().filter(|call| keep(call)).flat_map(|call| &self.gaps[call.rows()]);
        Self { gaps: gaps.copied().collect(), run: self.run.filter(&keep), chaining: self.chaining }
    }

    /// The run that it was made from.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// What chains its calls, if the trace does not.
    pub fn chaining(&self) -> Option<Chaining> {
        self.chaining
    }

    /// Whether its calls follow one another on one clock, so that arrivals are predicted.
    pub fn has_timeline(&self) -> bool {
        self.run.info.timeline || self.chaining.is_some()
    }

    /// The gap before each row, or its arrival offset if calls are independent.
    pub fn gaps(&self) -> &[Gap] {
        &self.gaps
    }

    /// The same, to change them.
    pub fn gaps_mut(&mut self) -> &mut [Gap] {
        &mut self.gaps
    }

    /// Takes out of the gaps what `faults` put into them, with the ranks placed as they were then.
    pub fn remove(&mut self, faults: &Faults, placement: &Placement) {
        for call in self.run.calls.iter() {
            for (gap, &rank) in self.gaps[call.rows()].iter_mut().zip(self.run.members(call)) {
                let (second, delay) =
                    faults.stretch(call.id, rank, placement.host(rank), Span::from_seconds(1.0));
                gap.compute = (gap.compute - delay).scaled(1.0 / second.seconds());
            }
        }
    }

    pub(crate) fn realigns(&self) -> bool {
        self.chaining.is_some_and(|chaining| chaining.realign)
    }

    /// The stretches of calls that are simulated together. With no timeline, those are neighbouring calls that
    /// have no rank in common, since they ran side by side.
    pub(crate) fn rounds(&self) -> Vec<Range<usize>> {
        let starts = self.run.round_bounds(|_| !self.has_timeline());
        starts.windows(2).map(|pair| pair[0]..pair[1]).filter(|round| !round.is_empty()).collect()
    }
}
