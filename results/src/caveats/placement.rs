//! Caveats about where ranks run, and about the answer of a search.

use std::path::PathBuf;

use alltoallsim_traces::text::counted;
use alltoallsim_traces::{Setting, phrase};

use super::{Explanation, fact};

#[derive(Clone, Debug)]
pub enum PlacementCaveat {
    HostsMapped { source: PathBuf, from: String, onto: String },
    HostsUnknown { hosts: usize, ranks_per_host: usize },
    MachinefileWraps,
    HostsNumbered { host_list: String },
    RankOrder { hosts: usize, ranks_on_first: usize },
    NoSlots { most_ranks: usize },
    PresentNotAllowed { present: &'static str },
    MoreHosts { present: &'static str, hosts: usize, before: usize },
    FullerHosts { present: &'static str, ranks: usize, before: usize },
}

impl PlacementCaveat {
    pub(super) fn explain(&self) -> Explanation {
        match self {
            Self::HostsMapped { source, from, onto } => {
                fact(format!("The hosts {from} of {} stand for {onto}, in that order.", source.display()))
            }
            Self::HostsUnknown { hosts, ranks_per_host } => fact(format!(
                "The trace does not give every rank's host. Ranks are assumed to fill {} in order, \
                 {ranks_per_host} to a host.",
                counted(*hosts, "host")
            ))
            .advise(phrase!("Say otherwise with {} or {}.", Setting::RanksPerHost, Setting::Placement)),
            Self::MachinefileWraps => {
                fact("The machinefile has too few slots, so it is read again from its start, as MPICH does.")
            }
            Self::HostsNumbered { host_list } => {
                fact(format!("The placement numbers its hosts. They are taken to be {host_list}, in that order."))
            }
            Self::RankOrder { hosts, ranks_on_first } => fact(format!(
                "The placement is read as Cray's rank order. Its ranks fill {} in turn, {ranks_on_first} on the \
                 first.",
                counted(*hosts, "host")
            ))
            .advise(phrase!("Say otherwise with {}.", Setting::RanksPerHost)),
            Self::NoSlots { most_ranks } => fact(format!(
                "The cluster states no slots, so a host takes at most {}, as the fullest has now.",
                counted(*most_ranks, "rank")
            ))
            .advise(phrase!("Say otherwise with {}.", Setting::RanksPerHost)),
            Self::PresentNotAllowed { present } => fact(format!(
                "The {present} placement is outside what was allowed, so the answer may be slower than it."
            )),
            Self::MoreHosts { present, hosts, before } => {
                let hosts = counted(*hosts, "host");
                fact(format!("The answer takes {hosts}, and the {present} placement took {before}."))
                    .advise(phrase!("To search at the same cost, give {}.", Setting::MaxHosts.set_to(before)))
            }
            Self::FullerHosts { present, ranks, before } => fact(format!(
                "The answer has up to {ranks} ranks on a host, and the {present} placement had {before}. Compute \
                 is taken not to slow down for that."
            ))
            .advise(phrase!("If it would, give {}.", Setting::RanksPerHost.set_to(before))),
        }
    }
}
