//! The parameters that are fitted. Each is a positive number, and is fitted by its logarithm.

use alltoallsim_models::ClusterSpec;
use alltoallsim_models::cluster::{Protocol, Share, Sharing, Topology};
use alltoallsim_traces::{Bytes, Rate, Span, number};

/// No core is slower than this, so a slower message is held back by something else.
const SLOWEST_CORE: Rate = Rate(5e8);

pub(super) const MEMORY: &str = "node.memory_bandwidth";
const STREAM: &str = "network.stream_bandwidth";

/// What a parameter measures.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Rate,
    Time,
    Share,
    Bytes,
}

pub(super) struct Parameter {
    pub key: &'static str,
    pub unit: Unit,
    /// Its value, if the cluster has such a parameter. A limit that is not set has the value at which it would bind.
    pub get: fn(&ClusterSpec) -> Option<f64>,
    /// Sets it. Hosts and links with parameters of their own keep their ratio to it.
    set: fn(&mut ClusterSpec, f64),
}

fn finite(rate: Rate) -> Option<f64> {
    Some(rate.0).filter(|rate| rate.is_finite())
}

fn time(span: Span) -> Option<f64> {
    Some(span.seconds().max(1e-8))
}

fn host_rate(spec: &ClusterSpec) -> Option<f64> {
    finite(spec.hosts.first().and_then(|group| group.bandwidth).or(spec.network.bandwidth)?)
}

/// The rates of cables between switches, each of which may be left to `[network]`.
fn trunk_rates(spec: &mut ClusterSpec) -> Vec<&mut Option<Rate>> {
    match &mut spec.topology {
        None => spec.links.iter_mut().map(|link| &mut link.bandwidth).collect(),
        Some(Topology::Single {}) => Vec::new(),
        Some(Topology::FatTree(tree)) => vec![&mut tree.bandwidth],
        Some(Topology::Dragonfly(dragonfly)) => vec![&mut dragonfly.bandwidth],
        Some(Topology::Torus(torus)) => vec![&mut torus.bandwidth],
    }
}

fn trunk_rate(spec: &ClusterSpec) -> Option<f64> {
    finite(trunk_rates(&mut spec.clone()).first()?.or(spec.network.bandwidth)?)
}

fn scale<'a>(rates: impl IntoIterator<Item = &'a mut Rate>, factor: f64) {
    rates.into_iter().for_each(|rate| rate.0 = number::rounded(rate.0 * factor, 5));
}

/// Sets a parameter of `[node]`, and scales those that hosts have in its place.
fn set_on_hosts<'a>(usual: &'a mut Rate, own: impl Iterator<Item = &'a mut Rate>, value: f64) {
    let factor = value / usual.0;
    scale(own.chain([usual]), factor);
}

fn is_fifo(spec: &ClusterSpec) -> bool {
    spec.network.sharing == Some(Sharing::Fifo)
}

fn stream_rate(spec: &ClusterSpec) -> Option<f64> {
    let link = host_rate(spec).map(|rate| rate * spec.network.efficiency.0);
    finite(spec.network.stream_bandwidth).or(link).filter(|_| !is_fifo(spec))
}

