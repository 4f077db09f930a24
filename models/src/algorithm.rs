//! The names that `--algorithm` takes, and the schedule that each gives a call.

use std::fmt;
use std::sync::Arc;

use alltoallsim_traces::{Bytes, Error, Op, Result, suggestion};

use crate::Library;
use crate::library::MPICH_BATCH;
use crate::schedule::{Bruck, Empties, Linear, Pairwise, RotatedLinear, Scattered, Schedule, XorPairwise};

struct Entry {
    name: &'static str,
    /// The value of `name:N` when none is given, for an algorithm that takes one.
    parameter: Option<usize>,
    make: fn(Library, usize) -> Arc<dyn Schedule>,
}

const ENTRIES: [Entry; 8] = [
    Entry { name: "linear", parameter: None, make: |mpi, _| Arc::new(Linear(mpi.linear_empties())) },
    Entry { name: "linear-dense", parameter: None, make: |_, _| Arc::new(Linear(Empties::Sent)) },
    Entry { name: "linear-sparse", parameter: None, make: |_, _| Arc::new(Linear(Empties::Skipped)) },
    Entry { name: "pairwise", parameter: None, make: |mpi, _| Arc::new(Pairwise(mpi.pairwise_empties())) },
    Entry { name: "pairwise-dense", parameter: None, make: |_, _| Arc::new(Pairwise(Empties::Sent)) },
    Entry { name: "pairwise-sparse", parameter: None, make: |_, _| Arc::new(Pairwise(Empties::Skipped)) },
    Entry { name: "xor-pairwise", parameter: None, make: |_, _| Arc::new(XorPairwise) },
    Entry { name: "scattered", parameter: Some(MPICH_BATCH), make: |_, batch| Arc::new(Scattered { batch }) },
];

const LIBRARY_NAMES: [&str; 6] =
    ["default", "openmpi-4.0", "openmpi-4.1", "openmpi-5", "mpich", "cray-mpich"];

/// The schedules of a scenario: one for alltoallv, or a library's own choice. Alltoall follows the
/// library unless the run forced it.
#[derive(Clone, Debug)]
pub struct Algorithm {
    name: String,
    library: Library,
    alltoallv: Option<Arc<dyn Schedule>>,
    alltoall: Option<&'static dyn Schedule>,
}

impl Algorithm {
    /// The algorithm with this name, in `library` unless the name is another library's.
    pub fn named(name: &str, library: Library) -> Result<Self> {
        let name = name.trim().to_lowercase().replace('_', "-");
        let (base, parameter) =
            name.split_once(':').map_or((&name[..], None), |(base, value)| (base, Some(value)));
        let base = if base == "basic-linear" { "linear" } else { base };
        if let Some(entry) = ENTRIES.iter().find(|entry| entry.name == base) {
            let parameter = match (parameter, entry.parameter) {
                (None, usual) => usual.unwrap_or(0),
                (Some(given), Some(usual)) => given.parse().map_err(|_| {
                    Error::new(
                        format!("`{given}` is not a whole number"),
                        format!("write it as in {base}:{usual}"),
                    )
                })?,
                (Some(_), None) => {
                    return Err(Error::new(format!("`{base}` takes no number"), "leave it out"));
                }
            };
            return Ok(Self::custom(name.clone(), (entry.make)(library, parameter), library));
        }
        let library = if name == "default" { Some(library) } else { Library::recognise(&name) };
        let unknown =
            || Error::new(format!("there is no algorithm `{name}`"), suggestion(&name, Self::names()));
        Ok(Self { library: library.ok_or_else(unknown)?, name, alltoallv: None, alltoall: None })
    }

    /// Any schedule for alltoallv.
    pub fn custom(name: String, schedule: Arc<dyn Schedule>, library: Library) -> Self {
        Self { name, library, alltoallv: Some(schedule), alltoall: None }
    }

    /// The same, with alltoall forced to `linear`, `pairwise`, `bruck` or `scattered`.
    pub fn with_alltoall(self, name: &str) -> Result<Self> {
        let known: [(&str, &dyn Schedule); 4] = [
            ("linear", &RotatedLinear),
            ("pairwise", &Pairwise(Empties::Sent)),
            ("bruck", &Bruck),
            ("scattered", &Scattered { batch: MPICH_BATCH }),
        ];
        let unknown = || {
            Error::new(
                format!("there is no alltoall algorithm `{name}`"),
                suggestion(name, known.map(|entry| entry.0)),
            )
        };
        let found = known.iter().find(|entry| entry.0.eq_ignore_ascii_case(name)).ok_or_else(unknown)?;
        Ok(Self { alltoall: Some(found.1), ..self })
    }

    /// The names that [`named`](Self::named) knows.
    pub fn names() -> impl Iterator<Item = &'static str> {
        ENTRIES.iter().map(|entry| entry.name).chain(LIBRARY_NAMES)
    }

    /// The library whose version and defaults it follows.
    pub fn library(&self) -> Library {
        self.library
    }

    /// The name of the schedule of an alltoallv with so many members.
    pub fn chosen(&self, members: usize) -> &str {
        if self.alltoallv.is_some() { &self.name } else { self.library.alltoallv(members).0 }
    }

    /// Whether both give an alltoallv of so many members the same schedule.
    pub fn acts_as(&self, other: &Self, members: usize) -> bool {
        let [own, other] =
            [self, other].map(|each| format!("{:?}", each.schedule(Op::Alltoallv, members, Bytes(0))));
        own == other
    }

    /// The schedule of a call that has so many members and bytes in all.
    pub fn schedule(&self, op: Op, members: usize, total: Bytes) -> &dyn Schedule {
        match op {
            Op::Alltoallv => self.alltoallv.as_deref().unwrap_or_else(|| self.library.alltoallv(members).1),
            Op::Alltoall => {
                let block = Bytes(total.0.div_ceil((members * members) as u64));
                self.alltoall.filter(|_| block.0 > 0).unwrap_or_else(|| self.library.alltoall(members, block))
            }
            Op::Send | Op::Allreduce | Op::Barrier => &Linear(Empties::Skipped),
        }
    }
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
