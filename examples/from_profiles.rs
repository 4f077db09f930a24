//! Reduces the testbed's runs to what a profiler would have kept, and prints how well what-ifs and faults are then
//! told. It fails if that is worse than the manual says.
//!
//!     cargo run --release --example from_profiles
//!     cargo run --release --example from_profiles -- RUN > job.ipm.xml    # one run, in the format of IPM's log

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use alltoallsim_results::caveats::{Caveat, ReplayCaveat};
use alltoallsim_results::diagnosis::Kind;
use alltoallsim_results::samples::{Quantity, Samples};
use alltoallsim_results::totals::totals_of;
use alltoallsim_studies::diagnose::diagnose;
use alltoallsim_studies::open::{self, OpenScenario, WrittenScenario};
use alltoallsim_studies::replay::replay;
use alltoallsim_studies::setup::{Assumed, ScenarioRequest};
use alltoallsim_traces::{Bytes, Op, Rank, Run, Wording};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/testbed");
const WORKLOADS: [&str; 6] = ["uniform", "skewed", "halo", "groups", "pencil", "small"];

/// A mean execution time that is off by more than this many percent should have come with a warning.
const FAR_OFF: f64 = 20.0;

/// What a rank did in all its calls, which are alltoallv.
#[derive(Clone, Default)]
struct Task {
    host: String,
    wall: f64,
    mpi: f64,
    calls: u64,
    sent_and_received: u64,
    /// Its blocks to itself, each cut to its top three bits.
    to_itself: u64,
}

fn tasks(run: &Run) -> Result<Vec<Task>> {
    let (totals, mut tasks) = (totals_of(run), vec![Task::default(); run.ranks()]);
    for call in run.calls.iter() {
        let matrix = run
            .matrices
            .load(call.matrix.filter(|_| call.op == Op::Alltoallv).ok_or("a call is no alltoallv")?)?;
        let members = run.members(call);
        members.iter().for_each(|rank| tasks[rank.index()].calls += 1);
        for (from, to, Bytes(bytes)) in matrix.blocks() {
            [from, to].iter().for_each(|&member| tasks[members[member].index()].sent_and_received += bytes);
            let dropped = bytes.ilog2().saturating_sub(2);
            tasks[members[from].index()].to_itself +=
                if from == to { bytes >> dropped << dropped } else { 0 };
        }
    }
    for (rank, task) in tasks.iter_mut().enumerate() {
        task.host = run.hosts[rank].as_deref().ok_or("a rank has no host")?.to_owned();
        (task.wall, task.mpi) =
            totals.wall.of(Rank::at(rank)).zip(totals.mpi.of(Rank::at(rank))).ok_or("a rank has no times")?;
    }
    Ok(tasks)
}

fn ipm_log(run: &Run) -> Result<String> {
    let (ranks, hosts) = (run.ranks(), run.host_names().len());
    let mut log = "<ipm_job_profile>\n".to_owned();
    for (rank, Task { host, wall, mpi, calls, to_itself, .. }) in tasks(run)?.into_iter().enumerate() {
        log += &format!(
            "<task ipm_version=\"2\" mpi_rank=\"{rank}\" mpi_size=\"{ranks}\">\n\
             <job nhosts=\"{hosts}\"></job><host>{host}</host><perf wtime=\"{wall:.5e}\" mtime=\"{mpi:.5e}\"></perf>\n\
             <regions><region label=\"ipm_noregion\" wtime=\"{wall:.5e}\" mtime=\"{mpi:.5e}\">\n\
             <func name=\"MPI_Alltoallv\" count=\"{calls}\" bytes=\"{to_itself}\">{mpi:.4e}</func>\n\
             </region></regions></task>\n"
        );
    }
    Ok(log + "</ipm_job_profile>\n")
}

fn as_ipm(run: &Run, folder: &Path) -> Result<PathBuf> {
    fs::write(folder.join("ipm.xml"), ipm_log(run)?)?;
    Ok(folder.join("ipm.xml"))
}

