//! The cluster, and the traced and the asked placement on it.

use std::path::Path;
use std::sync::Arc;

use alltoallsim_models::cluster::{Routing, Sharing};
use alltoallsim_models::placement::{HostList, PlacementSpec, Rule};
use alltoallsim_models::{Cluster, ClusterSpec, HostId, Placement};
use alltoallsim_results::caveats::Caveats;
use alltoallsim_traces::text::counted;
use alltoallsim_traces::{Error, Rank, Result, Run, hostlist, number};

use super::request::{PlacementRequest, ScenarioRequest};

pub(super) struct Hosts {
    pub cluster: Arc<Cluster>,
    /// None if the trace's hosts are not in the cluster.
    pub traced: Option<Placement>,
    pub asked: Placement,
    pub changes: Vec<String>,
}

/// A [`PlacementRequest`], for one run and one seed.
enum Asked {
    Traced,
    Rule(Rule),
    File(PlacementSpec),
}

/// What is asked for, and what to call it if it differs from the traced placement.
fn asked<'a>(run: &Run, request: &'a ScenarioRequest) -> Result<(Asked, &'a Path)> {
    Ok(match &request.placement {
        // It differs only with another number of ranks on each host, and is then dealt in blocks.
        PlacementRequest::Traced => (Asked::Traced, "block".as_ref()),
        PlacementRequest::Block => (Asked::Rule(Rule::Block), "block".as_ref()),
        PlacementRequest::Cyclic => (Asked::Rule(Rule::Cyclic), "cyclic".as_ref()),
        PlacementRequest::Random => (Asked::Rule(Rule::Random(request.seed)), "random".as_ref()),
        PlacementRequest::Listed(file) => (Asked::File(file.for_ranks(Some(run.ranks()))?), &file.source),
    })
}

pub(super) fn place(
    run: &Run,
    spec: ClusterSpec,
    request: &ScenarioRequest,
    caveats: &mut Caveats,
) -> Result<Hosts> {
    let (asked, label) = asked(run, request)?;
    let traced_hosts = HostList::of(run);
    let per_host = request.ranks_per_host.map(usize::from);
    let asked_hosts =
        if let Asked::File(PlacementSpec::Named { list, .. }) = &asked { Some(list) } else { None };
    let takes_traced_hosts = spec.hosts.is_empty();
    let names: Vec<String> = match traced_hosts.as_ref().or(asked_hosts) {
        Some(list) => list.names().iter().map(ToString::to_string).collect(),
        None => (1..=match &asked {
            Asked::File(PlacementSpec::Relative(places)) => places.iter().max().map_or(0, |last| last + 1),
            _ => run.ranks().div_ceil(per_host.unwrap_or(1)),
        })
            .map(|number| format!("node{number:02}"))
            .collect(),
    };
    let cluster = Arc::new(spec.or_hosts(names.iter().map(String::as_str)).build()?);
    caveats.assume(describe(&cluster, takes_traced_hosts, request.cluster.is_none()));
    caveats.assumptions.extend(cluster.spec.notes.iter().cloned());

    let resolve = |list: &HostList, caveats: &mut Caveats| {
        if !request.map_hosts || list.names().iter().all(|name| cluster.find(name).is_some()) {
            return list.on(&cluster);
        }
        let placement = list.mapped_onto(&cluster)?;
        let (from, onto) = (list.names(), cluster.hosts.iter().map(|host| &*host.name));
        let [from, onto] =
            [hostlist::compress(from.iter().map(|name| &**name)), hostlist::compress(onto.take(from.len()))];
        caveats.assume(format!(
            "The hosts {from} of {} stand for {onto}, in that order.",
            list.source.display()
        ));
        Ok(placement)
    };
    let filling =
        || Placement::filling(&cluster, run.ranks(), per_host).map_err(|error| error.in_file(&run.source));
    let traced = match (&traced_hosts, asked_hosts) {
        (Some(list), _) => resolve(list, caveats),
        (None, Some(list)) => Ok(resolve(list, &mut Caveats::default())?),
        (None, None) => Placement::deal(Rule::Block, &filling()?).checked(&cluster),
    };
    if let (None, None, Ok(placement)) = (&traced_hosts, asked_hosts, &traced) {
        caveats.warn(format!(
            "The trace does not give every rank's host. Ranks are assumed to fill {} in order, {} to a host. Say \
             otherwise with --ranks-per-host or --placement.",
            counted(placement.host_count(), "host"),
            placement.rank_counts()[0].1
        ));
    }

    let mut placement = match (&asked, &traced) {
        (Asked::Traced, traced) if per_host.is_none() || traced_hosts.is_none() => traced.clone()?,
        (Asked::Traced, _) => Placement::deal(Rule::Block, &filling()?),
        (Asked::File(PlacementSpec::Named { list, wrapped }), _) => {
            if *wrapped {
                caveats.assume(
                    "The machinefile has too few slots, so it is read again from its start, as MPICH does.",
                );
            }
            resolve(list, caveats)?
        }
        (Asked::File(PlacementSpec::Relative(places)), _) => {
            on_allocation(places, traced.as_ref().ok(), &cluster, caveats)
                .map_err(|error| error.in_file(label))?
        }
        (Asked::File(PlacementSpec::Order(order)), Ok(traced)) if per_host.is_none() => {
            in_order(order, &traced.rank_counts(), caveats)
        }
        (Asked::File(PlacementSpec::Order(order)), _) => in_order(order, &filling()?, caveats),
        (Asked::Rule(rule), Ok(traced)) if per_host.is_none() => {
            Placement::deal(*rule, &traced.rank_counts())
        }
        (Asked::Rule(rule), _) => Placement::deal(*rule, &filling()?),
    };
    let traced = traced.ok();
    let mut changes = Vec::new();
    if traced.as_ref() != Some(&placement) {
        changes.push(format!("placement {} on {}", label.display(), counted(placement.host_count(), "host")));
    }
    for swap in &request.swaps {
        swap.apply(&mut placement, &cluster).map_err(|error| error.about(format_args!("--swap {swap}")))?;
        changes.push(format!("swap {swap}"));
    }
    let asked = placement.checked(&cluster).map_err(|error| error.in_file(&run.source))?;
    Ok(Hosts { cluster, traced, asked, changes })
}

