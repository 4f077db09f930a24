//! PNG files: an SVG as `resvg` renders it, and plain pixels.

use std::io;

use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{Options, Tree};

use super::font::FONTS;

/// A PNG has so many pixels for each of its SVG's, each way.
const SCALE: f32 = 2.0;
/// Smoothed edges would let the paper show between a heat map's cells. A frame gets the width of a pixel, which
/// `plotters` leaves out of a rectangle.
const STYLE: &str = r#"rect { shape-rendering: crispEdges } rect[fill="none"] { stroke-width: 4 }"#;

/// An SVG as PNG. Only the bundled font is used, so it looks the same on every machine.
pub(super) fn render(svg: &[u8]) -> io::Result<Vec<u8>> {
    let mut options = Options { style_sheet: Some(STYLE.to_owned()), ..Options::default() };
    for font in FONTS {
        options.fontdb_mut().load_font_data(font.to_vec());
    }
    let tree = Tree::from_data(svg, &options).map_err(io::Error::other)?;
    let [width, height] = [tree.size().width(), tree.size().height()].map(|length| (SCALE * length) as u32);
    let mut pixmap = Pixmap::new(width, height).ok_or_else(|| io::Error::other("the plot is too large"))?;
    resvg::render(&tree, Transform::from_scale(SCALE, SCALE), &mut pixmap.as_mut());
    pixmap.encode_png().map_err(io::Error::other)
}

/// Rows of red, green, blue and alpha as PNG.
pub(super) fn encode(pixels: &[[u8; 4]], (width, height): (u32, u32)) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    writer.finish()?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The grey level of each pixel of a white picture of 10 by 5 with this on it. Its unit is half a pixel of the PNG.
    fn greys(drawing: &str) -> Vec<u8> {
        let svg = format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="10" height="5" viewBox="0 0 40 20">
               <rect width="40" height="20" fill="white"/>{drawing}</svg>"#
        );
        let png = render(svg.as_bytes()).expect("the SVG is whole");
        Pixmap::decode_png(&png).expect("it is a PNG").pixels().iter().map(|pixel| pixel.red()).collect()
    }

    #[test]
    fn cells_that_meet_within_a_pixel_leave_no_seam() {
        let cells = r#"<rect width="13" height="20"/><rect x="13" width="27" height="20"/>"#;
        assert_eq!(greys(cells), [0; 20 * 10]);
    }

    #[test]
    fn a_frame_is_two_pixels_wide() {
        let frame = greys(r#"<rect x="4" y="2" width="32" height="16" fill="none" stroke="black"/>"#);
        let middle_row = &frame[5 * 20..6 * 20];
        assert_eq!(middle_row[..4], [255, 0, 0, 255]);
    }

    #[test]
    fn text_is_set_in_the_bundled_font_and_bold_takes_more_ink() {
        let ink = |weight: &str| {
            let text = format!(
                r#"<text y="18" font-family="Inter" font-size="20" font-weight="{weight}">Hi</text>"#
            );
            greys(&text).into_iter().map(|grey| u32::from(u8::MAX - grey)).sum::<u32>()
        };
        assert!(0 < ink("normal") && ink("normal") < ink("bold"));
    }
}
