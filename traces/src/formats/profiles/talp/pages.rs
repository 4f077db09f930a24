//! The table of a TALP-Pages report, as a page or as text copied from one.

use std::path::Path;

use itertools::Itertools;

use super::{NANOSECOND, Record, Records};
use crate::formats::profiles::common::CUT_OFF;
use crate::formats::profiles::markup;
use crate::formats::profiles::words::{self, is_number, line_of, misfit, pattern, rows, value};
use crate::formats::source::ReadOptions;
use crate::{Profile, Result};

const COLUMN: &str = "(Average IPC|Parallel Efficiency|Communication Efficiency|Load Balance|LB In|LB Out)";

pub(crate) fn read(path: &Path, _: &ReadOptions, profile: &mut Profile) -> Result<()> {
    let text = &markup::visible(&words::read(path)?);
    let Some(header) = pattern(&format!(r"Elapsed Time \[s\]( {COLUMN})+")).find(text) else { return Ok(()) };
    let columns = pattern(COLUMN).find_iter(header.as_str()).map(|column| column.as_str()).collect_vec();
    let table = rows(&text[header.end()..], |word| is_number(&word.replacen(',', ".", 1))).collect_vec();
    let mut records = Records::default();
    for (at, row) in table.iter().enumerate() {
        // A region's name can end in a number.
        let Some(own) = row.values.len().checked_sub(1 + columns.len()) else {
            if row.values.len() < 2 && row.name.len() > 2 {
                break;
            } else if at + 1 < table.len() {
                return Err(misfit(row).on_line(line_of(text, row.label())));
            }
            profile.warn(CUT_OFF);
            break;
        };
        let (in_name, values) = row.values.split_at(own);
        let mut record = Record::default();
        record.set("name", &row.name.iter().chain(in_name).join(" "));
        let seconds = value(&values[0].replacen(',', ".", 1));
        record.set(
            "elapsedtime",
            &seconds.map(|seconds| (seconds / NANOSECOND).to_string()).unwrap_or_default(),
        );
        columns.iter().zip(&values[1..]).for_each(|(column, value)| record.set(column, value));
        records.regions.push(record);
    }
    records.add_to(profile)
}
