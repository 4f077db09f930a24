//! One small job, as each tool would report it.
//!
//! Four ranks run for 10 s, two on `alpha` and two on `beta`. They compute for 4, 6, 7 and 9 s, and spend the rest in
//! 100 calls of `MPI_Alltoallv` each, with 1,024 bytes for each peer.

use crate::support::Desk;

pub const HOSTS: [&str; 4] = ["alpha", "alpha", "beta", "beta"];
pub const MPI: [u64; 4] = [6, 4, 3, 1];

fn each(line: impl Fn(usize, &str, u64) -> String) -> String {
    (0..4).map(|rank| line(rank, HOSTS[rank], MPI[rank])).collect()
}

pub fn ipm_xml() -> String {
    let tasks = each(|rank, host, mpi| {
        format!(
            r#"<task ipm_version="2.0.6" mpi_rank="{rank}" mpi_size="4" >
<job nhosts="2" ntasks="4" >77</job>
<host mach_name="x86_64" >{host}</host>
<perf wtime="1.00000e+01" utime="9.5" stime="0.5" mtime="{mpi}" gflop="0.0" gbyte="0.25" ></perf>
<cmdline realpath="/bin/app" >./app < "in & out </cmdline>
<regions n="1" >
<region label="solve" nexits="1" wtime="10" mtime="{mpi}" id="1" >
<hpm api="PAPI" ><counter name="PAPI_TOT_INS" > 500 </counter></hpm>
<func name="MPI_Alltoallv" count="100" bytes="1.0240e+05" > {mpi} </func>
<func name="MPI_Send" count="2" bytes="128" > 0 </func>
</region>
</regions>
<hash nkey="3" >
<hent key="1" call="MPI_Alltoallv" bytes="1024" orank="0" region="1" count="100" >{mpi} 0.001 0.09</hent>
<hent key="2" call="MPI_Send" bytes="64" orank="{}" region="1" count="2" >0 0 0</hent>
<hent key="3" call="MPI_Recv" bytes="64" orank="0" region="1" count="2" >0 0 0</hent>
</hash>
</task>
"#,
            (rank + 1) % 4
        )
    });
    format!("<?xml version=\"1.0\" encoding=\"iso-8859-1\"?>\n<ipm_job_profile>\n{tasks}</ipm_job_profile>\n")
}

pub const IPM_BANNER: &str = "step 1 done
##IPMv2.0.6########################################################
#
# command   : ./app
# start     : Mon Jan 05 10:00:00 2026   host      : alpha
# stop      : Mon Jan 05 10:00:10 2026   wallclock : 10.00
# mpi_tasks : 4 on 2 nodes               %comm     : 35.00
#
#           :       [total]        <avg>          min          max
# wallclock :         40.00        10.00        10.00        10.00
# MPI       :         14.00         3.50         1.00         6.00
# %wall     :
#   MPI     :                      35.00        10.00        60.00
# #calls    :
#   MPI     :           400          100          100          100
#
#                             [time]        [count]        <%wall>
# MPI_Alltoallv                14.00        4.0e+02          35.00
#
###################################################################
# region    :'solve'
#           :       [total]        <avg>          min          max
# wallclock :         20.00         5.00         5.00         5.00
#                             [time]        [count]        <%wall>
# MPI_Alltoallv                 7.00            200          35.00
###################################################################
# all done
";

pub const IPM_PAGE: &str = "<html><body><table><tr><td>command: ./app</td></tr>
<tr><td> mpi_tasks: </td><td> 4 on 2 hosts </td><td> wallclock: </td><td> 10.0 s </td>
<td> %comm: </td><td> 35.00% </td></tr></table>
<table><tr><th> Communication Event Statistics (100.00% detail, 0 error) </th></tr>
<tr><th>&nbsp;</th><th>Comm Size</th><th>Buffer Size</th><th>Ncalls</th><th>Total Time</th><th>Avg Time</th>
<th>Min Time</th><th>Max Time</th><th>%MPI</th><th>%Wall</th></tr>
<tr><td>MPI_Alltoallv</td><td>4</td><td>1024</td><td>400</td><td>1.4e+01</td><td>0.035</td><td>0.001</td><td>0.09</td>
<td>100.00</td><td>35.00</td></tr></table>
<table><tr><th>Hostlist</th><th>Ranks</th></tr><tr><td>alpha</td><td>0-1</td></tr><tr><td>beta</td><td>2,3</td></tr>
</table></body></html>
";

