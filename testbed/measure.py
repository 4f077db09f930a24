#!/usr/bin/env python3
"""Measure a set of what-ifs on the testbed, through `alltoallsim record`.

    sudo testbed/measure.py CASES.csv OUT [--repeats 3] [--program alltoallsim]

CASES.csv has the columns run, command, algorithm, placement and slow, as examples/testbed/whatif/cases.csv does. Rows
whose command is not `exchange` are skipped. A placement is a host file beside CASES.csv. Of each case's repeats, the one
with the middle mean execution time is kept in OUT, with a cases.csv that `cargo run --example accuracy -- OUT` reads.
"""
import argparse
import csv
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TESTBED = str(HERE / "testbed")
TRUNK = "leaf1-leaf2"
HOST_MBIT, TRUNK_MBIT = 100, 200
ALGORITHMS = {"linear": "1", "pairwise": "2"}
VARIABLES = {"compute": "SLOW_HOST", "rank": "HEAVY_RANK"}


def set_link(subject: str, factor: float) -> None:
    name, mbit = ("trunk", TRUNK_MBIT) if subject == TRUNK else (subject, HOST_MBIT)
    subprocess.run([TESTBED, "rate", name, f"{mbit / factor:g}"], check=True)


def measure(program: str, exchange: Path, case: dict[str, str], hosts: Path, out: Path) -> float:
    """Record one case, and give its mean execution time."""
    faults = [(subject, *rest.split("=")) for subject, rest in (fault.split(":") for fault in case["slow"].split())]
    links = [(subject, float(factor)) for subject, kind, factor in faults if kind == "link"]
    if unknown := {kind for _, kind, _ in faults} - {"link", *VARIABLES}:
        raise SystemExit(f"{case['run']}: the testbed cannot make a fault of kind {unknown}")
    flags = ["--mca", "coll_tuned_use_dynamic_rules", "1"]
    flags += ["--mca", "coll_tuned_alltoallv_algorithm", ALGORITHMS[case["algorithm"]]]
    for wanted, variable in VARIABLES.items():
        flags += ["-x", variable + "=" + ",".join(f"{subject}:{factor}" for subject, kind, factor in faults if kind == wanted)]
    for subject, factor in links:
        set_link(subject, factor)
    launcher = [TESTBED, "run", str(hosts), *flags, str(exchange), *case["command"].split()[1:]]
    subprocess.run([program, "record", "--out", str(out), "--", *launcher], check=True, stdin=subprocess.DEVNULL)
    for subject, _ in links:
        set_link(subject, 1)
    overview = json.loads(subprocess.check_output([program, "inspect", str(out), "--json"]))
    return float(overview["times"]["execution_s"]["mean"])


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--program", default="alltoallsim")
    given = parser.parse_args()
    with given.cases.open(encoding="utf-8-sig", newline="") as file:
        cases = [case for case in csv.DictReader(file) if case["command"].startswith("exchange ")]
    given.out.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as folder, (given.out / "cases.csv").open("w", newline="") as file:
        scratch, table = Path(folder), csv.writer(file, lineterminator="\n")
        columns = ["run", "command", "algorithm", "placement", "slow"]
        table.writerow([*columns, "mean_exec_s", "lowest_s", "highest_s"])
        subprocess.run(["mpicc", "-O2", "-o", str(scratch / "exchange"), str(HERE / "exchange.c")], check=True)
        subprocess.run([TESTBED, "up"], check=True)
        try:
            for case in cases:
                hosts = Path(shutil.copy(given.cases.parent / case["placement"], given.out)).resolve()
                folders = [scratch / f"repeat{number}" for number in range(given.repeats)]
                runs = sorted((measure(given.program, scratch / "exchange", case, hosts, out), out) for out in folders)
                mean, kept = runs[len(runs) // 2]
                shutil.move(kept, given.out / case["run"])
                table.writerow([*(case[column] for column in columns), *(f"{x:.6f}" for x in (mean, runs[0][0], runs[-1][0]))])
                file.flush()
        finally:
            subprocess.run([TESTBED, "down"], check=True)


if __name__ == "__main__":
    main()
