//! The summaries that TALP prints, in a job's output or in a file of their own.

use std::path::Path;

use super::{NANOSECOND, Record, Records, plain};
use crate::formats::profiles::common::CUT_OFF;
use crate::formats::profiles::words::{for_each_line, required};
use crate::formats::source::ReadOptions;
use crate::{Error, Profile, Result};

/// One block, while it is read.
struct Block {
    title: String,
    record: Record,
    /// `mpi`, `omp` or `gpu`: whose `Load Balance` a line means.
    parent: &'static str,
}

impl Block {
    fn take(&mut self, line: &str) -> Result<()> {
        let Some((label, value)) = line.split_once(':') else {
            self.parent = if line.ends_with("Device") { "gpu" } else { self.parent };
            return Ok(());
        };
        let (label, value) = (plain(label), value.trim());
        if label.starts_with("openmp") {
            self.parent = "omp";
        }
        let own = label.trim_start_matches("openmp");
        let key = match (self.parent, own) {
            (_, "process") => {
                self.record.set("hostname", value.split(['(', ')']).nth(1).unwrap_or_default());
                return Ok(());
            }
            ("mpi", "in" | "out") => format!("lb{own}"),
            ("omp" | "gpu", _) if !own.starts_with("device") => format!("{}{own}", self.parent),
            _ => label,
        };
        match value
            .split_once(' ')
            .filter(|_| (key.contains("time") || key.contains("useful")) && !key.starts_with("average"))
        {
            Some((number, unit)) if key != "timestamp" => {
                let nanoseconds =
                    required(&number.replacen(',', ".", 1))? * seconds_in(unit.trim())? / NANOSECOND;
                self.record.set(&key, &nanoseconds.to_string());
            }
            _ => self.record.set(&key, value),
        }
        self.record.check()
    }

    fn add_to(self, records: &mut Records) {
        match self.title.as_str() {
            "popmetrics" | "appsummary" => records.regions.push(self.record),
            "poprawdata" => records.add_raw(self.record),
            "summary" => records.processes.push(self.record),
            "talpcommondata" => records.job = self.record,
            _ => {}
        }
    }
}

fn seconds_in(unit: &str) -> Result<f64> {
    let known = [("ns", 1e-9), ("us", 1e-6), ("ms", 1e-3), ("s", 1.0), ("seconds", 1.0)];
    let found = known.iter().find(|known| known.0.eq_ignore_ascii_case(unit)).map(|known| known.1);
    found.ok_or_else(|| {
        Error::new(format!("`{}` is not a unit of time", crate::text::excerpt(unit)), "use ns, us, ms or s")
    })
}

pub(crate) fn read(path: &Path, _: &ReadOptions, profile: &mut Profile) -> Result<()> {
    // Several processes can print at once, so each has its own open block.
    let mut open = indexmap::IndexMap::<String, Block>::new();
    let mut records = Records::default();
    for_each_line(path, |whole, is_ended| {
        let Some((before, line)) = whole.split_once("###") else { return Ok(()) };
        let writer = before.rsplit_once("DLB").map_or("", |parts| parts.1);
        if line.starts_with('#') {
            let title = plain(line).trim_start_matches("monitoringregion").to_owned();
            let block = Block { title, record: Record::default(), parent: "mpi" };
            open.insert(writer.to_owned(), block).into_iter().for_each(|block| block.add_to(&mut records));
        } else if let Some(block) = open.get_mut(writer) {
            let taken = block.take(line.trim());
            if taken.is_ok() || is_ended {
                return taken;
            }
            profile.warn(CUT_OFF);
            block.record.0.pop();
        }
        Ok(())
    })?;
    let lacks_its_end = |block: &Block| {
        let has = |key| block.record.0.contains_key(key);
        has("mpicommunicationefficiency") && !has("mpiloadbalanceout")
            || has("elapsedtime") && block.record.0.len() <= 2
            || block.title == "summary" && !block.record.0.keys().any(|key| key.contains("useful"))
    };
    if open.values().any(lacks_its_end) {
        profile.warn(CUT_OFF);
    }
    open.into_values().for_each(|block| block.add_to(&mut records));
    records.add_to(profile)
}
