"""The files that the cases find in the folder `in`."""

import subprocess
from pathlib import Path

# Workloads that the old build generates.
GENERATED = {
    "mixed": "skewed --ranks 16 --ranks-per-host 2 --calls 3 --bytes 16KiB --skew 100us",
    "sparse": "sparse:3 --ranks 11 --ranks-per-host 2 --calls 2 --bytes 64KiB --skew 200us",
    "pencil": "pencil --ranks 16 --ranks-per-host 2 --calls 4 --skew 50us",
    "hostless": "halo:2 --ranks 12 --calls 2",
    "four": "skewed --ranks 4 --ranks-per-host 2 --calls 2",
}

HOSTS = '[[hosts]]\nnames = "node[01-08]"\nslots = 2\n'
TWO_LEAVES = """
[[hosts]]
names = "node[01-04]"
slots = 2
switch = "leaf1"
[[hosts]]
names = "node[05-08]"
slots = 2
switch = "leaf2"
[[links]]
between = ["leaf1", "leaf2"]
bandwidth = "15 Gbit/s"
"""
TOPOLOGIES = {
    "single": HOSTS + '[topology]\nkind = "single"',
    "fat-tree": HOSTS + '[topology]\nkind = "fat-tree"\ndown = [4, 2]\nup = [2]',
    "deep-tree": HOSTS + '[topology]\nkind = "fat-tree"\ndown = [2, 2, 2]\nup = [2, 1]\ncables = [1, 2]\ndown_by_source = true',
    "dragonfly": HOSTS + '[topology]\nkind = "dragonfly"\ngroups = 2\nchassis = 2\nrouters = 2\nhosts_per_router = 1',
    "torus": HOSTS + '[topology]\nkind = "torus"\ndims = [4, 2]\nbandwidth = "5 Gbit/s"',
    "listed": TWO_LEAVES.replace('["leaf1", "leaf2"]', '["leaf[1-2]", "spine[1-2]"]\ncount = 2\nlatency = "2 us"'),
}
# Clusters of two leaves, each with one feature. The lines follow `[network]`.
FEATURES = {
    "plain": "",
    "get": 'protocol = "get"\neager_limit = "1 KiB"',
    "put": 'protocol = "put"\neager_limit = "1 KiB"',
    "buffered": 'protocol = "put"\nsend_buffer = "32 KiB"\npolling = "1 us"',
    "simgrid": 'protocol = "simgrid"\nfavour_near = true',
    "eager": 'eager_limit = "1 GiB"\n[node]\neager_limit = "1 GiB"',
    "duplex": "duplex = 0.7\nefficiency = 0.9",
    "half-duplex": "half_duplex = true",
    "adapters": "adapters = 2",
    "striped": "adapters = 3\nstriping = true\nduplex = 0.8",
    "stream": 'stream_bandwidth = "2 Gbit/s"',
    "backplane": 'switch_bandwidth = "12 Gbit/s"\nswitch_latency = "1 us"',
    "packets": 'packet = "4 KiB"\npacket_header = "66 B"\nburst = "10 KiB"\nhost_queue = 3\nhost_queue_time = "1 ms"',
    "memory": '[node]\ncopy_rate = "400 MB/s"\nmemory_bandwidth = "500 MB/s"',
    "parallel-copies": '[node]\ncopy_rate = "100 MB/s"\nmemory_bandwidth = "300 MB/s"\nparallel_copies = true',
    "no-shared-memory": "[node]\nshared_memory = false",
    "instant": 'latency = "0 ns"\noverhead = "0 ns"\n[node]\nlatency = "0 ns"\noverhead = "0 ns"\ncopy_rate = "unlimited"',
    "mpich": '[mpi]\nlibrary = "MPICH 4.0.2"',
    "unknown-mpi": '[mpi]\nlibrary = "Other MPI 1.0"\nalgorithm = "pairwise"',
}
OWN_FIGURES = 'adapters = 2\nbandwidth = "4 Gbit/s"\nlatency = "3 us"\ncopy_rate = "1 GB/s"\nmemory_bandwidth = "1 GB/s"'
PLATFORMS = {
    "flat": 'bb_bw="300MBps" bb_lat="20us"',
    "shared": 'sharing_policy="SHARED" limiter_link="150MBps"',
    "fat-tree": 'topology="FAT_TREE" topo_parameters="2;4,2;1,2;1,2" loopback_bw="100MBps" loopback_lat="0"',
    "torus": 'topology="TORUS" topo_parameters="2,2,2" limiter_link="150MBps"',
    "dragonfly": 'topology="DRAGONFLY" topo_parameters="2,1;1,1;2,1;2"',
}


