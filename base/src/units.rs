//! Time, size and rate, and how people write them.

use std::fmt;
use std::ops::{Add, AddAssign, Sub};
use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::{Error, Result, number, suggestion};

const PER_SECOND: u64 = 1_000_000_000_000;

/// A length of time, in picoseconds. Sums saturate.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr,
)]
pub struct Span(pub u64);

/// An instant, in picoseconds from the start of the trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub u64);

/// An amount of data.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr,
)]
pub struct Bytes(pub u64);

/// Bytes per second.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, SerializeDisplay, DeserializeFromStr)]
pub struct Rate(pub f64);

impl Span {
    /// No time.
    pub const ZERO: Self = Self(0);
    /// The longest trace: 100 days.
    pub const LONGEST: Self = Self(100 * 86_400 * PER_SECOND);

    /// The nearest span to `seconds`. A negative number gives zero.
    #[inline]
    pub fn from_seconds(seconds: f64) -> Self {
        Self((seconds * PER_SECOND as f64 + 0.5) as u64)
    }

    /// In seconds.
    #[inline]
    pub fn seconds(self) -> f64 {
        self.0 as f64 / PER_SECOND as f64
    }

    /// This span times `factor`. A factor of one changes nothing, however long the span.
    #[inline]
    #[must_use]
    pub fn scaled(self, factor: f64) -> Self {
        if factor == 1.0 { self } else { Self((self.0 as f64 * factor + 0.5) as u64) }
    }

    /// Reads a number of seconds with no unit. A plain decimal is read exactly, to the picosecond.
    pub fn parse_seconds(text: &str) -> Result<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
        let span = match (number::digits(whole), number::digits(fraction)) {
            (Some(whole), Some(part)) if fraction.len() <= 12 => Self(
                whole.saturating_mul(PER_SECOND).saturating_add(part * 10u64.pow(12 - fraction.len() as u32)),
            ),
            _ => Self::from_seconds(number::real(text)?),
        };
        span.within_limit(text)
    }

    fn within_limit(self, text: &str) -> Result<Self> {
        if self <= Self::LONGEST {
            return Ok(self);
        }
        Err(Error::new(
            format!("`{text}` is past the limit of 100 days"),
            "check the unit; a trace's times are seconds from its own start, not from 1970",
        ))
    }

    /// The exact number of seconds, with at least six decimals.
    pub fn decimal(self) -> impl fmt::Display {
        struct Decimal(u64);
        impl fmt::Display for Decimal {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let (mut part, mut width) = (self.0 % PER_SECOND, 12);
                while width > 6 && part % 1000 == 0 {
                    (part, width) = (part / 1000, width - 3);
                }
                write!(f, "{}.{part:0width$}", self.0 / PER_SECOND)
            }
        }
        Decimal(self.0)
    }
}

impl Time {
    /// The start of the trace.
    pub const START: Self = Self(0);
    /// Later than every event.
    pub const NEVER: Self = Self(u64::MAX);

    /// The time since the start of the trace.
    #[inline]
    pub fn elapsed(self) -> Span {
        Span(self.0)
    }
}

impl Rate {
    /// No limit.
    pub const UNLIMITED: Self = Self(f64::INFINITY);

    /// How long `bytes` take at this rate.
    #[inline]
    pub fn time_for(self, bytes: Bytes) -> Span {
        Span::from_seconds(bytes.0 as f64 / self.0)
    }

    /// In bytes per picosecond, the unit that goes with [`Span`].
    #[inline]
    pub fn per_picosecond(self) -> f64 {
        self.0 / PER_SECOND as f64
    }
}

macro_rules! saturating {
    ($($left:ident $trait:ident $method:ident $with:ident $right:ident => $out:ident;)*) => {$(
        impl $trait<$right> for $left {
            type Output = $out;
            #[inline]
            fn $method(self, other: $right) -> $out {
                $out(self.0.$with(other.0))
            }
        }
    )*};
}
saturating! {
    Span Add add saturating_add Span => Span;
    Span Sub sub saturating_sub Span => Span;
    Time Add add saturating_add Span => Time;
    Time Sub sub saturating_sub Span => Time;
    Time Sub sub saturating_sub Time => Span;
    Bytes Add add saturating_add Bytes => Bytes;
}

impl AddAssign<Span> for Time {
    #[inline]
    fn add_assign(&mut self, span: Span) {
        *self = *self + span;
    }
}

impl AddAssign for Span {
    #[inline]
    fn add_assign(&mut self, span: Span) {
        *self = *self + span;
    }
}

impl std::iter::Sum for Span {
    fn sum<I: Iterator<Item = Self>>(spans: I) -> Self {
        spans.fold(Self::ZERO, Add::add)
    }
}

impl std::iter::Sum for Bytes {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self(0), Add::add)
    }
}

/// Splits `1.5e3 ms` into its number and its unit.
fn quantity(text: &str) -> Result<(f64, &str)> {
    let text = text.trim();
    let end = text.rfind(|c: char| c.is_ascii_digit() || c == '.').map_or(0, |last| last + 1);
    Ok((number::real(if end == 0 { text } else { &text[..end] })?, text[end..].trim()))
}

