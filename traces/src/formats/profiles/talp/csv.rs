//! TALP's CSV: a row for each region, or for each process in each region.

use std::path::{Path, PathBuf};

use super::{ALIASES, COUNTERS, OTHER_EFFICIENCIES, OTHER_TIMES, Record, Records};
use crate::formats::profiles::common::CUT_OFF;
use crate::formats::source::ReadOptions;
use crate::table::Table;
use crate::{Profile, Result, text};

/// The columns that no other list of keys holds.
const COLUMNS: [&str; 8] = [
    "rank",
    "hostname",
    "cpuset",
    "nummeasurements",
    "numgpus",
    "elapsedtime",
    "elapseduseful",
    "parallelefficiency",
];

/// The files that TALP writes for one job when it is asked for several summaries, if this is one of them.
pub(crate) fn family(path: &Path) -> Vec<PathBuf> {
    const ENDINGS: [&str; 2] = ["-pop.csv", "-process.csv"];
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match ENDINGS.iter().find_map(|ending| name.strip_suffix(ending)) {
        Some(stem) => ENDINGS
            .iter()
            .map(|ending| path.with_file_name(format!("{stem}{ending}")))
            .filter(|path| crate::text::exists(path))
            .collect(),
        None => vec![path.to_owned()],
    }
}

pub(crate) fn read(path: &Path, _: &ReadOptions, profile: &mut Profile) -> Result<()> {
    let mut records = Records::default();
    for path in family(path) {
        let (mut table, _) = Table::open(&path, ["elapsedtime"])?;
        let pairs = ALIASES.iter().flat_map(|alias| [alias.0, alias.1]);
        let named = OTHER_EFFICIENCIES.iter().chain(&COUNTERS).map(|key| key.0);
        let mut columns = Vec::new();
        for key in pairs.chain(named).chain(OTHER_TIMES).chain(COLUMNS).chain(["mpiparallelefficiency"]) {
            columns.extend(table.optional(key)?.map(|field| (key, field)));
        }
        let is_by_process = table.optional("rank")?.is_some();
        let text = text::read(&path)?;
        let unended_line = (!text.ends_with('\n')).then(|| text.lines().count() as u64);
        loop {
            match table.advance() {
                Ok(true) => {}
                Ok(false) => break,
                Err(_) if unended_line == Some(table.line()) => {
                    profile.warn(CUT_OFF);
                    break;
                }
                Err(error) => return Err(error),
            }
            let mut record = Record::default();
            columns.iter().for_each(|&(key, field)| record.set(key, table.text(field)));
            record.check().map_err(|error| table.locate(error))?;
            if is_by_process { &mut records.processes } else { &mut records.regions }.push(record);
        }
    }
    records.add_to(profile)
}
