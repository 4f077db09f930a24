//! Finds slow links by replaying each suspect, so that a rank which merely sends more is not blamed.

mod bench;

use std::collections::BTreeMap;

use alltoallsim_models::Scenario;
use alltoallsim_models::cluster::End;
use alltoallsim_results::caveats::Caveats;
use alltoallsim_results::diagnosis::{Finding, Kind, Stretch, Suspect, Undecided};
use alltoallsim_results::samples::Mean;
use alltoallsim_traces::{Op, Result};
use itertools::Itertools;
use rayon::prelude::*;

use self::bench::{Bench, Misfit, SlowLink, Times, compared, distances, total};
use super::series::{best_stretch, median};
use crate::Progress;
use crate::setup::{Setup, algorithm_for};

/// Up to this many links are all tried. Of more, only so many of hosts and of switches that look worst.
const FEW_LINKS: usize = 12;
const SCREENED: [usize; 2] = [3, 1];
/// The factors that each suspect is tried at first, and the least that is reported.
const FACTORS: [f64; 2] = [1.5, 2.5];
const LEAST_FACTOR: f64 = 1.2;
/// How far a cluster file's times may be off as a whole, in logarithms.
const MODEL_ERROR: f64 = 0.15;
/// A fault must take this share off the misfit.
const GAIN: f64 = 0.22;
/// Each fault after the first must also take this much off the typical error.
const FURTHER_GAIN: f64 = 0.02;
/// With all faults, the typical call may be no further off than this, nor the typical execution time.
const FITS: [f64; 2] = [0.2, 0.35];
/// A rival that leaves no more than this many times the misfit cannot be ruled out.
const RIVAL: f64 = 1.05;
const MOST_FAULTS: usize = 4;

/// How far a cluster's rates can be believed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trust {
    /// They were fitted to other runs.
    Calibrated,
    /// Somebody wrote them down.
    Given,
    /// They were fitted to the runs in question, faults and all.
    Circular,
}

pub(super) struct Examined {
    pub findings: Vec<Finding>,
    pub undecided: Vec<Undecided>,
    /// The typical relative error of an execution time, with the findings.
    pub error: f64,
    pub least_seen: Option<f64>,
    score: f64,
    level: f64,
}

/// A hypothesis, replayed.
#[derive(Clone)]
struct Trial {
    link: SlowLink,
    times: Times,
    misfit: Misfit,
}

/// One round of the search: what is known so far, and the times that it gives.
struct Round<'a> {
    bench: &'a Bench<'a>,
    trust: Trust,
    known: Vec<SlowLink>,
    before: Times,
}

