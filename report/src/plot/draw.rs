//! One plot, drawn with `plotters`.

use std::ops::Range;

use itertools::Itertools;
use plotters::coord::Shift;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, ValueFormatter};
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::SMALL;
use super::font::text_width;
use super::{Axis, Bars, Colour, Dots, Grid, Ink, Layer, Mark, Plot, Ramp, Shape, Stroke, colours};

/// `plotters` rounds coordinates, so each pixel is this many of them.
pub(super) const FINE: f64 = 4.0;
/// A size in `plotters` is this many times the em.
const LINE: f64 = 1.24;
const FAMILY: &str = "Inter, Helvetica, Arial, sans-serif";
const RULE: Colour = [0xe8, 0xeb, 0xf0];
const MUTED: Colour = [0x4b, 0x55, 0x63];

pub(super) type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;
pub(super) type Point = (i32, i32);

pub(super) fn px(pixels: f64) -> i32 {
    (pixels * FINE).round() as i32
}

fn rgb([r, g, b]: Colour) -> RGBColor {
    RGBColor(r, g, b)
}

pub(super) fn lettering(size: f64, bold: bool, colour: Colour, side: HPos) -> TextStyle<'static> {
    let style = if bold { FontStyle::Bold } else { FontStyle::Normal };
    FontDesc::new(FAMILY.into(), size * FINE * LINE, style)
        .color(&rgb(colour))
        .pos(Pos::new(side, VPos::Center))
}

struct Scale<'a>(&'a Axis);

impl Ranged for Scale<'_> {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        from + (self.0.share(*value).clamp(0.0, 1.0) * f64::from(to - from)).round() as i32
    }

    fn key_points<H: KeyPointHint>(&self, hint: H) -> Vec<f64> {
        self.0
            .labels()
            .into_iter()
            .map(|tick| tick.0)
            .filter(|_| !hint.weight().allow_light_points())
            .collect()
    }

    fn range(&self) -> Range<f64> {
        self.0.range[0]..self.0.range[1]
    }
}

impl ValueFormatter<f64> for Scale<'_> {
    fn format_ext(&self, value: &f64) -> String {
        let label = self.0.labels().into_iter().find(|tick| tick.0 == *value).unwrap_or_default().1;
        legible(&label)
    }
}

/// Text with nothing that XML forbids.
fn legible(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'), "?")
}

/// A grid that is left for the caller to embed as an image.
pub(super) struct Inset {
    pub corners: [Point; 2],
    pub size: (u32, u32),
    pub pixels: Vec<[u8; 4]>,
}

/// A whole picture being drawn.
pub(super) struct Canvas<'a> {
    pub area: DrawingArea<SVGBackend<'a>, Shift>,
    /// The grids that are too large to be drawn cell by cell.
    pub insets: Vec<Inset>,
}

