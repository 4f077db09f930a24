//! Files that give a host for each rank.

use std::path::Path;

use alltoallsim_traces::text::{self, Lines};
use alltoallsim_traces::{Error, HostName, Result, hostlist, limits, number};
use itertools::Itertools;

type Seat = (HostName, Option<u64>);

/// Reads hosts in rank order. An entry is a host list, `host*n`, `host:n` or `host slots=n`, and `#` starts a
/// comment. Slots that `ranks` ranks do not fill are left out. Lines of `rank r=host` may come in any order.
pub(super) fn read(path: &Path, ranks: usize) -> Result<Vec<Seat>> {
    let (mut seats, mut by_rank, mut has_slots) = (Vec::new(), Vec::new(), false);
    Lines::parse(path, |lines| {
        while lines.advance()? {
            let entry = lines.text().split('#').next().unwrap_or_default().trim().replace(['"', ';'], " ");
            let line = Some(lines.number());
            if let Some((rank, host)) = text::after(&entry, "rank ").and_then(|rest| rest.split_once('=')) {
                let host = host.split_whitespace().next().unwrap_or_default();
                by_rank.push((number::whole(rank.trim())?, (HostName::from(checked(host)?), line)));
                continue;
            }
            let (settings, names): (Vec<&str>, Vec<&str>) =
                entry.split_whitespace().partition(|word| word.contains('='));
            let slots = settings
                .iter()
                .find_map(|word| text::after(word, "slots="))
                .map(number::whole)
                .transpose()?;
            if let Some(unknown) = settings.iter().find(|word| !word.to_lowercase().contains("slots=")) {
                return Err(Error::new(
                    format!("`{}` is not understood", text::excerpt(unknown)),
                    "write `host slots=n`",
                ));
            }
            if names.iter().all(|name| name.trim_matches(',').is_empty()) {
                continue;
            }
            for item in hostlist::expand(&names.join(" "))? {
                let (name, count) = match item.split_once(['*', ':']) {
                    Some((name, count)) => (name, number::whole(count)?),
                    None => (&item[..], slots.unwrap_or(1)),
                };
                has_slots |= slots.is_some() || item.contains(':');
                limits::RANKS.check(count.saturating_add(seats.len() as u64))?;
                seats.extend(std::iter::repeat_n((HostName::from(checked(name)?), line), count as usize));
            }
        }
        Ok(())
    })?;
    if by_rank.is_empty() {
        seats.truncate(if has_slots { ranks } else { seats.len() });
        return Ok(seats);
    }
    let cure = "give each rank from 0 one line, as in `rank 0=node01 slot=0`";
    if let Some(stray) = seats.first() {
        return Err(Error::new("this line names no rank", cure).in_file(path).near_line(stray.1));
    }
    let in_order = by_rank.into_iter().sorted_by_key(|entry| entry.0).zip(0..);
    let seats = in_order.map(|((rank, seat), expected)| match rank.cmp(&expected) {
        std::cmp::Ordering::Equal => Ok(seat),
        std::cmp::Ordering::Less => {
            Err(Error::new(format!("rank {rank} is placed twice"), cure).near_line(seat.1))
        }
        std::cmp::Ordering::Greater => Err(Error::new(format!("rank {expected} is not placed"), cure)),
    });
    seats.try_collect().map_err(|error: Error| error.in_file(path))
}

/// Refuses what is more likely a rank, a count or stray text than a host.
fn checked(name: &str) -> Result<&str> {
    if number::digits(name).is_none() && name.starts_with(char::is_alphanumeric) {
        return Ok(name);
    }
    let cause = format!("`{}` is not a host's name", text::excerpt(name));
    Err(Error::new(cause, "write one host on each line, in rank order, with no other column"))
}