/// Examines the runs, and leaves in `setups` the algorithm that explains them best.
pub(super) fn examine(
    setups: &mut [Setup],
    trust: Trust,
    told: bool,
    caveats: &mut Caveats,
    progress: &dyn Progress,
) -> Result<Examined> {
    let open = |setup: &Setup| {
        !told
            && setup.workload.run().info.algorithm.is_none()
            && setup.workload.run().calls.iter().any(|call| call.op == Op::Alltoallv)
    };
    // A slow link can pass for another algorithm, and another algorithm for a slow link.
    let mut choices = vec![setups.iter().map(|setup| setup.scenario.clone()).collect_vec()];
    for name in ["linear", "pairwise"] {
        let with_it = |setup: &Setup| {
            let (run, scenario) = (setup.workload.run(), setup.scenario.clone());
            Ok(if open(setup) {
                Scenario { algorithm: algorithm_for(run, name, scenario.algorithm.library())?, ..scenario }
            } else {
                scenario
            })
        };
        let (other, size): (Vec<Scenario>, _) =
            (setups.iter().map(with_it).collect::<Result<_>>()?, setups[0].workload.run().ranks());
        if other.iter().zip(&choices[0]).any(|(new, old)| !new.algorithm.acts_as(&old.algorithm, size)) {
            choices.push(other);
        }
    }
    let carries = if setups.iter().all(|setup| setup.workload.run().info.timeline) {
        &[true][..]
    } else {
        &[true, false]
    };
    let mut outcomes = Vec::new();
    for (scenarios, &carried) in choices.into_iter().cartesian_product(carries) {
        let workloads = setups.iter().map(|setup| bench::sample(setup.workload.run(), carried)).collect_vec();
        let measured =
            workloads.iter().map(|workload| bench::times(workload.run(), workload.run())).collect();
        let bench = Bench { workloads, scenarios, measured, progress };
        outcomes.push((search(&bench, trust)?, bench.scenarios));
    }
    // Each fault is a liberty taken, so an explanation with fewer wins a close call.
    let merit = |found: &Examined| {
        (found.error * found.score).sqrt()
            * 1.1f64.powi((found.findings.len() + found.undecided.len()) as i32)
    };
    outcomes.sort_by(|a, b| merit(&a.0).total_cmp(&merit(&b.0)));
    let (found, scenarios) = outcomes.swap_remove(0);
    if setups.iter().any(open) {
        caveats.assume(format!(
            "The algorithm is {}, which explains the runs best. If you know it, give --algorithm.",
            scenarios[0].algorithm
        ));
    }
    setups.iter_mut().zip(scenarios).for_each(|(setup, scenario)| setup.scenario = scenario);
    if found.level.abs() > FITS[0] || found.error > FITS[1] {
        caveats.warn(format!(
            "The cluster does not fit these runs: a typical execution time is {:.0}% off, and no slow link explains that. \
             So no link is accused. Calibrate on a good run, or give one with --baseline.",
            100.0 * found.error.max((-found.level).exp_m1().abs())
        ));
        return Ok(Examined { findings: Vec::new(), undecided: Vec::new(), least_seen: None, ..found });
    }
    Ok(found)
}

fn search(bench: &Bench, trust: Trust) -> Result<Examined> {
    bench.progress.begin("testing links", 30);
    let mut round = Round { bench, trust, known: Vec::new(), before: bench.replay(&[])? };
    let Misfit { score, error, level, .. } = round.misfit(&round.before);
    let mut found =
        Examined { findings: Vec::new(), undecided: Vec::new(), error, least_seen: None, score, level };
    let has_timeline = bench.workloads.iter().all(|workload| workload.run().info.timeline);
    while round.known.len() < MOST_FAULTS {
        let (suspects, factors) =
            (round.suspects(), if round.known.is_empty() { &FACTORS[..] } else { &FACTORS[..1] });
        let all = suspects.iter().cartesian_product(factors).collect_vec().into_par_iter();
        let trials: Vec<Trial> =
            all.map(|(link, &factor)| round.trial(&link.0, factor)).collect::<Result<_>>()?;
        if round.known.is_empty() {
            let shows = |factor: f64| {
                let hosts = trials.iter().filter(|trial| {
                    trial.link.factor == factor && suspects.contains(&(trial.link.name.clone(), true))
                });
                let unexplained = median(
                    hosts.map(|trial| bench.misfit(&round.before, &trial.times, round.allowed()).score),
                );
                (1.0 - GAIN) * unexplained.hypot(found.score) > RIVAL * found.score
            };
            found.least_seen = FACTORS.into_iter().find(|&factor| shows(factor));
        }
        let by_score = |a: &Trial, b: &Trial| a.misfit.score.total_cmp(&b.misfit.score);
        let ranked = trials.into_iter().sorted_by(by_score).unique_by(|trial| trial.link.name.clone());
        let hopeful = ranked.take_while(|trial| trial.misfit.score < found.score).take(3).collect_vec();
        let near = hopeful.first().map_or(0.0, |best| 1.4 * best.misfit.score);
        let refined = hopeful
            .into_par_iter()
            .filter(|trial| trial.misfit.score <= near)
            .map(|trial| round.refine(trial));
        let refined = refined.collect::<Result<Vec<_>>>()?.into_iter().sorted_by(by_score).collect_vec();
        // If everything being slower explains it as well, it is the cluster file that may be wrong.
        let everything = bench.misfit(&round.before, &bench.measured, f64::INFINITY).score;
        let convincing = |best: &&Trial| {
            best.link.factor >= LEAST_FACTOR
                && best.misfit.score < ((1.0 - GAIN) * found.score).min(RIVAL * everything)
        };
        // The order of leaving cannot convict alone if there is no timeline, or once a fault has explained the most.
        let is_borne_out = |best: &&Trial| {
            let further = !round.known.is_empty();
            (has_timeline && !further)
                || best.misfit.error < (1.0 - GAIN) * found.error - if further { FURTHER_GAIN } else { 0.0 }
        };
        let Some(best) = refined.first().filter(convincing).filter(is_borne_out) else { break };
        let rivals =
            refined[1..].iter().filter(|rival| rival.misfit.score <= RIVAL * best.misfit.score).collect_vec();
        let specific = trust == Trust::Calibrated || RIVAL * best.misfit.score < everything;
        let finding = round.finding(best, found.error);
        (found.score, found.error, found.level) = (best.misfit.score, best.misfit.error, best.misfit.level);
        if !rivals.is_empty() || !specific {
            let suspects = std::iter::once(best)
                .chain(rivals)
                .map(|trial| Suspect { kind: Kind::SlowLink, subject: trial.link.name.clone() });
            let others = if specific {
                "Each of these links explains them about as well."
            } else {
                "A cluster that is slower all over explains them as well: calibrate on a good run."
            };
            found.undecided.push(Undecided {
                suspects: suspects.collect(),
                factor: finding.factor,
                evidence: format!("{} {others}", finding.evidence),
                first: Some(finding),
            });
            break;
        }
        found.findings.push(finding);
        round.before = best.times.clone();
        round.known.push(best.link.clone());
    }
    Ok(found)
}

