//! Plots as data. A page hands them to Plotly, and [`Picture`] draws the same ones with `plotters`.

mod axis;
mod draw;
mod font;
mod marks;
mod perfetto;
mod picture;
mod raster;

use alltoallsim_traces::terms::{self, Term};
use alltoallsim_traces::{Info, Origin};
use serde::Serialize;

pub(crate) use axis::{Axis, Band, Unit, round_numbers};
pub(crate) use font::FONTS;
pub(crate) use marks::{Bars, Colour, Dots, Grid, Ink, Layer, Mark, Ramp, Shape, Stroke, colours};
pub use perfetto::perfetto;
pub use picture::Picture;

/// Where a figure comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Source {
    Measured,
    Predicted,
    Input,
}

impl Source {
    pub const ALL: [Self; 3] = [Self::Measured, Self::Predicted, Self::Input];

    /// Of the times of a run. Those that were made up from a profile were not measured.
    pub fn of(info: &Info) -> Self {
        match info.origin {
            Origin::Predicted => Self::Predicted,
            Origin::Measured if info.estimate => Self::Input,
            Origin::Measured => Self::Measured,
        }
    }

    pub fn term(self) -> Term {
        terms::SOURCES[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.term().name
    }
}

/// One pair of axes with what is drawn on them.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Plot {
    pub title: String,
    /// Where all of it comes from. If there are several sources, the layers tell them apart.
    pub source: Option<Source>,
    /// The run whose calls a click opens, by its place in the page.
    pub run: Option<usize>,
    pub x: Axis,
    pub y: Axis,
    pub ramp: Option<Ramp>,
    pub layers: Vec<Layer>,
    /// In pixels, with the axis below it.
    pub height: u32,
}

impl Plot {
    /// The pixels of a plot's height that its margins take.
    pub const MARGINS: u32 = 60;

    pub fn new(x: Axis, y: Axis, layers: Vec<Layer>) -> Self {
        let height = y.pixels.unwrap_or(260).max(y.title_pixels()) + Self::MARGINS;
        Self { title: String::new(), source: None, run: None, x, y, ramp: None, layers, height }
    }

    /// A labelled bar for each name and value.
    pub fn bars(noun: &str, rows: impl IntoIterator<Item = (String, f64)>, x: Axis, source: Source) -> Self {
        let (names, bars): (Vec<_>, Vec<_>) =
            rows.into_iter().enumerate().map(|(at, row)| (row.0, (at as f64, row.1))).unzip();
        let y = Axis::rows(noun, names, if bars.len() > 12 { 17 } else { 24 });
        let bars = Mark::Bars(Bars::of(bars, 0.66).labelled(x.unit));
        Self::new(x, y, vec![Layer::new("", Ink::of(source, 0), bars)]).titled("", source)
    }

    pub fn titled(self, title: impl Into<String>, source: impl Into<Option<Source>>) -> Self {
        Self { title: title.into(), source: source.into(), ..self }
    }

    pub fn with_ramp(self, ramp: Ramp) -> Self {
        Self { height: self.height.max(ramp.axis.title_pixels() + Self::MARGINS), ramp: Some(ramp), ..self }
    }
}

/// What a figure shows for one setting of its selectors.
#[derive(Clone, Debug)]
pub(crate) struct View {
    /// The option of each selector.
    pub picks: Vec<&'static str>,
    /// The quantities that it shows.
    pub terms: Vec<Term>,
    /// How to read it.
    pub note: String,
    pub plots: Vec<Plot>,
}

impl View {
    pub fn new(mut plots: Vec<Plot>, terms: &[Term]) -> Self {
        // The least that a laptop's screen leaves between the axes.
        let pixels = [380.0, 360.0, 200.0][across(plots.len()) - 1];
        plots.iter_mut().for_each(|plot| plot.x.thin(pixels));
        Self { picks: Vec::new(), terms: terms.to_vec(), note: String::new(), plots }
    }

    pub fn picked(self, picks: &[&'static str]) -> Self {
        Self { picks: picks.to_vec(), ..self }
    }

    pub fn noted(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }
}

/// Plots side by side, among whose views the reader chooses.
#[derive(Clone, Debug)]
pub(crate) struct PlotGroup {
    /// Its id in the page, and the start of its files' names.
    pub name: String,
    pub title: String,
    /// The label of each selector.
    pub selectors: Vec<&'static str>,
    pub views: Vec<View>,
    /// The options that are chosen at first. For a selector with none here, its first is.
    pub preferred: Vec<&'static str>,
}

impl PlotGroup {
    /// A figure of those `views` that have a plot.
    pub fn new(name: &str, title: &str, views: impl IntoIterator<Item = View>) -> Self {
        let views = views.into_iter().filter(|view| !view.plots.is_empty()).collect();
        Self { name: name.into(), title: title.into(), selectors: Vec::new(), views, preferred: Vec::new() }
    }

    pub fn with_selectors(self, selectors: &[&'static str], preferred: &[&'static str]) -> Self {
        Self { selectors: selectors.to_vec(), preferred: preferred.to_vec(), ..self }
    }

    /// The view that is shown at first.
    pub fn first(&self) -> Option<&View> {
        let missed = |view: &&View| view.picks.iter().filter(|pick| !self.preferred.contains(pick)).count();
        self.views.iter().min_by_key(missed)
    }
}

/// How many of so many plots stand side by side.
pub(crate) fn across(plots: usize) -> usize {
    if plots == 3 { 3 } else { plots.clamp(1, 2) }
}

/// A name that fits beside a plot: a long one loses its middle.
pub(crate) fn clipped(name: &str, most: usize) -> String {
    let letters: Vec<char> = name.chars().collect();
    if letters.len() <= most {
        return name.to_owned();
    }
    letters[..most / 2].iter().chain(&['…']).chain(&letters[letters.len() - (most - 1) / 2..]).collect()
}
