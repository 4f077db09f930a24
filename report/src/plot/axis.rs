//! Axes: their units, ranges and ticks.

use alltoallsim_traces::number::rounded;
use itertools::Itertools;
use serde::Serialize;

use super::clipped;
use super::font::text_width;
use crate::page;

/// The size of small text, in pixels.
pub(super) const SMALL: f64 = 11.5;

/// Values that span more than this factor go on a log scale.
const WIDE: f64 = 30.0;

/// What values count. They are always held in the base unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Unit {
    Seconds,
    Bytes,
    Rate,
    Share,
    Count,
}

impl Unit {
    /// The multiple that suits a value, and its symbol.
    fn multiple(self, value: f64) -> (f64, &'static str) {
        let multiples: &[(f64, &str)] = match self {
            Self::Seconds => &[(1e-9, "ns"), (1e-6, "µs"), (1e-3, "ms"), (1.0, "s")],
            Self::Bytes => &[(1.0, "B"), (1e3, "kB"), (1e6, "MB"), (1e9, "GB"), (1e12, "TB"), (1e15, "PB")],
            Self::Rate => &[(1.0, "B/s"), (1e3, "kB/s"), (1e6, "MB/s"), (1e9, "GB/s"), (1e12, "TB/s")],
            Self::Share => &[(0.01, "%")],
            Self::Count => &[(1.0, "")],
        };
        *multiples.iter().rev().find(|multiple| value.abs() >= 0.9999 * multiple.0).unwrap_or(&multiples[0])
    }

    /// A value with its unit.
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Seconds if value.abs() >= 1000.0 => format!("{value:.0} s"),
            Self::Seconds => page::time(value).replace("us", "µs"),
            Self::Share if value > 0.0 && value < 0.0005 => "<0.1%".to_owned(),
            Self::Share => page::share(Some(value)),
            Self::Count if value.fract() == 0.0 => grouped(value as u64),
            _ => self.tick(rounded(value, 3)),
        }
    }

    /// A round value with its unit, and no needless zeros.
    fn tick(self, value: f64) -> String {
        let (size, symbol) = self.multiple(value);
        let space = if matches!(self, Self::Share | Self::Count) { "" } else { " " };
        format!("{}{space}{symbol}", rounded(value / size, 6))
    }
}

fn grouped(count: u64) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}

/// A stretch of rows that belong to one host.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Band {
    pub from: f64,
    pub to: f64,
    /// Empty where there is no room for it.
    pub label: String,
    pub shaded: bool,
    /// Whether a finding names it.
    pub flagged: bool,
    /// Whether it has a frame, which would hide a thin band.
    pub framed: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Axis {
    /// The quantity.
    pub name: String,
    /// The quantity with its unit.
    pub title: String,
    pub unit: Unit,
    /// The multiple of the unit that the title names.
    pub factor: f64,
    pub log: bool,
    /// From left to right, or from bottom to top.
    pub range: [f64; 2],
    /// Where a log axis puts zero.
    pub zero: Option<f64>,
    /// Empty if any round numbers will do.
    pub ticks: Vec<(f64, String)>,
    /// What each whole position stands for, if the axis is a list.
    pub names: Vec<String>,
    pub bands: Vec<Band>,
    /// The length that it needs.
    #[serde(skip)]
    pub pixels: Option<u32>,
}

impl Axis {
    /// An axis with exactly this range, or one round it if it is empty.
    pub fn linear(name: &str, unit: Unit, low: f64, high: f64) -> Self {
        let (low, high) = match (low, high) {
            _ if high - low > 1e-9 * high.abs() => (low, high),
            _ if high > 0.0 && high.is_finite() => (0.0, 2.0 * high),
            _ => (0.0, 1.0),
        };
        let (factor, symbol) = unit.multiple(high.abs().max(low.abs()) / 2.0);
        let title = if symbol.is_empty() { name.to_owned() } else { format!("{name} ({symbol})") };
        let (zero, ticks, names, bands, pixels) = Default::default();
        Self {
            name: name.into(),
            title,
            unit,
            factor,
            log: false,
            range: [low, high],
            zero,
            ticks,
            names,
            bands,
            pixels,
        }
    }

