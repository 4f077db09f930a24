//! The distributions of a run, and who arrives last in it.

use std::collections::BTreeMap;

use alltoallsim_traces::{Run, Span, hostlist};
use itertools::Itertools;
use serde::Serialize;
use serde::ser::SerializeStruct;

use crate::samples::{Mean, Quantity, Samples};

/// The makespan of a run and the values of each quantity, where the run has them.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    /// In seconds.
    pub makespan: Option<f64>,
    samples: [Option<Samples>; 3],
}

impl Summary {
    /// Summarises a run.
    pub fn of(run: &Run) -> Self {
        Self {
            makespan: run.makespan().map(Span::seconds),
            samples: Quantity::ALL.map(|quantity| Samples::of(quantity, run)),
        }
    }

    /// The values of several runs together, with their mean makespan.
    pub fn pooled(summaries: &[Self]) -> Self {
        let values = |quantity| {
            summaries.iter().filter_map(move |summary| summary.get(quantity)).flat_map(Samples::values)
        };
        Self {
            makespan: summaries.iter().filter_map(|summary| summary.makespan).collect::<Mean>().get(),
            samples: Quantity::ALL.map(|quantity| Samples::new(values(quantity).copied())),
        }
    }

    /// The values of a quantity.
    pub fn get(&self, quantity: Quantity) -> Option<&Samples> {
        self.samples[quantity as usize].as_ref()
    }
}

impl Serialize for Summary {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_struct("Summary", 4)?;
        object.serialize_field("makespan_s", &self.makespan)?;
        for (key, samples) in Quantity::ALL.map(Quantity::key).into_iter().zip(&self.samples) {
            object.serialize_field(key, &samples.as_ref().map(Samples::distribution))?;
        }
        object.end()
    }
}

/// The mean of a quantity on each host, by the host's short name in lower case.
pub fn by_host(quantity: Quantity, run: &Run) -> BTreeMap<String, (&str, Mean)> {
    let mut hosts = BTreeMap::new();
    let names = run.host_names();
    let ambiguous = names.iter().map(|name| hostlist::short(name).to_lowercase()).duplicates().collect_vec();
    for (host, mean) in run.hosts.iter().zip(quantity.by_rank(run)) {
        let Some(name) = host else { continue };
        let short = hostlist::short(name).to_lowercase();
        let key = if ambiguous.contains(&short) { name.to_lowercase() } else { short };
        hosts.entry(key).or_insert((&**name, Mean::default())).1.merge(mean);
    }
    hosts
}

/// A rank or a host that arrives late.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Straggler {
    /// The rank or the host.
    pub subject: String,
    /// A rank's host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// Its mean lateness.
    pub lateness_s: f64,
}

/// The ranks and hosts with the greatest mean lateness, latest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Stragglers {
    /// The ranks.
    pub ranks: Vec<Straggler>,
    /// The hosts.
    pub hosts: Vec<Straggler>,
}

impl Stragglers {
    /// Finds those of a run.
    pub fn of(run: &Run) -> Self {
        fn latest<'a, S: ToString>(
            means: impl Iterator<Item = (S, Option<&'a str>, Mean)>,
        ) -> Vec<Straggler> {
            let late = means.filter_map(|(subject, host, mean)| {
                Some((subject, host, mean.get().filter(|&mean| mean > 0.0)?))
            });
            let late = late.sorted_by(|a, b| b.2.total_cmp(&a.2)).take(4);
            late.map(|(subject, host, lateness_s)| Straggler {
                subject: subject.to_string(),
                host: host.map(Into::into),
                lateness_s,
            })
            .collect()
        }
        let ranks = Quantity::Lateness.by_rank(run).into_iter().enumerate();
        Self {
            ranks: latest(ranks.map(|(rank, mean)| (rank, run.hosts[rank].as_deref(), mean))),
            hosts: latest(
                by_host(Quantity::Lateness, run).into_values().map(|(name, mean)| (name, None, mean)),
            ),
        }
    }
}
