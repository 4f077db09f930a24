//! A whole replay: checks its size, picks the solver, and turns visits into a run.

use std::collections::BTreeMap;
use std::ops::Range;

use alltoallsim_models::cluster::Sharing;
use alltoallsim_models::schedule::Shape;
use alltoallsim_models::{Precision, Scenario};
use alltoallsim_traces::{Comm, Info, Origin, Result, Run, Span, Time, Times, Timing, limits, terms};
use itertools::Itertools;
use rayon::prelude::*;

use crate::network::{Fair, Fifo, Network, Plain};
use crate::routes::Routes;
use crate::simulation::{Simulation, Visit};
use crate::{Observer, Workload};

/// The errors of this many messages from one rank in one call cancel well enough for the whole step.
const MANY_BLOCKS: f64 = 384.0;
/// The share of the step that is taken however few they are.
const LEAST_OF_STEP: f64 = 1.0 / 12.0;

/// The memory that a message takes while it is on its way.
const BYTES_PER_MESSAGE: u64 = 128;

/// Predicts the run of `workload` in `scenario`. The result does not depend on the number of threads.
pub fn replay(workload: &Workload, scenario: &Scenario) -> Result<Run> {
    replay_with_progress(workload, scenario, &|| {})
}

/// [`replay`], which calls `done` after each call.
pub fn replay_with_progress(
    workload: &Workload,
    scenario: &Scenario,
    done: &(dyn Fn() + Sync),
) -> Result<Run> {
    solve(Job { workload, scenario }, Parallel(done))
}

/// [`replay`] on one thread, with an observer. With no timeline, each call's times start from zero.
pub fn replay_observed(
    workload: &Workload,
    scenario: &Scenario,
    observer: &mut impl Observer,
) -> Result<Run> {
    solve(Job { workload, scenario }, Observed(observer))
}

/// At most how many messages a replay has, if that is within the limits.
pub fn message_count(workload: &Workload, scenario: &Scenario) -> Result<u64> {
    let run = workload.run();
    let (mut total, mut most_at_once) = (0u64, 0);
    let hosts_of =
        |comm: &Comm| comm.members.iter().map(|&rank| scenario.placement.host(rank)).sorted().dedup().count();
    let hosts = run.comms.iter().map(hosts_of).collect_vec();
    for call in run.calls.iter() {
        let Some(matrix) = call.matrix else { continue };
        let schedule = scenario.algorithm.schedule(call.op, call.size(), run.matrices.total(matrix));
        let load = schedule.load(Shape {
            members: call.size() as u64,
            hosts: hosts[call.comm.index()] as u64,
            blocks: run.matrices.blocks(matrix),
        });
        let checked =
            limits::OPEN_MESSAGES.check(load.at_once).and(limits::CALL_MESSAGES.check(load.messages));
        most_at_once = most_at_once.max(load.at_once);
        total += checked
            .map_err(|error| error.about(format_args!("call {}", call.id)).in_file(&run.source))?
            as u64;
    }
    let fits = limits::check_memory(
        most_at_once * BYTES_PER_MESSAGE,
        "an algorithm that sends fewer messages at once, such as pairwise",
    );
    limits::REPLAY_MESSAGES.check(total).and(fits).map(|()| total).map_err(|error| error.in_file(&run.source))
}

#[derive(Clone, Copy)]
struct Job<'a> {
    workload: &'a Workload,
    scenario: &'a Scenario,
}

/// A way to get through the rounds of a replay, on any network.
trait Driver {
    fn drive<N: Network>(
        self,
        job: Job,
        rounds: &[Range<usize>],
        network: impl Fn(&Routes) -> N + Sync,
    ) -> Result<Vec<Vec<Visit>>>;
}

struct Parallel<'a>(&'a (dyn Fn() + Sync));

impl Driver for Parallel<'_> {
    fn drive<N: Network>(
        self,
        job: Job,
        rounds: &[Range<usize>],
        network: impl Fn(&Routes) -> N + Sync,
    ) -> Result<Vec<Vec<Visit>>> {
        let new = || Simulation::new(job.workload, job.scenario, &network, ());
        let run =
            |simulation: &mut Simulation<N, ()>, round: &Range<usize>| simulation.run(round.clone(), self.0);
        if let [only] = rounds {
            return Ok(vec![run(&mut new(), only)?]);
        }
        // A simulation that failed is not fit for another round, so a share of the rounds stops at its first error.
        let shares = rounds.par_chunks(rounds.len().div_ceil(8 * rayon::current_num_threads()).max(1));
        let results = shares.map(|share| {
            let mut simulation = new();
            share.iter().map(|round| run(&mut simulation, round)).collect::<Result<Vec<_>>>()
        });
        results.collect::<Vec<_>>().into_iter().flatten_ok().collect()
    }
}

