//! Clusters as Slurm and `ibnetdiscover` describe them.

use alltoallsim_models::cluster::SiteDefaults;
use alltoallsim_models::{Cluster, ClusterSpec};
use alltoallsim_traces::Wording;

fn read(text: &str, missing: &SiteDefaults) -> Result<ClusterSpec, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    ClusterSpec::of_site(file.path(), missing).map(Option::unwrap).map_err(|error| error.to_string())
}

fn cluster(text: &str) -> Cluster {
    read(text, &SiteDefaults::default()).unwrap().build().unwrap()
}

/// The Gbit/s of each link from one host to another.
fn route(cluster: &Cluster, from: &str, to: &str) -> Vec<u32> {
    let mut path = Vec::new();
    cluster.route(cluster.host(from).unwrap(), cluster.host(to).unwrap(), 0, &mut path);
    let links = path.iter().filter(|id| cluster.cables.iter().any(|cable| cable.resources.contains(id)));
    links
        .map(|id| {
            (cluster.resources[id.index()].capacity.0 / cluster.spec.network.efficiency.0 / 125e6).round()
                as u32
        })
        .collect()
}

const TREE: &str = "SwitchName=top Switches=s[0-1]\nSwitchName=s0 Nodes=n[1-4]\nSwitchName=s1 Nodes=n[5-6]\n";

#[test]
fn slurms_forms_of_one_tree_give_one_cluster() {
    for text in [
        TREE,
        "\u{feff}Our cluster\r\n\r\nswitchname = s0\tNODES=n[1-2], \\\r\n n[3-4] # rack 1\r\nNodes=n5,n6 SwitchName=s1 LinkSpeed=9\r\nSwitchName=top Switches=s0,s1",
        "$ scontrol show topology\nSwitchName=s0 Level=0 LinkSpeed=1 Nodes=n[1-4]\nSwitchName=s1 Level=0 LinkSpeed=1 Nodes=n[5-6]\n\
         SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-6] Switches=s[0-1]",
        "---\n- topology: other\n  flat: true\n- topology: t\n  cluster_default: true\n  tree:\n    switches:\n      - switch: top\n        \
         children: s[0-1]\n      - switch: s0\n        nodes: n[1-4]\n      - {switch: s1, nodes: 'n[5-6]'}",
        "SwitchName=s0 Nodes=n[1-4]\nSwitchName=s1 Nodes=n[4-6]",
        "BlockName=a Nodes=n[1-4]\nBlockName=b Nodes=n[5-6]\nBlockSizes=4,8",
    ] {
        let cluster = cluster(text);
        assert_eq!(
            (cluster.hosts.len(), route(&cluster, "n1", "n4"), route(&cluster, "n4", "n5")),
            (6, vec![100; 2], vec![100, 400, 200, 100]),
            "{text}"
        );
    }
}

#[test]
fn a_key_with_no_value_does_not_swallow_the_next() {
    let error =
        read("BlockName=a Nodes=n[1-4]\nBlockName= Nodes=n[5-6]", &SiteDefaults::default()).unwrap_err();
    assert!(error.contains(":2: `BlockName` has no value"), "{error}");
}

#[test]
fn what_slurm_does_not_say_is_stated_and_can_be_given() {
    let spec =
        read("SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[2-3]", &SiteDefaults::default()).unwrap();
    let notes = Wording::default().each(&spec.notes).join(" ");
    for part in
        ["lists n2 under more than one", "Nothing in the file joins a, b", "preset `edr`", "`convert taper`"]
    {
        assert!(notes.contains(part), "{notes}");
    }
    let spec =
        read(TREE, &SiteDefaults { preset: Some("hdr".into()), taper: Some(2.0), slots: 64.try_into().ok() })
            .unwrap();
    let converted = ClusterSpec::parse(&spec.to_toml(Wording::default()).unwrap()).unwrap().build().unwrap();
    assert_eq!(
        (route(&converted, "n1", "n6"), converted.hosts[5].slots),
        (vec![200, 400, 200, 200], Some(64))
    );
}

