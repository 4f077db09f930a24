//! What is drawn on a plot, and in which colours.

use alltoallsim_traces::{CallId, Rank};
use serde::Serialize;

use super::{Axis, Source};

/// Red, green and blue.
pub(crate) type Colour = [u8; 3];

/// Colours that colour-blind readers tell apart, after the schemes of Okabe and Ito and of Paul Tol.
pub(crate) mod colours {
    use super::Colour;

    pub const BLUE: Colour = [0x00, 0x72, 0xb2];
    pub const SKY: Colour = [0x56, 0xb4, 0xe9];
    pub const GREEN: Colour = [0x00, 0x9e, 0x73];
    pub const INDIGO: Colour = [0x55, 0x54, 0xa4];
    pub const VERMILION: Colour = [0xd5, 0x5e, 0x00];
    pub const AMBER: Colour = [0xe6, 0x9f, 0x00];
    pub const PINK: Colour = [0xcc, 0x79, 0xa7];
    pub const WINE: Colour = [0x88, 0x22, 0x55];
    pub const GREY: Colour = [0x6b, 0x72, 0x80];
    pub const PALE: Colour = [0xcb, 0xd2, 0xdc];
    pub const BLACK: Colour = [0x1a, 0x20, 0x2c];
    pub const WHITE: Colour = [0xff; 3];
    /// For what a finding names.
    pub const ALARM: Colour = [0xb4, 0x12, 0x3c];
    /// For series that all have one source.
    pub const SERIES: [Colour; 8] = [VERMILION, INDIGO, GREEN, AMBER, PINK, SKY, WINE, BLACK];
}

/// How lines are drawn. Bars that are not solid are hatched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Stroke {
    Solid,
    Dash,
    Dot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Ink {
    pub colour: Colour,
    pub stroke: Stroke,
}

impl Ink {
    pub fn solid(colour: Colour) -> Self {
        Self { colour, stroke: Stroke::Solid }
    }

    /// The ink of the `nth` series from a source: measured is cool and solid, predicted is warm and dashed, and an
    /// input is grey and dotted.
    pub fn of(source: Source, nth: usize) -> Self {
        use colours::*;
        let (colours, stroke): (&[Colour], _) = match source {
            Source::Measured => (&[BLUE, SKY, GREEN, INDIGO], Stroke::Solid),
            Source::Predicted => (&[VERMILION, AMBER, WINE, PINK], Stroke::Dash),
            Source::Input => (&[GREY, BLACK], Stroke::Dot),
        };
        Self { colour: colours[nth % colours.len()], stroke }
    }
}

/// Colours that stand for values. Darker is more, or worse.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Ramp {
    pub axis: Axis,
    /// Evenly spaced over the axis.
    pub stops: Vec<Colour>,
}

impl Ramp {
    fn new(axis: Axis, gradient: colorous::Gradient, from: f64, to: f64) -> Self {
        let stop = |at| gradient.eval_continuous(from + (to - from) * f64::from(at) / 10.0).as_array();
        Self { axis, stops: (0..=10).map(stop).collect() }
    }

    /// For values that are worse when high.
    pub fn heat(axis: Axis) -> Self {
        Self::new(axis, colorous::MAGMA, 0.99, 0.1)
    }

    /// For values that are worse when low.
    pub fn cold(axis: Axis) -> Self {
        Self::new(axis, colorous::MAGMA, 0.1, 0.99)
    }

    /// For amounts of data.
    pub fn volume(axis: Axis) -> Self {
        Self::new(axis, colorous::YELLOW_GREEN_BLUE, 0.12, 1.0)
    }

    /// The colour at a share of the way along.
    pub fn at(&self, share: f64) -> Colour {
        let place = share.clamp(0.0, 1.0) * (self.stops.len() - 1) as f64;
        let [below, above] = [place.floor(), place.ceil()].map(|at| self.stops[at as usize]);
        [0, 1, 2].map(|at| {
            (f64::from(below[at]) * (1.0 - place.fract()) + f64::from(above[at]) * place.fract()) as u8
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Shape {
    #[default]
    Circle,
    Ring,
    Diamond,
}

/// Points. Each list but `x` and `y` may be empty.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Dots {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    /// Values on the plot's ramp, in place of the layer's colour.
    pub values: Vec<f64>,
    /// The call that a click on each opens.
    pub calls: Vec<CallId>,
    /// What hovering over each says, in place of its coordinates.
    pub tips: Vec<String>,
    pub shape: Shape,
    /// In pixels.
    pub size: f64,
}

impl Dots {
    pub fn at(points: impl IntoIterator<Item = (f64, f64)>, shape: Shape, size: f64) -> Self {
        let (x, y) = points.into_iter().unzip();
        Self { x, y, shape, size, ..Self::default() }
    }
}

/// Bars, which lie on their side unless they are `upright`.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Bars {
    pub at: Vec<f64>,
    pub length: Vec<f64>,
    /// Empty if all start at zero.
    pub from: Vec<f64>,
    /// What is written past the end of each, if anything.
    pub labels: Vec<String>,
    pub thickness: f64,
    pub upright: bool,
}

impl Bars {
    /// A bar for each position and length.
    pub fn of(bars: impl IntoIterator<Item = (f64, f64)>, thickness: f64) -> Self {
        let (at, length) = bars.into_iter().unzip();
        Self { at, length, thickness, ..Self::default() }
    }

    /// The same, each with its length written out.
    pub fn labelled(self, unit: super::Unit) -> Self {
        Self { labels: self.length.iter().map(|&length| unit.show(length)).collect(), ..self }
    }
}

/// Cells at whole positions, row by row, coloured by the plot's ramp. One that is not a number is blank.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Grid {
    pub columns: usize,
    pub values: Vec<f64>,
    /// The call that each value is from, if they are from calls.
    pub calls: Vec<CallId>,
    /// The rank that each is from, if a row holds several.
    pub ranks: Vec<Rank>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum Mark {
    /// A line, which breaks at a point that is not a number.
    Line {
        points: Vec<(f64, f64)>,
    },
    /// A pale polygon.
    Area {
        points: Vec<(f64, f64)>,
    },
    Dots(Dots),
    Bars(Bars),
    Grid(Grid),
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Layer {
    /// Its entry in the legend, unless that is empty.
    pub name: String,
    pub ink: Ink,
    #[serde(flatten)]
    pub mark: Mark,
}

impl Layer {
    pub fn new(name: impl Into<String>, ink: Ink, mark: Mark) -> Self {
        Self { name: name.into(), ink, mark }
    }

    pub fn line(name: impl Into<String>, ink: Ink, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(name, ink, Mark::Line { points: points.into_iter().collect() })
    }

    /// The area between two lines that run the same way.
    pub fn between(name: impl Into<String>, ink: Ink, one: Vec<(f64, f64)>, other: Vec<(f64, f64)>) -> Self {
        Self::new(name, ink, Mark::Area { points: one.into_iter().chain(other.into_iter().rev()).collect() })
    }

    /// A line across the whole of `y`.
    pub fn rule(name: impl Into<String>, x: f64, y: &Axis) -> Self {
        Self::line(name, Ink { colour: colours::BLACK, stroke: Stroke::Dot }, y.range.map(|y| (x, y)))
    }

    pub fn grid(grid: Grid) -> Self {
        Self::new("", Ink::solid(colours::GREY), Mark::Grid(grid))
    }
}