struct Observed<'a, O>(&'a mut O);

impl<O: Observer> Driver for Observed<'_, O> {
    fn drive<N: Network>(
        self,
        job: Job,
        rounds: &[Range<usize>],
        network: impl Fn(&Routes) -> N + Sync,
    ) -> Result<Vec<Vec<Visit>>> {
        let mut simulation = Simulation::new(job.workload, job.scenario, network, self.0);
        rounds.iter().map(|round| simulation.run(round.clone(), &|| {})).collect()
    }
}

fn solve(job: Job, driver: impl Driver) -> Result<Run> {
    message_count(job.workload, job.scenario)?;
    let rounds = job.workload.rounds();
    let network = &job.scenario.cluster.spec.network;
    let share = (blocks_per_member(job.workload.run()) / MANY_BLOCKS).clamp(LEAST_OF_STEP, 1.0);
    let visits = match (network.sharing.unwrap_or_default(), job.scenario.precision) {
        (Sharing::Fair, Precision::Exact) => driver.drive(job, &rounds, |_| Plain::default()),
        (Sharing::Fair, Precision::Step(step)) => {
            driver.drive(job, &rounds, |routes| Fair::new(routes, step * share))
        }
        (Sharing::Fifo, Precision::Exact) => {
            driver.drive(job, &rounds, |routes| Fifo::new(routes, network, 0.0, Plain::default()))
        }
        (Sharing::Fifo, Precision::Step(step)) => driver
            .drive(job, &rounds, |routes| Fifo::new(routes, network, step, Fair::new(routes, step * share))),
    };
    let visits = visits.map_err(|error| error.in_file(&job.workload.run().source))?;
    let mut run = job.workload.run().with_times(times(job.workload, visits.into_iter().flatten()));
    run.hosts = job.scenario.placement.names(&job.scenario.cluster);
    run.info = info(job);
    Ok(run)
}

/// The mean number of non-empty blocks that a member sends in a call.
fn blocks_per_member(run: &Run) -> f64 {
    run.blocks() as f64 / run.rows() as f64
}

fn times(workload: &Workload, mut visits: impl Iterator<Item = Visit>) -> Times {
    let run = workload.run();
    let mut times = Times::default();
    let mut realigning = vec![Span::ZERO; run.ranks()];
    let mut of_call = Vec::new();
    for call in run.calls.iter() {
        of_call.clear();
        of_call.extend(visits.by_ref().take(call.size()));
        let first = of_call.iter().map(|visit| visit.enter).min().filter(|_| !workload.has_timeline());
        let last = of_call.iter().map(|visit| visit.exit).max().filter(|_| workload.realigns());
        for ((row, rank), visit) in call.rows().zip(run.members(call)).zip(&of_call) {
            let held =
                std::mem::replace(&mut realigning[rank.index()], last.unwrap_or(Time::START) - visit.exit);
            let timing = Timing {
                enter: Some(visit.enter - first.map_or(Span::ZERO, Time::elapsed)),
                execution: Some(visit.exit - visit.enter),
                gap: None,
                other_mpi: Some(workload.gaps()[row].other_mpi + held).filter(|&span| span > Span::ZERO),
            };
            times.set(row, timing);
        }
    }
    times
}

fn info(Job { workload, scenario }: Job) -> Info {
    let inputs = if workload.has_timeline() { vec![terms::GAP] } else { vec![terms::LATENESS, terms::WAIT] };
    let mut flags = BTreeMap::from([("cluster".to_owned(), scenario.cluster.spec.label())]);
    let mut flag =
        |name: &str, value: Option<String>| flags.extend(value.map(|value| (name.to_owned(), value)));
    flag("slow", (!scenario.faults.is_empty()).then(|| scenario.faults.iter().join(" ")));
    flag("noise", scenario.noise.as_ref().map(ToString::to_string));
    flag("seed", scenario.noise.as_ref().map(|_| scenario.draws.seed.to_string()));
    flag("compute", workload.chaining().map(|chaining| chaining.compute.to_string()));
    flag("realign", workload.realigns().then(|| true.to_string()));
    flag("exact", (scenario.precision == Precision::Exact).then(|| true.to_string()));
    Info {
        origin: Origin::Predicted,
        timeline: workload.has_timeline(),
        mpi: Some(scenario.algorithm.library().to_string()),
        algorithm: Some(scenario.algorithm.to_string()),
        inputs: inputs.iter().map(|term| term.name.to_owned()).collect(),
        scenario: flags,
        clock_uncertainty_s: None,
        ..workload.run().info.clone()
    }
}
