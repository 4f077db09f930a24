//! The jobs as another front end calls them: with values, and with no file.

use alltoallsim_models::ClusterSpec;
use alltoallsim_models::placement::PlacementFile;
use alltoallsim_studies::generate::{Recipe, generate};
use alltoallsim_studies::replay::replay;
use alltoallsim_studies::setup::{PlacementRequest, ScenarioRequest};
use alltoallsim_studies::sweep::{Labelled, Request, Source, sweep};
use serde_json::json;

use crate::support::Desk;

const CLUSTER: &str = "preset = 'edr'\nhosts = [{ names = 'node[01-02]' }]";
const HOSTS: [&str; 4] = ["node01", "node02", "node02", "node01"];

fn recipe() -> Recipe {
    Recipe {
        pattern: "skewed".parse().unwrap(),
        ranks: 4.try_into().unwrap(),
        bytes: Recipe::BYTES,
        calls: Recipe::CALLS,
        compute: Recipe::COMPUTE,
        arrival: Default::default(),
        skew: Default::default(),
        ranks_per_host: Some(2.try_into().unwrap()),
        shuffle: false,
        seed: 0,
    }
}

fn cluster() -> ClusterSpec {
    ClusterSpec { source: Some("c.toml".into()), ..ClusterSpec::parse(CLUSTER).unwrap() }
}

fn placement() -> PlacementRequest {
    PlacementRequest::Listed(PlacementFile::of_hosts("hosts".as_ref(), HOSTS.map(Into::into)))
}

/// The same as files, in a folder that only the program runs in.
fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("c.toml", CLUSTER);
    desk.write("hosts", HOSTS.join("\n"));
    desk
}

#[test]
fn a_replay_of_values_gives_what_the_command_gives_for_their_files() {
    let desk = desk();
    desk.text("generate skewed --ranks 4 --ranks-per-host 2 --out run");
    let expected = desk.json("replay run --cluster c.toml --placement hosts --swap 0,1 --slow node02:link=2");
    let request = ScenarioRequest {
        cluster: Some(cluster()),
        placement: placement(),
        swaps: vec!["0,1".parse().unwrap()],
        faults: vec!["node02:link=2".parse().unwrap()],
        ..ScenarioRequest::default()
    };
    let prediction = replay(&generate(&recipe()).unwrap(), &request, &()).unwrap().prediction;
    assert_eq!(json!(prediction.predicted), expected["predicted"]);
    assert_eq!(prediction.what_if, ["placement hosts on 2 hosts", "swap 0,1", "node02:link=2"]);
}

#[test]
fn a_sweep_of_values_gives_the_rows_of_its_study() {
    let desk = desk();
    desk.write(
        "study.toml",
        "clusters = 'c.toml'\nplacements = 'hosts'\nalgorithms = ['linear', 'pairwise']\nseeds = [1, 2]\n\
         [[generate]]\npattern = 'skewed'\nranks = 4\nranks_per_host = 2",
    );
    let request = Request {
        common: ScenarioRequest::default(),
        sources: vec![Source::Recipe(recipe())],
        seeds: vec![1, 2],
        clusters: vec![Some(Labelled { label: "c.toml".into(), value: cluster() })],
        placements: vec![Some(Labelled { label: "hosts".into(), value: placement() })],
        algorithms: vec![Some("linear".into()), Some("pairwise".into())],
        faults: vec![Vec::new()],
    };
    assert_eq!(json!(sweep(&request, &()).unwrap()), desk.json("sweep study.toml")["rows"]);
}