def clusters() -> dict[str, str]:
    files = {}
    for sharing in ["fair", "fifo"]:
        network = f'\n[network]\nbandwidth = "10 Gbit/s"\nsharing = "{sharing}"\n'
        for name, lines in FEATURES.items():
            files[f"{sharing}/{name}.toml"] = TWO_LEAVES + network + lines
        files[f"{sharing}/uneven.toml"] = TWO_LEAVES.replace("slots", f"{OWN_FIGURES}\nslots", 1) + network
        for name, topology in TOPOLOGIES.items():
            for routing in ["d-mod-k", "hashed", "pooled"]:
                files[f"{sharing}/{name}-{routing}.toml"] = f'{topology}{network}routing = "{routing}"'
    for name, attributes in PLATFORMS.items():
        files[f"{name}.xml"] = (
            '<?xml version="1.0"?>\n<platform version="4.1">\n<cluster id="c" prefix="node0" radical="1-8" suffix="" core="2" '
            f'speed="2Gf" bw="125MBps" lat="10us" {attributes}/>\n</platform>'
        )
    return files | {
        "other-hosts.toml": 'preset = "tcp"\n[[hosts]]\nnames = "cn[1-8]"\nslots = 2',
        "two-hosts.toml": 'preset = "edr"\n[[hosts]]\nnames = "cn[1-2]"\nslots = 2',
        "roomy.toml": 'preset = "tcp"\n[[hosts]]\nnames = "node[01-16]"\nslots = 4',
        "one-host.toml": '[[hosts]]\nnames = "node01"\n[network]\nbandwidth = "100 Gbit/s"',
        "misspelt.toml": '[network]\nbandwith = "1 GB/s"',
        "topology.conf": "SwitchName=s1 Nodes=node[01-04]\nSwitchName=s2 Nodes=node[05-08]\nSwitchName=top Switches=s[1-2]",
        "fabric.txt": 'Switch 8 "S-01" # "leaf" base port 0 lid 1 lmc 0\n'
        + "".join(f'[{n}] "H-{n}"[1](a{n}) # "node0{n} HCA-1" lid {n + 1} 4x{"EDR" if n < 8 else "FDR"}\n' for n in range(1, 9)),
    }


def placements() -> dict[str, str]:
    host_of_rank = [rank * 3 % 8 for rank in range(16)]
    return {
        "rankfile": "\n".join(f"rank {rank}=node0{host + 1} slot={rank // 8}" for rank, host in enumerate(host_of_rank)),
        "relative": "\n".join(f"rank {rank}=+n{host} slot={rank // 8}" for rank, host in enumerate(host_of_rank)),
        "hostfile": "\n".join(f"node0{host} slots=2" for host in range(8, 0, -1)),
        "machinefile": "\n".join(f"node0{host}:1" for host in range(1, 9)),
        "cray": ",".join(str(rank * 5 % 16) for rank in range(16)),
        "foreign": "\n".join(f"cn{host + 1}" for host in host_of_rank),
        "lopsided": "a\nb\nb\nb\nc",
    }


