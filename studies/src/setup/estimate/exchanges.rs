//! How many all-to-alls a profile shows, and how large. Each tool books their bytes in its own way.

use std::collections::BTreeMap;

use alltoallsim_results::Caveats;
use alltoallsim_traces::profile::{PerRank, Timer, Tool};
use alltoallsim_traces::{Bytes, Error, Op, Phrase, Profile, Rank, Result, Setting, phrase};
use itertools::Itertools;

use crate::setup::assumed::Assumed;

const TAU_EVENT: &str = "Message size for all-to-all";

/// Calls of one kind and about one size.
#[derive(Clone, Debug)]
pub(super) struct Class {
    pub op: Op,
    /// How many each rank makes.
    pub calls: u64,
    /// The mean block for one peer.
    pub block: f64,
    /// How much each rank sends, next to the mean.
    pub weights: Option<Vec<f64>>,
    /// The time of one, next to the mean over all calls of its kind.
    pub length: f64,
}

/// What a tool says of the sizes of one kind of call.
struct Sizes {
    /// For each size: its calls in any unit, its block, and the time in those calls.
    parts: Vec<(f64, f64, Option<f64>)>,
    weights: Option<Vec<f64>>,
    source: Phrase,
}

impl Sizes {
    fn one(block: f64, source: impl Into<Phrase>) -> Self {
        Self { parts: vec![(1.0, block, None)], weights: None, source: source.into() }
    }
}

pub(super) struct Reading<'a> {
    pub profile: &'a Profile,
    pub assumed: &'a Assumed,
    pub ranks: usize,
    pub members: usize,
}

