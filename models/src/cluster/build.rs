//! Checks a [`ClusterSpec`] and wires it into a [`Cluster`].

use alltoallsim_traces::{Error, Rate, Result, Span, hostlist, limits};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::routing::Router;
use super::topology::{self, Fabric, Trunk};
use super::{
    Cable, CableId, Channel, ChannelId, Cluster, ClusterSpec, End, Host, HostGroup, HostId, Routing, SwitchId,
};

impl ClusterSpec {
    /// The cluster that it describes.
    ///
    /// It must have hosts, each once; a rate for every link; a generator or listed switches but not both; no
    /// name that is both a host's and a switch's; and a way between any two hosts.
    pub fn build(&self) -> Result<Cluster> {
        self.wire().map_err(|error| match &self.source {
            Some(path) => error.in_file(path),
            None => error,
        })
    }

    fn wire(&self) -> Result<Cluster> {
        if self.network.packet.0 == 0 {
            return Err(Error::new(
                "`packet` is zero",
                "give the payload of a full packet, such as \"1448 B\"",
            ));
        }
        let hosts = self.named_hosts()?;
        let mut fabric = self.fabric(&hosts)?;
        let mut cluster = Cluster {
            spec: self.clone(),
            router: Router::new(&mut fabric, self.network.routing),
            by_name: index(&hosts)?,
            hosts: Vec::new(),
            switches: fabric.switches,
            cables: Vec::new(),
            channels: Vec::new(),
        };
        for ((name, group), &switch) in hosts.iter().zip(&fabric.leaves) {
            cluster.add_host(name, group, switch).map_err(|error| error.near_line(group.line))?;
        }
        fabric.trunks.iter().try_for_each(|trunk| cluster.add_trunk(trunk))?;
        cluster.add_backplanes();
        cluster.check_wiring()?;
        Ok(cluster)
    }

    fn named_hosts(&self) -> Result<Vec<(String, &HostGroup)>> {
        let mut hosts = Vec::new();
        for group in &self.hosts {
            let names = if group.literal.is_empty() {
                hostlist::expand(&group.names)
            } else {
                Ok(group.literal.clone())
            };
            let names = names.map_err(|error| error.near_line(group.line))?;
            limits::HOSTS.check((hosts.len() + names.len()) as u64)?;
            hosts.extend(names.into_iter().map(|name| (name, group)));
        }
        if hosts.is_empty() {
            return Err(Error::new("the cluster has no hosts", "add [[hosts]] with names = \"node[01-08]\""));
        }
        Ok(hosts)
    }

    fn fabric(&self, hosts: &[(String, &HostGroup)]) -> Result<Fabric> {
        let Some(generator) = &self.topology else {
            return topology::listed(hosts.iter().map(|host| host.1), &self.links);
        };
        let switches = self.hosts.iter().filter(|group| group.switch.is_some()).map(|group| group.line);
        if let Some(line) = switches.chain(self.links.iter().map(|link| link.line)).next() {
            let cause = "switches are listed here, and [topology] generates its own";
            return Err(
                Error::new(cause, "remove [topology], or every `switch` and [[links]]").near_line(line)
            );
        }
        generator.fabric(hosts.len())
    }
}

/// Hosts by lower-case name, and by short name where that is not ambiguous.
fn index(hosts: &[(String, &HostGroup)]) -> Result<FxHashMap<String, Option<HostId>>> {
    let mut by_name = FxHashMap::default();
    for (at, (name, group)) in hosts.iter().enumerate() {
        if by_name.insert(name.to_lowercase(), Some(HostId::at(at))).is_some() {
            let cause = format!("the host `{name}` is listed twice");
            return Err(Error::new(cause, "list each host once").near_line(group.line));
        }
    }
    let shorts = hosts.iter().enumerate().map(|(at, host)| (hostlist::short(&host.0).to_lowercase(), at));
    for (short, owners) in shorts.into_group_map() {
        by_name.entry(short).or_insert_with(|| owners.into_iter().exactly_one().ok().map(HostId::at));
    }
    Ok(by_name)
}

impl Cluster {
    fn add_channel(&mut self, capacity: Rate, latency: Span) -> ChannelId {
        self.channels.push(Channel { capacity, latency });
        ChannelId::at(self.channels.len() - 1)
    }

