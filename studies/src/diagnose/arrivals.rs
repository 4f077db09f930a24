//! Tells slow hosts from heavy ranks. Lateness that is the code's follows the rank, and the hardware's stays.

use std::collections::BTreeMap;
use std::ops::Range;

use alltoallsim_results::caveats::Caveats;
use alltoallsim_results::diagnosis::{Finding, Kind, Sensitivity, Stretch, Suspect, Undecided};
use alltoallsim_results::samples::Samples;
use alltoallsim_traces::text::counted;
use alltoallsim_traces::{Ranges, Rank, Run, Span, number};
use itertools::Itertools;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::series::{Cell, Series, best_stretch, median};

/// The chance of any false finding, over all the hosts and ranks that are tried.
pub(super) const FALSE_ALARM: f64 = 0.002;
/// A fault must show in this share of the ranks that it would strike.
const CONSISTENT: f64 = 0.8;
/// A fault that comes and goes lasts at least this many calls, and so many such windows are tried.
const SHORTEST: usize = 4;
const WINDOWS: usize = 3;

#[derive(Default)]
pub(super) struct Examined {
    pub findings: Vec<Finding>,
    pub undecided: Vec<Undecided>,
    pub sensitivity: Sensitivity,
}

/// The median of cells, with about its standard error.
fn pooled(cells: &[Cell]) -> Cell {
    let count = cells.len() as f64;
    Cell {
        excess: median(cells.iter().map(|cell| cell.excess)),
        error: cells.iter().map(|cell| cell.error.powi(2)).sum::<f64>().sqrt() / count,
    }
}

/// What one window of calls shows of one subject.
pub(super) struct Verdict {
    score: f64,
    pub finding: Finding,
    /// The ranks that would explain it as well, if nothing tells them from the host.
    or_ranks: Option<Ranges>,
}

pub(super) struct Examiner<'a> {
    pub runs: &'a [Series],
    /// How many standard errors make a finding.
    pub threshold: f64,
    pub least: f64,
    pub gap: Option<f64>,
}

/// The cells of each run and rank.
pub(super) type Table = Vec<Vec<Option<Cell>>>;

pub(super) fn examine(
    runs: &[Run],
    baseline: Option<&Run>,
    compute: Option<Span>,
    caveats: &mut Caveats,
) -> Examined {
    let (series, good) = (
        runs.iter().map(|run| Series::of(run, compute)).collect_vec(),
        baseline.map(|run| Series::of(run, compute)),
    );
    let length = series.iter().map(Series::length).max().unwrap_or(0);
    let tests =
        (runs[0].ranks() + runs.iter().map(|run| run.host_names().len()).sum::<usize>()) * (1 + WINDOWS);
    let Some(student) = StudentsT::new(0.0, 1.0, 4.0 * length as f64).ok().filter(|_| length >= 3) else {
        caveats.warn("Hosts and ranks were not tested: that needs the arrival times of four calls or more.");
        return Examined::default();
    };
    let gap = series.iter().map(|run| run.gap).collect::<Option<Vec<f64>>>().map(median);
    let examiner = Examiner {
        runs: &series,
        threshold: student.inverse_cdf(1.0 - FALSE_ALARM / tests as f64),
        least: median(series.iter().map(|run| run.least)),
        gap,
    };
    let table = |window: &Range<usize>| -> Table {
        let before = good.as_ref().map(|good| good.cells(window));
        let change = |(rank, cell): (usize, Option<Cell>)| match before
            .as_ref()
            .and_then(|before| before[rank])
            .zip(cell)
        {
            Some((before, cell)) => Some(Cell {
                excess: cell.excess - before.excess.max(0.0),
                error: cell.error.hypot(before.error),
            }),
            None => cell,
        };
        series.iter().map(|run| run.cells(window).into_iter().enumerate().map(change).collect()).collect()
    };
    let whole = table(&(0..length));
    let error = median(whole.iter().flatten().flatten().map(|cell| cell.error));
    let seen = examiner.least.max(examiner.threshold * error / (series.len() as f64).sqrt());
    let mut verdicts = examiner.judge(whole, None);
    for window in examiner.windows(length) {
        for verdict in examiner.judge(table(&window), Some(&window)) {
            let same = |known: &Verdict| {
                (known.finding.kind, &known.finding.subject)
                    == (verdict.finding.kind, &verdict.finding.subject)
            };
            // Within a window a lasting fault is no larger, while one that comes and goes is.
            let is_sharper = |known: &Verdict| {
                verdict.score > known.score
                    && verdict.finding.delay_s > known.finding.delay_s.map(|delay| 1.2 * delay)
            };
            match verdicts.iter_mut().find(|known| same(known)) {
                Some(known) if is_sharper(known) => *known = verdict,
                None if verdict.score > 1.5 * examiner.threshold => {
                    verdicts.push(examiner.widened(verdict, &window))
                }
                _ => {}
            }
        }
    }
    if gap.is_none() {
        caveats.assume("The trace has no time between calls, so a late host or rank gets a delay and no factor. --compute would give one.");
    }
    let sensitivity = Sensitivity {
        compute_factor: gap.map(|gap| 1.0 + seen / gap),
        delay_s: Some(seen),
        link_factor: None,
    };
    Examined::of(verdicts, sensitivity)
}