fn as_tau(run: &Run, folder: &Path) -> Result<PathBuf> {
    for (rank, Task { host, wall, mpi, calls, sent_and_received, .. }) in tasks(run)?.into_iter().enumerate()
    {
        let (wall, mpi, size) =
            ((wall * 1e6).round(), (mpi * 1e6).round(), sent_and_received as f64 / calls as f64);
        let text = format!(
            "2 templated_functions_MULTI_TIME\n# Name <metadata><attribute><name>Hostname</name><value>{host}</value>\n\
             \".TAU application\" 1 {calls} {} {wall} 0\n\"MPI_Alltoallv()\" {calls} 0 {mpi} {mpi} 0\n0 aggregates\n\
             1 userevents\n#\n\"Message size for all-to-all\" {calls} {size} {size} {size} 0\n",
            wall - mpi
        );
        fs::write(folder.join(format!("profile.{rank}.0.0")), text)?;
    }
    Ok(folder.to_owned())
}

/// What stands for the healthy run, and the block size if the user has to give it.
type Reduction = fn(&Run, &Path) -> Result<(PathBuf, Option<Bytes>)>;

/// What a user would give as `--block-size`.
fn mean_block(run: &Run) -> Option<Bytes> {
    Some(Bytes(run.bytes().0 / (run.rows() * run.ranks()) as u64))
}

/// The mean execution time, the makespan, and that over the makespan with no fault.
fn figures(run: &Run, healthy: &Run) -> Option<[f64; 3]> {
    let makespan = run.makespan()?.seconds();
    Some([Quantity::Execution.mean(run)?, makespan, makespan / healthy.makespan()?.seconds()])
}

/// Prints the median and the worst error of each figure over the slow-host what-ifs, and gives the medians in percent.
fn what_ifs(name: &str, reduce: Option<Reduction>) -> Result<Vec<f64>> {
    let (mut all, mut refused, mut far_off, mut warned) = (Vec::new(), 0, 0, 0);
    for (workload, algorithm) in
        WORKLOADS.iter().flat_map(|workload| [(workload, "linear"), (workload, "pairwise")])
    {
        let read = |case| open::run(&Path::new(DATA).join(format!("whatif/{workload}/{algorithm}-{case}")));
        let (healthy, folder) = (read("block")?, tempfile::tempdir()?);
        let (mut predicted, mut warns) = (figures(&healthy, &healthy), false);
        if let Some(reduce) = reduce {
            let (path, block_size) = reduce(&healthy, folder.path())?;
            let values = ScenarioRequest {
                traced_algorithm: Some(algorithm.to_owned()),
                faults: vec!["node03:compute=2".parse()?],
                assumed: Assumed { block_size, ..Assumed::default() },
                ..ScenarioRequest::default()
            };
            let cluster = Some(Path::new(DATA).join("cluster.toml"));
            let scenario =
                WrittenScenario { values, cluster, ..WrittenScenario::default() }.open(Wording::default())?;
            let Ok(input) = scenario.read_run(&path) else {
                refused += 1;
                continue;
            };
            let answer = replay(&input, &scenario.request, &())?.prediction;
            predicted = answer.traced_run.as_ref().and_then(|traced| figures(&answer.run, traced));
            warns = answer
                .caveats
                .warnings
                .iter()
                .any(|warning| matches!(warning, Caveat::Replay(ReplayCaveat::TracedFarOff { .. })));
        }
        let (predicted, measured) =
            predicted.zip(figures(&read("slow-host")?, &healthy)).ok_or("a run has no times")?;
        let errors = [0, 1, 2].map(|at| 100.0 * (predicted[at] / measured[at] - 1.0).abs());
        far_off += usize::from(errors[0] > FAR_OFF);
        warned += usize::from(errors[0] > FAR_OFF && warns);
        all.push(errors);
    }
    let errors: Vec<Samples> =
        (0..3).filter_map(|at| Samples::new(all.iter().map(|errors| errors[at]))).collect();
    let shown: String = errors
        .iter()
        .map(|errors| format!("{:8.1}%{:8.1}%", errors.median(), errors.quantile(1.0)))
        .collect();
    println!("{name:<32}{shown}{refused:9}{far_off:9}{warned:9}");
    Ok(errors.iter().map(Samples::median).collect())
}