    /// The payload rate of a cable that has this rate of its own, or none.
    fn payload(&self, own: Option<Rate>) -> Result<Rate> {
        let network = &self.spec.network;
        let cure =
            "give `bandwidth = \"100 Gbit/s\"` under [network], or a preset such as `preset = \"edr\"`";
        let rate = own.or(network.bandwidth).ok_or_else(|| Error::new("a link has no bandwidth", cure))?;
        Ok(Rate(rate.0 * network.efficiency.0))
    }

    fn add_directions(&mut self, rate: Rate, latency: Option<Span>) -> [ChannelId; 2] {
        let latency = latency.unwrap_or(self.spec.network.latency);
        let out = self.add_channel(rate, latency);
        [out, if self.spec.network.half_duplex { out } else { self.add_channel(rate, latency) }]
    }

    fn add_host(&mut self, name: &str, group: &HostGroup, switch: SwitchId) -> Result<()> {
        let network = &self.spec.network;
        let (one, adapters) =
            (self.payload(group.bandwidth)?, group.adapters.unwrap_or(network.adapters).get());
        let rate = Rate(one.0 * f64::from(adapters));
        let stream_rate = Rate(network.stream_bandwidth.0.min(if adapters > 1 && !network.striping {
            one.0
        } else {
            f64::INFINITY
        }));
        let ends = [End::Host(HostId::at(self.hosts.len())), End::Switch(switch)];
        let channels = self.add_directions(rate, group.latency);
        let both_ways = self.spec.network.duplex.0;
        let host = Host {
            name: name.into(),
            slots: group.slots.map(u32::from),
            copy_rate: group.copy_rate.unwrap_or(self.spec.node.copy_rate),
            stream_rate,
            switch,
            cable: CableId::at(self.cables.len()),
            memory: self
                .add_channel(group.memory_bandwidth.unwrap_or(self.spec.node.memory_bandwidth), Span::ZERO),
            duplex: (both_ways < 1.0).then(|| self.add_channel(Rate(2.0 * both_ways * rate.0), Span::ZERO)),
        };
        self.cables.push(Cable { ends, rate, channels });
        self.hosts.push(host);
        Ok(())
    }

    fn add_trunk(&mut self, trunk: &Trunk) -> Result<()> {
        let ([a, b], rate) = (trunk.ends, self.payload(trunk.bandwidth)?);
        for _ in 0..trunk.count {
            let pool =
                self.router.channels(a, b).first().copied().zip(self.router.channels(b, a).first().copied());
            let channels = match pool.filter(|_| self.spec.network.routing == Routing::Pooled) {
                Some((out, back)) => {
                    [out, back].iter().dedup().for_each(|id| self.channels[id.index()].capacity.0 += rate.0);
                    [out, back]
                }
                None => {
                    let channels = self.add_directions(rate, trunk.latency);
                    self.router.channels(a, b).push(channels[0]);
                    self.router.channels(b, a).push(channels[1]);
                    channels
                }
            };
            self.cables.push(Cable { ends: [End::Switch(a), End::Switch(b)], rate, channels });
        }
        Ok(())
    }

    fn add_backplanes(&mut self) {
        let (rate, latency) = (self.spec.network.switch_bandwidth, self.spec.network.switch_latency);
        if rate == Rate::UNLIMITED && latency == Span::ZERO {
            return;
        }
        for switch in (0..self.switches.len()).map(SwitchId::at) {
            match *self.router.backplane(switch) {
                Some(pool) => self.channels[pool.index()].capacity.0 += rate.0,
                None => *self.router.backplane(switch) = Some(self.add_channel(rate, latency)),
            }
        }
    }

    fn check_wiring(&self) -> Result<()> {
        let listed = self.spec.topology.is_none();
        if let Some(name) = self.switches.iter().find(|name| listed && self.find(name).is_some()) {
            return Err(Error::new(
                format!("`{name}` is both a host and a switch"),
                "join only switches in [[links]]; a host's own link is given under its [[hosts]]",
            ));
        }
        let first = &self.hosts[0];
        match self.hosts.iter().find(|host| listed && !self.router.joins(host.switch, first.switch)) {
            None => Ok(()),
            Some(cut_off) => {
                let [a, b] = [first, cut_off].map(|host| &self.switches[host.switch.index()]);
                Err(Error::new(
                    format!("no links lead from `{}` on `{a}` to `{}` on `{b}`", first.name, cut_off.name),
                    format!(
                        "check the switches' spelling, or add [[links]] with between = [\"{a}\", \"{b}\"]"
                    ),
                ))
            }
        }
    }
}
