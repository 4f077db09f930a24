//! The banner that IPM prints in a job's output.

use std::path::Path;

use itertools::Itertools;
use regex_lite::Regex;

use crate::formats::profiles::common::CUT_OFF;
use crate::formats::profiles::words::{Row, for_each_line, is_number, misfit, pattern, value};
use crate::formats::source::ReadOptions;
use crate::profile::{PerRank, Spread};
use crate::text::{after, counted};
use crate::{Profile, Result};

/// The part of a block that a line is in.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Summary,
    Statistics,
    Calls,
    /// After a line of `#`.
    Closed,
}

struct Reader<'a> {
    profile: &'a mut Profile,
    /// The label of a second item on a line of the summary.
    second_label: Regex,
    part: Part,
    region: Option<String>,
    /// `%wall` or `#calls`, over the rows that stand under it.
    heading: Option<String>,
}

fn version(line: &str) -> Option<&str> {
    let start = line.find("##IPM").or_else(|| line.find("##ipm"))?;
    Some(line[start + "##IPM".len()..].trim_matches(['#', 'v', 'V', ' ']))
}

pub(crate) fn read(path: &Path, _: &ReadOptions, profile: &mut Profile) -> Result<()> {
    let second_label = pattern(r" (host|mpi_tasks|wallclock|%comm|%i/o|%omp|gflop/sec)\s*:");
    let mut reader = Reader { profile, second_label, part: Part::Summary, region: None, heading: None };
    let (mut banners, mut reading) = (0, false);
    for_each_line(path, |whole, is_ended| {
        // A launcher may put a rank or a time in front of each line.
        let Some((_, line)) = whole.split_once('#') else { return Ok(()) };
        if let Some(version) = version(whole) {
            (banners, reading) = (banners + 1, banners == 0);
            reader.profile.describe("version", version);
        } else if reading && (is_ended || line.ends_with('#')) {
            reading = reader.take(line.trim())?;
        }
        Ok(())
    })?;
    if reader.part != Part::Closed {
        profile.warn(CUT_OFF);
    } else if !profile.calls.is_empty() {
        profile.lists_all_calls = true;
        if profile.job.get("version").is_some_and(|version| version.starts_with('0')) {
            profile.note("This banner leaves out the calls that took little of the time.");
        }
    } else {
        profile.note("The banner lists no calls. IPM prints them with IPM_REPORT=full.");
    }
    if banners > 1 {
        profile.warn(format!(
            "The file holds {}, and only the first is read. Put each in a file of its own.",
            counted(banners, "banner")
        ));
    }
    profile.counters.retain(|_, quantity| quantity.stated.max != Some(0.0));
    Ok(())
}

impl Reader<'_> {
    /// Takes in a line without its first `#`. False once the banner is over.
    fn take(&mut self, line: &str) -> Result<bool> {
        if let Some(name) = after(line, "region").and_then(|rest| rest.strip_prefix(':')) {
            let name = name.split("[ntasks]").next().unwrap_or(name);
            // The region `*` is the whole job.
            let name = Some(name.trim().trim_matches('\'')).filter(|&name| name != "*");
            (self.part, self.region) = (Part::Statistics, name.map(str::to_owned));
            self.heading = None;
        } else if line.is_empty() {
        } else if line.bytes().all(|byte| byte == b'#') {
            self.part = Part::Closed;
        } else if self.part == Part::Closed {
            return Ok(false);
        } else if line.contains("[total]") {
            self.part = Part::Statistics;
        } else if line.contains("[time]") {
            self.part = Part::Calls;
        } else if self.part == Part::Summary {
            let (first, second) =
                line.split_at(self.second_label.find(line).map_or(line.len(), |at| at.start()));
            for (label, value) in [first, second].iter().filter_map(|item| item.split_once(':')) {
                super::summary_item(&label.trim().to_lowercase(), value, self.profile)?;
            }
        } else {
            let mut name = line.split_whitespace().filter(|word| *word != ":").collect_vec();
            let values =
                name.split_off(name.iter().rposition(|word| !is_number(word)).map_or(0, |last| last + 1));
            self.row(&Row { name, values })?;
        }
        Ok(true)
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        let name = row.name.join(" ").trim_end_matches(':').to_owned();
        let values = row.values.iter().map(|word| value(word)).collect_vec();
        match (self.part, &values[..]) {
            (Part::Calls, &[time, calls, _] | &[time, calls, _, _]) => {
                let timer = match &self.region {
                    Some(region) => self.profile.region_calls.entry((name, region.clone())).or_default(),
                    None if name.starts_with("MPI_") => self.profile.calls.entry(name).or_default(),
                    None => self.profile.functions.entry(name).or_default(),
                };
                (timer.time.stated.total, timer.calls.stated.total) = (time, calls);
            }
            (Part::Statistics, []) => self.heading = Some(name).filter(|name| name.starts_with(['%', '#'])),
            (Part::Statistics, &[.., mean, min, max]) if values.len() <= 4 => {
                let total = values[0].filter(|_| values.len() == 4);
                if let Some(quantity) = self.quantity(&name) {
                    let max = max.or(quantity.stated.max);
                    quantity.stated = Spread { total, mean, min, max, ..Spread::default() };
                }
            }
            (_, []) => {}
            _ => return Err(misfit(row)),
        }
        Ok(())
    }

    /// Where a row of statistics goes.
    fn quantity(&mut self, name: &str) -> Option<&mut PerRank> {
        self.heading.take_if(|_| !["MPI", "OMP", "I/O", "CUDA", "CUBLAS", "CUFFT"].contains(&name));
        let name = self.heading.as_ref().map_or(name.to_owned(), |heading| format!("{heading} {name}"));
        let profile = &mut *self.profile;
        Some(match (name.to_lowercase().as_str(), self.region.clone()) {
            ("wallclock", None) => &mut profile.wall,
            ("mpi", None) => &mut profile.mpi,
            (_, None) => profile.counters.entry(name).or_default(),
            ("wallclock", Some(region)) => &mut profile.regions.entry(region).or_default().time,
            ("mpi", Some(region)) => &mut profile.regions.entry(region).or_default().mpi,
            ("entries", Some(region)) => &mut profile.regions.entry(region).or_default().calls,
            (_, Some(_)) => return None,
        })
    }
}
