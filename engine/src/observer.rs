//! A listener to the inside of a replay.

use alltoallsim_models::ChannelId;
use alltoallsim_traces::{CallId, Rank, Time};

/// Hears of link loads and of what ended each wait. The observer `()` hears nothing and costs nothing.
pub trait Observer {
    /// Each of `channels` carried `bytes`, at a steady rate, between two times.
    #[inline]
    fn carried(&mut self, _channels: &[ChannelId], _from: Time, _to: Time, _bytes: f64) {}

    /// `rank` waited in `call` between two times, until a message from or to `peer` was done.
    #[inline]
    fn waited(&mut self, _call: CallId, _rank: Rank, _peer: Rank, _from: Time, _to: Time) {}
}

impl Observer for () {}

impl<O: Observer> Observer for &mut O {
    fn carried(&mut self, channels: &[ChannelId], from: Time, to: Time, bytes: f64) {
        (**self).carried(channels, from, to, bytes);
    }

    fn waited(&mut self, call: CallId, rank: Rank, peer: Rank, from: Time, to: Time) {
        (**self).waited(call, rank, peer, from, to);
    }
}
