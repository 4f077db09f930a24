//! Compressed files, archives and Parquet.

use crate::support::{Desk, succeeded};

const RUN: &str = "testbed/whatif/pencil/linear-block";

fn shell(desk: &Desk, script: &str) {
    succeeded(desk.program("sh").args(["-ec", script]));
}

/// The two tables of a run, as `convert` writes them.
fn tables(desk: &Desk, run: &str) -> [String; 2] {
    desk.text(&format!("convert {run} --out plain"));
    ["calls", "messages"].map(|name| desk.read(&format!("plain/{name}.csv")))
}

#[test]
fn compressed_files_and_archives_read_as_the_plain_ones() {
    let desk = Desk::new();
    for run in [RUN, "testbed/profiler/skewed/pairwise-block"] {
        let expected = tables(&desk, run);
        shell(
            &desk,
            &format!(
                "rm -rf a b; mkdir a; cp -rL {run} a/run; tar cf deep.tar a; tar czf flat.tgz -C a/run .; cp -r a/run b; gzip b/*"
            ),
        );
        desk.write(
            "deep.tar.zst",
            zstd::encode_all(&std::fs::read(desk.path("deep.tar")).unwrap()[..], 0).unwrap(),
        );
        for packed in ["deep.tar", "flat.tgz", "deep.tar.zst", "b"] {
            assert!(tables(&desk, packed) == expected, "{packed} of {run}");
        }
    }
    shell(
        &desk,
        "printf '0 init\n0 sleep 2\n0 barrier\n' | gzip >rank0.txt.gz; echo rank0.txt >list.txt; tar cf one.tar rank0.txt.gz",
    );
    for trace in ["rank0.txt.gz", "list.txt", "one.tar"] {
        assert_eq!(desk.json(&format!("replay {trace}"))["predicted"]["makespan_s"], 2.0, "{trace}");
    }
}

#[test]
fn a_damaged_or_absurd_packed_file_is_refused_by_its_name() {
    let desk = Desk::new();
    shell(
        &desk,
        &format!(
            "cp -rL {RUN} run; tar czf whole.tgz run; head -c -9 whole.tgz >cut.tgz; echo 0,0,0,x >>run/messages.csv; tar cf bad.tar run"
        ),
    );
    desk.refuses("inspect cut.tgz", 1, &["cut.tgz: cannot unpack it"]);
    desk.refuses("inspect bad.tar", 1, &["bad.tar/run/messages.csv:", "`x`"]);
    shell(
        &desk,
        &format!("rm run/messages.csv; gzip <{RUN}/messages.csv | head -c 2000 >run/messages.csv.gz"),
    );
    desk.refuses("inspect run", 1, &["messages.csv", "cannot read it"]);
    let endless = std::io::Read::chain(
        &b"call,src,dst,bytes\n\""[..],
        std::io::Read::take(std::io::repeat(b'\n'), 70 << 20),
    );
    desk.write("run/messages.csv.gz", zstd::encode_all(endless, 1).unwrap());
    desk.refuses("inspect run", 1, &["messages.csv", "a row has no end"]);
    shell(&desk, "truncate -s 300M holes; tar cf - holes | head -c 1024 | gzip >bomb.tgz");
    desk.refuses("inspect bomb.tgz", 1, &["bomb.tgz", "past the limit"]);
}

#[test]
fn parquet_holds_all_that_csv_does_in_less_room() {
    let desk = Desk::new();
    desk.text("generate pencil --ranks 400 --calls 40 --skew 1ms --shuffle --out generated");
    desk.text(&format!("replay {RUN} --out predicted"));
    for run in [RUN, "testbed/profiler/skewed/pairwise-block", "predicted", "generated"] {
        desk.text(&format!("convert {run} --parquet --out {}", run.len()));
        std::fs::remove_dir_all(desk.path("plain")).ok();
        assert!(tables(&desk, &run.len().to_string()) == tables(&desk, run), "{run}");
    }
    let size = |name: &str| desk.path(name).metadata().unwrap().len();
    desk.text("convert generated --parquet --out compact");
    assert!(size("compact/messages.parquet") * 5 < size("generated/messages.csv"));
    desk.text("convert generated --out compact");
    assert!(!desk.path("compact/messages.parquet").exists() && desk.path("compact/messages.csv").exists());
}

#[test]
#[ignore = "needs pandas, PyArrow and Polars"]
fn data_frames_read_our_parquet_and_we_read_theirs() {
    let desk = Desk::new();
    desk.text(&format!("convert {RUN} --parquet --out ours"));
    let script = format!(
        "import os, pandas, polars
os.mkdir('pandas'); os.mkdir('polars')
for name in 'calls', 'messages':
    text = pandas.read_csv(f'{RUN}/{{name}}.csv')
    for ours in pandas.read_parquet(f'ours/{{name}}.parquet'), polars.read_parquet(f'ours/{{name}}.parquet').to_pandas():
        pandas.testing.assert_frame_equal(ours[text.columns], text, check_dtype=False)
    text.sample(frac=1, random_state=1).to_parquet(f'pandas/{{name}}.parquet')
    polars.read_csv(f'{RUN}/{{name}}.csv').write_parquet(f'polars/{{name}}.parquet')"
    );
    succeeded(desk.program("python3").args(["-c", &script]));
    assert!(["pandas", "polars"].iter().all(|theirs| tables(&desk, theirs) == tables(&desk, RUN)));
}
