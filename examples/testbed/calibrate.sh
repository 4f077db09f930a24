#!/bin/bash
# Writes cluster.toml from the wiring, the OSU output and each workload's linear-block run.
# LAMMPS is left out, as the accuracy table leaves it out.
set -euo pipefail
cd "$(dirname "$0")"
"${1:-alltoallsim}" calibrate whatif/{groups,halo,npb-is,pencil,skewed,small,uniform}/linear-block \
    --benchmark osu/osu_latency.same-host.txt:hosts=node01 \
    --benchmark osu/osu_latency.same-leaf.txt:hosts=node01,node02 \
    --benchmark osu/osu_latency.across-trunk.txt:hosts=node01,node05 \
    --benchmark osu/osu_alltoallv.linear.txt:ranks=16:hosts=8:algorithm=linear \
    --benchmark osu/osu_alltoallv.pairwise.txt:ranks=16:hosts=8:algorithm=pairwise \
    --cluster wiring.toml --out "${2:-cluster.toml}"
