//! The flags that say how a placement is written.

use std::path::Path;

use alltoallsim_models::Library;
use alltoallsim_models::placement::launcher::{Allocation, Format};
use alltoallsim_traces::{Draft, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};

#[derive(clap::Args)]
#[command(next_help_heading = "Launcher's file")]
pub struct LauncherFlags {
    /// For Open MPI (hostfile, rankfile), SLURM_HOSTFILE (slurm), MPICH (machinefile) or MPICH_RANK_ORDER (cray)
    /// [default: hosts, a name for each rank]
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(Format::NAMES).try_map(|name| name.parse::<Format>()))]
    format: Option<Format>,
    /// Number the hosts, so that the file fits any allocation. It is a rankfile, unless the format is cray
    #[arg(long, conflicts_with = "onto")]
    relative: bool,
    /// Put these hosts, in order, in place of the placement's own, as in "$SLURM_JOB_NODELIST"
    #[arg(long, value_name = "LIST")]
    onto: Option<String>,
}

impl LauncherFlags {
    pub fn format(&self) -> Format {
        self.format.unwrap_or(if self.relative { Format::Rankfile } else { Format::Hosts })
    }

    pub fn are_given(&self) -> bool {
        self.format.is_some() || self.relative || self.onto.is_some()
    }

    fn renamed(&self, allocation: Allocation) -> Result<Allocation> {
        match &self.onto {
            Some(list) => allocation.onto(list).map_err(|error| error.about("--onto")),
            None if self.relative => Ok(allocation.relative()),
            None => Ok(allocation),
        }
    }

    /// Refuses flags with which no placement could be written, and gives the most hosts that one may have.
    pub fn check(&self) -> Result<Option<usize>> {
        self.renamed(Allocation::new(vec!["host".into()], ["host"]))?.text(self.format())?;
        let hosts = self.onto.as_deref().map(alltoallsim_traces::hostlist::expand).transpose()?;
        Ok(hosts.map(|hosts| hosts.into_iter().collect::<std::collections::BTreeSet<_>>().len()))
    }

    /// Writes the file, and gives the lines that launch a job with it.
    pub fn write(
        &self,
        allocation: Allocation,
        draft: Draft,
        path: &Path,
        library: Library,
    ) -> Result<Vec<String>> {
        let allocation = self.renamed(allocation)?;
        draft.write(allocation.text(self.format())?)?;
        Ok(allocation.launch_lines(self.format(), path, library))
    }
}
