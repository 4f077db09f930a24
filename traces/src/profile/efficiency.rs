//! The POP efficiencies of a job or of one region of it.

use serde::Serialize;

/// Efficiencies from 0 to 1. Useful time is time outside MPI.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Efficiency {
    /// The region. The whole job has the tool's name for it.
    pub region: String,
    /// Its length.
    pub elapsed_s: Option<f64>,
    /// Useful time, summed over CPUs.
    pub useful_s: Option<f64>,
    /// Useful time over all time.
    pub parallel: Option<f64>,
    /// MPI's part of that, where threads or devices have a part too.
    pub mpi_parallel: Option<f64>,
    /// The mean useful time over the greatest.
    pub load_balance: Option<f64>,
    /// The part of it that is lost within hosts.
    pub load_balance_in: Option<f64>,
    /// The part that is lost between hosts.
    pub load_balance_out: Option<f64>,
    /// The greatest useful time over the elapsed time.
    pub communication: Option<f64>,
    /// The part of it that an ideal network would lose too.
    pub serialisation: Option<f64>,
    /// The part that it would not.
    pub transfer: Option<f64>,
    /// Instructions per cycle.
    pub ipc: Option<f64>,
    /// The efficiencies of OpenMP and of devices, by name.
    #[serde(skip)]
    pub others: Vec<(&'static str, f64)>,
    /// The parallel efficiency that the source's own times give, where it prints one as well.
    #[serde(skip)]
    pub parallel_by_times: Option<f64>,
    /// How these numbers contradict each other.
    pub contradictions: Vec<String>,
}
