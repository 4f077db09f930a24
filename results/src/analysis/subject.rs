//! What the tables are made from.

use alltoallsim_traces::profile::Efficiency;
use alltoallsim_traces::{Profile, Result, Run};

use super::census::Census;
use crate::table::Table;

/// What is analysed. A run has totals like a profile's, and its calls besides.
pub(super) struct Subject<'a> {
    pub profile: &'a Profile,
    pub census: Option<Census<'a>>,
    pub efficiencies: Vec<Efficiency>,
}

impl Subject<'_> {
    pub fn on_run(&self, make: fn(&Census) -> Table) -> Result<Table> {
        Ok(self.census.as_ref().map(make).unwrap_or_default())
    }

    pub fn run_rows(&self, count: fn(&Run) -> u64) -> u64 {
        self.census.as_ref().map_or(0, |census| count(census.run))
    }
}
