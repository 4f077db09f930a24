//! The ways in: programs on their own, and the rounds of a workload on one thread or on several.

use std::ops::Range;

use alltoallsim_models::Scenario;
use alltoallsim_network::{Meter, Network};
use alltoallsim_traces::{CallId, Rank, Result, Run};
use itertools::Itertools;
use rayon::prelude::*;

use crate::router::MachineRouter;
use crate::simulation::Simulation;
use crate::solver::{OnNetwork, on_network};
use crate::workload::{CallTimes, TracedPrograms};
use crate::{Programs, Workload, message_count};

/// Rounds are dealt to threads in about so many batches each, to even out the threads' loads.
const BATCHES_PER_THREAD: usize = 8;

/// Runs a program on each rank of `run`, whose calls are the collectives that they can start.
pub fn execute(run: &Run, scenario: &Scenario, programs: &mut impl Programs) -> Result<()> {
    on_network(scenario, Execute { run, scenario, programs })
}

/// Predicts the run of `workload` in `scenario`. The result does not depend on the number of threads.
pub fn replay(workload: &Workload, scenario: &Scenario) -> Result<Run> {
    replay_with_progress(workload, scenario, &|_| {})
}

/// [`replay`], which tells `progress` of each batch of messages. They add up to [`message_count`].
pub fn replay_with_progress(
    workload: &Workload,
    scenario: &Scenario,
    progress: &(dyn Fn(u64) + Sync),
) -> Result<Run> {
    let replay = Replay { workload, scenario, progress };
    replay.predict(Parallel(replay))
}

/// [`replay`] on one thread, with a meter on the resources. Each round's times start from zero.
pub fn replay_metered(workload: &Workload, scenario: &Scenario, meter: &mut impl Meter) -> Result<Run> {
    let replay = Replay { workload, scenario, progress: &|_| {} };
    replay.predict(Metered(replay, meter))
}

struct Execute<'a, P> {
    run: &'a Run,
    scenario: &'a Scenario,
    programs: &'a mut P,
}

impl<P: Programs> OnNetwork for Execute<'_, P> {
    type Output = Result<()>;

    fn run<N: Network>(self, new_network: impl Fn(&MachineRouter) -> N + Sync) -> Result<()> {
        let ranks = (0..self.run.ranks()).map(Rank::at).collect_vec();
        let first_call = self.run.calls.first().map_or(CallId(0), |call| call.id);
        Simulation::new(self.run, self.scenario, new_network, &mut (), &|_| {}).run(
            self.programs,
            &ranks,
            first_call,
        )
    }
}

#[derive(Clone, Copy)]
struct Replay<'a> {
    workload: &'a Workload,
    scenario: &'a Scenario,
    progress: &'a (dyn Fn(u64) + Sync),
}

impl Replay<'_> {
    fn predict(self, work: impl OnNetwork<Output = Result<Vec<CallTimes>>>) -> Result<Run> {
        let run = self.workload.run();
        message_count(self.workload, self.scenario)?;
        let times = on_network(self.scenario, work).map_err(|error| error.in_file(&run.source))?;
        Ok(self.workload.prediction(self.scenario, &times))
    }

    /// The times of each row of some rounds, which one simulation runs in turn.
    fn rounds<N: Network>(
        self,
        rounds: &[Range<usize>],
        new_network: impl Fn(&MachineRouter) -> N,
        meter: &mut impl Meter,
    ) -> Result<Vec<CallTimes>> {
        let run = self.workload.run();
        let mut simulation = Simulation::new(run, self.scenario, new_network, meter, self.progress);
        let mut programs = TracedPrograms::new(self.workload);
        for round in rounds {
            let ranks = programs.load(round.clone());
            simulation.run(&mut programs, &ranks, run.calls[round.start].id)?;
        }
        Ok(programs.into_times())
    }
}

struct Parallel<'a>(Replay<'a>);

impl OnNetwork for Parallel<'_> {
    type Output = Result<Vec<CallTimes>>;

    fn run<N: Network>(self, new_network: impl Fn(&MachineRouter) -> N + Sync) -> Self::Output {
        let rounds = self.0.workload.rounds();
        if rounds.len() == 1 {
            return self.0.rounds(&rounds, new_network, &mut ());
        }
        let batch = rounds.len().div_ceil(BATCHES_PER_THREAD * rayon::current_num_threads()).max(1);
        let batches = rounds.par_chunks(batch).map(|rounds| self.0.rounds(rounds, &new_network, &mut ()));
        // Collecting all first makes the error that of the earliest round, whichever thread met it.
        batches.collect::<Vec<_>>().into_iter().flatten_ok().collect()
    }
}

struct Metered<'a, M>(Replay<'a>, &'a mut M);

impl<M: Meter> OnNetwork for Metered<'_, M> {
    type Output = Result<Vec<CallTimes>>;

    fn run<N: Network>(self, new_network: impl Fn(&MachineRouter) -> N + Sync) -> Self::Output {
        self.0.rounds(&self.0.workload.rounds(), new_network, self.1)
    }
}