    /// An axis from zero to a little past the largest of `values`.
    pub fn from_zero(name: &str, unit: Unit, values: impl IntoIterator<Item = f64>) -> Self {
        Self::linear(name, unit, 0.0, 1.06 * values.into_iter().fold(0.0, f64::max))
    }

    /// A log axis with exactly this range, which is positive.
    pub fn log(name: &str, unit: Unit, low: f64, high: f64) -> Self {
        let decades = low.log10().floor() as i32..=high.log10().ceil() as i32;
        let span = (high / low).log10();
        let steps: &[f64] = if span < 2.9 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let values = decades
            .filter(|decade| decade % (span / 7.0).ceil().max(1.0) as i32 == 0)
            .flat_map(|decade| steps.iter().map(move |step| step * 10f64.powi(decade)));
        let mut values = values.filter(|value| (low..=high).contains(value)).collect_vec();
        if values.len() < 2 {
            values = round_numbers(low, high, 4, 0.0);
        }
        let ticks = values.into_iter().map(|value| (value, unit.tick(value))).collect();
        let base = ["seconds, ", "bytes, ", "bytes/s, ", "%, ", ""][unit as usize];
        let title = format!("{name} ({base}log scale)");
        Self { title, factor: 1.0, log: true, ticks, ..Self::linear(name, unit, low, high) }
    }

    /// An axis round `values`, with a log scale if they are far apart.
    pub fn around(name: &str, unit: Unit, values: impl Iterator<Item = f64> + Clone) -> Self {
        let (low, high) = extent(values.clone());
        let (least, _) = extent(values.filter(|&value| value > 0.0));
        if high <= WIDE * least || least == 0.0 {
            let margin = 0.06 * (high - low);
            return Self::linear(name, unit, low - margin, high + margin);
        }
        let margin = (high / least).powf(0.05);
        let zero = (low == 0.0).then(|| least / margin.powi(3));
        let mut axis = Self { zero, ..Self::log(name, unit, least / margin, high * margin) };
        if let Some(zero) = zero {
            axis.range[0] = zero / margin;
            axis.ticks.insert(0, (zero, "0".to_owned()));
        }
        axis
    }

    /// An axis from zero for times, or a log axis if the longest dwarfs the usual ones.
    pub fn of_times(name: &str, usual: f64, times: impl Iterator<Item = f64> + Clone) -> Self {
        let (least, longest) = extent(times.clone().filter(|&time| time > 0.0));
        if usual > 0.0 && longest > 8.0 * usual {
            Self::log(name, Unit::Seconds, least.max(usual / 1000.0) / 1.5, longest * 1.3)
        } else {
            Self::from_zero(name, Unit::Seconds, times)
        }
    }

    /// The length of its title.
    pub(super) fn title_pixels(&self) -> u32 {
        text_width(&self.title, false, 12.5) as u32
    }

    /// Keeps every second tick, or third, and so on, until their labels fit side by side in so many pixels.
    pub(super) fn thin(&mut self, pixels: f64) {
        let width = |tick: &(f64, String)| text_width(&tick.1, false, SMALL);
        let fits = |step: &usize| {
            let mut pairs = self.ticks.iter().step_by(*step).tuple_windows();
            pairs.all(|(a, b)| {
                (self.share(b.0) - self.share(a.0)) * pixels >= (width(a) + width(b)) / 2.0 + 6.0
            })
        };
        let step = (1..self.ticks.len()).find(fits).unwrap_or(self.ticks.len().max(1));
        self.ticks = self.ticks.iter().step_by(step).cloned().collect();
    }

    /// An axis with a position for each of `names`, from zero.
    pub fn list(title: &str, names: Vec<String>, ticks: Vec<(f64, String)>) -> Self {
        let axis = Self::linear(title, Unit::Count, -0.5, names.len() as f64 - 0.5);
        Self { names, ticks, ..axis }
    }

    /// This axis as a list of so many equal steps, for a grid.
    pub fn in_steps(&self, steps: usize) -> Self {
        let [low, high] = self.range;
        let name = |step: usize| {
            let share = (step as f64 + 0.5) / steps as f64;
            let value = if self.log { low * (high / low).powf(share) } else { low + (high - low) * share };
            let is_zero = self.zero.is_some_and(|zero| (self.share(zero) * steps as f64) as usize == step);
            format!("{}: about {}", self.name, self.unit.show(if is_zero { 0.0 } else { value.max(0.0) }))
        };
        let ticks =
            self.labels().into_iter().map(|(value, label)| (self.share(value) * steps as f64 - 0.5, label));
        Self::list(&self.title, (0..steps).map(name).collect(), ticks.collect())
    }

