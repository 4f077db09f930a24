//! The load on each link and switch, and whether one of them is the bottleneck.

use alltoallsim_engine::{Observer, Workload, message_count, replay_observed};
use alltoallsim_models::cluster::{End, Routing};
use alltoallsim_models::{ChannelId, Cluster, ClusterSpec, Fault, Faults, Scenario};
use alltoallsim_traces::{CallId, Result, Time, hostlist, terms};
use itertools::Itertools;
use maud::{Markup, html};

use super::sheet::{Measure, Sheet};
use super::traffic::Traffic;
use crate::html::parts::Value;
use crate::html::ranks::Hosts;
use crate::plot::{Axis, Bars, Figure, Ink, Layer, Mark, Plot, Source, Unit, View};

/// A link with this much load is the bottleneck.
const BOTTLENECK: f64 = 0.7;
/// A link with less is far from one.
const IDLE: f64 = 0.3;
/// A link with more than this cannot be as slow as the cluster says.
const IMPOSSIBLE: f64 = 1.1;
/// A replay with more messages is not repeated to watch its links.
const WATCHED: u64 = 30_000_000;
/// Hashed routing spreads the traffic of two hosts over this many routes.
const LANES: u32 = 64;
/// So many links are shown at first.
const BUSIEST: usize = 12;

/// The cluster that runs were taken on, if the user gave one.
#[derive(Default)]
pub struct Wiring(pub Option<ClusterSpec>);

struct Link {
    name: String,
    bytes: f64,
    /// The time that its bytes take at its full rate, if that is known.
    seconds: Option<f64>,
}

/// What the links and switches of one run carry.
#[derive(Default)]
pub struct Loads {
    /// Each direction of each link, the busiest first.
    links: Vec<Link>,
    switches: Vec<Link>,
    /// Whether a replay gave them, and not the counts alone.
    is_predicted: bool,
    pub assumption: Option<String>,
}

/// The bytes on each channel.
struct Carried(Vec<f64>);

impl Observer for Carried {
    fn carried(&mut self, channels: &[ChannelId], _: Time, _: Time, bytes: f64) {
        channels.iter().for_each(|id| self.0[id.index()] += bytes);
    }
}

fn busiest_first(links: impl Iterator<Item = Link>) -> Vec<Link> {
    let weight = |link: &Link| link.seconds.unwrap_or(link.bytes);
    links.filter(|link| link.bytes > 0.0).sorted_by(|a, b| weight(b).total_cmp(&weight(a))).collect()
}

impl Loads {
    /// The hosts' own links, whose rates are not known.
    pub fn of_hosts(hosts: &Hosts, traffic: &Traffic) -> Self {
        let mut bytes = vec![[0.0; 2]; hosts.names.len()];
        for (from, to, sum) in traffic.flows.between_hosts().filter(|pair| pair.0 != pair.1) {
            bytes[from][0] += sum;
            bytes[to][1] += sum;
        }
        let links = hosts.labels.iter().zip(bytes).flat_map(|(host, [out, into])| {
            [(format!("{host} → network"), out), (format!("network → {host}"), into)]
                .map(|(name, bytes)| Link { name, bytes, seconds: None })
        });
        let links = busiest_first(links);
        let assumption = "With no --cluster, only the hosts' own links are known, and not their rates. Each \
            block is taken to go straight to its receiver.";
        Self { assumption: (!links.is_empty()).then(|| assumption.to_owned()), links, ..Self::default() }
    }

    fn of_channels(cluster: &Cluster, faults: &Faults, call: CallId, Carried(bytes): &Carried) -> Self {
        let channels = faults.channels(cluster, call);
        let shorten = cluster.hosts.iter().map(|host| hostlist::short(&host.name)).all_unique();
        let name_of = |end| match end {
            End::Host(_) if shorten => hostlist::short(cluster.end_name(end)),
            _ => cluster.end_name(end),
        };
        let mut through = vec![0.0; cluster.switches.len()];
        let ways = cluster
            .cables
            .iter()
            .flat_map(|cable| [(cable, 0), (cable, 1)])
            .unique_by(|(cable, way)| cable.channels[*way]);
        let links = ways.map(|(cable, way)| {
            let (id, [from, to]) = (cable.channels[way].index(), [cable.ends[way], cable.ends[1 - way]]);
            let is_shared = cable.channels[0] == cable.channels[1];
            for end in if is_shared { vec![(from, 0.5), (to, 0.5)] } else { vec![(to, 1.0)] } {
                if let (End::Switch(switch), share) = end {
                    through[switch.index()] += share * bytes[id];
                }
            }
            let name = format!("{} {} {}", name_of(from), if is_shared { "and" } else { "→" }, name_of(to));
            Link { name, bytes: bytes[id], seconds: Some(bytes[id] / channels[id].capacity.0) }
        });
        let links = busiest_first(links);
        let switches = cluster.switches.iter().zip(through).map(|(name, bytes)| Link {
            name: name.clone(),
            bytes,
            seconds: None,
        });
        Self { links, switches: busiest_first(switches), ..Self::default() }
    }
}

