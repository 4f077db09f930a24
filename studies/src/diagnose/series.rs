//! How much longer than its peers each rank took to reach each of its calls.

use std::ops::Range;

use alltoallsim_results::samples::{Quantity, Samples};
use alltoallsim_traces::{CallId, HostName, Profile, Rank, Run, Span, hostlist};
use itertools::Itertools;
use statrs::statistics::Statistics;

/// A difference smaller than this share of the usual gap, or of the mean execution time, is no fault.
pub(super) const LEAST_OF_GAP: f64 = 0.03;
const LEAST_OF_EXECUTION: [f64; 2] = [0.015, 0.003];
/// In fewer calls than this, an excess counts only if this share of it is there all the time.
const MANY_CALLS: usize = 100;
const STEADY: f64 = 0.6;
/// For a normal distribution.
pub(super) const MAD_TO_DEVIATION: f64 = 1.4826;

pub(super) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    Samples::new(values).map_or(0.0, |values| values.median())
}

/// One rank in one run, over some of its calls.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    /// Its mean excess, in seconds.
    pub excess: f64,
    /// The standard error of that.
    pub error: f64,
}

/// One run. Each rank has a value for each of its calls but the first, which holds the start of the job.
pub(super) struct Series {
    pub excess: Vec<Vec<f64>>,
    pub calls: Vec<Vec<CallId>>,
    /// Each rank's host, by its short name in lower case, and as the run spells it.
    pub hosts: Vec<Option<(String, String)>>,
    /// The mean of the usual gap, where the trace or `--compute` gives one.
    pub gap: Option<f64>,
    /// The least excess that counts.
    pub least: f64,
    /// Whether arrivals were timed by a barrier.
    barred: bool,
}

fn both_spellings(name: &HostName) -> (String, String) {
    (hostlist::short(name).to_lowercase(), name.to_string())
}

impl Series {
    pub fn of(run: &Run, compute: Option<Span>) -> Self {
        let (mut excess, mut calls) = (vec![Vec::new(); run.ranks()], vec![Vec::new(); run.ranks()]);
        let gaps = run.gaps();
        for call in run.calls.iter().filter(|call| run.times.arrivals(call).is_some()) {
            let value = |row: usize| {
                gaps.as_ref()
                    .map_or(run.times.enter.get(row).unwrap_or_default(), |gaps| gaps[row].compute)
                    .seconds()
            };
            // With no timeline a rank has only its call's members to go by. Of a few, half may share a slow host.
            let usual = Samples::new(call.rows().map(value))
                .filter(|_| gaps.is_none())
                .map_or(0.0, |all| all.quantile(if call.size() <= 4 { 0.3 } else { 0.5 }));
            for (row, rank) in call.rows().zip(run.members(call)) {
                excess[rank.index()].push(value(row) - usual);
                calls[rank.index()].push(call.id);
            }
        }
        for (excess, calls) in excess.iter_mut().zip(&mut calls).filter(|rank| !rank.0.is_empty()) {
            _ = (excess.remove(0), calls.remove(0));
        }
        let mut gap = compute.map(Span::seconds).filter(|_| gaps.is_none());
        if gaps.is_some() {
            gap = Some(subtract_usual_gaps(&mut excess)).filter(|&gap| gap > 0.0);
        }
        let execution = Quantity::Execution.mean(run).or(Quantity::Wait.mean(run)).unwrap_or(0.0);
        let least = (LEAST_OF_GAP * gap.unwrap_or(0.0))
            .max(LEAST_OF_EXECUTION[usize::from(gaps.is_some())] * execution);
        let hosts = run.hosts.iter().map(|host| host.as_ref().map(both_spellings));
        Self { excess, calls, hosts: hosts.collect(), gap, least, barred: !run.info.timeline }
    }

    /// The hosts of a profile, whose whole job is one call.
    pub fn of_totals(profile: &Profile) -> Self {
        let ranks = profile.ranks.unwrap_or(0);
        let hosts = (0..ranks).map(|rank| profile.hosts.get(&Rank::at(rank)).map(both_spellings)).collect();
        Self {
            excess: Vec::new(),
            calls: vec![vec![CallId(0)]; ranks],
            hosts,
            gap: None,
            least: 0.0,
            barred: false,
        }
    }