/// Numbered hosts are the traced ones or, if those are too few, the cluster's first.
fn on_allocation(
    places: &[usize],
    traced: Option<&Placement>,
    cluster: &Cluster,
    caveats: &mut Caveats,
) -> Result<Placement> {
    let needed = places.iter().max().map_or(0, |last| last + 1);
    let own = traced.map(|traced| traced.rank_counts().iter().map(|share| share.0).collect::<Vec<_>>());
    let hosts = own
        .filter(|own| own.len() >= needed)
        .unwrap_or_else(|| (0..cluster.hosts.len()).map(HostId::at).collect());
    if hosts.len() < needed {
        let cause = format!("it needs {needed} hosts, and {} has {}", cluster.spec.label(), hosts.len());
        return Err(Error::new(cause, "give a larger cluster with --cluster"));
    }
    let names = hostlist::compress(hosts[..needed].iter().map(|host| &*cluster.hosts[host.index()].name));
    caveats.assume(format!("The placement numbers its hosts. They are taken to be {names}, in that order."));
    Placement(places.iter().map(|&place| hosts[place]).collect()).checked(cluster)
}

fn in_order(order: &[Rank], shares: &[(HostId, usize)], caveats: &mut Caveats) -> Placement {
    caveats.assume(format!(
        "The placement is read as Cray's rank order. Its ranks fill {} in turn, {} on the first. Say otherwise with --ranks-per-host.",
        counted(shares.len(), "host"),
        shares[0].1
    ));
    let mut placement = Placement::deal(Rule::Block, shares);
    order.iter().zip(placement.0.clone()).for_each(|(rank, host)| placement.0[rank.index()] = host);
    placement
}

fn describe(cluster: &Cluster, implied: bool, default: bool) -> String {
    let (network, node) = (&cluster.spec.network, &cluster.spec.node);
    let hosts = counted(cluster.hosts.len(), "host");
    let switches = if cluster.switches.len() == 1 {
        "one switch".to_owned()
    } else {
        format!("{} switches", cluster.switches.len())
    };
    let opening = match (default, implied) {
        (true, _) => {
            format!("No --cluster was given, so it is {}, with the trace's {hosts}", cluster.spec.label())
        }
        (false, true) => format!("The cluster is {}, with the trace's {hosts}", cluster.spec.label()),
        (false, false) => format!("The cluster is {}, with {hosts}", cluster.spec.label()),
    };
    let rate = |rate: alltoallsim_traces::Rate| alltoallsim_traces::Rate(number::rounded(rate.0, 3));
    let sharing = match network.sharing.unwrap_or_default() {
        Sharing::Fair => "fair share",
        Sharing::Fifo => "first-in, first-out queues",
    };
    let routing = match network.routing {
        _ if cluster.switches.len() < 3 => "",
        Routing::DModK => " and D-mod-k routes",
        Routing::Hashed => " and hashed routes",
        Routing::Pooled => " and pooled routes",
    };
    format!(
        "{opening} on {switches}. The first host's link carries {}, with {sharing}{routing}. Within a host, one rank \
         copies at {} and all together at {}.",
        rate(cluster.cables[0].rate),
        rate(node.copy_rate),
        rate(node.memory_bandwidth)
    )
}