impl Examined {
    pub fn of(verdicts: Vec<Verdict>, sensitivity: Sensitivity) -> Self {
        let (open, sure): (Vec<_>, Vec<_>) =
            verdicts.into_iter().partition(|verdict| verdict.or_ranks.is_some());
        let undecided = open.into_iter().map(|Verdict { finding, or_ranks, .. }| Undecided {
            suspects: vec![
                Suspect { kind: Kind::SlowHost, subject: finding.subject.clone() },
                Suspect { kind: Kind::HeavyRank, subject: or_ranks.unwrap_or_default().to_string() },
            ],
            factor: finding.factor,
            evidence: finding.evidence.clone(),
            first: Some(finding),
        });
        Self {
            findings: sure.into_iter().map(|verdict| verdict.finding).collect(),
            undecided: undecided.collect(),
            sensitivity,
        }
    }
}

impl Examiner<'_> {
    /// The score of cells that are all late, beyond chance and by enough to matter.
    fn late(&self, cells: &[Cell]) -> Option<f64> {
        let all = pooled(cells);
        let agreeing = cells.iter().filter(|cell| cell.excess > all.excess / 2.0).count();
        let score = all.excess / all.error;
        (all.excess > self.least
            && score > self.threshold
            && agreeing as f64 >= CONSISTENT * cells.len() as f64)
            .then_some(score)
    }

    /// Hosts first, the clearest each time, and then ranks in what the hosts leave unexplained.
    pub fn judge(&self, mut table: Table, window: Option<&Range<usize>>) -> Vec<Verdict> {
        let mut seats = BTreeMap::<&str, Vec<(usize, usize)>>::new();
        for (at, run) in self.runs.iter().enumerate() {
            let placed =
                run.hosts.iter().enumerate().filter_map(|(rank, host)| Some((rank, &host.as_ref()?.0)));
            placed
                .filter(|&(rank, _)| table[at][rank].is_some())
                .for_each(|(rank, host)| seats.entry(host).or_default().push((at, rank)));
        }
        let mut verdicts = Vec::new();
        loop {
            let tried = seats.iter().flat_map(|(&host, seats)| {
                let each_run = (0..self.runs.len())
                    .filter(|_| self.runs.len() > 1)
                    .map(|run| seats.iter().copied().filter(|seat| seat.0 == run).collect_vec());
                // One late rank in one run says nothing of its host.
                let subsets = std::iter::once(seats.clone())
                    .chain(each_run.filter(|some| some.len() > 1 && some.len() < seats.len()));
                subsets
                    .filter_map(|some| {
                        Some((
                            host,
                            self.judge_host(&table, host, &some, window, some.len() < seats.len())?,
                            some,
                        ))
                    })
                    .next()
            });
            let Some((host, verdict, struck)) = tried.max_by(|a, b| a.1.score.total_cmp(&b.1.score)) else {
                break;
            };
            for (run, rank) in struck {
                let explained = |cell: Cell| Cell {
                    excess: cell.excess - verdict.finding.delay_s.unwrap_or(0.0),
                    ..cell
                };
                table[run][rank] = table[run][rank].filter(|_| verdict.or_ranks.is_none()).map(explained);
            }
            seats.remove(host);
            verdicts.push(verdict);
        }
        verdicts.extend((0..table[0].len()).filter_map(|rank| self.judge_rank(&table, rank, window)));
        verdicts
    }

    fn host_of(&self, run: usize, rank: usize) -> Option<&(String, String)> {
        self.runs[run].hosts[rank].as_ref()
    }

    fn judge_host(
        &self,
        table: &Table,
        host: &str,
        seats: &[(usize, usize)],
        window: Option<&Range<usize>>,
        some_runs: bool,
    ) -> Option<Verdict> {
        let cells = seats.iter().filter_map(|&(run, rank)| table[run][rank]).collect_vec();
        let alone = self.late(&cells)?;
        let contrast = |&(run, rank): &(usize, usize)| {
            let others =
                (0..table.len()).filter(|&other| self.host_of(other, rank).is_some_and(|its| its.0 != host));
            let (here, elsewhere) =
                (table[run][rank]?, others.filter_map(|other| table[other][rank]).collect_vec());
            // A rank that was early elsewhere does not make this host slower.
            let there = (!elsewhere.is_empty()).then(|| pooled(&elsewhere))?;
            Some(Cell {
                excess: here.excess - if there.excess > 2.0 * there.error { there.excess } else { 0.0 },
                error: here.error.hypot(there.error / 2.0),
            })
        };
        let contrasts = seats.iter().filter_map(contrast).collect_vec();
        let ranks: Ranges = seats.iter().map(|seat| seat.1 as u64).sorted().dedup().collect();
        let name = &self.host_of(seats[0].0, seats[0].1)?.1;
        if contrasts.is_empty() {
            let evidence = format!(
                "Ranks {} on {name} {}. They ran nowhere else, so it may be them or the host.",
                ranks.brief(),
                self.describe(pooled(&cells), "")
            );
            let finding = self.finding(
                Kind::SlowHost,
                name.clone(),
                pooled(&cells),
                evidence,
                seats,
                window,
                some_runs,
            );
            return Some(Verdict { score: alone, finding, or_ranks: Some(ranks) });
        }
        let score = self.late(&contrasts)?;
        let evidence = format!(
            "The ranks on it ({}) {}, and they do not on other hosts.",
            ranks.brief(),
            self.describe(pooled(&contrasts), "")
        );
        Some(Verdict {
            score,
            finding: self.finding(
                Kind::SlowHost,
                name.clone(),
                pooled(&contrasts),
                evidence,
                seats,
                window,
                some_runs,
            ),
            or_ranks: None,
        })
    }

    fn judge_rank(&self, table: &Table, rank: usize, window: Option<&Range<usize>>) -> Option<Verdict> {
        let seats =
            (0..table.len()).filter(|&run| table[run][rank].is_some()).map(|run| (run, rank)).collect_vec();
        let cells = seats.iter().filter_map(|&(run, _)| table[run][rank]).collect_vec();
        let score = self.late(&cells).filter(|_| cells.iter().all(|cell| cell.excess > 2.0 * cell.error))?;
        // A run in which its arrival is hidden or put down to its host must not leave one late run to convict it.
        let score = Some(score).filter(|_| cells.len() > 1 || table.len() == 1)?;
        let place = match seats
            .iter()
            .filter_map(|&(run, _)| self.host_of(run, rank))
            .unique_by(|host| &host.0)
            .count()
        {
            0 => "on a host that the trace does not name".to_owned(),
            1 => "while other ranks on its host do not".to_owned(),
            hosts => format!("on each of {}", counted(hosts, "host")),
        };
        let evidence = format!("It {}, {place}.", self.describe(pooled(&cells), "s"));
        let finding =
            self.finding(Kind::HeavyRank, rank.to_string(), pooled(&cells), evidence, &seats, window, false);
        Some(Verdict { score, finding: Finding { rank: Some(Rank::at(rank)), ..finding }, or_ranks: None })
    }

    /// What late ranks do, with this ending on the verb.
    fn describe(&self, effect: Cell, ending: &str) -> String {
        let time = |seconds: f64| Span::from_seconds(number::rounded(seconds, 2));
        match self.gap {
            Some(gap) => {
                format!("compute{ending} {} longer than the usual {}", time(effect.excess), time(gap))
            }
            None => format!("arrive{ending} {} later than others", time(effect.excess)),
        }
    }

    #[allow(clippy::too_many_arguments)]
    fn finding(
        &self,
        kind: Kind,
        subject: String,
        effect: Cell,
        evidence: String,
        seats: &[(usize, usize)],
        window: Option<&Range<usize>>,
        some_runs: bool,
    ) -> Finding {
        let factor = |errors: f64| self.gap.map(|gap| 1.0 + (effect.excess + errors * effect.error) / gap);
        let stretches = seats
            .iter()
            .into_group_map_by(|seat| seat.0)
            .into_iter()
            .sorted()
            .filter(|_| window.is_some() || some_runs)
            .filter_map(|(run, seats)| {
                let calls = seats.iter().map(|seat| &self.runs[run].calls[seat.1]);
                let within = calls.flat_map(|calls| {
                    window.map_or(&calls[..], |window| &calls[window.start..window.end.min(calls.len())])
                });
                within.minmax().into_option().map(|(first, last)| Stretch {
                    run,
                    calls: [if window.is_none_or(|window| window.start == 0) { 0 } else { first.0 }, last.0],
                })
            });
        let interval = factor(-2.0).zip(factor(2.0)).map(Into::into);
        Finding {
            kind,
            subject,
            rank: None,
            factor: factor(0.0),
            interval,
            delay_s: Some(effect.excess),
            only_in: stretches.collect(),
            evidence,
            cost_s: None,
        }
    }

    /// Drops a verdict's window if its subject is much the same outside it, and was only noisier there.
    fn widened(&self, mut verdict: Verdict, window: &Range<usize>) -> Verdict {
        let Finding { subject, only_in, delay_s, .. } = &mut verdict.finding;
        let outside = only_in.iter().map(|stretch| &self.runs[stretch.run]).flat_map(|run| {
            let named = |rank: &usize| {
                rank.to_string() == *subject
                    || run.hosts[*rank].as_ref().is_some_and(|host| host.1 == *subject)
            };
            let values = (0..run.excess.len())
                .filter(named)
                .map(|rank| run.excess[rank].iter().enumerate().filter(|value| !window.contains(&value.0)));
            values.map(|values| median(values.map(|value| *value.1))).reduce(f64::max)
        });
        if Some(2.0 * median(outside)) > *delay_s && only_in.len() == self.runs.len() {
            only_in.clear();
        }
        verdict
    }

    /// The stretches of calls in which some rank stands out most from its own usual self.
    fn windows(&self, length: usize) -> Vec<Range<usize>> {
        let found = self.runs.iter().flat_map(|run| &run.excess).filter_map(|values| {
            let noise =
                median(values.iter().tuple_windows().map(|(a, b)| (a - b).abs())).max(self.least / 4.0);
            let sorted = Samples::new(values.iter().copied())?;
            let (low, high) = (sorted.quantile(0.1), sorted.values()[values.len().saturating_sub(SHORTEST)]);
            let (window, sum) = best_stretch(values.iter().map(|value| value.min(high) - (low + high) / 2.0));
            (high - low > 3.0 * noise && window.len() >= SHORTEST && window.len() + 2 <= length)
                .then_some((sum / noise, window))
        });
        let mut windows: Vec<Range<usize>> = Vec::new();
        for (_, window) in found.sorted_by(|a, b| b.0.total_cmp(&a.0)) {
            let shared = |other: &Range<usize>| {
                (other.start.max(window.start)..other.end.min(window.end)).len() * 3
                    > 2 * other.len().max(window.len())
            };
            if windows.len() < WINDOWS && !windows.iter().any(shared) {
                windows.push(window);
            }
        }
        windows
    }
}
