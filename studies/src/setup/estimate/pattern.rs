//! Who is taken to send to whom in an alltoallv, which no profile records.

use alltoallsim_traces::profile::Channel;
use alltoallsim_traces::{
    Bytes, Error, MatrixId, MatrixStore, Profile, Rank, Result, Row, Setting, limits, phrase,
};
use itertools::Itertools;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::setup::assumed::Pattern;

/// With more members than this, each rank is not given a row of its own in a uniform pattern.
const MOST_WEIGHTED: usize = 4096;

/// What fills the matrix of one communicator.
pub(super) struct Filling<'a> {
    pub profile: &'a Profile,
    pub members: &'a [Rank],
    /// The mean block, if each member sent to all.
    pub block: f64,
    /// How much each world rank sends, next to the mean.
    pub weights: Option<&'a [f64]>,
    pub seed: u64,
}

impl Pattern {
    pub(super) fn matrix(self, filling: &Filling, store: &mut MatrixStore) -> Result<MatrixId> {
        let size = filling.members.len();
        let weights = filling.weights.filter(|_| self != Self::Uniform || size <= MOST_WEIGHTED);
        let weight = |member: usize| weights.map_or(1.0, |weights| weights[filling.members[member].index()]);
        let peers = match self {
            Self::Neighbours(peers) | Self::Sparse(peers) if peers.get() >= size => {
                let cause = phrase!(
                    "{} asks for {peers} peers, and a communicator has {size} members",
                    Setting::Pattern
                );
                return Err(Error::new(
                    cause,
                    phrase!("ask for fewer, or give {}", Setting::Pattern.set_to("uniform")),
                ));
            }
            Self::Neighbours(peers) | Self::Sparse(peers) => peers.get(),
            Self::Uniform | Self::Measured => size,
        };
        limits::CALL_MESSAGES.check(size as u64 * peers as u64)?;
        let mut rows = Vec::with_capacity(size);
        for member in 0..size {
            if let Some(&same) = rows.last().filter(|_| self == Self::Uniform && weights.is_none()) {
                rows.push(same);
                continue;
            }
            let shares = self.shares(filling, member, peers, &weight);
            let each = filling.block * size as f64 * weight(member)
                / shares.iter().map(|share| share.1).sum::<f64>();
            let mut row = Row::with_capacity(shares.len());
            for (peer, share) in shares.into_iter().sorted_by_key(|share| share.0) {
                row.push(peer, Bytes(limits::BLOCK_BYTES.check((each * share).round() as u64)? as u64));
            }
            rows.push(store.add_row(row)?);
        }
        Ok(store.add_matrix(rows))
    }

    /// A member's peers, each with its share in any unit.
    fn shares(
        self,
        filling: &Filling,
        member: usize,
        peers: usize,
        weight: &dyn Fn(usize) -> f64,
    ) -> Vec<(usize, f64)> {
        let size = filling.members.len();
        let ahead = |offset: usize| ((member + offset) % size, 1.0);
        match self {
            // A rank that sends more is taken to receive more too.
            Self::Uniform => (0..size).map(|peer| (peer, weight(peer))).collect(),
            Self::Neighbours(_) => (1..=peers)
                .map(|at| if at % 2 == 1 { at.div_ceil(2) } else { size - at / 2 })
                .map(ahead)
                .collect(),
            Self::Sparse(_) => {
                let mut draws = ChaCha8Rng::seed_from_u64(filling.seed);
                draws.set_stream(filling.members[member].0.into());
                std::iter::repeat_with(|| draws.random_range(1..size as u32) as usize)
                    .unique()
                    .take(peers)
                    .map(ahead)
                    .collect()
            }
            Self::Measured => {
                let sent = |peer: usize| {
                    filling.profile.traffic.get(&(
                        Channel::Collective,
                        filling.members[member],
                        filling.members[peer],
                    ))
                };
                (0..size)
                    .filter(|&peer| peer != member)
                    .filter_map(|peer| Some((peer, sent(peer)?.bytes)))
                    .collect()
            }
        }
    }
}