pub fn mpip() -> String {
    let rule = "-".repeat(75);
    let section = |title: &str| format!("{rule}\n@--- {title} -----------\n{rule}\n");
    [
        "@ mpiP\n@ Command : ./app me@there\n@ Version : 3.5.0\n".to_owned(),
        each(|rank, host, _| format!("@ MPI Task Assignment : {rank} {host}\n")),
        section("MPI Time (seconds)") + "Task AppTime MPITime MPI%\n",
        each(|rank, _, mpi| format!("{rank} 10 {mpi} {mpi}0.00\n")) + "* 40 14 35.00\n",
        section("Callsites: 4") + "ID Lev File/Address Line Parent_Funct MPI_Call\n",
        each(|rank, _, _| {
            format!("{0} 0 app.c 42 solve(int, int) Alltoallv\n{0} 1 0x4010 [unknown]\n", rank + 1)
        }),
        section("Callsite Time statistics (all, milliseconds): 4")
            + "Name Site Rank Count Max Mean Min App% MPI%\n",
        each(|rank, _, mpi| {
            let figures = format!("100 90 {mpi}0 1 {mpi}0.00 100.00");
            format!("Alltoallv {0} {rank} {figures}\nAlltoallv {0} * {figures}\n\n", rank + 1)
        }),
        section("End of Report"),
    ]
    .concat()
}

/// `sync` seconds of each rank's MPI time are in the barrier that newer versions run first.
pub fn tau_file(rank: usize, sync: f64) -> String {
    let (host, mpi, sync) = (HOSTS[rank], MPI[rank] as f64 * 1e6, sync * 1e6);
    format!(
        r#"5 templated_functions_MULTI_TIME
# Name Calls Subrs Excl Incl ProfileCalls # <metadata><attribute><name>Hostname</name><value>{host}</value></attribute></metadata>
"=solve("a") [{{app.c}} {{4,1}}]" 1 100 {} 1E+07 0 GROUP="TAU_USER"
".TAU application" 1 1 0 10000000 0 GROUP="TAU_DEFAULT"
"MPI_Alltoallv()  " 100 100 {} {mpi} 0 GROUP="MPI"
"MPI Collective Sync" 100 0 {sync} {sync} 0 GROUP="TAU_DEFAULT"
".TAU application => MPI_Alltoallv()  " 100 0 {mpi} {mpi} 0 GROUP="TAU_CALLPATH|MPI"
0 aggregates
3 userevents
# eventname numevents max min mean sumsqr
"Message size for all-to-all" 100 8192 8192 8192 6710886400
"[GROUP=MAX_MARKER] Message size for all-to-all" 1 8192 8192 8192 67108864
"Message size sent to node {}" 2 64 64 64 8192
"#,
        1e7 - mpi,
        mpi - sync,
        (rank + 1) % 4
    )
}

pub fn pprof() -> String {
    let rule = "-".repeat(87);
    let block = |title: &str, ranks: u64, mpi: u64| {
        format!(
            "{title}\n{rule}\n%Time Exclusive Inclusive #Call #Subrs Inclusive Name\n msec total msec usec/call\n{rule}\n\
             100.0 {},000 {ranks}0,000 {ranks} {ranks}00 10000000 int main(int, char **) C\n\
             35.0 0:{mpi:02}.000 0:{mpi:02}.000 {ranks}00 0 {} MPI_Alltoallv()\n",
            10 * ranks - mpi,
            mpi * 10_000 / ranks
        )
    };
    let threads = each(|rank, _, mpi| {
        block(&format!("NODE {rank};CONTEXT 0;THREAD 0:"), 1, mpi)
            + &format!(
                "{rule}\n\nUSER EVENTS Profile :NODE {rank}, CONTEXT 0, THREAD 0\n{rule}\n\
                 NumSamples MaxValue MinValue MeanValue Std. Dev. Event Name\n{rule}\n\
                 2 64 64 64 0 Message size sent to node {}\n100 8192 8192 8192 0 Message size for all-to-all\n{rule}\n\n",
                (rank + 1) % 4
            )
    });
    threads + &block("FUNCTION SUMMARY (total):", 4, 14)
}

