//! TALP. Each of its formats becomes records with the keys of the newest JSON, and those become a profile.

pub(super) mod csv;
pub(super) mod json;
pub(super) mod pages;
pub(super) mod summary;

use indexmap::IndexMap;

use super::common::rank;
use super::words::{required, value};
use crate::profile::Efficiency;
use crate::{Profile, Ranges, Result, limits};

const NANOSECOND: f64 = 1e-9;
/// What each version calls the region that is the whole job.
const WHOLE_JOB: [&str; 3] = ["Global", "Application", "MPI Execution"];
/// Older keys, and the newest key for each.
const ALIASES: [(&str, &str); 17] = [
    ("region", "name"),
    ("averageipc", "ipc"),
    ("communicationefficiency", "mpicommunicationefficiency"),
    ("communicationeff", "mpicommunicationefficiency"),
    ("loadbalance", "mpiloadbalance"),
    ("lbin", "mpiloadbalancein"),
    ("lbout", "mpiloadbalanceout"),
    ("numranks", "nummpiranks"),
    ("numberofranks", "nummpiranks"),
    ("numberofcpus", "numcpus"),
    ("numberofnodes", "numnodes"),
    ("useful", "usefultime"),
    ("computationtime", "usefultime"),
    ("usefulcputotal", "usefultime"),
    ("usefulcputimetotal", "usefultime"),
    ("usefulcputimenode", "usefulcpunode"),
    ("notusefulmpi", "mpitime"),
];
/// The time of a CPU that is neither useful nor in MPI.
const OTHER_TIMES: [&str; 5] = [
    "omploadimbalancetime",
    "ompschedulingtime",
    "ompserializationtime",
    "gpuruntimetime",
    "mpiworkeridletime",
];
const OTHER_EFFICIENCIES: [(&str, &str); 9] = [
    ("ompparallelefficiency", "OpenMP parallel"),
    ("omploadbalance", "OpenMP load balance"),
    ("ompschedulingefficiency", "OpenMP scheduling"),
    ("ompserializationefficiency", "OpenMP serialisation"),
    ("deviceoffloadefficiency", "device offload"),
    ("gpuparallelefficiency", "device parallel"),
    ("gpuloadbalance", "device load balance"),
    ("gpucommunicationefficiency", "device communication"),
    ("gpuorchestrationefficiency", "device orchestration"),
];
const COUNTERS: [(&str, &str); 3] =
    [("cycles", "cycles"), ("instructions", "instructions"), ("nummpicalls", "MPI calls")];

/// The numbers of a region, for the job or for one process. Times are nanoseconds.
#[derive(Clone, Debug, Default)]
struct Record(IndexMap<String, String>);

