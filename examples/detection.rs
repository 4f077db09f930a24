//! Prints how often `diagnose` finds simulated faults, and how often it accuses the healthy.
//!
//!     cargo run --release --example detection [HEALTHY_CASES]
//!     cargo run --release --example detection cost    # its time on 2,048 ranks, in replays of the same runs
//!
//! A case is two placements of a seeded workload on a fat tree, with 5% noise on its gaps. The cluster that it is
//! diagnosed with has each of its rates 10% off, up or down.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use alltoallsim_base::scramble;
use alltoallsim_engine::replay;
use alltoallsim_models::{ClusterSpec, Noise};
use alltoallsim_results::diagnosis::Kind;
use alltoallsim_studies::diagnose::diagnose;
use alltoallsim_studies::setup::{PlacementRequest, ScenarioRequest, Setup};
use alltoallsim_traces::formats::Input;
use alltoallsim_traces::{Bytes, CallId, Op, Rank, Row, Run, RunBuilder, Span, Timing};
use rayon::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const FAULTY_CASES: u32 = 40;

/// At most 64 hosts, with 16 ranks on each if that is enough.
fn per_host(ranks: u32) -> u32 {
    (ranks / 64).max(16)
}

fn workload(seed: u32, ranks: u32) -> Result<Run> {
    let mut run = RunBuilder::new(Path::new("simulated"), "generated");
    let comm = run.comm("world", (0..ranks).map(Rank).collect())?;
    (0..ranks).try_for_each(|rank| run.place(Rank(rank), &format!("n{}", rank / per_host(ranks))))?;
    let sends = |src: u32, dst: u32| match seed / 5 % 3 {
        0 => [1, 2, 16, ranks - 16, ranks - 2, ranks - 1].contains(&((dst + ranks - src) % ranks)),
        1 => scramble([seed, src, dst]) % ranks < 10,
        _ => src % (ranks / 8) == dst % (ranks / 8),
    };
    let block = |src, dst| {
        Bytes(u64::from(sends(src, dst)) * u64::from(50_000 + scramble([dst, src, seed]) % 200_000))
    };
    let matrix = run.matrices.add((0..ranks).map(|src| Row::dense((0..ranks).map(|dst| block(src, dst)))))?;
    for id in 0..8 {
        let call = run.call(CallId(id), Op::Alltoallv, comm, Some(matrix))?;
        run.time(
            &call,
            std::iter::repeat(Timing { gap: Some(Span::from_seconds(2e-3)), ..Timing::default() }),
        );
    }
    Ok(run.finish()?)
}

/// Whether a case's fault is found and whether anything else is, and the time that took over that of a replay.
fn case(seed: u32, ranks: u32, fault: Option<(Kind, f64)>) -> Result<([bool; 2], f64)> {
    let hosts = ranks / per_host(ranks);
    let cluster = |name: &str, error: f64| {
        let rate = |which: u32, usual: f64| {
            format!(
                "'{} GB/s'",
                usual * if scramble([seed, which]) % 2 == 0 { 1.0 + error } else { 1.0 - error }
            )
        };
        let text = format!(
            "hosts = [{{ names = 'n[0-{}]' }}]\ntopology = {{ kind = 'fat-tree', down = [4, {}], up = [2], bandwidth = {} }}\n\
             network = {{ bandwidth = {}, routing = 'pooled' }}\nnode = {{ copy_rate = {} }}",
            hosts - 1,
            hosts / 4,
            rate(0, 25.0),
            rate(1, 12.5),
            rate(2, 5.0)
        );
        ClusterSpec::parse(&text).map(|spec| Some(ClusterSpec { source: Some(name.into()), ..spec }))
    };
    let victim = scramble([seed]) % ranks;
    let subject = fault.map(|(kind, _)| {
        if kind == Kind::HeavyRank { victim.to_string() } else { format!("n{}", victim / per_host(ranks)) }
    });
    let slow = fault.zip(subject.as_ref()).map(|((kind, factor), subject)| {
        format!("{subject}:{}={factor}", ["compute", "link", "rank"][kind as usize]).parse()
    });
    let algorithm = Some(["linear-sparse", "pairwise-sparse"][seed as usize / 15 % 2].to_owned());
    let (source, told) = (
        workload(seed, ranks)?,
        ScenarioRequest { cluster: cluster("told.toml", 0.1)?, algorithm, ..ScenarioRequest::default() },
    );
    let truth = ScenarioRequest {
        cluster: cluster("true.toml", 0.0)?,
        faults: slow.transpose()?.into_iter().collect(),
        noise: Some(Noise::named("normal:5%")?),
        ..told.clone()
    };
    let run = |(side, placement): (u64, PlacementRequest)| {
        let setup = Setup::new(
            &source,
            &ScenarioRequest { placement, seed: 2 * u64::from(seed) + side, ..truth.clone() },
        )?;
        replay(&setup.workload, &setup.scenario)
    };
    let start = Instant::now();
    let runs = [run((0, PlacementRequest::Block))?, run((1, PlacementRequest::Random))?]
        .map(|run| Input::Run(run.into()));
    let replayed = start.elapsed();
    let findings = diagnose(&runs, None, &told, &())?.findings;
    let replays = (start.elapsed() - replayed).div_duration_f64(replayed);
    let right = findings
        .iter()
        .filter(|finding| {
            Some((finding.kind, &finding.subject)) == fault.map(|fault| fault.0).zip(subject.as_ref())
        })
        .count();
    Ok(([right > 0, findings.len() > right], replays))
}

fn main() -> Result<()> {
    if std::env::args().nth(1).is_some_and(|word| word == "cost") {
        for (seed, fault) in [None, Some((Kind::SlowHost, 1.5)), Some((Kind::SlowLink, 2.0))]
            .into_iter()
            .flat_map(|fault| [(5, fault), (20, fault)])
        {
            let ([found, _], replays) = case(seed, 2048, fault)?;
            println!("{:<24} found: {found:<5} {replays:5.1} replays", format!("{fault:?}"));
        }
        return Ok(());
    }
    let healthy = std::env::args().nth(1).map_or(Ok(500), |count| count.parse())?;
    let sizes = [
        (Kind::SlowHost, [1.05, 1.1, 1.5]),
        (Kind::HeavyRank, [1.05, 1.1, 1.5]),
        (Kind::SlowLink, [1.25, 1.5, 2.0]),
    ];
    let faults = sizes.into_iter().flat_map(|(kind, factors)| factors.map(|factor| Some((kind, factor))));
    println!("fault               cases    found   with a false finding");
    for (at, fault) in (0..).zip(std::iter::once(None).chain(faults)) {
        let count = if fault.is_some() { FAULTY_CASES.min(healthy) } else { healthy };
        let cases = (0..count)
            .into_par_iter()
            .map(|seed| case(1500 * at + seed, 64 << (seed % 5), fault))
            .collect::<Result<Vec<_>>>()?;
        let [found, wrong] = [0, 1].map(|side| cases.iter().filter(|case| case.0[side]).count());
        println!(
            "{:<18} {count:>6} {found:>8} {wrong:>8}",
            fault.map_or("none".to_owned(), |(kind, factor)| format!("{kind:?} x{factor}"))
        );
    }
    Ok(())
}
