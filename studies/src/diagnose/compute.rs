//! The test of `arrivals` on profiles, which give one compute time for each rank.
//!
//! With no calls to show how a rank varies, chance is judged by how much ranks differ anyway.

use alltoallsim_results::diagnosis::Sensitivity;
use alltoallsim_traces::{Profile, Rank};
use itertools::Itertools;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::arrivals::{Examined, Examiner, FALSE_ALARM, Table};
use super::series::{Cell, LEAST_OF_GAP, MAD_TO_DEVIATION, Series, median};

/// No time is trusted to better than this share of itself: mpiP prints three digits.
const RESOLUTION: f64 = 0.003;

/// The compute time of a healthy rank, and each rank's excess as a share of that.
fn excesses(profile: &Profile) -> Option<(f64, Vec<Option<Cell>>)> {
    let times = profile.compute.by_rank();
    let hosts = times.iter().map(|(rank, time)| (profile.hosts.get(rank), *time)).into_group_map();
    let middles = hosts.values().map(|times| median(times.iter().copied())).collect_vec();
    // The lower median, since of two hosts one may be slow.
    let level = middles
        .iter()
        .copied()
        .sorted_by(f64::total_cmp)
        .nth(middles.len().checked_sub(1)? / 2)
        .filter(|&level| level > 0.0)?;
    let overall = median(times.iter().map(|time| (time.1 - level).abs()));
    let within = hosts.values().zip(&middles).filter(|host| host.0.len() > 1).flat_map(|(times, middle)| {
        let bias = (times.len() as f64 / (times.len() - 1) as f64).sqrt();
        times.iter().map(move |time| (time - middle).abs() * bias)
    });
    // A slow host that holds half the ranks would pass for their scatter.
    let scatter = if hosts.len() < 4 && hosts.len() < times.len() { median(within) } else { overall };
    let error = (MAD_TO_DEVIATION * scatter / level).max(RESOLUTION);
    let cell =
        |rank| profile.compute.of(Rank::at(rank)).map(|time| Cell { excess: time / level - 1.0, error });
    Some((level, (0..profile.ranks?).map(cell).collect()))
}

/// None if the profiles have too few ranks, or no compute.
pub(super) fn examine(profiles: &[&Profile], baseline: Option<&Profile>) -> Option<Examined> {
    let runs: Vec<_> = profiles.iter().map(|profile| excesses(profile)).collect::<Option<_>>()?;
    let good = baseline.and_then(excesses).map(|good| good.1);
    let usual = median(runs.iter().map(|run| run.0));
    let in_seconds = |(rank, cell): (usize, &Option<Cell>)| {
        let before = good.as_ref().and_then(|good| good[rank]).unwrap_or(Cell { excess: 0.0, error: 0.0 });
        cell.map(|cell| Cell {
            excess: (cell.excess - before.excess.max(0.0)) * usual,
            error: cell.error.max(before.error) * usual,
        })
    };
    let table: Table = runs.iter().map(|run| run.1.iter().enumerate().map(in_seconds).collect()).collect();
    let cells = table.iter().flatten().flatten().count();
    let student = StudentsT::new(0.0, 1.0, cells as f64).ok().filter(|_| cells >= 3 * table.len())?;
    let tests = table[0].len() + profiles.iter().map(|profile| profile.host_names().len()).sum::<usize>();
    let series = profiles.iter().map(|profile| Series::of_totals(profile)).collect_vec();
    let threshold = student.inverse_cdf(1.0 - FALSE_ALARM / tests as f64);
    let examiner = Examiner { runs: &series, threshold, least: LEAST_OF_GAP * usual, gap: Some(usual) };
    let error = median(table.iter().flatten().flatten().map(|cell| cell.error));
    let seen = examiner.least.max(threshold * error / (table.len() as f64).sqrt());
    let mut verdicts = examiner.judge(table, None);
    for finding in
        verdicts.iter_mut().map(|verdict| &mut verdict.finding).filter(|finding| !finding.only_in.is_empty())
    {
        let names = finding.only_in.drain(..).map(|only| profiles[only.run].source.display()).join(" and ");
        finding.evidence += &format!(" It shows only in {names}.");
    }
    Some(Examined::of(
        verdicts,
        Sensitivity { compute_factor: Some(1.0 + seen / usual), delay_s: Some(seen), link_factor: None },
    ))
}