pub fn talp_processes(row: impl Fn(usize, &str, u64, u64) -> String) -> String {
    each(|rank, host, mpi| row(rank, host, (10 - mpi) * 1_000_000_000, mpi * 1_000_000_000))
}

/// As version 3.4 writes it where the locale has a decimal comma, and as 3.6 does.
pub fn talp_json() -> [String; 2] {
    let processes = talp_processes(|rank, host, useful, mpi| {
        format!(
            r#"{{"rank": {rank}, "hostname": "{host}", "elapsedTime": 10000000000, "usefulTime": {useful}, "mpiTime": {mpi}}},"#
        )
    });
    let processes = processes.trim_end_matches(',');
    [
        format!(
            r#"{{"popMetrics": [{{"name": "MPI Execution", "elapsedTime": 10000000000, "parallelEfficiency": 0,65,
"communicationEfficiency": 0,90, "loadBalance": 0,72, "lbIn": 0,89, "lbOut": 0,81}}],
"region": [{{"name": "MPI Execution", "process": [{processes}]}}]}}"#
        ),
        format!(
            r#"{{"dlbVersion": "3.6.0", "Application": {{"Global": {{"numCpus": 4, "numMpiRanks": 4, "numNodes": 2,
"elapsedTime": 10000000000, "usefulTime": 26000000000, "mpiTime": 14000000000, "parallelEfficiency": 0.65,
"mpiParallelEfficiency": 0.65, "mpiCommunicationEfficiency": 0.90, "mpiLoadBalance": 0.72, "mpiLoadBalanceIn": 0.89,
"mpiLoadBalanceOut": 0.81, "ompLoadBalance": -nan}}}}, "Process": {{"Global": [{processes}]}}}}"#
        ),
    ]
}

pub fn talp_text() -> String {
    let processes = talp_processes(|rank, host, useful, mpi| {
        format!(
            "######## Monitoring Region Summary ########\n### Name: Global\n### Process: 7{rank} ({host})\n### Rank: {rank}\n\
             ### Elapsed time: 10000000000 ns\n### Useful time: {useful} ns\n### Not useful MPI: {mpi} ns\n"
        )
    });
    let metrics = "######## Monitoring Region POP Metrics ########
### Name: Global
### Elapsed Time: 10000 ms
### Parallel efficiency: 0.65
###  - MPI Parallel efficiency: 0.65
###     - Communication efficiency: 0.90
###     - Load Balance: 0.72
###        - In: 0.89
###        - Out: 0.81
###  - OpenMP Parallel efficiency: 1.00
###     - Load Balance: 1.00
";
    (metrics.to_owned() + &processes).lines().map(|line| format!("DLB[alpha:70]: {line}\n")).collect()
}

/// A desk with the job in every form. The names that it gives are those with times for each rank.
pub fn desk() -> (Desk, [&'static str; 8]) {
    let desk = Desk::new();
    let [old_json, json] = talp_json();
    let rows = talp_processes(|rank, host, useful, mpi| {
        format!("Global,{rank},7,{host},\"{rank}\",10000000000,{useful},{mpi}\n")
    });
    let metrics = "Name,ElapsedTime,IPC,ParallelEfficiency,CommunicationEfficiency,LoadBalance,LbIn,LbOut\n\
                   Global,10000000000,1.5,0.65,0.90,0.72,0.89,0.81\n";
    for (name, text) in [
        ("ipm.xml", ipm_xml()),
        ("job.out", IPM_BANNER.to_owned()),
        ("index.html", IPM_PAGE.to_owned()),
        ("app.mpiP", mpip()),
        ("pprof.txt", pprof()),
        ("old.json", old_json),
        ("talp.json", json),
        ("talp.txt", talp_text()),
        ("csv/talp-pop.csv", metrics.to_owned()),
        (
            "csv/talp-process.csv",
            format!("Region,Rank,PID,Hostname,CpuSet,ElapsedTime,UsefulTime,MPITime\n{rows}"),
        ),
    ] {
        desk.write(name, text);
    }
    (0..4).for_each(|rank| desk.write(&format!("tau/profile.{rank}.0.0"), tau_file(rank, 0.5)));
    (desk, ["ipm.xml", "app.mpiP", "tau", "old.json", "talp.json", "talp.txt", "csv", "pprof.txt"])
}
