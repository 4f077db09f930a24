//! The placement to run next.

use alltoallsim_traces::{HostName, hostlist};
use itertools::Itertools;

/// A host for each rank such that every rank moves, those that shared a host part, and each host keeps its number
/// of ranks. With the run's own placement that tells every rank from every host, and no single placement can.
/// None if the run has only one host, or does not name them all.
pub(super) fn separating(hosts: &[Option<HostName>]) -> Option<Vec<String>> {
    let hosts: Vec<&str> = hosts.iter().map(|host| host.as_deref()).collect::<Option<_>>()?;
    let names =
        hosts.iter().copied().unique().sorted_by_cached_key(|name| hostlist::natural_key(name)).collect_vec();
    let mut on_host = (0..hosts.len()).into_group_map_by(|&rank| hosts[rank]);
    let by_host = names.iter().filter_map(|name| on_host.remove(name)).collect_vec();
    let mut next = hosts.iter().map(|&host| host.to_owned()).collect_vec();
    // The first ranks of all hosts move one host on, the second ranks two, and so on.
    for place in 0..by_host.iter().map(Vec::len).max()? {
        let layer = by_host.iter().filter_map(|ranks| ranks.get(place).copied()).collect_vec();
        let shift = 1 + place % (layer.len() - 1).max(1);
        for (at, &rank) in layer.iter().enumerate() {
            next[rank] = hosts[layer[(at + shift) % layer.len()]].to_owned();
        }
    }
    (names.len() > 1).then_some(next)
}
