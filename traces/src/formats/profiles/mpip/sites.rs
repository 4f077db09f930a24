//! mpiP's call sites, which several of its tables describe, and the calls that they add up to.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Report;
use crate::formats::profiles::common::rank;
use crate::formats::profiles::words::{self, Row, misfit, required};
use crate::profile::{Event, PerRank, Timer};
use crate::{Profile, Result, number};

const MILLISECOND: f64 = 1e-3;

#[derive(Default)]
struct Site {
    call: String,
    timer: Timer,
    sent: Event,
}

/// The sites by number.
#[derive(Default)]
pub(super) struct Sites {
    by_number: BTreeMap<u64, Site>,
    /// Whether the report has the list of them all.
    listed: bool,
}

impl Sites {
    pub(super) fn read(report: &Report) -> Result<Self> {
        let mut sites = Self::default();
        report.section("callsites").into_iter().for_each(|table| sites.list(table));
        report.each_row("callsite time statistics (all callsites", |row| sites.concise(row, MILLISECOND))?;
        report.each_row("callsite message sent statistics (all callsites", |row| sites.concise(row, 1.0))?;
        let counted = report
            .section("aggregate time")
            .is_some_and(|table| words::words(table).take(8).contains(&"Count"));
        report.each_row("aggregate time", |row| {
            if row.values.len() < 4 + usize::from(counted) {
                return Err(misfit(row));
            }
            let timer = &mut sites.of(row)?.timer;
            timer.time.stated.total.get_or_insert(required(row.values[1])? * MILLISECOND);
            timer.calls.stated.total = counted.then(|| required(row.values[4])).transpose()?;
            Ok(())
        })?;
        report.each_row("aggregate sent message size", |row| {
            let [_, calls, bytes, _, _] = row.values[..] else { return Err(misfit(row)) };
            let timer = &mut sites.of(row)?.timer;
            timer.calls.stated.total = Some(required(calls)?);
            timer.bytes.stated.total.get_or_insert(required(bytes)?);
            Ok(())
        })?;
        report.each_row("callsite time statistics (all,", |row| sites.times(row))?;
        report.each_row("callsite message sent statistics (all,", |row| sites.sizes(row))?;
        Ok(sites)
    }

    /// A row starts with a site's number and a depth. Then come a file, perhaps a line, a function, and at depth 0
    /// the call.
    fn list(&mut self, table: &str) {
        self.listed = true;
        let words = words::words(table).collect_vec();
        let number = |at: usize| words.get(at).copied().and_then(number::digits);
        let starts = (0..words.len())
            .filter(|&at| number(at).and(number(at + 1)).is_some() && number(at + 2).is_none());
        for (start, end) in starts.chain([words.len()]).tuple_windows() {
            let (Some(id), [file, rest @ ..]) = (number(start), &words[start + 2..end]) else { continue };
            let (site, mut rest) = (self.by_number.entry(id).or_default(), rest);
            if let (Some(0), [before @ .., call]) = (number(start + 1), rest) {
                (site.call, rest) = (format!("MPI_{call}"), before);
            }
            let frame = match rest {
                [line, function @ ..] if number::digits(line).is_some() => {
                    format!("{file}:{line} {}", function.join(" "))
                }
                function => format!("{file} {}", function.join(" ")),
            };
            let callee = if site.timer.place.is_empty() { "" } else { " < " };
            site.timer.place.extend([callee, frame.trim_end_matches("[unknown]").trim()]);
        }
    }

    fn of(&mut self, row: &Row) -> Result<&mut Site> {
        let site = self.by_number.entry(number::whole(row.values[0])?).or_default();
        site.call = format!("MPI_{}", row.label());
        Ok(site)
    }

    /// The spread of a site's time, in this unit, or of its bytes, over the ranks that reached it.
    fn concise(&mut self, row: &Row, unit: f64) -> Result<()> {
        let [_, tasks, max, mean, _, max_rank, _] = row.numbers().ok_or_else(|| misfit(row))?;
        let timer = &mut self.of(row)?.timer;
        let stated = if unit == MILLISECOND { &mut timer.time.stated } else { &mut timer.bytes.stated };
        (stated.total, stated.max) = (Some(tasks * mean * unit), Some(max * unit));
        stated.max_rank = Some(rank(max_rank as u64)?);
        Ok(())
    }

    fn times(&mut self, row: &Row) -> Result<()> {
        let [_, task, calls, max, mean, min, _, _] = row.values[..] else { return Err(misfit(row)) };
        let (timer, calls) = (&mut self.of(row)?.timer, required(calls)?);
        let time = calls * required(mean)? * MILLISECOND;
        timer.one_call.add(required(min)? * MILLISECOND, required(max)? * MILLISECOND);
        if task == "*" {
            timer.calls.stated.total = Some(calls);
            timer.time.stated.total.get_or_insert(time);
        } else {
            let rank = rank(number::whole(task)?)?;
            timer.calls.add(rank, calls);
            timer.time.add(rank, time);
        }
        Ok(())
    }

    fn sizes(&mut self, row: &Row) -> Result<()> {
        let [_, task, calls, max, _, min, sum] = row.values[..] else { return Err(misfit(row)) };
        let (site, sum) = (self.of(row)?, required(sum)?);
        site.sent.one.add(required(min)?, required(max)?);
        if task == "*" {
            site.timer.bytes.stated.total = Some(sum);
            (site.sent.samples.stated.total, site.sent.sum.stated.total) =
                (Some(required(calls)?), Some(sum));
        } else {
            site.timer.bytes.add(rank(number::whole(task)?)?, sum);
        }
        Ok(())
    }

    /// Adds the sites, and their sums by call: one source line can have another number on each rank.
    pub(super) fn add_to(self, profile: &mut Profile, is_whole: bool) {
        let sites = self.by_number.into_iter().filter(|(_, site)| !site.call.is_empty()).collect_vec();
        for (call, sites) in sites
            .iter()
            .map(|(_, site)| site)
            .into_group_map_by(|site| &site.call)
            .into_iter()
            .sorted_by_key(|group| group.0)
        {
            let sum = |part: fn(&Timer) -> &PerRank| {
                let mut sum = PerRank::default();
                for quantity in sites.iter().map(|site| part(&site.timer)) {
                    quantity.by_rank().iter().for_each(|&(rank, value)| sum.add(rank, value));
                    quantity.total().into_iter().for_each(|total| sum.add_to_total(total));
                }
                sum
            };
            let mut timer =
                Timer { time: sum(|site| &site.time), bytes: sum(|site| &site.bytes), ..Timer::default() };
            if sites.iter().all(|site| site.timer.calls.total().is_some()) {
                timer.calls = sum(|site| &site.calls);
            }
            if sites.iter().any(|site| site.timer.time.total().is_none()) {
                profile.note("The report gives no figures for some call sites, so a call's time and bytes cover only the others.");
            }
            sites.iter().for_each(|site| timer.one_call.merge(site.timer.one_call));
            profile.calls.insert(call.clone(), timer);
        }
        profile.lists_all_calls = self.listed && is_whole;
        for (number, site) in sites {
            if site.sent.samples.total().is_some() {
                profile.events.insert(format!("Message size for {} at site {number}", site.call), site.sent);
            }
            profile.sites.insert((site.call, number.to_string()), site.timer);
        }
    }
}
