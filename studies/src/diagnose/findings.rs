//! The order of findings, and the hosts that they name.

use alltoallsim_results::diagnosis::{Finding, Kind};
use alltoallsim_traces::{HostName, hostlist};
use itertools::Itertools;

pub(super) fn sort(findings: &mut [Finding]) {
    findings.sort_by_cached_key(|finding| (finding.kind, hostlist::natural_key(&finding.subject)));
}

/// Those of `hosts` that the findings name, as a Slurm host list.
pub(super) fn suspect_hosts(findings: &[Finding], hosts: &[HostName]) -> String {
    let is_host =
        |subject: &&str| hosts.iter().any(|host| hostlist::short(host).eq_ignore_ascii_case(subject));
    let subjects = findings.iter().filter(|finding| finding.kind != Kind::HeavyRank);
    let suspects = subjects.map(|finding| hostlist::short(&finding.subject)).filter(is_host);
    hostlist::compress(suspects.unique().sorted_by_key(|name| hostlist::natural_key(name)))
}
