//! Who sends how much to whom.

use std::fmt;
use std::str::FromStr;

use alltoallsim_traces::{Bytes, CommId, Error, MatrixId, Rank, Result, Row, RunBuilder, suggestion};
use itertools::Itertools;
use serde_with::DeserializeFromStr;

use super::draw;

const PURPOSE: usize = 0;
/// The share of a block that goes outside a group.
const BETWEEN_GROUPS: f64 = 0.02;
/// Tokens that each rank routes, for each expert.
const TOKENS_PER_EXPERT: f64 = 16.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Uniform,
    Skewed,
    Sparse,
    Halo,
    Groups,
    Incast,
    Pencil,
    Experts,
}

/// The usual value of a parameter, and the greatest.
type Parameter = Option<(usize, usize)>;

const KINDS: [(&str, Kind, Parameter); 8] = [
    ("uniform", Kind::Uniform, None),
    ("skewed", Kind::Skewed, None),
    ("sparse", Kind::Sparse, Some((8, 1 << 20))),
    ("halo", Kind::Halo, Some((3, 4))),
    ("groups", Kind::Groups, Some((16, 1 << 20))),
    ("incast", Kind::Incast, Some((1, 1 << 20))),
    ("pencil", Kind::Pencil, None),
    ("moe", Kind::Experts, None),
];

/// A pattern of traffic, such as `halo:2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, DeserializeFromStr)]
pub struct Pattern {
    kind: Kind,
    parameter: usize,
}

/// The extents of a grid of so many points that is as near a cube as their number allows, largest first.
fn grid(points: usize, dimensions: usize) -> Vec<usize> {
    if dimensions == 1 {
        return vec![points];
    }
    let sides = (1..=points.isqrt()).filter(|side| points.is_multiple_of(*side));
    let grids = sides.map(|side| {
        grid(points / side, dimensions - 1).into_iter().chain([side]).sorted().rev().collect_vec()
    });
    grids.min_by_key(|extents| extents.iter().sum::<usize>()).unwrap_or_default()
}

impl Pattern {
    /// The names that it is read from.
    pub fn names() -> [&'static str; 8] {
        KINDS.map(|kind| kind.0)
    }

    /// After this many rounds, the counts repeat.
    pub(super) fn distinct_rounds(self) -> usize {
        match self.kind {
            Kind::Pencil => 2,
            Kind::Experts => usize::MAX,
            _ => 1,
        }
    }

    /// At most how many blocks are worked out one by one.
    pub(super) fn drawn_blocks(self, ranks: usize, calls: usize) -> u64 {
        let peers = match self.kind {
            Kind::Uniform | Kind::Pencil => 2,
            Kind::Skewed | Kind::Groups => ranks,
            Kind::Sparse | Kind::Incast => self.parameter.min(ranks),
            Kind::Halo => 2 * self.parameter,
            Kind::Experts => ranks.saturating_mul(calls),
        };
        (ranks as u64).saturating_mul(peers as u64)
    }

    /// A bound on a block, as a multiple of the typical one.
    pub(super) fn largest(self, ranks: usize) -> u64 {
        match self.kind {
            Kind::Experts => 4 * ranks as u64,
            Kind::Skewed | Kind::Sparse | Kind::Halo => 4,
            _ => 1,
        }
    }