impl Canvas<'_> {
    pub fn text(&self, text: &str, at: Point, style: &TextStyle) -> Drawn {
        if text.is_empty() { Ok(()) } else { self.area.draw_text(&legible(text), style, at) }
    }

    fn fill(&self, corners: [Point; 2], colour: impl Color) -> Drawn {
        self.area.draw(&Rectangle::new(corners, colour.filled()))
    }

    fn line(&self, points: Vec<Point>, ink: Ink, width: f64) -> Drawn {
        let (style, points) =
            (rgb(ink.colour).stroke_width(px(width) as u32), points.into_iter().dedup().collect_vec());
        match ink.stroke {
            Stroke::Solid => self.area.draw(&PathElement::new(points, style)),
            Stroke::Dash => self.area.draw(&DashedPathElement::new(points, px(7.0), px(3.5), style)),
            Stroke::Dot => self.area.draw(&DashedPathElement::new(points, px(2.0), px(3.0), style)),
        }
    }

    fn dot(&self, (x, y): Point, shape: Shape, size: f64, fill: Colour, edge: Colour) -> Drawn {
        let (fill, rim) = if shape == Shape::Ring { (colours::WHITE, 1.6) } else { (fill, 0.5) };
        [(size / 2.0 + 0.5, edge), (size / 2.0 + 0.5 - rim, fill)].into_iter().try_for_each(
            |(radius, colour)| {
                let (style, tip) = (rgb(colour).filled(), px(1.3 * radius));
                match shape {
                    Shape::Diamond => self
                        .area
                        .draw(&Polygon::new([(x - tip, y), (x, y - tip), (x + tip, y), (x, y + tip)], style)),
                    _ => self.area.draw(&Circle::new((x, y), px(radius), style)),
                }
            },
        )
    }

    fn bar(&self, corners: [Point; 2], ink: Ink) -> Drawn {
        if ink.stroke == Stroke::Solid {
            return self.fill(corners, rgb(ink.colour));
        }
        self.fill(corners, rgb(ink.colour).mix(0.45))?;
        self.area.draw(&Rectangle::new(corners, rgb(ink.colour).stroke_width(px(1.0) as u32)))
    }

    /// The sample of a layer in a legend, which starts at a point.
    pub fn swatch(&self, layer: &Layer, (x, y): Point) -> Drawn {
        let (corners, colour) = ([(x + px(4.0), y - px(5.0)), (x + px(20.0), y + px(5.0))], layer.ink.colour);
        match &layer.mark {
            Mark::Line { .. } => self.line(vec![(x, y), (x + px(20.0), y)], layer.ink, 2.0),
            Mark::Area { .. } => self.fill(corners, rgb(colour).mix(0.18)),
            Mark::Dots(dots) => self.dot((x + px(14.0), y), dots.shape, 8.0, colour, colour),
            _ => self.bar(corners, layer.ink),
        }
    }

    /// Draws a plot with its upper left corner at a point, so many pixels wide.
    pub fn plot(&mut self, plot: &Plot, at: Point, width: f64) -> Drawn {
        let widest = |labels: Vec<String>, bold| {
            labels.iter().map(|label| text_width(label, bold, SMALL) + 9.0).fold(0.0, f64::max)
        };
        let of_ticks = |axis: &Axis| widest(axis.labels().into_iter().map(|tick| tick.1).collect(), false);
        let (ticks, hosts) =
            (of_ticks(&plot.y), widest(plot.y.bands.iter().map(|band| band.label.clone()).collect(), true));
        let key = plot.ramp.as_ref().map_or(22.0, |ramp| 50.0 + of_ticks(&ramp.axis));
        let area = self.area.clone().shrink(at, (px(width), px(f64::from(plot.height))));
        let mut chart = ChartBuilder::on(&area)
            .margin_top(px(10.0))
            .margin_right(px(key))
            .margin_bottom(px(7.0))
            .x_label_area_size(px(37.0))
            .y_label_area_size(px(24.0 + ticks + hosts))
            .build_cartesian_2d(Scale(&plot.x), Scale(&plot.y))?;
        let (across, down) = chart.plotting_area().get_pixel_range();
        let is_map = plot.layers.iter().any(|layer| matches!(layer.mark, Mark::Grid(_)));
        let row = |y: f64| Scale(&plot.y).map(&y, (down.end - 1, down.start));
        let left = across.start - px(ticks + hosts + 2.0);
        for band in &plot.y.bands {
            let corners =
                [(left, row(band.from)), (if is_map { across.start } else { across.end }, row(band.to))];
            let (colour, tint) = if band.flagged { (colours::ALARM, 0.1) } else { (MUTED, 0.07) };
            if band.flagged || band.shaded {
                self.fill(corners, rgb(colour).mix(tint))?;
            }
            let middle = (left + px(4.0), row((band.from + band.to) / 2.0));
            self.text(&band.label, middle, &lettering(SMALL - 0.5, band.flagged, colour, HPos::Left))?;
        }
        let mut mesh = chart.configure_mesh();
        if is_map || !plot.x.names.is_empty() {
            mesh.disable_x_mesh();
        }
        if is_map || !plot.y.names.is_empty() {
            mesh.disable_y_mesh();
        }
        mesh.bold_line_style(rgb(RULE).stroke_width(px(1.0) as u32))
            .axis_style(rgb(colours::PALE).stroke_width(px(1.0) as u32))
            .set_all_tick_mark_size(px(3.0))
            .label_style(lettering(SMALL, false, MUTED, HPos::Left))
            .axis_desc_style(lettering(12.5, false, colours::BLACK, HPos::Left))
            .x_desc(legible(&plot.x.title))
            .y_desc(legible(&plot.y.title))
            .draw()?;
        for layer in &plot.layers {
            self.layer(layer, plot, &|x, y| chart.backend_coord(&(x, y)))?;
        }
        for band in plot.y.bands.iter().filter(|band| band.framed) {
            let corners = [(left, row(band.from)), (across.end, row(band.to))];
            self.area.draw(&Rectangle::new(corners, rgb(colours::ALARM).stroke_width(px(1.2) as u32)))?;
        }
        plot.ramp.iter().try_for_each(|ramp| self.key(ramp, across.end + px(12.0), &down, key))
    }

    fn key(&self, ramp: &Ramp, left: i32, down: &Range<i32>, width: f64) -> Drawn {
        const STEPS: u32 = 64;
        let height = |share: f64| down.end - (share * down.len() as f64) as i32;
        for (from, to) in (0..=STEPS).map(|step| f64::from(step) / f64::from(STEPS)).tuple_windows() {
            let top = (height(to) - px(1.0)).max(down.start);
            self.fill([(left, top), (left + px(10.0), height(from))], rgb(ramp.at(from)))?;
        }
        for (value, label) in ramp.axis.labels() {
            let at = (left + px(15.0), height(ramp.axis.share(value)));
            self.text(&label, at, &lettering(SMALL, false, MUTED, HPos::Left))?;
        }
        let upwards =
            lettering(12.0, false, colours::BLACK, HPos::Center).transform(FontTransform::Rotate270);
        self.text(&ramp.axis.title, (left + px(width - 30.0), height(0.5)), &upwards)
    }

    fn layer(&mut self, layer: &Layer, plot: &Plot, at: &dyn Fn(f64, f64) -> Point) -> Drawn {
        let path = |points: &[(f64, f64)]| points.iter().map(|&(x, y)| at(x, y)).collect_vec();
        let shade =
            |value: f64| plot.ramp.as_ref().map_or(layer.ink.colour, |ramp| ramp.at(ramp.axis.share(value)));
        match &layer.mark {
            Mark::Line { points } => {
                let mut pieces = points.split(|point| point.0.is_nan() || point.1.is_nan());
                pieces.try_for_each(|piece| self.line(path(piece), layer.ink, 1.8))
            }
            Mark::Area { points } => {
                self.area.draw(&Polygon::new(path(points), rgb(layer.ink.colour).mix(0.18)))
            }
            Mark::Dots(Dots { x, y, values, shape, size, .. }) => (0..x.len()).try_for_each(|dot| {
                let fill = values.get(dot).map_or(layer.ink.colour, |&value| shade(value));
                self.dot(at(x[dot], y[dot]), *shape, *size, fill, layer.ink.colour)
            }),
            Mark::Bars(bars) => self.bars(bars, layer.ink, at),
            Mark::Grid(grid) => self.grid(grid, at, shade),
        }
    }

    fn bars(&self, bars: &Bars, ink: Ink, at: &dyn Fn(f64, f64) -> Point) -> Drawn {
        let point = |along, side| if bars.upright { at(side, along) } else { at(along, side) };
        for (bar, (&side, &length)) in
            bars.at.iter().zip(&bars.length).enumerate().filter(|bar| bar.1.1.is_finite())
        {
            let (from, half) = (bars.from.get(bar).copied().unwrap_or(0.0), bars.thickness / 2.0);
            let (a, b) = (point(from, side - half), point(from + length, side + half));
            self.bar([(a.0.min(b.0), a.1.min(b.1)), (a.0.max(b.0), a.1.max(b.1))], ink)?;
            let past = (a.0.max(b.0) + px(5.0), (a.1 + b.1) / 2);
            bars.labels
                .get(bar)
                .map_or(Ok(()), |label| self.text(label, past, &lettering(11.0, false, MUTED, HPos::Left)))?;
        }
        Ok(())
    }

    fn grid(&mut self, grid: &Grid, at: &dyn Fn(f64, f64) -> Point, shade: impl Fn(f64) -> Colour) -> Drawn {
        const MOST_DRAWN: usize = 2000;
        let corner = |column: usize, row: usize| at(column as f64 - 0.5, row as f64 - 0.5);
        let (columns, rows) = (grid.columns, grid.values.len() / grid.columns);
        if grid.values.len() > MOST_DRAWN {
            let pixel = |&value: &f64| {
                let [r, g, b] = shade(value);
                [r, g, b, if value.is_nan() { 0 } else { u8::MAX }]
            };
            let (corners, size) = ([corner(0, 0), corner(columns, rows)], (columns as u32, rows as u32));
            self.insets.push(Inset { corners, size, pixels: grid.values.iter().map(pixel).collect() });
            return Ok(());
        }
        grid.values.iter().enumerate().filter(|cell| !cell.1.is_nan()).try_for_each(|(cell, &value)| {
            let (column, row) = (cell % columns, cell / columns);
            self.fill([corner(column, row), corner(column + 1, row + 1)], rgb(shade(value)))
        })
    }
}
