//! Schedules against the libraries' documented orders, and against the blocks that they must deliver.

use std::collections::BTreeMap;
use std::sync::Arc;

use alltoallsim_models::schedule::{Bruck, Schedule, Step};
use alltoallsim_models::{Algorithm, Library};
use alltoallsim_traces::{Bytes, Matrix, Op, Row};
use itertools::Itertools;
use proptest::prelude::*;

fn matrix(size: usize, block: impl Fn(usize, usize) -> u64) -> Matrix {
    Matrix::new(
        (0..size).map(|src| Arc::new(Row::dense((0..size).map(|dst| Bytes(block(src, dst)))))).collect(),
    )
}

fn phases(schedule: &dyn Schedule, matrix: &Matrix, member: usize) -> Vec<(usize, Vec<Step>)> {
    let (mut phases, mut next) = (Vec::new(), Some(0));
    while let Some(phase) = next {
        let mut steps = Vec::new();
        next = schedule.phase(matrix, member, phase, &mut steps);
        phases.push((phase, steps));
    }
    phases
}

/// Member 1's program, with `<` for a receive, `>` for a send and `|` for a wait.
fn program(name: &str, library: &str, op: Op, matrix: &Matrix) -> String {
    let algorithm = Algorithm::named(name, Library::recognise(library).unwrap()).unwrap();
    let schedule = algorithm.schedule(op, matrix.size(), matrix.blocks().map(|block| block.2).sum());
    let spell = |step: &Step| match step {
        Step::Send { to, .. } => format!(">{to}"),
        Step::Receive { from, .. } => format!("<{from}"),
        Step::Copy(_) => "c".to_owned(),
    };
    phases(schedule, matrix, 1).iter().map(|phase| phase.1.iter().map(spell).join("")).join("|")
}

#[test]
fn peers_come_in_each_librarys_order() {
    let none_with_3 = matrix(4, |src, dst| u64::from(src != 3 && dst != 3));
    for (name, library, expected) in [
        ("linear", "Open MPI v4.1.5", "c|<0<2<3>0>2>3"),
        ("linear", "Open MPI v4.1.6", "c|<0<2>0>2"),
        ("pairwise", "Open MPI v5.0.2", "c|<0>2|<3>3|<2>0"),
        ("pairwise", "Open MPI v5.0.3", "c|<0>2|<2>0"),
        ("default", "Open MPI v4.0.5", "c|<0>2|<3>3|<2>0"),
        ("scattered:2", "MPICH Version: 4.0.2", "<2c>0|<0>2"),
        ("xor-pairwise", "mpich", "c|<0>0|<3>3|<2>2"),
    ] {
        assert_eq!(program(name, library, Op::Alltoallv, &none_with_3), expected, "{name} in {library}");
    }
    assert_eq!(program("pairwise", "openmpi", Op::Alltoall, &matrix(4, |_, _| 8)), "c|<2<3<0>0>3>2");
    assert_eq!(program("default", "mpich", Op::Alltoall, &matrix(8, |_, _| 8)), "c|<0>2|<7>3|<5>5|c");
}

#[test]
fn open_mpi_chooses_by_the_number_of_members() {
    let usual = Algorithm::named("default", Library::default()).unwrap();
    let chosen = [3, 4, 63, 64, 127, 128, 255, 256, 1023, 1024].map(|members| &usual.chosen(members)[..1]);
    assert_eq!(chosen.concat(), "pllppllppl");
}

/// Moves blocks as the phases say, and checks that sends meet receives and that every block gets home.
fn check(schedule: &dyn Schedule, matrix: &Matrix) {
    let mut holder: BTreeMap<_, _> = matrix.blocks().map(|(src, dst, _)| ((src, dst), src)).collect();
    let programs = (0..matrix.size())
        .flat_map(|member| phases(schedule, matrix, member).into_iter().map(move |phase| (member, phase)));
    let (mut sends, mut receives) = (Vec::new(), Vec::new());
    for (member, (phase, steps)) in programs.sorted_by_key(|entry| entry.1.0) {
        for step in steps {
            match step {
                Step::Send { to, bytes, tag } => {
                    let carried = schedule.carried(matrix, member, phase, to);
                    assert_eq!(carried.iter().map(|&(src, dst)| matrix.get(src, dst)).sum::<Bytes>(), bytes);
                    carried.iter().for_each(|block| {
                        holder
                            .get_mut(block)
                            .into_iter()
                            .for_each(|at| assert_eq!(std::mem::replace(at, to), member))
                    });
                    sends.push((phase, member, to, tag));
                }
                Step::Receive { from, tag } => receives.push((phase, from, member, tag)),
                Step::Copy(_) => {}
            }
        }
    }
    assert!(sends.len() as u64 <= schedule.load(matrix.size() as u64, holder.len() as u64).messages);
    assert!(itertools::equal(sends.iter().sorted(), receives.iter().sorted()));
    assert!(holder.iter().all(|(block, &at)| at == block.1));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(3), ..Default::default() })]

    #[test]
    fn every_block_is_delivered_once(size in 1usize..20, blocks in prop::collection::vec(0u64..30, 400), sparsity in 0u64..30) {
        let sparse = matrix(size, |src, dst| blocks[src * 20 + dst].saturating_sub(sparsity));
        for name in Algorithm::names().chain(["scattered:0", "scattered:1", "scattered:3"]) {
            check(Algorithm::named(name, Library::default()).unwrap().schedule(Op::Alltoallv, size, Bytes(0)), &sparse);
        }
        check(&Bruck, &matrix(size, |_, _| 7));
    }
}
