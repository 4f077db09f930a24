#!/usr/bin/env python3
"""Write one workload that SimGrid and alltoallsim both read, and print SimGrid's command for it.

    simgrid_case.py DIR linear|pairwise HOSTS RANKS_PER_HOST CALLS [SEED]

Every rank sends every other a block of its own size (log-normal around 128 KiB, never eager, new in each call) and
arrives up to 1 ms late, over a two-level fat tree tapered 2:1. HOSTS is a multiple of 4. SimGrid's pairwise schedule
is Open MPI's only where the rank count is not a power of two. Debian's libsimgrid-dev has smpirun.
"""
import random
import sys
from pathlib import Path


def write(folder: Path, algorithm: str, hosts: int, per_host: int, calls: int, seed: int = 1) -> list[str]:
    rng, ranks = random.Random(seed), hosts * per_host
    folder.mkdir(parents=True, exist_ok=True)
    lines = [[f"{r} init"] for r in range(ranks)]
    for _ in range(calls):
        sizes = [[0 if i == j else 65536 + int(rng.lognormvariate(11, 0.7)) for j in range(ranks)] for i in range(ranks)]
        for r, (send, recv) in enumerate(zip(sizes, zip(*sizes, strict=True), strict=True)):
            counts = " ".join(map(str, [sum(send), *send, sum(recv), *recv]))
            lines[r] += [f"{r} sleep {rng.uniform(0, 1e-3):.6f}", f"{r} alltoallv {counts} 6 6"]
    for r in range(ranks):
        (folder / f"rank{r}.txt").write_text("\n".join([*lines[r], f"{r} finalize", ""]))
    (folder / "trace.txt").write_text("".join(f"rank{r}.txt\n" for r in range(ranks)))
    (folder / "hosts.txt").write_text("".join(f"n{r // per_host}\n" for r in range(ranks)))
    (folder / "platform.xml").write_text(
        '<?xml version="1.0"?>\n<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">\n<platform version="4.1">\n'
        f'  <cluster id="c" prefix="n" suffix="" radical="0-{hosts - 1}" speed="1Gf" core="{per_host}" bw="100Gbps" lat="500ns"\n'
        f'           topology="FAT_TREE" topo_parameters="2;4,{hosts // 4};1,2;1,1" loopback_bw="50GBps" loopback_lat="200ns"/>\n'
        "</platform>\n")
    settings = ["smpi/alltoallv:" + {"linear": "ompi_basic_linear", "pairwise": "ring"}[algorithm], "smpi/bw-factor:0:1",
                "smpi/lat-factor:0:1", "network/crosstraffic:0", "network/weight-S:0", "network/TCP-gamma:1e12",
                "smpi/simulate-computation:no", "smpi/host-speed:1Gf"]
    return ["smpirun", "-np", str(ranks), "-platform", "platform.xml", "-hostfile", "hosts.txt", "-replay", "trace.txt",
            *(f"--cfg={s}" for s in settings)]


if __name__ == "__main__":
    if len(sys.argv) < 6:
        sys.exit(__doc__)
    print("cd", sys.argv[1], "&&", *write(Path(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:])))