    /// The calls of one round, with a typical `block`. `labels` gives the world rank of each point of the pattern.
    pub(super) fn round(
        self,
        block: Bytes,
        seed: u64,
        round: usize,
        labels: &[Rank],
        run: &mut RunBuilder,
    ) -> Result<Vec<(CommId, MatrixId)>> {
        let ranks = labels.len();
        let mut equal = |label: &str, members: Vec<Rank>| {
            let (size, comm) = (members.len(), run.comm(label, members)?);
            let row = run.matrices.add_row(Row::dense(vec![block; size]))?;
            Ok((comm, run.matrices.add_matrix(vec![row; size])))
        };
        if self.kind == Kind::Uniform {
            return Ok(vec![equal("world", (0..ranks).map(Rank::at).collect())?]);
        }
        if self.kind == Kind::Pencil {
            let width = grid(ranks, 2)[0];
            return match round {
                0 => labels
                    .chunks(width)
                    .enumerate()
                    .map(|(at, row)| equal(&format!("row{at}"), row.to_vec()))
                    .collect(),
                _ => (0..width)
                    .map(|at| {
                        equal(&format!("column{at}"), labels[at..].iter().step_by(width).copied().collect())
                    })
                    .collect(),
            };
        }
        let extents = if self.kind == Kind::Halo { grid(ranks, self.parameter) } else { Vec::new() };
        let popularity = if self.kind == Kind::Experts { popularity(seed, ranks) } else { Vec::new() };
        let row = |src: usize| {
            let mut row = Row::default();
            let shares = self.shares(seed, round, src, ranks, &extents, &popularity);
            let by_peer =
                shares.into_iter().map(|(dst, share)| (labels[dst], share)).sorted_by_key(|block| block.0);
            for (peer, share) in
                by_peer.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) })
            {
                row.push(peer.index(), Bytes((share * block.0 as f64).round() as u64));
            }
            row
        };
        let matrix = run.matrices.add((0..ranks).sorted_by_key(|&point| labels[point]).map(row))?;
        Ok(vec![(run.comm("world", (0..ranks).map(Rank::at).collect())?, matrix)])
    }

    /// What a point sends to others, as multiples of the typical block.
    fn shares(
        self,
        seed: u64,
        round: usize,
        src: usize,
        ranks: usize,
        extents: &[usize],
        popularity: &[f64],
    ) -> Vec<(usize, f64)> {
        let (draw, count) = (|dst: usize| draw(seed, [PURPOSE, src, dst, round]), self.parameter);
        let to_all = |share: &dyn Fn(usize) -> f64| (0..ranks).map(|dst| (dst, share(dst))).collect();
        match self.kind {
            Kind::Uniform | Kind::Pencil => to_all(&|_| 1.0),
            Kind::Skewed => to_all(&|dst| 4.0 * draw(dst).powi(3)),
            Kind::Groups => to_all(&|dst| if dst / count == src / count { 1.0 } else { BETWEEN_GROUPS }),
            Kind::Incast => {
                (0..count.min(ranks)).map(|target| (target * ranks / count.min(ranks), 1.0)).collect()
            }
            Kind::Sparse => {
                let offsets = (ranks..).map(|key| 1 + (draw(key) * (ranks - 1) as f64) as usize).unique();
                let peers = offsets.take(count.min(ranks - 1)).map(|offset| (src + offset) % ranks);
                peers.map(|dst| (dst, 0.5 + draw(dst))).collect()
            }
            Kind::Halo => {
                let strides = extents
                    .iter()
                    .scan(1, |stride, &extent| Some((std::mem::replace(stride, *stride * extent), extent)));
                let neighbours = strides.filter(|axis| axis.1 > 1).flat_map(|(stride, extent)| {
                    let at = src / stride % extent;
                    [1, extent - 1].map(|step| (src - at * stride + (at + step) % extent * stride, 1.0))
                });
                neighbours.collect()
            }
            Kind::Experts => to_all(&|dst| {
                // A count of tokens, with the mean and the variance of a Poisson draw.
                let mean = TOKENS_PER_EXPERT * popularity[dst];
                (mean + (12.0 * mean).sqrt() * (draw(dst) - 0.5)).max(0.0).round() / TOKENS_PER_EXPERT
            }),
        }
    }
}

/// How much each expert is chosen, with a mean of one. The k-th most popular has a share in proportion to k^-1/2.
fn popularity(seed: u64, experts: usize) -> Vec<f64> {
    let mut weights = (1..=experts).map(|place| (place as f64).powf(-0.5)).collect_vec();
    let mean = weights.iter().sum::<f64>() / experts as f64;
    alltoallsim_models::placement::shuffle(&mut weights, seed.rotate_left(32) ^ 1);
    weights.into_iter().map(|weight| weight / mean).collect()
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().to_lowercase();
        let (name, given) =
            text.split_once(':').map_or((&text[..], None), |(name, value)| (name, Some(value)));
        let name = match name {
            "fft" | "pencils" | "fft-pencil" | "fft-pencils" => "pencil",
            "mixture-of-experts" => "moe",
            _ => name,
        };
        let unknown = || Error::new(format!("there is no pattern `{name}`"), suggestion(name, Self::names()));
        let (_, kind, parameter) = KINDS.into_iter().find(|kind| kind.0 == name).ok_or_else(unknown)?;
        let parameter = match (given, parameter) {
            (None, parameter) => parameter.map_or(0, |range| range.0),
            (Some(_), None) => return Err(Error::new(format!("`{name}` takes no number"), "leave it out")),
            (Some(given), Some((usual, most))) => {
                given.parse().ok().filter(|value| (1..=most).contains(value)).ok_or_else(|| {
                    Error::new(
                        format!("`{given}` is not a whole number from 1 to {most}"),
                        format!("write it as in {name}:{usual}"),
                    )
                })?
            }
        };
        Ok(Self { kind, parameter })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match KINDS[self.kind as usize] {
            (name, _, Some(_)) => write!(f, "{name}:{}", self.parameter),
            (name, _, None) => f.write_str(name),
        }
    }
}