/// A key's letters and digits, in lower case.
fn plain(key: &str) -> String {
    key.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

impl Record {
    fn set(&mut self, key: &str, value: &str) {
        let key = plain(key);
        let key = ALIASES.iter().find(|alias| alias.0 == key).map_or(key, |alias| alias.1.to_owned());
        if !value.trim().is_empty() {
            self.0.insert(key, value.trim().to_owned());
        }
    }

    fn text(&self, key: &str) -> &str {
        self.0.get(key).map_or("", String::as_str)
    }

    /// Before 3.5, the application's locale could give TALP's numbers a decimal comma.
    fn number(&self, key: &str) -> Option<f64> {
        value(&self.text(key).replacen(',', ".", 1))
    }

    fn seconds(&self, key: &str) -> Option<f64> {
        self.number(key).map(|nanoseconds| nanoseconds * NANOSECOND)
    }

    fn count(&self, key: &str) -> Result<Option<usize>> {
        self.number(key).map(|count| limits::RANKS.check(count as u64)).transpose()
    }

    /// Refuses a value that is neither a number nor what C prints for none.
    fn check(&self) -> Result<()> {
        let is_numeric = |key: &str| {
            ["time", "efficiency", "balance"].iter().any(|part| key.contains(part)) && key != "timestamp"
        };
        let is_none = |text: &str| ["nan", "inf"].contains(&text.to_lowercase().trim_start_matches('-'));
        let mut bad = self
            .0
            .iter()
            .filter(|(key, text)| is_numeric(key) && !is_none(text) && self.number(key).is_none());
        bad.try_for_each(|(key, text)| required(text).map(drop).map_err(|error| error.about(key)))
    }

    fn efficiency(&self, region: String) -> Efficiency {
        let get = |key| self.number(key);
        let (useful, elapsed) = (get("usefultime"), get("elapsedtime"));
        let other: f64 = OTHER_TIMES.iter().filter_map(|key| get(key)).sum();
        let all_cpus = || Some(elapsed? * get("numcpus")?);
        let all = useful.zip(get("mpitime")).map(|(useful, mpi)| useful + mpi + other).or_else(all_cpus);
        let ratio = |a: Option<f64>, b: Option<f64>| Some(a? / b.filter(|&b| b > 0.0)?);
        let by_times = ratio(useful, all);
        // The raw numbers of 3.3 and 3.4 come with no efficiencies.
        let (busiest, mean) = (get("elapseduseful"), ratio(useful, get("numcpus")));
        let busiest_node = ratio(get("usefulcpunode"), ratio(get("numcpus"), get("numnodes")));
        let others = OTHER_EFFICIENCIES.iter().filter_map(|&(key, name)| Some((name, get(key)?)));
        Efficiency {
            region,
            elapsed_s: self.seconds("elapsedtime"),
            useful_s: self.seconds("usefultime"),
            parallel: get("parallelefficiency").or(by_times),
            mpi_parallel: get("mpiparallelefficiency"),
            load_balance: get("mpiloadbalance").or(ratio(mean, busiest)),
            load_balance_in: get("mpiloadbalancein").or(ratio(busiest_node, busiest)),
            load_balance_out: get("mpiloadbalanceout").or(ratio(mean, busiest_node)),
            communication: get("mpicommunicationefficiency").or(ratio(busiest, elapsed)),
            ipc: get("ipc").or(ratio(get("instructions"), get("cycles"))).filter(|&ipc| ipc > 0.0),
            others: others.collect(),
            parallel_by_times: by_times,
            ..Efficiency::default()
        }
    }
}

/// All that a file holds.
#[derive(Default)]
struct Records {
    job: Record,
    regions: Vec<Record>,
    processes: Vec<Record>,
}

impl Records {
    /// Adds raw numbers to the last region of their name.
    fn add_raw(&mut self, raw: Record) {
        match self.regions.iter_mut().rfind(|region| region.text("name") == raw.text("name")) {
            Some(region) => region.0.extend(raw.0),
            None => self.regions.push(raw),
        }
    }

    fn add_to(mut self, profile: &mut Profile) -> Result<()> {
        self.regions.iter().chain(&self.processes).try_for_each(Record::check)?;
        self.regions.retain(|region| region.number("elapsedtime").is_some());
        self.processes.retain(|process| process.number("elapsedtime").is_some());
        let names = || self.regions.iter().chain(&self.processes).map(|record| record.text("name"));
        let Some(whole) = names().find(|name| WHOLE_JOB.contains(name)).or(names().next()).map(str::to_owned)
        else {
            return Ok(());
        };
        if !WHOLE_JOB.contains(&&*whole) {
            profile
                .warn(format!("It has no region for the whole job, so the region `{whole}` stands for it."));
        }
        if let Some(at) = self.regions.iter().position(|region| region.text("name") == whole) {
            self.regions[..=at].rotate_right(1);
            self.job.0.extend(self.regions[0].0.clone());
        }
        add_job(&self.job, profile)?;
        add_regions(&self.regions, profile);
        add_processes(&self.processes, &whole, profile)?;
        profile.note("TALP records no calls by name and no sizes. Its regions may overlap.");
        Ok(())
    }
}

fn add_job(job: &Record, profile: &mut Profile) -> Result<()> {
    for (key, name) in
        [("dlbversion", "version"), ("timestamp", "date"), ("numcpus", "CPUs"), ("numgpus", "GPUs")]
    {
        profile.describe(name, job.text(key));
    }
    (profile.ranks, profile.stated_hosts) = (job.count("nummpiranks")?, job.count("numnodes")?);
    profile.cpus = job.number("numcpus").map(|cpus| cpus as usize).filter(|&cpus| cpus > 0);
    profile.wall.stated.max = job.seconds("elapsedtime");
    let (useful, mpi) = (job.seconds("usefultime"), job.seconds("mpitime"));
    profile.stated_mpi_percent = useful.zip(mpi).map(|(useful, mpi)| 100.0 * mpi / (mpi + useful));
    profile.mpi.stated.mean = mpi.zip(profile.cpus).map(|(mpi, cpus)| mpi / cpus as f64);
    profile.compute.stated.mean =
        profile.wall.stated.max.zip(profile.mpi.stated.mean).map(|(wall, mpi)| (wall - mpi).max(0.0));
    for (key, name) in COUNTERS {
        match job.number(key) {
            Some(count) if count > 0.0 => {
                profile.counters.entry(name.to_owned()).or_default().add_to_total(count)
            }
            Some(count) if count < 0.0 => {
                profile.warn("Some of its counters are negative, and are left out.")
            }
            _ => {}
        }
    }
    Ok(())
}

fn add_regions(regions: &[Record], profile: &mut Profile) {
    let mut seen = IndexMap::<&str, usize>::new();
    for region in regions {
        let name = region.text("name");
        let repeats = *seen.entry(name).and_modify(|count| *count += 1).or_insert(1);
        let name = if repeats == 1 { name.to_owned() } else { format!("{name} (run {repeats})") };
        if repeats > 1 {
            profile.warn(
                "The file holds several runs. The summary is of the first, and the tables number the others.",
            );
        }
        let timer = profile.regions.entry(name.clone()).or_default();
        timer.time.stated.max = region.seconds("elapsedtime");
        timer.mpi.stated.mean =
            region.seconds("mpitime").zip(region.number("numcpus")).map(|(mpi, cpus)| mpi / cpus);
        timer.calls.stated.total = region.number("nummeasurements");
        profile.efficiencies.push(region.efficiency(name));
    }
}

/// A process's times are sums over its CPUs.
fn add_processes(processes: &[Record], whole: &str, profile: &mut Profile) -> Result<()> {
    let usual_cpus = profile.cpus.zip(profile.ranks).map(|(cpus, ranks)| cpus as f64 / ranks.max(1) as f64);
    let (mut all_useful, mut all_mpi) = (0.0, 0.0);
    for process in processes {
        let name = process.text("name");
        let region = profile.regions.entry(name.to_owned()).or_default();
        // A process that prints its own report gives no rank.
        let Some(number) = process.number("rank").filter(|&rank| rank >= 0.0) else {
            let longest =
                region.time.stated.max.unwrap_or(0.0).max(process.seconds("elapsedtime").unwrap_or(0.0));
            region.time.stated.max = Some(longest);
            profile.wall.stated.max = if name == whole { Some(longest) } else { profile.wall.stated.max };
            continue;
        };
        let rank = rank(number as u64)?;
        if region.time.of(rank).is_some() {
            profile.warn("The file holds several runs, and the times by rank are those of the first.");
            continue;
        }
        let in_set = process.text("cpuset").trim_matches(['"', '[', ']']).parse::<Ranges>().ok();
        let cpus = process.number("numcpus").or(in_set.map(|set| set.count() as f64)).or(usual_cpus);
        let (wall, mpi) =
            (process.seconds("elapsedtime").unwrap_or(0.0), process.seconds("mpitime").unwrap_or(0.0));
        let own_mpi = mpi / cpus.unwrap_or(1.0).max(1.0);
        region.time.add(rank, wall);
        region.mpi.add(rank, own_mpi);
        if name == whole {
            profile.wall.add(rank, wall);
            profile.mpi.add(rank, own_mpi);
            profile.place(rank, process.text("hostname"));
            (all_useful, all_mpi) =
                (all_useful + process.seconds("usefultime").unwrap_or(0.0), all_mpi + mpi);
        }
    }
    if all_useful > 0.0 {
        profile.compute.stated.mean = None;
        profile.stated_mpi_percent.get_or_insert(100.0 * all_mpi / (all_mpi + all_useful));
    }
    Ok(())
}