/// In the order of preference: where two explain the same thing, the earlier is fitted.
pub(super) const PARAMETERS: [Parameter; 12] = [
    Parameter {
        key: "network.bandwidth",
        unit: Unit::Rate,
        get: host_rate,
        set: |spec, value| {
            let factor = value / host_rate(spec).unwrap_or(value);
            let of_hosts = spec.hosts.iter_mut().flat_map(|group| &mut group.bandwidth);
            scale(of_hosts.chain(&mut spec.network.bandwidth), factor);
        },
    },
    Parameter {
        key: "links.bandwidth",
        unit: Unit::Rate,
        get: trunk_rate,
        set: |spec, value| {
            let (factor, usual) =
                (value / trunk_rate(spec).unwrap_or(value), spec.network.bandwidth.unwrap_or(Rate(value)));
            scale(trunk_rates(spec).into_iter().map(|rate| rate.get_or_insert(usual)), factor);
        },
    },
    Parameter {
        key: STREAM,
        unit: Unit::Rate,
        get: stream_rate,
        // A message that is far slower than its link is held back by the core that handles it. That core copies no
        // faster within the host, so the copy rate follows until the data say otherwise.
        set: |spec, value| {
            let (old, copy) = (stream_rate(spec).unwrap_or(value), &mut spec.node.copy_rate.0);
            if value >= SLOWEST_CORE.0 && (old == *copy || (value..old).contains(copy)) {
                *copy = value;
            }
            spec.network.stream_bandwidth = Rate(value);
        },
    },
    Parameter {
        key: "node.copy_rate",
        unit: Unit::Rate,
        get: |spec| finite(spec.node.copy_rate),
        set: |spec, value| {
            let of_hosts = spec.hosts.iter_mut().flat_map(|group| &mut group.copy_rate);
            set_on_hosts(&mut spec.node.copy_rate, of_hosts, value)
        },
    },
    Parameter {
        key: "network.latency",
        unit: Unit::Time,
        get: |spec| time(spec.network.latency),
        set: |spec, value| spec.network.latency = Span::from_seconds(value),
    },
    Parameter {
        key: MEMORY,
        unit: Unit::Rate,
        get: |spec| finite(spec.node.memory_bandwidth),
        set: |spec, value| {
            let of_hosts = spec.hosts.iter_mut().flat_map(|group| &mut group.memory_bandwidth);
            set_on_hosts(&mut spec.node.memory_bandwidth, of_hosts, value)
        },
    },
    Parameter {
        key: "network.duplex",
        unit: Unit::Share,
        get: |spec| (!is_fifo(spec)).then_some(spec.network.duplex.0),
        set: |spec, value| spec.network.duplex = Share(value),
    },
    Parameter {
        key: "network.overhead",
        unit: Unit::Time,
        get: |spec| time(spec.network.overhead),
        set: |spec, value| spec.network.overhead = Span::from_seconds(value),
    },
    Parameter {
        key: "node.latency",
        unit: Unit::Time,
        get: |spec| time(spec.node.latency),
        set: |spec, value| spec.node.latency = Span::from_seconds(value),
    },
    Parameter {
        key: "node.overhead",
        unit: Unit::Time,
        get: |spec| time(spec.node.overhead),
        set: |spec, value| spec.node.overhead = Span::from_seconds(value),
    },
    Parameter {
        key: "network.polling",
        unit: Unit::Time,
        get: |spec| {
            (spec.network.protocol == Protocol::Put).then_some(spec.network.polling.seconds().max(1e-6))
        },
        set: |spec, value| spec.network.polling = Span::from_seconds(value),
    },
    Parameter {
        key: "network.burst",
        unit: Unit::Bytes,
        get: |spec| {
            is_fifo(spec).then_some(spec.network.burst.0.max(spec.network.packet.0 / 4).max(1) as f64)
        },
        set: |spec, value| spec.network.burst = Bytes(value as u64),
    },
];

impl Parameter {
    /// Multiplies it by e to the `change`, within what is physically possible.
    pub fn shift(&self, spec: &mut ClusterSpec, change: f64) {
        let (least, most) = match self.unit {
            Unit::Rate => (1e3, 1e14),
            Unit::Time => (1e-9, 0.1),
            Unit::Share => (0.5, 1.0),
            Unit::Bytes => (1.0, 1e8),
        };
        if let Some(value) = (self.get)(spec).filter(|_| change != 0.0) {
            (self.set)(spec, number::rounded((value * change.exp()).clamp(least, most), 4));
        }
    }

    /// Whether it is a limit that holds nothing back in this cluster.
    pub fn is_idle(&self, spec: &ClusterSpec) -> bool {
        let link = host_rate(spec).map_or(f64::INFINITY, |rate| rate * spec.network.efficiency.0);
        self.key == STREAM && spec.network.stream_bandwidth.0 > 0.97 * link
    }

    /// The sign of a change that makes the cluster slower. A limit binds only on that side.
    pub fn slower(&self) -> f64 {
        if matches!(self.unit, Unit::Time | Unit::Bytes) { 1.0 } else { -1.0 }
    }

    /// Its value as a cluster file has it.
    pub fn show(&self, spec: &ClusterSpec) -> String {
        let value = (self.get)(spec).unwrap_or_default();
        match self.unit {
            Unit::Rate if self.key == STREAM => spec.network.stream_bandwidth.to_string(),
            Unit::Rate => Rate(value).to_string(),
            Unit::Time if self.key == "network.polling" => spec.network.polling.to_string(),
            Unit::Time => Span::from_seconds(value).to_string(),
            Unit::Share => value.to_string(),
            Unit::Bytes => spec.network.burst.to_string(),
        }
    }
}
