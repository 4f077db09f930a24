//! Max-min fair share in the plainest way, as a reference: all rates are found afresh at every start and end.
//!
//! The level, which is a rate over its weight, rises from zero for all flows together. A flow stops rising when one of
//! its limits is used up.

use alltoallsim_base::{Span, Time};
use alltoallsim_network::Scope;

use super::{Fabric, Transfer};

/// Limits that are used up at levels this close are used up together.
const SAME_LEVEL: f64 = 1.0 + 1e-12;

impl Fabric {
    /// When each transfer ends.
    pub fn fill_progressively(&self, transfers: &[Transfer]) -> Vec<Time> {
        let resources = self.routes.resources();
        let latency = |it: &Transfer| {
            self.paths[it.route].resources.iter().map(|id| resources[id.index()].latency).sum::<Span>()
        };
        let starts: Vec<f64> =
            transfers.iter().map(|it| (it.start + latency(it)).elapsed().seconds()).collect();
        let mut left: Vec<f64> = transfers.iter().map(|it| it.bytes.0 as f64).collect();
        let (mut ends, mut now) = (vec![Time::NEVER; transfers.len()], 0.0);
        while ends.contains(&Time::NEVER) {
            let active: Vec<usize> =
                (0..ends.len()).filter(|&at| starts[at] <= now && ends[at] == Time::NEVER).collect();
            let rates = self.fair_rates(&active.iter().map(|&at| transfers[at]).collect::<Vec<_>>());
            let at_these_rates: Vec<f64> =
                active.iter().zip(&rates).map(|(&at, rate)| now + left[at] / rate).collect();
            let next = starts
                .iter()
                .filter(|&&start| start > now)
                .chain(&at_these_rates)
                .fold(f64::INFINITY, |a, &b| a.min(b));
            for ((&at, rate), end) in active.iter().zip(rates).zip(at_these_rates) {
                left[at] -= rate * (next - now);
                ends[at] = if end <= next { Time::START + Span::from_seconds(next) } else { Time::NEVER };
            }
            now = next;
        }
        ends
    }

    /// The rate of each copy of each transfer, in bytes a second.
    fn fair_rates(&self, transfers: &[Transfer]) -> Vec<f64> {
        let resources = self.routes.resources();
        let path = |it: &Transfer| &self.paths[it.route];
        let on_route = |route| {
            transfers.iter().filter(|it| it.route == route).map(|it| f64::from(it.copies)).sum::<f64>()
        };
        let own_limit = |it: &Transfer| {
            let limits = path(it).resources.iter().map(|id| resources[id.index()]).map(|resource| {
                match resource.scope {
                    Scope::Shared => f64::INFINITY,
                    Scope::EachRoute => resource.capacity.0 / on_route(it.route),
                    Scope::EachFlow => resource.capacity.0,
                }
            });
            limits.fold(f64::INFINITY, f64::min) / path(it).weight
        };
        let own_limits: Vec<f64> = transfers.iter().map(own_limit).collect();
        let shared = |at: usize| {
            path(&transfers[at])
                .resources
                .iter()
                .map(|id| id.index())
                .filter(|&id| resources[id].scope == Scope::Shared)
        };
        let weights_of = |at: usize| path(&transfers[at]).weight * f64::from(transfers[at].copies);
        let mut spare: Vec<f64> = resources.iter().map(|resource| resource.capacity.0).collect();
        let (mut rates, mut rising) = (vec![0.0; transfers.len()], Vec::from_iter(0..transfers.len()));
        while !rising.is_empty() {
            let mut weights = vec![0.0; resources.len()];
            rising.iter().for_each(|&at| shared(at).for_each(|id| weights[id] += weights_of(at)));
            let stops_at =
                |at: usize| shared(at).map(|id| spare[id] / weights[id]).fold(own_limits[at], f64::min);
            let level = rising.iter().map(|&at| stops_at(at)).fold(f64::INFINITY, f64::min);
            let stopped: Vec<usize> =
                rising.extract_if(.., |at| stops_at(*at) <= level * SAME_LEVEL).collect();
            for at in stopped {
                rates[at] = level * path(&transfers[at]).weight;
                shared(at).for_each(|id| spare[id] -= level * weights_of(at));
            }
        }
        rates
    }
}
