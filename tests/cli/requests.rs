//! The jobs as another front end calls them: with values, and with no file.

use alltoallsim_models::ClusterSpec;
use alltoallsim_models::placement::PlacementFile;
use alltoallsim_results::caveats::{Caveat, PlacementCaveat, Worded};
use alltoallsim_studies::generate::{Recipe, generate};
use alltoallsim_studies::open;
use alltoallsim_studies::replay::replay;
use alltoallsim_studies::setup::{GapRequest, PlacementRequest, ScenarioRequest};
use alltoallsim_studies::sweep::{Labelled, Request, Source, sweep};
use alltoallsim_traces::{ErrorKind, Mention, Setting, Wording};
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
        wording: Wording::default(),
    };
    assert_eq!(json!(sweep(&request, &()).unwrap()), desk.json("sweep study.toml")["rows"]);
}

#[test]
fn a_caveat_has_its_figures_and_takes_any_front_ends_words() {
    let run = generate(&Recipe { ranks_per_host: None, ..recipe() }).unwrap();
    let request = ScenarioRequest { cluster: Some(cluster()), ..ScenarioRequest::default() };
    let prediction = replay(&run, &request, &()).unwrap().prediction;
    assert!(matches!(
        prediction.caveats.warnings[..],
        [Caveat::Placement(PlacementCaveat::HostsUnknown { hosts: 2, ranks_per_host: 2 })]
    ));
    let shouted = Wording(|mention| match mention {
        Mention::Setting(setting) => setting.key().to_uppercase(),
        other => format!("{other:?}"),
    });
    assert_eq!(
        json!(Worded(&prediction, shouted))["warnings"][0],
        "The trace does not give every rank's host. Ranks are assumed to fill 2 hosts in order, 2 to a host. \
         Say otherwise with RANKS_PER_HOST or PLACEMENT."
    );
}

#[test]
fn an_error_has_a_kind_and_names_the_settings_that_cure_it() {
    let desk = Desk::new();
    desk.write("damaged.toml", "hosts = 3");
    assert_eq!(ClusterSpec::open(&desk.path("damaged.toml")).unwrap_err().kind(), ErrorKind::BadInput);
    assert_eq!(open::run(&desk.path("absent")).unwrap_err().kind(), ErrorKind::Io);
    let huge = Recipe { ranks: usize::MAX.try_into().unwrap(), ..recipe() };
    assert_eq!(generate(&huge).unwrap_err().kind(), ErrorKind::PastLimit);

    let counts = open::run(&desk.path("testbed/profiler/skewed/pairwise-block")).unwrap();
    let request =
        ScenarioRequest { faults: vec!["all:compute=2".parse().unwrap()], ..ScenarioRequest::default() };
    let error = replay(&counts, &request, &()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadRequest);
    assert!(error.cause().settings().eq([Setting::Faults]));
    assert!(error.cure().settings().eq([Setting::Compute, Setting::Wall, Setting::Profile]));
    let cured = ScenarioRequest { gap: Some(GapRequest::Compute(Recipe::COMPUTE)), ..request };
    assert!(replay(&counts, &cured, &()).unwrap().prediction.timeline);
}