    /// The most calls that a rank has.
    pub fn length(&self) -> usize {
        self.excess.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// Each rank's cell over a window of its calls, if it has three there, counted from the level of healthy ranks.
    pub fn cells(&self, window: &Range<usize>) -> Vec<Option<Cell>> {
        let values = self
            .excess
            .iter()
            .map(|all| all.get(window.start..window.end.min(all.len())).filter(|values| values.len() >= 3))
            .collect_vec();
        let usual_variance = median(values.iter().flatten().map(|values| values.variance()));
        let quiet_variance = Samples::new(values.iter().flatten().map(|values| values.variance()))
            .map_or(0.0, |all| all.quantile(0.25));
        let carried = median(
            values
                .iter()
                .flatten()
                .map(|values| (&values[1..]).covariance(&values[..values.len() - 1]) / values.variance())
                .filter(|r| r.is_finite()),
        );
        // Calls that resemble their neighbours count for fewer. A rank's own variance is too rough to be used alone.
        let worth = (1.0 - carried.clamp(0.0, 0.8)) / (1.0 + carried.clamp(0.0, 0.8));
        let cell = |values: &[f64]| {
            let (excess, error) = (
                values.mean(),
                (values.variance().max(usual_variance) / (worth * values.len() as f64)).sqrt(),
            );
            // A fault is there in nearly every call. A rank that loses its core now and then is on time in between.
            let floor = Samples::new(values.iter().copied()).map_or(0.0, |all| all.quantile(0.1))
                + 1.3 * quiet_variance.sqrt();
            let is_fitful = !self.barred && values.len() < MANY_CALLS && floor < STEADY * excess;
            Cell { excess, error: if is_fitful { error.max(excess / 2.0) } else { error } }
        };
        let mut cells = values.into_iter().map(|values| values.map(cell)).collect_vec();
        let level = lower_level(cells.iter().flatten().copied().collect(), self.least);
        if level.is_none() && self.barred {
            // A rank that seems far earlier than most was held up in the profiler's barrier, which hides its arrival.
            cells.iter_mut().for_each(|cell| *cell = cell.filter(|cell| cell.excess > -2.0 * self.least));
        }
        let of_all = |part: &dyn Fn(&Cell) -> f64| median(cells.iter().flatten().map(part));
        let middle = of_all(&|cell| cell.excess);
        // In a short run, where ranks differ by more than chance anyway, a fault must stand out from that too.
        let scatter = (MAD_TO_DEVIATION * of_all(&|cell| (cell.excess - middle).abs())).powi(2)
            - of_all(&|cell| cell.error).powi(2);
        let scatter =
            if level.is_some() || window.len() >= MANY_CALLS { 0.0 } else { scatter.max(0.0).sqrt() };
        let settle = |cell: Cell| Cell {
            excess: cell.excess - level.unwrap_or(middle),
            error: cell.error.hypot(scatter).max(self.least / 20.0),
        };
        cells.iter().map(|cell| cell.map(settle)).collect()
    }
}

/// Takes from each gap the median of the gaps at the same place among ranks with as many calls, and gives the mean
/// of those medians.
fn subtract_usual_gaps(gaps: &mut [Vec<f64>]) -> f64 {
    let (mut sum, mut count) = (0.0, 0);
    for (length, ranks) in (0..gaps.len()).into_group_map_by(|&rank| gaps[rank].len()).into_iter().sorted() {
        let usual =
            (0..length).map(|place| median(ranks.iter().map(|&rank| gaps[rank][place]))).collect_vec();
        for &rank in &ranks {
            gaps[rank].iter_mut().zip(&usual).for_each(|(gap, usual)| *gap -= usual);
            (sum, count) = (sum + usual.iter().sum::<f64>(), count + length);
        }
    }
    sum / count.max(1) as f64
}

/// An excess below the median that a quarter of the ranks agree on beyond doubt. Most ranks are then late.
fn lower_level(mut cells: Vec<Cell>, least: f64) -> Option<f64> {
    cells.sort_by(|a, b| a.excess.total_cmp(&b.excess));
    let (middle, lowest) = (median(cells.iter().map(|cell| cell.excess)), &cells[..cells.len() / 4]);
    let low = median(lowest.iter().map(|cell| cell.excess));
    let agree = lowest
        .iter()
        .all(|cell| (cell.excess - low).abs() < (middle - low) / 4.0 && cell.error < (middle - low) / 8.0);
    (lowest.len() >= 4 && agree && middle - low > least).then_some(low)
}

/// The stretch of `values` with the greatest sum, and that sum.
pub(super) fn best_stretch(values: impl IntoIterator<Item = f64>) -> (Range<usize>, f64) {
    let (mut best, mut start, mut sum) = ((0..0, 0.0), 0, 0.0);
    for (at, value) in values.into_iter().enumerate() {
        (start, sum) = if sum > 0.0 { (start, sum + value) } else { (at, value) };
        if sum > best.1 {
            best = (start..at + 1, sum);
        }
    }
    best
}