def small_run(
    name: str, ops: list[str], hosts: list[str], first_call_s: float = 0.002, block_bytes: int = 20000
) -> dict[str, str]:
    """A measured run with a call of each of `ops`, whose gaps hold other MPI."""
    calls, messages, start = ["call,op,comm,rank,host,enter_s,exit_s,other_mpi_s"], ["call,src,dst,bytes"], 0.0
    ranks = range(len(hosts))
    for call, op in enumerate(ops):
        end = start + 0.002 + (first_call_s if call == 0 else 0.002)
        for rank in ranks:
            enter = start + 0.001 + 0.0001 * ((rank + call) % len(hosts))
            calls.append(f"{call},{op},world,{rank},{hosts[rank]},{enter:.6f},{end:.6f},0.0003")
            if op.startswith("alltoall"):
                sizes = [block_bytes * (1 + peer if op == "alltoallv" else 1) for peer in ranks]
                messages += [f"{call},{rank},{peer},{size}" for peer, size in enumerate(sizes)]
        start = end
    return {f"{name}/calls.csv": "\n".join(calls), f"{name}/messages.csv": "\n".join(messages)}


def traces() -> dict[str, str]:
    hosts = ["node01", "node01", "node02", "node05"]
    actions = []
    for rank in range(4):
        counts = " ".join(str(9000 * (1 + rank + peer)) for peer in range(4))
        point_to_point = f"recv {rank - 1} 0 100000" if rank % 2 else f"send {rank + 1} 0 100000"
        steps = ["init", f"compute {rank + 1}e6", point_to_point, f"alltoallv 400000 {counts} 400000 {counts}"]
        actions += [f"{rank} {step}" for step in [*steps, "sleep 0.001", "barrier", "alltoall 500 500", "finalize"]]
    return (
        small_run("collectives", ["alltoallv", "barrier", "alltoall", "allreduce", "alltoallv", "alltoallv"], hosts)
        | small_run("cold-start", ["alltoallv"] * 5, hosts, first_call_s=0.2)
        | small_run("hurried", ["alltoallv"] * 5, hosts, block_bytes=2_000_000)
        | small_run("pair", ["alltoallv"] * 5, ["node01", "node02"])
        | small_run("one-call", ["alltoallv"], hosts)
        | small_run("barriers", ["barrier", "allreduce"], hosts)
        | small_run("one-host", ["alltoallv"] * 5, ["node01"] * 4)
        | small_run("odd-names", ["alltoallv"], ["a=b", "c"])
        | {"actions.txt": "\n".join(actions)}
    )


def ipm_log(calls: str, hosts: bool = True) -> str:
    """Four ranks that run for 10 s. In `calls`, TIME stands for a rank's time in MPI."""
    tasks = [
        f'<task ipm_version="2" mpi_rank="{rank}" mpi_size="4"><job nhosts="2"></job>'
        + (f"<host>node0{rank // 2 + 1}</host>" if hosts else "")
        + f'<perf wtime="10" mtime="{mpi_s}"></perf><regions><region label="ipm_noregion" wtime="10" mtime="{mpi_s}">'
        + f"{calls.replace('TIME', str(mpi_s))}</region></regions></task>"
        for rank, mpi_s in enumerate([6, 4, 3, 1])
    ]
    return "\n".join(["<ipm_job_profile>", *tasks, "</ipm_job_profile>"])


