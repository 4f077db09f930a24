//! The manual against the program.

use std::fs;

use alltoallsim_traces::terms;

use crate::support::{Desk, ROOT};

fn page(name: &str) -> String {
    fs::read_to_string(format!("{ROOT}/{name}")).unwrap()
}

#[test]
fn every_command_on_bundled_data_runs() {
    let desk = Desk::new();
    desk.link("examples", "examples");
    let pages = fs::read_dir(format!("{ROOT}/docs"))
        .unwrap()
        .map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap_or_default());
    let text = pages.fold(page("README.md"), |all, page| all + &page).replace("\\\n", " ");
    let commands = text.lines().filter_map(|line| {
        line.strip_prefix("alltoallsim ").or(line.strip_prefix("cargo run --release -- "))
    });
    let commands: Vec<&str> = commands.filter(|command| command.contains("examples/")).collect();
    assert!(commands.len() >= 3);
    commands.into_iter().for_each(|command| _ = desk.text(command));
}

#[test]
fn the_terms_are_defined_as_the_output_defines_them() {
    let manual = page("docs/terms.md");
    terms::ALL.iter().for_each(|term| {
        assert!(manual.contains(&format!("| {} | {} |", term.name, term.definition)), "{}", term.name)
    });
}