/// Each case with two placements, with the faults of its hosts and ranks.
fn cases() -> Result<Vec<(PathBuf, Vec<String>)>> {
    let mut cases = Vec::new();
    for (folder, column, inner) in [("diagnosis", 3, "csv"), ("suspects", 4, "")] {
        for row in csv::Reader::from_path(Path::new(DATA).join(folder).join("cases.csv"))?.records() {
            let row = row?;
            let faults = row[column].split_whitespace().filter(|fault| !fault.contains(":link"));
            let faults = faults.filter_map(|fault| Some(fault.split_once('=')?.0.to_owned())).collect();
            if !row[0].ends_with("/b") {
                cases.push((
                    Path::new(DATA).join(folder).join(row[0].trim_end_matches("/a")).join(inner),
                    faults,
                ));
            }
        }
    }
    Ok(cases)
}

/// Prints and gives how many faults are missed, and how many findings are false.
fn diagnoses() -> Result<[usize; 2]> {
    let (cases, plain, mut faults, mut found, mut wrong) = (cases()?, OpenScenario::default(), 0, 0, 0);
    for (path, expected) in &cases {
        let profile = |placement| {
            let folder = tempfile::tempdir()?;
            Ok(plain.read(&as_ipm(&open::run(&path.join(placement))?, folder.path())?)?)
        };
        let profiles = ["a", "b"].into_iter().map(profile).collect::<Result<Vec<_>>>()?;
        for finding in diagnose(&profiles, None, &plain.request, &())?.findings {
            let fault = format!(
                "{}:{}",
                finding.subject,
                if finding.kind == Kind::SlowHost { "compute" } else { "rank" }
            );
            *if expected.contains(&fault) { &mut found } else { &mut wrong } += 1;
        }
        faults += expected.len();
    }
    println!(
        "\ndiagnose, on {} cases: {found} of {faults} slow hosts and heavy ranks found, {wrong} false findings",
        cases.len()
    );
    Ok([faults - found, wrong])
}

fn main() -> Result<()> {
    if let Some(run) = std::env::args_os().nth(1) {
        print!("{}", ipm_log(&open::run(run.as_ref())?)?);
        return Ok(());
    }
    let columns = "   median    worst".repeat(3);
    println!("{:32}{:>18}{:>18}{:>18}", "", "mean execution", "makespan", "slowdown");
    println!("{:32}{columns}  refused  far off   warned", "");
    // Each limit is the manual's figure, with room for the chaos that any change of rounding sets off.
    let sources: [(&str, Reduction, [f64; 3]); 4] = [
        ("the whole trace", |run, _| Ok((run.source.clone(), None)), [2.8, 2.1, 2.9]),
        ("TAU", |run, folder| Ok((as_tau(run, folder)?, None)), [12.5, 9.5, 7.0]),
        ("IPM", |run, folder| Ok((as_ipm(run, folder)?, None)), [26.5, 21.0, 10.5]),
        (
            "IPM, with --block-size",
            |run, folder| Ok((as_ipm(run, folder)?, mean_block(run))),
            [14.0, 10.5, 8.0],
        ),
    ];
    let mut worse = Vec::new();
    for (name, reduce, limits) in sources {
        let medians = what_ifs(name, Some(reduce))?;
        worse.extend(medians.iter().zip(limits).any(|(median, limit)| *median > limit).then_some(name));
    }
    what_ifs("guessing that nothing changes", None)?;
    let [missed, wrong] = diagnoses()?;
    worse.extend((missed > 0 || wrong > 0).then_some("diagnose"));
    if worse.is_empty() {
        Ok(())
    } else {
        Err(format!("accuracy is worse than it was: {}", worse.join(", ")).into())
    }
}