#[test]
fn blocks_merge_and_rings_and_toruses_wrap() {
    let blocks = cluster(
        "BlockName=a Nodes=n1\nBlockName=b Nodes=n2\nBlockName=c Nodes=n3\nBlockName=d Nodes=n4\nBlockSizes=1,2",
    );
    assert_eq!([route(&blocks, "n1", "n2").len(), route(&blocks, "n2", "n3").len()], [4, 6]);
    let ring = cluster("RingName=r Nodes=n[1-6]");
    assert_eq!([route(&ring, "n1", "n6").len(), route(&ring, "n1", "n4").len()], [3, 5]);
    let torus = cluster(
        "- topology: t\n  torus3d:\n    toruses:\n    - name: t\n      dims: {x: 4, y: 3, z: 2}\n      nodes: n[0-23]",
    );
    assert_eq!(["n3", "n4", "n22"].map(|to| route(&torus, "n0", to).len() - 2), [1, 1, 4]);
}

#[test]
fn a_broken_description_names_its_line() {
    for (text, expected) in [
        ("SwitchName=a Nodes=n1\nSwitchName=top Switches=a,b", ":2: no line defines the switch `b`"),
        ("SwitchName=a Node=n1", "did you mean `Nodes`?"),
        ("SwitchName=a Nodes=n1 n2", ":1: `n2` is not understood"),
        ("SwitchName=a Nodes=n1\nSwitchName=b Switches=a,c\nSwitchName=c Switches=b", "is below itself"),
        ("- topology: t\n  tree:\n    switches:\n    - switch: a\n      node: n1", "unknown field `node`"),
        ("Ca 1 \"H-1\" # \"n1 HCA-1\"\n[1](1) \"S-2\"[1]", ":2: `[1](1) \"S-2\"[1]` is not a whole record"),
    ] {
        let said = read(text, &SiteDefaults::default()).unwrap_err();
        assert!(said.contains(expected), "{said}");
    }
}

#[test]
fn ibnetdiscover_gives_cables_rates_and_rails_in_both_its_forms() {
    // Adapter, its description, switch, speed. Hosts a and b have a rail on each of switches 1 and 2.
    let adapters = [
        ("a1", "a mlx5_0", 1, "4xHDR"),
        ("a2", "a mlx5_1", 2, "4xHDR"),
        ("b1", "b HCA-1", 1, "4xHDR"),
        ("b2", "b HCA-2", 2, "4xHDR"),
        ("c1", "c HCA-1", 3, "2xHDR"),
        ("e1", "Mellanox Technologies Aggregation Node", 3, "4xHDR"),
    ];
    let (mut records, mut ports) = (String::new(), String::new());
    for (port, (guid, text, switch, speed)) in adapters.iter().enumerate() {
        records += &format!(
            "caguid=0x{guid}\nCa\t1 \"H-{guid}\"\t# \"{text}\"\n[1]({guid}) \"S-{switch}\"[{port}] # lid 1 lmc 0 \"MF0;sw{switch}:QM/U1\" lid 2 {speed}\n\n"
        );
        ports += &format!(
            "CA 1 1 0x{guid} {} - SW 2 {port} 0x{switch} ( '{text}' - 'MF0;sw{switch}:QM/U1' )\n",
            speed.replace('x', "x ")
        );
    }
    for (own, port, peer, far) in [(1, 9, 3, 7), (2, 9, 3, 8), (3, 7, 1, 9), (3, 8, 2, 9)] {
        records += &format!(
            "Switch 40 \"S-{own}\" # \"MF0;sw{own}:QM/U1\" base port 0 lid 2 lmc 0\n[{port}] \"S-{peer}\"[{far}] # \"x\" lid 3 4xEDR\n"
        );
        ports += &format!(
            "SW 2 {port} 0x{own} 4x EDR - SW 3 {far} 0x{peer} ( 'x' - 'x' )\nSW 2 30 0x{own} 4x ??? 'x'\n"
        );
    }
    for cluster in [records, ports].map(|text| cluster(&text)) {
        assert_eq!((cluster.hosts.len(), cluster.switches.len(), cluster.cables.len()), (3, 2, 5));
        assert_eq!(route(&cluster, "a", "c"), [400, 100, 100]);
        assert!(
            cluster.switches.contains(&"sw3".to_owned())
                && Wording::default()
                    .each(&cluster.spec.notes)
                    .join(" ")
                    .contains("a slower link than most have: c.")
        );
    }
}