impl Round<'_> {
    fn allowed(&self) -> f64 {
        if self.trust == Trust::Circular { f64::INFINITY } else { MODEL_ERROR }
    }

    fn misfit(&self, times: &Times) -> Misfit {
        self.bench.misfit(times, &self.bench.measured, self.allowed())
    }

    /// A link at a factor, in all calls or, if that is far better, in one stretch of each run.
    fn trial(&self, name: &str, factor: f64) -> Result<Trial> {
        let (link, measured) =
            (SlowLink { name: name.to_owned(), factor, windows: None }, &self.bench.measured);
        let times = self.bench.replay(&self.known.iter().chain([&link]).collect_vec())?;
        let lasting = Trial { misfit: self.misfit(&times), link, times };
        let scale = self.bench.misfit(&self.before, measured, MODEL_ERROR / 2.0).scale;
        let [without, with] = [&self.before, &lasting.times].map(|times| distances(times, measured, scale));
        // Within its stretch, it must halve the error.
        let stretch = |(without, with): (&Vec<f64>, &Vec<f64>)| {
            best_stretch(without.iter().zip(with).map(|(a, b)| a - 2.0 * b)).0
        };
        let windows = without
            .iter()
            .zip(&with)
            .map(stretch)
            .map(|window| if window.len() < 4 { 0..0 } else { window })
            .collect_vec();
        let mut times = self.before.clone();
        for (at, window) in windows.iter().enumerate() {
            times[at][window.clone()].clone_from_slice(&lasting.times[at][window.clone()]);
        }
        let misfit = self.misfit(&times);
        let passes = misfit.error < 0.6 * lasting.misfit.error.min(self.misfit(&self.before).error);
        Ok(if passes {
            Trial { times, misfit, link: SlowLink { windows: Some(windows), ..lasting.link } }
        } else {
            lasting
        })
    }

    /// The links worth a replay, each with whether it is a host's: those whose ranks leave latest for the model.
    fn suspects(&self) -> Vec<(String, bool)> {
        let mut late = BTreeMap::<(bool, String), Mean>::new();
        for (at, Scenario { cluster, placement, .. }) in self.bench.scenarios.iter().enumerate() {
            let mut by_host = vec![Mean::default(); cluster.hosts.len()];
            let ranks = placement.0.iter().zip(self.bench.later(at, &self.before, &self.bench.measured, 1.0));
            ranks.for_each(|(host, later)| {
                later.into_iter().for_each(|later| by_host[host.index()].add(later))
            });
            let mut by_switch = vec![Mean::default(); cluster.switches.len()];
            cluster
                .hosts
                .iter()
                .zip(&by_host)
                .for_each(|(host, &mean)| by_switch[host.switch.index()].merge(mean));
            for cable in cluster.cables.iter().filter(|cable| cable.rate.0.is_finite()) {
                let (is_hosts, mean) = match cable.ends {
                    [End::Host(host), _] => (true, by_host[host.index()].get()),
                    [End::Switch(near), End::Switch(far)] => {
                        (false, by_switch[near.index()].get().or(by_switch[far.index()].get()))
                    }
                    [End::Switch(_), End::Host(_)] => continue,
                };
                mean.into_iter().for_each(|mean| {
                    late.entry((is_hosts, cluster.cable_name(cable))).or_default().add(mean)
                });
            }
        }
        late.retain(|link, _| self.known.iter().all(|known| known.name != link.1));
        let few = late.len() <= FEW_LINKS;
        let ranked = late
            .into_iter()
            .sorted_by(|a, b| b.1.get().unwrap_or(0.0).total_cmp(&a.1.get().unwrap_or(0.0)))
            .map(|link| link.0)
            .collect_vec();
        let worst = |(hosts, most): (bool, usize)| {
            ranked.iter().filter(move |link| link.0 == hosts).take(if few { FEW_LINKS } else { most })
        };
        [true, false].into_iter().zip(SCREENED).flat_map(worst).map(|link| (link.1.clone(), link.0)).collect()
    }

    /// Moves a trial's factor towards the one that matches the measured total, or else tries its neighbours. Which
    /// link it is, is judged by the best misfit that any of its factors had.
    fn refine(&self, mut best: Trial) -> Result<Trial> {
        let (mut last, goal, mut least) =
            ((1.0, total(&self.before)), total(&self.bench.measured), best.misfit.score);
        for nudge in [0.82, 1.25, 1.1] {
            let (factor, reached) = (best.link.factor, total(&best.times));
            let slope = (reached - last.1) / (factor - last.0);
            let telling = self.trust != Trust::Circular && slope * factor > 0.15 * goal;
            let next = if telling { factor + (goal - reached) / slope } else { factor * nudge };
            if (next / factor - 1.0).abs() < 0.02 {
                break;
            }
            let trial = self.trial(&best.link.name, next.clamp(factor / 1.5, 4.0 * factor).max(1.05))?;
            least = least.min(trial.misfit.score);
            if trial.misfit.score < best.misfit.score * if telling { 1.15 } else { 1.0 } {
                (last, best) = ((factor, reached), trial);
            } else if telling {
                last = (trial.link.factor, total(&trial.times));
            }
        }
        best.misfit.score = least;
        Ok(best)
    }

    fn finding(&self, trial: &Trial, error_before: f64) -> Finding {
        let SlowLink { name, factor, windows } = &trial.link;
        // The model's own error, at the rate at which the factor moves the total.
        let leverage = ((total(&trial.times) / total(&self.before)).ln() / factor.ln()).max(0.25);
        let spread = (trial.misfit.error.max(0.03) / leverage).exp();
        let windows = windows
            .iter()
            .flatten()
            .zip(&self.bench.workloads)
            .enumerate()
            .filter(|(_, (window, _))| !window.is_empty());
        let stretches = windows.map(|(run, (window, workload))| Stretch {
            run,
            calls: [window.start, window.end - 1].map(|at| compared(workload.run())[at].id.0),
        });
        let evidence = format!(
            "With that link slow, a replay is {:.0}% off the measured execution times, against {:.0}% without, and comes \
             nearest to the order in which ranks leave.",
            100.0 * trial.misfit.error,
            100.0 * error_before
        );
        let interval = Some([(factor / spread).max(1.0), factor * spread]);
        Finding {
            kind: Kind::SlowLink,
            subject: name.clone(),
            rank: None,
            factor: Some(*factor),
            interval,
            delay_s: None,
            only_in: stretches.collect(),
            evidence,
            cost_s: None,
        }
    }
}
