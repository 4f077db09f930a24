#!/usr/bin/env python3
"""Measure on the testbed what `alltoallsim place` gains over a block placement and over Scotch's.

    sudo testbed/placements.py [--repeats 3] [--program alltoallsim]

Each workload is recorded under the block placement. That run is all that `place` and Debian's `scotch_gmap` are given. The
table has the median measured makespan under each placement, and the one that `place` predicted for its own.
"""
import argparse
import csv
import json
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from statistics import geometric_mean, median

from measure import HERE, Testbed

DATA = HERE.parent / "examples" / "testbed"
RANKS = 16
WORKLOADS = [
    ("exchange sparse 131072 12 40 11", "linear"),
    ("exchange sparse 131072 12 40 12", "pairwise"),
    ("exchange groups 65536 12 40 13", "linear"),
    ("exchange groups 65536 12 40 14", "pairwise"),
    ("exchange skewed 32768 12 40 15", "linear"),
    ("exchange skewed 32768 12 40 16", "pairwise"),
]
# Two leaves, four hosts on each and two slots on each host, with the cost of crossing each level.
TARGET = "tleaf 3 2 10 4 10 2 1\n"


def scotch(run: Path, out: Path) -> None:
    """Write the hosts that Scotch gives the ranks, from the kilobytes between each pair."""
    sizes: Counter[tuple[int, int]] = Counter()
    with (run / "messages.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            src, dst = int(row["src"]), int(row["dst"])
            sizes.update({(src, dst): int(row["bytes"]), (dst, src): int(row["bytes"])} if src != dst else {})
    rows = [[f"{-(-sizes[a, b] // 1000)} {b}" for b in range(RANKS) if sizes[a, b]] for a in range(RANKS)]
    graph, target = out.with_suffix(".grf"), out.with_suffix(".tgt")
    graph.write_text(f"0\n{RANKS} {sum(map(len, rows))}\n0 010\n" + "".join(f"{len(row)} {' '.join(row)}\n" for row in rows))
    target.write_text(TARGET)
    said = subprocess.check_output(["scotch_gmap", "-Cd", "-cbq", "-b0", str(graph), str(target)], text=True)
    slots = [slot for _, slot in sorted(tuple(map(int, line.split())) for line in said.splitlines()[1:])]
    if sorted(slots) != list(range(RANKS)):
        raise SystemExit(f"Scotch did not give each rank a slot of its own: {slots}")
    out.write_text("".join(f"node{slot // 2 + 1:02}\n" for slot in slots))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--program", default="alltoallsim")
    given = parser.parse_args()
    print(f"{'makespan in s':<44}{'block':>9}{'Scotch':>9}{'place':>9}{'predicted':>11}")
    results = []
    with tempfile.TemporaryDirectory() as folder, Testbed(given.program, Path(folder)) as testbed:
        run, hosts = Path(folder, "run"), {name: Path(folder, f"{name}.hosts") for name in ("block", "scotch", "place")}
        shutil.copy(DATA / "whatif" / "block.hosts", hosts["block"])
        for command, algorithm in WORKLOADS:
            case = {"run": command, "command": command, "algorithm": algorithm, "slow": ""}
            testbed.measure(case, hosts["block"], run)
            scotch(run, hosts["scotch"])
            place = ["place", str(run), "--cluster", str(DATA / "cluster.toml"), "--out", str(hosts["place"]), "--json"]
            predicted = json.loads(subprocess.check_output([given.program, *place]))["time_s"]
            times = [median(testbed.measure(case, file, run).makespan for _ in range(given.repeats)) for file in hosts.values()]
            print(f"{command:<35}{algorithm:<9}" + "".join(f"{time:9.3f}" for time in times) + f"{predicted:11.3f}", flush=True)
            results.append(times)
    block, other = (1 - geometric_mean(times[2] / times[at] for times in results) for at in (0, 1))
    print(f"As geometric means, place's is {block:.1%} below block's and {other:.1%} below Scotch's.")


if __name__ == "__main__":
    main()
