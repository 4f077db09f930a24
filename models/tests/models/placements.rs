//! Placement rules and host files.

use alltoallsim_models::placement::{PlacementFile, PlacementSpec, Rule, Swap};
use alltoallsim_models::{ClusterSpec, HostId, Placement};
use itertools::Itertools;

fn read(text: &str) -> Result<String, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let written = PlacementFile::read(file.path()).and_then(|file| file.for_ranks(Some(4)));
    Ok(match written.map_err(|error| error.to_string())? {
        PlacementSpec::Named { list, .. } => list.hosts.iter().map(|host| &host.name).join(" "),
        PlacementSpec::Relative(places) => format!("hosts {}", places.iter().join(" ")),
        PlacementSpec::Order(order) => format!("ranks {}", order.iter().join(" ")),
    })
}

#[test]
fn rules_deal_ranks_as_launchers_do() {
    let shares = [(HostId(0), 3), (HostId(1), 2), (HostId(4), 1)];
    let dealt = |rule| Placement::deal(rule, &shares).0.iter().join("");
    assert_eq!([Rule::Block, Rule::Cyclic].map(dealt), ["000114", "014010"]);
    assert!((0..9).all(|seed| Placement::deal(Rule::Random(seed), &shares).rank_counts() == shares));
    assert!((0..9).map(|seed| dealt(Rule::Random(seed))).unique().count() > 5);
}

#[test]
fn swaps_move_two_hosts_or_two_ranks() {
    let cluster = ClusterSpec::preset("edr").unwrap().or_hosts(["a", "b", "c"]).build().unwrap();
    let mut placement = Placement([0, 0, 1, 1].map(HostId).into());
    "a,c".parse::<Swap>().unwrap().apply(&mut placement, &cluster).unwrap();
    "0,3".parse::<Swap>().unwrap().apply(&mut placement, &cluster).unwrap();
    assert_eq!(placement.0, [1, 2, 1, 2].map(HostId));
    assert!(
        "0,4"
            .parse::<Swap>()
            .unwrap()
            .apply(&mut placement, &cluster)
            .unwrap_err()
            .to_string()
            .contains("there is no rank 4")
    );
}

#[test]
fn host_files_read_in_every_launchers_form() {
    for text in [
        "n1\nn1\nn2\nn2\n",
        "\u{feff}# title\r\nn1,\r\n\r\n\"n1\" # first\r\n,\r\nn2;n2",
        "n[1-2]*2",
        "rank 0=n1\rrank 1=n1\rrank 2=n2\rrank 3=n2\r",
        "n1:2\nn2:8",
        "n1 slots=2 max_slots=4\nn2 SLOTS=2\nn3 slots=2",
        "rank 3=n2 slot=1\nrank 0=n1 slot=0\nrank 1=n1 slot=1\nrank 2=n2 slot=0",
    ] {
        assert_eq!(read(text).unwrap(), "n1 n1 n2 n2", "{text}");
    }
    assert_eq!(read("n1:2\nn2:1").unwrap(), "n1 n1 n2 n1");
    assert_eq!(
        read("RANK 1=+n0 slot=0\nrank 0=+n2 slot=0:*\nrank 2=+n1\nrank 3=+n1").unwrap(),
        "hosts 2 0 1 1"
    );
    assert_eq!(read("# by node\r\n3,0\r\n1-2\r\n").unwrap(), "ranks 3 0 1 2");
}

#[test]
fn a_host_file_that_could_be_misread_is_refused() {
    for (text, expected) in [
        ("host\nn1\nn1\nn2\nn2", "it places 5 ranks, and the trace has 4"),
        ("0,n1\n1,n2", ":1: `0` is not a host's name"),
        ("rank 0=n1\nrank 0=n2", ":2: rank 0 is placed twice"),
        ("0\n0\n1\n1", ":2: rank 0 is placed twice"),
        ("rank 0=+n0\nrank 1=n1", ":2: it has both named and numbered hosts"),
        ("n1*99999999999", "past the limit"),
    ] {
        assert!(read(text).unwrap_err().contains(expected), "{:?}", read(text));
    }
}