    /// Labelled columns.
    pub fn columns(title: &str, names: Vec<String>) -> Self {
        let ticks = names.iter().enumerate().map(|(at, name)| (at as f64, clipped(name, 40))).collect();
        Self::list(title, names, ticks)
    }

    /// Labelled rows, from the top down, each so many pixels high.
    pub fn rows(title: &str, names: Vec<String>, pixels: u32) -> Self {
        let all = (names.len() as u32 * pixels).max(80);
        Self::columns(title, names).downwards(all)
    }

    /// The same list from the top down, with this length.
    pub fn downwards(self, pixels: u32) -> Self {
        Self { range: [self.names.len() as f64 - 0.5, -0.5], pixels: Some(pixels), ..self }
    }

    /// The same list with every second row shaded.
    pub fn striped(self) -> Self {
        let band = |at: usize| {
            let from = at as f64 - 0.5;
            Band { from, to: from + 1.0, shaded: at.is_multiple_of(2), ..Band::default() }
        };
        Self { bands: (0..self.names.len()).map(band).collect(), ..self }
    }

    /// The same with room past the end for the labels of bars.
    pub fn with_room(self) -> Self {
        Self { range: [self.range[0], self.range[1] + 0.17 * (self.range[1] - self.range[0])], ..self }
    }

    /// Where a value is drawn: itself, unless it is too small for a log axis.
    pub fn place(&self, value: f64) -> f64 {
        self.zero.filter(|_| value == 0.0).unwrap_or(if self.log { value.max(self.range[0]) } else { value })
    }

    /// How far along the axis a value lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let scaled = |value: f64| if self.log { value.ln() } else { value };
        (scaled(value) - scaled(self.range[0])) / (scaled(self.range[1]) - scaled(self.range[0]))
    }

    /// Its ticks, or round numbers if it has none of its own.
    pub fn labels(&self) -> Vec<(f64, String)> {
        if !self.ticks.is_empty() || !self.names.is_empty() {
            return self.ticks.clone();
        }
        let values = round_numbers(self.range[0], self.range[1], 7, 0.0).into_iter();
        values.map(|value| (value, rounded(value / self.factor, 9).to_string())).collect()
    }
}

/// The least and the greatest of `values`, or zeros.
fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.filter(|value| value.is_finite()).minmax().into_option().unwrap_or_default()
}

/// About `most` round numbers or fewer within a range, at least `least_step` apart.
pub(crate) fn round_numbers(low: f64, high: f64, most: u32, least_step: f64) -> Vec<f64> {
    let rough = ((high - low) / f64::from(most)).max(least_step);
    let decade = 10f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().find(|step| step * decade >= rough).unwrap_or(10.0) * decade;
    ((low / step).ceil() as i64..=(high / step + 1e-9).floor() as i64)
        .map(|count| count as f64 * step)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis) -> String {
        axis.labels().into_iter().map(|tick| tick.1).join(", ")
    }

    #[test]
    fn an_axis_names_its_unit_and_ticks_in_it() {
        let axis = Axis::linear("wait", Unit::Seconds, 0.0, 0.031);
        assert_eq!((&*axis.title, &*labels(&axis)), ("wait (ms)", "0, 5, 10, 15, 20, 25, 30"));
    }

    #[test]
    fn values_far_apart_get_a_log_scale_with_a_place_for_zero() {
        let axis = Axis::around("sent", Unit::Bytes, [0.0, 100.0, 2e5].into_iter());
        assert_eq!(labels(&axis), "0, 100 B, 1 kB, 10 kB, 100 kB");
        assert!((0.0..axis.share(100.0)).contains(&axis.share(axis.place(0.0))));
    }

    #[test]
    fn equal_values_or_none_still_give_a_range() {
        assert_eq!(Axis::around("sent", Unit::Bytes, [8.0, 8.0].into_iter()).share(8.0), 0.5);
        assert_eq!(Axis::from_zero("wait", Unit::Seconds, []).range, [0.0, 1.0]);
    }
}
