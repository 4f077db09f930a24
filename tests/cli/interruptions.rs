//! A stop, a full disk or a closed pipe leaves a whole result, or the earlier one.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Desk, succeeded};

fn interrupt_when(child: &mut Child, is_ready: impl Fn() -> bool) {
    while !is_ready() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    kill_process(Pid::from_child(child), Signal::INT).unwrap();
}

fn ranks(desk: &Desk) -> u64 {
    desk.json("inspect run")["ranks"].as_u64().unwrap()
}

#[test]
fn a_stop_between_any_two_steps_of_replacing_a_run_leaves_one_whole_run() {
    let files = ["run.toml", "messages.csv", "calls.csv"];
    // Three files are staged, the old calls are removed, and the three are renamed.
    for steps in 0..=7 {
        let desk = Desk::new();
        desk.text("generate uniform --ranks 3 --out run");
        desk.text("generate uniform --ranks 5 --out new");
        let staged = |file: &str| desk.path(&format!("run/.next-{file}"));
        for step in 0..steps {
            match step {
                0..3 => fs::rename(desk.path(&format!("new/{}", files[step])), staged(files[step])),
                3 => fs::remove_file(desk.path("run/calls.csv")),
                _ => fs::rename(staged(files[step - 4]), desk.path(&format!("run/{}", files[step - 4]))),
            }
            .unwrap();
        }
        let expected = if steps < 4 { 3 } else { 5 };
        assert_eq!(
            (ranks(&desk), &desk.json("inspect run")["bytes"]),
            (expected, &(expected * expected * 4 * 65_536).into())
        );
        desk.text("generate uniform --ranks 7 --parquet --out run");
        assert_eq!((ranks(&desk), fs::read_dir(desk.path("run")).unwrap().count()), (7, 3));
    }
}

#[test]
fn a_write_that_fails_or_is_killed_half_way_keeps_the_earlier_result() {
    let desk = Desk::new();
    desk.text("generate uniform --ranks 3 --out run");
    // Past the limit on a file's size, the kernel kills the writer or, if that is ignored, acts as a full disk does.
    for (trap, code) in [("trap '' XFSZ", Some(1)), (":", None)] {
        let script =
            format!("{trap}; ulimit -c 0; ulimit -f 64; exec \"$0\" generate uniform --ranks 200 --out run");
        let output =
            desk.program("sh").args(["-c", &script, env!("CARGO_BIN_EXE_alltoallsim")]).output().unwrap();
        assert_eq!((output.status.code(), ranks(&desk)), (code, 3));
        if code.is_some() {
            assert!(String::from_utf8_lossy(&output.stderr).contains("messages.csv: cannot write it"));
            assert_eq!(fs::read_dir(desk.path("run")).unwrap().count(), 3);
        }
    }
}

#[test]
fn ctrl_c_in_the_middle_of_a_write_leaves_only_the_earlier_result() {
    let desk = Desk::new();
    desk.text("generate uniform --ranks 3 --out run");
    let mut writer = desk.command("generate uniform --ranks 3000 --calls 20 --out run").spawn().unwrap();
    let sizes = || {
        fs::read_dir(desk.path("run")).unwrap().filter_map(|entry| Some(entry.ok()?.metadata().ok()?.len()))
    };
    interrupt_when(&mut writer, || sizes().any(|size| size >= 100_000));
    assert_eq!((writer.wait().unwrap().code(), sizes().count(), ranks(&desk)), (None, 3, 3));
}

#[test]
fn a_closed_pipe_is_no_error_and_the_files_are_still_written() {
    let desk = Desk::new();
    for command in
        ["replay testbed/whatif/halo/linear-block --out run", "inspect run --json", "completions bash"]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = desk.command(command).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{command}");
    }
    assert_eq!(ranks(&desk), 16);
}

#[test]
fn ctrl_c_while_an_archive_is_read_removes_its_unpacked_files() {
    let desk = Desk::new();
    desk.text("generate uniform --ranks 500 --calls 8 --out run");
    succeeded(desk.program("sh").args(["-ec", "tar cf run.tar run; mkdir scratch"]));
    let mut reader = desk.command("inspect run.tar").env("TMPDIR", desk.path("scratch")).spawn().unwrap();
    let folders = || fs::read_dir(desk.path("scratch")).unwrap().flatten().map(|entry| entry.path());
    let is_unpacked = |folder: PathBuf| {
        ["calls.csv", "messages.csv", "run.toml"].iter().all(|name| folder.join("run").join(name).exists())
    };
    interrupt_when(&mut reader, || folders().any(is_unpacked));
    assert_eq!((reader.wait().unwrap().code(), folders().count()), (None, 0));
}
