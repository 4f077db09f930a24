//! The MPI library and its forced algorithms, from what rank 0 logged.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::RunBuilder;

pub(super) fn apply(settings: &BTreeMap<String, String>, run: &mut RunBuilder) {
    let get = |key: &str| settings.get(key).map(|value| value.trim().to_lowercase());
    let library = settings.get("library").and_then(|text| text.split([',', '\n']).next());
    run.info.mpi = library.map(|name| name.replace("Version:", "").split_whitespace().join(" "));
    if get("dynamic_rules_filename").or(get("MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE")).is_some() {
        return run.note("A file of rules chose the library's algorithms, so they are not recorded.");
    }
    let batch = get("MPIR_CVAR_ALLTOALL_THROTTLE")
        .or(get("MPICH_ALLTOALLV_THROTTLE"))
        .filter(|batch| batch.parse::<u32>().is_ok());
    let is_mpich = library.is_some_and(|name| name.contains("MPICH"));
    let mut unknown = |call: &str, name: &str| {
        run.note(format!("The {call} algorithm `{name}` was forced. Its schedule is not modelled."));
        None
    };
    let alltoallv = match get("alltoallv_algorithm")
        .or(get("MPIR_CVAR_ALLTOALLV_INTRA_ALGORITHM").filter(|_| is_mpich))
        .as_deref()
    {
        Some("1") => Some("linear".to_owned()),
        Some("2") => Some("pairwise".to_owned()),
        None | Some("0" | "auto" | "scattered") => Some(
            batch.filter(|_| is_mpich).map_or("default".to_owned(), |batch| format!("scattered:{batch}")),
        ),
        Some(other) => unknown("alltoallv", other),
    };
    let alltoall = match get("alltoall_algorithm")
        .or(get("MPIR_CVAR_ALLTOALL_INTRA_ALGORITHM").filter(|_| is_mpich))
        .as_deref()
    {
        None | Some("0" | "auto") => None,
        Some("1" | "4" | "5") => Some("linear".to_owned()),
        Some("2" | "pairwise") => Some("pairwise".to_owned()),
        Some("3" | "brucks") => Some("bruck".to_owned()),
        Some("scattered") => Some("scattered".to_owned()),
        Some(other) => unknown("alltoall", other),
    };
    (run.info.algorithm, run.info.alltoall_algorithm) = (alltoallv, alltoall);
}