def profiles() -> dict[str, str]:
    alltoallv = '<func name="MPI_Alltoallv" count="10" bytes="102400">TIME</func>'
    rule = "-" * 80
    files = {
        "job.xml": ipm_log(alltoallv),
        "hostless.xml": ipm_log(alltoallv, hosts=False),
        "sizeless.xml": ipm_log('<func name="MPI_Alltoallv" count="10">TIME</func>'),
        "countless.mpiP": "@ mpiP\n@ Version : 3.5.0\n@--- MPI Time (seconds) ---\nTask AppTime MPITime MPI%\n"
        "0 10 6 60.00\n1 10 4 40.00\n* 20 10 50.00\n@--- Aggregate Time (top twenty, descending, milliseconds) ---\n"
        "Call Site Time App% MPI% COV\nAlltoallv 1 1e+04 50.00 100.00 0.20\n@--- End of Report ---",
        "endless.xml": ipm_log('<func name="MPI_Alltoallv" count="1000000000" bytes="1e12">TIME</func>'),
        "allreduce.xml": ipm_log('<func name="MPI_Allreduce" count="10" bytes="80">TIME</func>'),
        "mean.pprof": f"FUNCTION SUMMARY (mean):\n{rule}\n%Time Exclusive Inclusive #Call #Subrs Inclusive Name\n"
        f" msec total msec usec/call\n{rule}\n"
        "100.0 6,000 10,000 1 10 10000000 main\n40.0 4,000 4,000 10 0 400000 MPI_Alltoallv()",
        "talp.xml": "<talp><elapsedTime>1</elapsedTime></talp>",
        "tau.xml": "<profile_xml></profile_xml>",
        "archive/traces.otf2": "\x03BOTF2\0",
    }
    for rank in range(4):
        files[f"counts/profile.{rank}.0.0"] = (
            "2 templated_functions_MULTI_CYCLES\n# Name Calls Subrs Excl Incl ProfileCalls #\n"
            f'".TAU application" 1 10 {9000 - 500 * rank} 10000 0 GROUP="TAU_DEFAULT"\n'
            f'"MPI_Alltoallv()" 10 0 {1000 + 500 * rank} {1000 + 500 * rank} 0 GROUP="MPI"\n0 aggregates'
        )
        sent = "".join(f"C\t{rank}\t{peer}\t{4000 * (1 + peer)} bytes\t4 msgs sent\n" for peer in range(4) if peer != rank)
        for name, total in [("monitoring", 24000), ("silent", 0)]:
            files[f"{name}/job.{rank}.prof"] = (
                f"# POINT TO POINT\nE\t{rank}\t{(rank + 1) % 4}\t640 bytes\t5 msgs sent\n# OSC\n# COLLECTIVES\n{sent}"
                f"D\tMPI_COMM_WORLD\tprocs: 0,1,2,3\nA2A\t{rank}\t{total} bytes\t4 msgs sent"
            )
    return files


STUDIES = {
    "scenario.toml": 'cluster = "fair/plain.toml"\nplacement = "cyclic"\nslow = ["node[03-04]:compute=1.5"]\nswap = ["0,5"]\n'
    'noise = "normal:3%"\nreplicas = 3\nseed = 4\ncalls = "0-1"\nalgorithm = "pairwise"',
    "two-gaps.toml": 'compute = "1 ms"\nwall = "9 s"',
    "gap-and-profile.toml": 'compute = "1 ms"\nprofile = "job.xml"',
    "job-scenario.toml": 'time_unit = "us"\nblock_size = "1 KiB"\nexchanges = 3\ncomm_size = 2\npattern = "uniform"',
    "study.toml": 'traces = ["sparse"]\nclusters = ["fair/plain.toml", "tcp"]\nplacements = ["block", "random"]\n'
    'algorithms = ["linear", "tuna:3"]\nfaults = ["none", ["node03:compute=2", "node02:link=2"]]\nnoise = "normal:3%"\n'
    'replicas = 2\n[[generate]]\npattern = ["moe"]\nranks = [6, 8]\nbytes = "4 KiB"\nranks_per_host = 2\ncalls = 2',
    "failing-study.toml": 'traces = ["four", "hostless"]\nclusters = ["two-hosts.toml", "edr"]\nfaults = ["none", "cn9:link=2"]',
    "scenario-study.toml": 'traces = ["mixed"]\nscenario = "scenario.toml"\nseeds = [1, 2]\nexact = true',
    "empty-study.toml": "format = 1",
}


def write(folder: Path, old_program: Path) -> None:
    for name, text in (clusters() | placements() | traces() | profiles() | STUDIES).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")
    for name, recipe in GENERATED.items():
        subprocess.run([old_program, "generate", *recipe.split(), "--out", name], cwd=folder, check=True, stdout=subprocess.PIPE)