impl Sheet<'_> {
    /// Lays the run's traffic on a cluster, with each block going straight to its receiver.
    fn route(&mut self, cluster: &Cluster, faults: &Faults) -> Result<()> {
        let ids: Vec<_> = self.hosts.names.iter().map(|name| cluster.host(name)).try_collect()?;
        let lanes = if cluster.spec.network.routing == Routing::Hashed { LANES } else { 1 };
        let (mut carried, mut path) = (Carried(vec![0.0; cluster.channels.len()]), Vec::new());
        for (from, to, bytes) in self.traffic.flows.between_hosts().filter(|pair| ids[pair.0] != ids[pair.1])
        {
            path.clear();
            (0..lanes).for_each(|lane| cluster.route(ids[from], ids[to], lane, &mut path));
            carried.carried(&path, Time::START, Time::START, bytes / f64::from(lanes));
        }
        let assumption = format!(
            "Loads take each block of an all-to-all straight to its receiver, over the routes and at the rates of {}.",
            cluster.spec.label()
        );
        self.loads = Loads {
            assumption: Some(assumption),
            ..Loads::of_channels(cluster, faults, self.first_call(), &carried)
        };
        Ok(())
    }

    fn first_call(&self) -> CallId {
        self.run.calls.first().map_or(CallId(0), |call| call.id)
    }

    /// Takes the loads from the replay that made this run.
    pub fn watch(&mut self, workload: &Workload, scenario: &Scenario) -> Result<()> {
        let Scenario { cluster, faults, .. } = scenario;
        if message_count(workload, scenario)? > WATCHED {
            self.route(cluster, faults)?;
        } else {
            let mut carried = Carried(vec![0.0; cluster.channels.len()]);
            replay_observed(workload, scenario, &mut carried)?;
            self.loads = Loads {
                is_predicted: true,
                ..Loads::of_channels(cluster, faults, self.first_call(), &carried)
            };
        }
        if self.run.calls.iter().any(|call| faults.change_between(self.first_call(), call.id)) {
            let before = self.loads.assumption.take().map_or(String::new(), |text| text + " ");
            self.loads.assumption = Some(
                before + "Some faults come and go. Loads take each link's rate as it is in the first call.",
            );
        }
        Ok(())
    }

    /// Leaves its links out of the page.
    pub fn without_loads(&mut self) {
        self.loads = Loads::default();
    }

    fn load_source(&self) -> Source {
        if self.loads.is_predicted { Source::Predicted } else { self.source(Measure::Sent) }
    }

    /// The time in calls, if the links' rates are known too.
    fn load_time(&self) -> Option<f64> {
        let longest = |round: &Vec<&_>| round.iter().filter_map(|call| self.longest(call)).reduce(f64::max);
        self.loads.links.first()?.seconds?;
        self.rounds.iter().map(longest).sum::<Option<f64>>().filter(|&time| time > 0.0)
    }

    /// A sentence that names the bottleneck, if anything crosses a link.
    pub fn bottleneck(&self) -> Option<Markup> {
        let (link, source) = (self.loads.links.first()?, self.load_source());
        let (bytes, load) = (
            Value::new(source, Unit::Bytes, link.bytes),
            link.seconds.zip(self.load_time()).map(|(own, all)| own / all),
        );
        let weight = |link: &Link| link.seconds.unwrap_or(link.bytes);
        let equals = self.loads.links[1..].iter().filter(|other| weight(other) > 0.98 * weight(link)).count();
        let name = html! { b { (link.name) } @if equals > 0 { " (with " (equals) " more within 2% of it)" } };
        Some(html! {
            @match load.map(|load| (load, Value::new(source, Unit::Share, load))) {
                None if link.seconds.is_some() => { "The link that takes longest is " (name) ", with " (bytes) "." }
                None => {
                    "The busiest link is " (name) ", with " (bytes) ". It is the bottleneck if that fills it: give "
                    code { "--cluster" } " to see."
                }
                Some((load, value)) if load > IMPOSSIBLE && !self.loads.is_predicted => {
                    "The busiest link, " (name) ", would have a load of " (value)
                    ", so the cluster's rates do not describe this run."
                }
                Some((load, value)) if load >= BOTTLENECK => {
                    "The bottleneck is the link " (name) ". It carries " (bytes) ", a load of " (value) "."
                }
                Some((load, value)) if load >= IDLE => {
                    "The nearest to a bottleneck is the link " (name) ", with a load of " (value)
                    ". No link is full throughout, though one may be in bursts."
                }
                Some((_, value)) => {
                    "No link is the bottleneck of the whole run. The busiest, " (name) ", has a load \
                        of only " (value) "."
                }
            }
        })
    }
}

