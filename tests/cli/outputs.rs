//! No output takes the place of an input, of another output, or of a file that the user wrote.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::{Desk, succeeded};

/// A desk with a small run, a study of it, and a scenario file that names a host file.
fn desk() -> Desk {
    let desk = Desk::new();
    desk.text("generate uniform --ranks 4 --calls 1 --ranks-per-host 2 --out run");
    desk.write("hosts.txt", "node01\nnode02\nnode01\nnode02\n");
    desk.write("scenario.toml", "placement = 'hosts.txt'");
    desk.write("study.toml", "traces = ['run']\nscenario = 'scenario.toml'");
    desk
}

/// Checks that a command is refused for this cause, and leaves `file` as it was.
#[track_caller]
fn keeps(desk: &Desk, file: &str, command: &str, cause: &str) {
    let before = fs::read(desk.path(file)).ok();
    desk.refuses(command, 1, &[cause]);
    assert_eq!(fs::read(desk.path(file)).ok(), before, "{command}");
}

#[test]
fn no_output_of_any_command_replaces_an_input() {
    let desk = desk();
    let outputs = [
        "sweep study.toml --out",
        "sweep study.toml --html",
        "replay run --scenario scenario.toml --html",
        "replay run --scenario scenario.toml --perfetto",
        "place run --scenario scenario.toml --out",
        "calibrate run --scenario scenario.toml --out",
        "diagnose run --scenario scenario.toml --next",
        "algorithms run --scenario scenario.toml --html",
    ];
    for output in outputs {
        for input in ["run/calls.csv", "run/run.toml", "scenario.toml", "hosts.txt"] {
            keeps(&desk, input, &format!("{output} {input}"), "it is an input");
        }
    }
    desk.write("named.toml", "traces = ['run']\nout = 'run/messages.csv'");
    keeps(&desk, "run/messages.csv", "sweep named.toml", "it is an input");
    desk.write("tables/tables.json", desk.read("testbed/cluster.toml"));
    let cluster = "tables/tables.json";
    keeps(&desk, cluster, &format!("inspect run --cluster {cluster} --export tables"), "it is an input");
    keeps(
        &desk,
        cluster,
        &format!("convert run --cluster {cluster} --relative --out {cluster}"),
        "it is an input",
    );
}

#[test]
fn an_input_is_known_by_any_path() {
    let desk = desk();
    symlink("run", desk.path("folder-link")).unwrap();
    symlink("run/calls.csv", desk.path("file-link")).unwrap();
    fs::hard_link(desk.path("run/calls.csv"), desk.path("hard-link")).unwrap();
    for path in ["folder-link/calls.csv", "file-link", "hard-link", "absent/../run/calls.csv"] {
        keeps(&desk, "run/calls.csv", &format!("report run --out {path}"), "it is an input");
    }
    keeps(&desk, "run/calls.csv", "replay run --out absent/../run", "it is an input");
}

#[test]
fn the_files_that_an_input_leads_to_are_inputs_too() {
    let desk = desk();
    keeps(&desk, "run/messages.csv", "report run/calls.csv --out run/messages.csv", "it is an input");
    keeps(&desk, "run/calls.csv", "replay run/messages.csv --out run", "it is an input");
    desk.copy("run", "other", "", str::to_owned);
    keeps(&desk, "other/calls.csv", "place run --placement other --out other/calls.csv", "it is an input");

    desk.write("list.txt", "ranks/0.txt\nranks/1.txt\n");
    for rank in 0..2 {
        desk.write(&format!("ranks/{rank}.txt"), format!("{rank} init\n{rank} alltoall 8 8\n"));
        desk.write(&format!("tau/profile.{rank}.0.0"), "1 templated_functions_MULTI_TIME\n");
        desk.write(&format!("metrics/MULTI__TIME/profile.{rank}.0.0"), "1 templated_functions_MULTI_TIME\n");
        desk.write(&format!("job.{rank}.prof"), "# POINT TO POINT\n");
        desk.write(&format!("dumpi-{rank}.txt"), "MPI_Init entering at walltime 1.0, cputime 0.0 seconds\n");
    }
    succeeded(desk.program("sh").args(["-ec", "tar cf run.tar run; gzip other/messages.csv"]));
    for (input, file) in [
        ("list.txt", "ranks/1.txt"),
        ("tau/profile.0.0.0", "tau/profile.1.0.0"),
        ("metrics", "metrics/MULTI__TIME/profile.1.0.0"),
        ("job.0.prof", "job.1.prof"),
        ("dumpi-0.txt", "dumpi-1.txt"),
        ("run.tar", "run.tar"),
        ("other/calls.csv", "other/messages.csv.gz"),
    ] {
        keeps(&desk, file, &format!("report {input} --out {file}"), "it is an input");
    }
}

#[test]
fn no_file_replaces_or_hides_one_of_a_run_that_is_not_read() {
    let desk = desk();
    desk.text("convert run --parquet --out other");
    for file in ["other/calls.parquet", "other/calls.csv", "other/run.toml"] {
        keeps(&desk, file, &format!("report run --out {file}"), "a file of a run");
    }
}

#[test]
fn two_outputs_are_never_one_file() {
    let desk = desk();
    for command in [
        "replay run --html same --perfetto ./same",
        "replay run --out new --html new/calls.csv",
        "replay run --out new --perfetto new",
        "report run --out same --plots same",
        "diagnose run --next same --html absent/../same",
        "sweep study.toml --html ./study.csv",
        "sweep study.toml --out table.parts",
    ] {
        desk.refuses(command, 1, &["another output"]);
    }
}

#[test]
fn a_journal_is_not_kept_among_inputs() {
    let desk = desk();
    desk.copy("run", "table.parts", "", str::to_owned);
    desk.write("study.toml", "traces = ['table.parts']");
    desk.refuses("sweep study.toml --out table.csv", 1, &["table.parts", "it is an input"]);
}

#[test]
fn results_can_be_written_into_a_runs_folder_again_and_again() {
    let desk = desk();
    desk.write("run/cluster.toml", "An earlier cluster file");
    desk.write("topology.conf", "SwitchName=leaf Nodes=node[01-02]\n");
    for _ in 0..2 {
        desk.text("replay run --out run/predicted --html run/page.html --perfetto run/timeline.json");
        desk.text("place run --evaluations 2 --out run/best.hosts");
        desk.text("convert topology.conf --out run/cluster.toml");
        desk.text("sweep study.toml --out run/table.csv");
    }
    assert_eq!(desk.read("run/best.hosts").lines().count(), 4);
    assert!(desk.read("run/cluster.toml").contains("node"));
}

#[test]
fn a_run_toml_that_the_user_wrote_or_edited_is_kept() {
    let desk = desk();
    desk.write("mine/run.toml", "algorithm = 'pairwise'\n");
    keeps(&desk, "mine/run.toml", "replay run --out mine", "by hand");
    keeps(&desk, "mine/run.toml", "place run --out mine/run.toml", "a file of a run");
    for edit in ["# Taken after the upgrade\n", "owner = 'me'\n"] {
        desk.copy("run", "edited", "run.toml", |text| format!("{edit}{text}"));
        keeps(&desk, "edited/run.toml", "generate uniform --ranks 2 --out edited", "by hand");
    }
}