impl Reading<'_> {
    /// The classes. There are none if the profile shows no all-to-all.
    pub fn classes(&self, caveats: &mut Caveats<Phrase>) -> Result<Vec<Class>> {
        let mut classes = Vec::new();
        for op in [Op::Alltoallv, Op::Alltoall] {
            let calls = self.calls(op, caveats)?;
            if calls == 0 {
                continue;
            }
            let given = self
                .assumed
                .block_size
                .map(|size| Sizes::one(size.0 as f64, phrase!("as {} says", Setting::BlockSize)));
            // The given size is for alltoallv first. An alltoall beside it keeps the size that the profile gives.
            let sizes =
                if classes.is_empty() { given.or_else(|| self.sizes(op)) } else { self.sizes(op).or(given) };
            let sizes = sizes.ok_or_else(|| {
                let cure = phrase!(
                    "give the mean bytes that a rank sends to one peer in one call, as in {}",
                    Setting::BlockSize.set_to("64KiB")
                );
                Error::new(format!("it does not give the size of {}", Profile::call_name(op)), cure)
            })?;
            let own = split(op, calls, &sizes);
            let [least, most] = [f64::min, f64::max].map(|end| {
                Bytes(own.iter().map(|class| class.block).reduce(end).unwrap_or(0.0).round() as u64)
            });
            let size = if least == most { least.to_string() } else { format!("{least} to {most}") };
            caveats.assume(phrase!(
                "Each rank makes {calls} calls of {}, with {size} for each peer, {}.",
                Profile::call_name(op),
                sizes.source
            ));
            classes.extend(own);
        }
        Ok(classes)
    }

    /// Open MPI's monitoring counts every collective in which all members send.
    fn monitored(&self, part: fn(&Timer) -> &PerRank) -> Vec<f64> {
        let timers = self
            .profile
            .collectives
            .iter()
            .filter(|(key, timer)| key.0 == Profile::ALL_TO_ALL && timer.bytes.total() > Some(0.0));
        let mut sums = vec![0.0; self.ranks];
        timers
            .flat_map(|(_, timer)| part(timer).by_rank())
            .for_each(|&(rank, value)| sums[rank.index()] += value);
        sums
    }

    /// How many calls of a kind each rank makes.
    fn calls(&self, op: Op, caveats: &mut Caveats<Phrase>) -> Result<u64> {
        let profile = self.profile;
        let given_for = if profile.call(Op::Alltoall).is_some() && profile.call(Op::Alltoallv).is_none() {
            Op::Alltoall
        } else {
            Op::Alltoallv
        };
        if let Some(calls) = self.assumed.exchanges.filter(|_| op == given_for) {
            return Ok(calls.get());
        }
        let Some(timer) = profile.call(op) else {
            let most = self.monitored(|timer| &timer.calls).into_iter().fold(0.0, f64::max);
            return Ok(if op == given_for { most as u64 } else { 0 });
        };
        let calls = profile.spread(&timer.calls);
        let mean = calls.mean.or(calls.total.map(|total| total / self.ranks as f64)).ok_or_else(|| {
            Error::new(
                format!("it does not say how often {} was called", Profile::call_name(op)),
                phrase!("give the calls of each rank, as in {}", Setting::Exchanges.set_to("1000")),
            )
        })?;
        if let Some((min, max)) = calls.min.zip(calls.max).filter(|(min, max)| min != max) {
            caveats.warn(format!(
                "Ranks make from {min} to {max} calls of {}. All are taken to make the mean.",
                Profile::call_name(op)
            ));
        }
        Ok(if mean > 0.0 { (mean.round() as u64).max(1) } else { 0 })
    }

    fn sizes(&self, op: Op) -> Option<Sizes> {
        let (profile, name) = (self.profile, Profile::call_name(op));
        let mean = |timer: &Timer| Some(timer.bytes.total()? / timer.calls.total()?);
        let sizes = match profile.tool {
            Tool::Ipm => {
                let rows = profile.sizes.iter().filter(|(class, _)| class.call == name);
                let mut parts = rows
                    .filter_map(|(class, it)| Some((it.calls?, class.bytes[0].0 as f64, it.time)))
                    .collect_vec();
                if parts.is_empty() {
                    parts.push((1.0, mean(profile.call(op)?)?, None));
                }
                let source = match op {
                    Op::Alltoallv => {
                        "taking the block that a rank sends to itself, which is all that IPM records, to be typical"
                    }
                    _ => "as IPM recorded",
                };
                Sizes { parts, weights: None, source: source.into() }
            }
            Tool::Mpip => {
                let sites = profile.sites.iter().filter(|(key, _)| key.0 == name).map(|(_, site)| site);
                let parts = sites
                    .filter_map(|site| Some((site.calls.total()?, mean(site)?, site.time.total())))
                    .collect();
                Sizes { parts, weights: None, source: "as mpiP recorded".into() }
            }
            Tool::Tau => self.tau(op)?,
            Tool::OmpiMonitoring => {
                let (bytes, calls) =
                    (self.monitored(|timer| &timer.bytes), self.calls(op, &mut Caveats::default()).ok()?);
                let each = bytes.iter().sum::<f64>() / self.ranks as f64;
                let source = "from the bytes of all collectives in which every member sends, barriers and allreduces among them";
                let block = each / calls as f64 / self.members as f64;
                Sizes {
                    weights: Some(bytes.iter().map(|bytes| bytes / each).collect()),
                    ..Sizes::one(block, source)
                }
            }
            Tool::Dumpi if op == Op::Alltoall => Sizes::one(mean(profile.call(op)?)?, "as traced"),
            Tool::Dumpi | Tool::Alltoallsim => {
                Sizes::one(mean(profile.call(op)?)? / self.members as f64, "by the mean of what was traced")
            }
            Tool::Talp => return None,
        };
        sizes.parts.iter().any(|&(calls, block, _)| calls > 0.0 && block > 0.0).then_some(sizes)
    }

    /// TAU has one event for both kinds: alltoall adds a block, and alltoallv all that it sends and receives.
    fn tau(&self, op: Op) -> Option<Sizes> {
        let event = self.profile.events.get(TAU_EVENT).filter(|event| event.one.min >= Some(0.0))?;
        let (samples, sum) = (event.samples.total()?, event.sum.total()?);
        let [plain, vector] =
            [Op::Alltoall, Op::Alltoallv].map(|op| self.profile.call_count(op).unwrap_or(0) as f64);
        // pprof prints four digits of a count.
        let accounts_for = |calls: f64| (samples - calls).abs() <= 1e-3 * calls;
        if op == Op::Alltoall
            && accounts_for(plain)
            && (vector == 0.0 || !accounts_for(plain + vector) && plain != vector)
        {
            return Some(Sizes::one(
                sum / samples,
                "by TAU's mean size (a TAU from March 2026 on records twice the block)",
            ));
        }
        // Beside an alltoallv, an alltoall usually tells each peer one count.
        let (smallest, is_pooled) = (event.one.min?.max(4.0), accounts_for(plain + vector));
        if op == Op::Alltoall {
            return is_pooled.then(|| Sizes::one(smallest, "the least of TAU's all-to-all sizes and at least one integer, since TAU pools both kinds of call"));
        }
        let both_ways = if is_pooled {
            sum - plain * smallest
        } else {
            Some(sum).filter(|_| accounts_for(vector) && plain != vector)?
        };
        let each = self.profile.spread(&event.sum).mean?;
        let weights = (0..self.ranks).map(|rank| Some(event.sum.of(Rank::at(rank))? / each)).collect();
        let source = "by half of the bytes that TAU saw each rank send and receive";
        Some(Sizes { weights, ..Sizes::one(both_ways / 2.0 / vector / self.members as f64, source) })
    }
}

/// A class for each doubling of the size, with the calls dealt among them.
fn split(op: Op, calls: u64, sizes: &Sizes) -> Vec<Class> {
    let mut sums = BTreeMap::<Option<u32>, [f64; 3]>::new();
    for &(count, block, time) in sizes.parts.iter().filter(|part| part.0 > 0.0) {
        let sum = sums.entry((block as u64).checked_ilog2()).or_default();
        *sum = [sum[0] + count, sum[1] + count * block, sum[2] + time.unwrap_or(0.0)];
    }
    let [all, _, all_time] = [0, 1, 2].map(|at| sums.values().map(|sum| sum[at]).sum::<f64>());
    let (mut before, mut dealt) = (0.0, 0);
    let classes = sums.into_values().map(|[count, bytes, time]| {
        before += count;
        let so_far = ((calls as f64 * before / all).round() as u64).max(dealt);
        let length = if all_time > 0.0 { time / count / (all_time / all) } else { 1.0 };
        Class {
            op,
            calls: so_far - std::mem::replace(&mut dealt, so_far),
            block: bytes / count,
            weights: sizes.weights.clone(),
            length,
        }
    });
    classes.filter(|class| class.calls > 0).collect()
}