impl Wiring {
    /// Lays each run on the cluster, with the faults that it was predicted with, and `found`.
    pub(crate) fn lay(&self, sheets: &mut [Sheet], found: &[Fault], warnings: &mut Vec<String>) {
        let Some(spec) = &self.0 else { return };
        for sheet in sheets.iter_mut().filter(|sheet| !sheet.hosts.names.is_empty()) {
            let mut lay = || {
                let cluster = spec.clone().or_hosts(sheet.hosts.names.iter().map(|name| &**name)).build()?;
                let own = sheet
                    .run
                    .info
                    .scenario
                    .get("slow")
                    .into_iter()
                    .flat_map(|faults| faults.split(' '))
                    .map(str::parse);
                let faults: Vec<Fault> = own.chain(found.iter().cloned().map(Ok)).try_collect()?;
                sheet.route(&cluster, &Faults::new(&faults, &cluster, sheet.run.ranks())?)
            };
            if let Err(error) = lay() {
                let cause = error.to_string().lines().next().unwrap_or_default().to_owned();
                warnings.push(format!("The links of {} are shown without the cluster: {cause}.", sheet.name));
            }
        }
    }
}

pub fn verdicts(sheets: &[Sheet]) -> Markup {
    html! {
        @for sheet in sheets {
            @if let Some(sentence) = sheet.bottleneck() {
                p.verdict { @if sheets.len() > 1 { b { (sheet.name) ": " } } (sentence) }
            }
        }
    }
}

/// A bar for each link or switch. Where there are many they have no labels, and a bar is the busiest of a few.
fn bars(noun: &str, rows: Vec<(String, f64)>, x: Axis, source: Source) -> Plot {
    const MOST_NAMED: usize = 40;
    if rows.len() <= MOST_NAMED {
        return Plot::bars(noun, rows, x, source);
    }
    let (title, each) =
        (format!("each {noun} of {}, the busiest first", rows.len()), rows.len().div_ceil(300));
    let (names, bars): (Vec<_>, Vec<_>) =
        rows.into_iter().step_by(each).enumerate().map(|(at, row)| (row.0, (at as f64, row.1))).unzip();
    let layer = Layer::new("", Ink::solid(Ink::of(source, 0).colour), Mark::Bars(Bars::of(bars, 1.25)));
    Plot::new(x, Axis::list(&title, names, Vec::new()).downwards(300), vec![layer])
}

pub fn figure(sheets: &[Sheet]) -> Figure {
    let shown = sheets.iter().filter(|sheet| !sheet.loads.links.is_empty()).collect_vec();
    let times: Option<Vec<f64>> = shown.iter().map(|sheet| sheet.load_time()).collect();
    let routed = shown
        .iter()
        .filter(|sheet| !sheet.loads.is_predicted)
        .find_map(|sheet| sheet.loads.assumption.as_deref());
    let view = |pick: &'static str, noun: &str, of: fn(&Loads) -> &[Link], times: Option<&Vec<f64>>| {
        let (name, unit) =
            if times.is_some() { (terms::LOAD.name, Unit::Share) } else { ("bytes carried", Unit::Bytes) };
        let (least, most) = if pick.starts_with("all") { (BUSIEST + 1, usize::MAX) } else { (1, BUSIEST) };
        let rows = |(at, sheet): (usize, &&Sheet)| {
            let value =
                |link: &Link| times.zip(link.seconds).map_or(link.bytes, |(times, own)| own / times[at]);
            of(&sheet.loads).iter().take(most).map(|link| (link.name.clone(), value(link))).collect_vec()
        };
        let rows = shown.iter().enumerate().map(rows).collect_vec();
        let x = Axis::from_zero(name, unit, rows.iter().flatten().map(|row| row.1).chain(times.map(|_| 0.9)))
            .with_room();
        let plots = shown.iter().zip(rows).filter(|(_, rows)| rows.len() >= least).map(|(sheet, rows)| {
            bars(noun, rows, x.clone(), sheet.load_source()).titled(&*sheet.name, sheet.load_source())
        });
        let note = if noun == "link" {
            "Each direction of a link counts apart."
        } else {
            "All that enters the switch."
        };
        let view = View::new(plots.collect(), if times.is_some() { &[terms::LOAD] } else { &[] });
        view.picked(&[pick]).noted(format!("{note} {}", routed.unwrap_or_default()))
    };
    let views = [
        view("busiest links", "link", |loads| &loads.links, times.as_ref()),
        view("all links", "link", |loads| &loads.links, times.as_ref()),
        view("busiest switches", "switch", |loads| &loads.switches, None),
        view("all switches", "switch", |loads| &loads.switches, None),
    ];
    Figure::new("load", "What the network carries", views).with_selectors(&["Show"], &[])
}