fn bad_unit(text: &str, unit: &str, known: &[&str]) -> Error {
    let cause = if unit.is_empty() { "has no unit" } else { "has an unknown unit" };
    Error::new(format!("`{text}` {cause}"), suggestion(unit, known))
}

/// Bytes per unit, for units such as `kB`, `MiB` and `Gbit`. `B` is a byte and `b` a bit.
fn data_unit(unit: &str) -> Option<f64> {
    let lower = unit.to_ascii_lowercase();
    let word = ["bytes", "byte", "bits", "bit", "b"].into_iter().find(|word| lower.ends_with(word))?;
    let bytes = if word.starts_with("by") || (word == "b" && unit.ends_with('B')) { 1.0 } else { 0.125 };
    let prefix = &lower[..lower.len() - word.len()];
    let (letter, base) = prefix.strip_suffix('i').map_or((prefix, 1000f64), |letter| (letter, 1024.0));
    Some(bytes * base.powi(["", "k", "m", "g", "t", "p"].iter().position(|&known| known == letter)? as i32))
}

/// Writes `value` in the largest of `units` that it reaches, to six significant digits.
fn write_in(f: &mut fmt::Formatter<'_>, value: f64, units: &[(f64, &str)]) -> fmt::Result {
    let (size, name) = units.iter().rev().find(|unit| value >= unit.0).unwrap_or(&units[0]);
    write!(f, "{} {name}", number::rounded(value / size, 6))
}

impl FromStr for Span {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (value, unit) = quantity(text)?;
        let seconds = match unit.to_lowercase().as_str() {
            "" if value == 0.0 => 0.0,
            "ps" => 1e-12,
            "ns" | "nsec" => 1e-9,
            "us" | "µs" | "μs" | "usec" => 1e-6,
            "ms" | "msec" => 1e-3,
            "s" | "sec" => 1.0,
            "m" | "min" => 60.0,
            "h" => 3600.0,
            _ => return Err(bad_unit(text, unit, &["ns", "us", "ms", "s", "min", "h"])),
        };
        Self::from_seconds(value * seconds).within_limit(text)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_in(f, self.0 as f64, &[(1e3, "ns"), (1e6, "us"), (1e9, "ms"), (1e12, "s")])
    }
}

impl FromStr for Bytes {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (value, unit) = quantity(text)?;
        let size = if unit.is_empty() { Some(1.0) } else { data_unit(unit).filter(|_| !unit.ends_with('b')) };
        let size = size.ok_or_else(|| bad_unit(text, unit, &["B", "kB", "KiB", "MB", "MiB", "GB", "GiB"]))?;
        Ok(Self((value * size).round() as u64))
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match [(20, "MiB"), (10, "KiB")].iter().find(|unit| self.0 > 0 && self.0.trailing_zeros() >= unit.0) {
            Some((shift, name)) => write!(f, "{} {name}", self.0 >> shift),
            None => write!(f, "{} B", self.0),
        }
    }
}

impl FromStr for Rate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.trim().eq_ignore_ascii_case("unlimited") {
            return Ok(Self::UNLIMITED);
        }
        let (value, unit) = quantity(text)?;
        let size = ["/s", "/S", "ps", "/sec"].iter().find_map(|per| data_unit(unit.strip_suffix(per)?));
        let size =
            size.ok_or_else(|| bad_unit(text, unit, &["Mbit/s", "Gbit/s", "MB/s", "GB/s", "GiB/s"]))?;
        if value * size < 1.0 {
            return Err(Error::new(format!("`{text}` is under one byte a second"), "give a larger rate"));
        }
        Ok(Self(value * size))
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_infinite() {
            return f.write_str("unlimited");
        }
        write_in(f, self.0, &[(1.0, "B/s"), (1e3, "kB/s"), (1e6, "MB/s"), (1e9, "GB/s")])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_read_as_people_and_simgrid_write_them() {
        for (text, rate) in
            [("100 Gbit/s", 12.5e9), ("100Gbps", 12.5e9), ("125MBps", 125e6), ("2 KiB/s", 2048.0)]
        {
            assert_eq!(text.parse::<Rate>().unwrap(), Rate(rate), "{text}");
        }
        assert_eq!("1.2 us".parse::<Span>().unwrap(), Span(1_200_000));
        assert_eq!("1e-3s".parse::<Span>().unwrap(), Span(1_000_000_000));
        assert_eq!("64 KiB".parse::<Bytes>().unwrap(), Bytes(65_536));
    }

    #[test]
    fn a_bare_or_senseless_quantity_is_refused() {
        assert!("40".parse::<Span>().unwrap_err().to_string().contains("has no unit"));
        assert!("-1ms".parse::<Span>().unwrap_err().to_string().contains("negative"));
        assert!("0 GB/s".parse::<Rate>().is_err());
        assert!("100 Gbit".parse::<Rate>().unwrap_err().to_string().contains("Gbit/s"));
        assert!("64 kb".parse::<Bytes>().is_err());
    }

    #[test]
    fn seconds_survive_writing_to_the_picosecond() {
        for span in [Span(0), Span(1), Span(2_517_000_000), Span(Span::LONGEST.0 - 1)] {
            assert_eq!(Span::parse_seconds(&span.decimal().to_string()).unwrap(), span);
        }
    }
}
