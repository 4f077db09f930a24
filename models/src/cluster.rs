//! A cluster: hosts and switches, the cables between them, and the channels that messages share.

mod build;
mod figures;
mod presets;
mod routing;
mod simgrid;
mod site;
mod spec;
mod topology;

use alltoallsim_traces::{Error, HostName, Rate, Result, Span, hostlist, index_type, suggestion};
use rustc_hash::FxHashMap;

pub use figures::{Network, Node, Protocol, Routing, Share, Sharing};
pub use presets::{DEFAULT_PRESET, preset_names};
pub use site::Missing;
pub use spec::{ClusterSpec, Fit, HostGroup, LinkSpec, Mpi};
pub use topology::Topology;

index_type!(
    /// A host of a [`Cluster`].
    HostId
);
index_type!(
    /// A switch of a [`Cluster`].
    SwitchId
);
index_type!(
    /// A cable of a [`Cluster`].
    CableId
);
index_type!(
    /// A capacity that messages share: one direction of a link, a backplane, or a host's memory.
    ChannelId
);

/// A host.
#[derive(Clone, Debug)]
pub struct Host {
    /// Its name.
    pub name: HostName,
    /// The most ranks that it takes, if that is known.
    pub slots: Option<u32>,
    /// The rate at which one of its cores copies.
    pub copy_rate: Rate,
    /// The top rate of one message on its cable.
    pub stream_rate: Rate,
    /// The switch that it hangs on.
    pub switch: SwitchId,
    /// The cable to that switch, with all its adapters as one.
    pub cable: CableId,
    /// Its memory, which all copies within it share.
    pub memory: ChannelId,
    /// The limit on both directions of its cable together, if there is one.
    pub duplex: Option<ChannelId>,
}

/// One end of a cable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum End {
    /// A host.
    Host(HostId),
    /// A switch.
    Switch(SwitchId),
}

/// A cable. Pooled cables add their rates to the same channels.
#[derive(Clone, Debug)]
pub struct Cable {
    /// What it joins. A host comes first.
    pub ends: [End; 2],
    /// The payload that it carries each way.
    pub rate: Rate,
    /// The channels out of its first end and out of its second.
    pub channels: [ChannelId; 2],
}

/// A capacity that messages share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Channel {
    /// The payload that it carries.
    pub capacity: Rate,
    /// The time that it adds to each message.
    pub latency: Span,
}

/// A checked cluster, made by [`ClusterSpec::build`].
#[derive(Debug)]
pub struct Cluster {
    /// The description that it was built from.
    pub spec: ClusterSpec,
    /// The hosts, in the order given.
    pub hosts: Vec<Host>,
    /// The names of the switches.
    pub switches: Vec<String>,
    /// The cables.
    pub cables: Vec<Cable>,
    /// The channels, with no faults.
    pub channels: Vec<Channel>,
    by_name: FxHashMap<String, Option<HostId>>,
    router: routing::Router,
}

impl Cluster {
    /// The host with this name, in any letter case, with or without its domain.
    pub fn find(&self, name: &str) -> Option<HostId> {
        let name = name.to_lowercase();
        if let Some(&found) = self.by_name.get(&name) {
            return found;
        }
        // A qualified name may stand for a host that the cluster names in short, but not for one in another domain.
        let short = hostlist::short(&name);
        (*self.by_name.get(short)?).filter(|id| self.hosts[id.index()].name.eq_ignore_ascii_case(short))
    }

    /// The host with this name, or an error that suggests one.
    pub fn host(&self, name: &str) -> Result<HostId> {
        self.find(name).ok_or_else(|| {
            Error::new(
                format!("the host `{name}` is not in {}", self.spec.label()),
                suggestion(name, self.hosts.iter().map(|host| &*host.name)),
            )
        })
    }

    /// The name of a cable's end.
    pub fn end_name(&self, end: End) -> &str {
        match end {
            End::Host(id) => &self.hosts[id.index()].name,
            End::Switch(id) => &self.switches[id.index()],
        }
    }

    /// A cable's name as `--slow` takes it: its host's, or its two switches'.
    pub fn cable_name(&self, cable: &Cable) -> String {
        match cable.ends {
            [host @ End::Host(_), _] => self.end_name(host).to_owned(),
            [a, b] => format!("{}-{}", self.end_name(a), self.end_name(b)),
        }
    }

    /// Appends the channels from `src` to `dst` over the network. `lane` matters only to hashed routing.
    pub fn route(&self, src: HostId, dst: HostId, lane: u32, path: &mut Vec<ChannelId>) {
        let (from, to) = (&self.hosts[src.index()], &self.hosts[dst.index()]);
        path.push(self.cables[from.cable.index()].channels[0]);
        path.extend(from.duplex);
        self.router.cross(from.switch, to.switch, routing::Flow { src, dst, lane }, path);
        path.extend(to.duplex);
        path.push(self.cables[to.cable.index()].channels[1]);
    }
}
