//! A `plotters` backend for PNG. It is drawn large and averaged down, which smooths its edges, and it sets text in the
//! bundled font.

use std::convert::Infallible;
use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, ScaleFont};
use plotters_backend::text_anchor::HPos;
use plotters_backend::{
    BackendColor, BackendCoord, BackendTextStyle, DrawingBackend, DrawingErrorKind, FontStyle,
};

/// The regular and the bold font, as TrueType.
pub(crate) const FONTS: [&[u8]; 2] = [
    include_bytes!("../../assets/inter/Inter-Regular.ttf"),
    include_bytes!("../../assets/inter/Inter-SemiBold.ttf"),
];
/// A size in `plotters` is this many times the em.
pub(super) const LINE: f64 = 1.24;

fn font(bold: bool, em: f64) -> ab_glyph::PxScaleFont<&'static FontRef<'static>> {
    static PARSED: LazyLock<[FontRef; 2]> = LazyLock::new(|| {
        FONTS.map(|bytes| FontRef::try_from_slice(bytes).expect("the bundled fonts are whole"))
    });
    let font = &PARSED[usize::from(bold)];
    font.into_scaled(em as f32 * font.height_unscaled() / font.units_per_em().unwrap_or(1.0))
}

pub(super) fn text_width(text: &str, bold: bool, em: f64) -> f64 {
    let font = font(bold, em);
    text.chars().map(|letter| f64::from(font.h_advance(font.glyph_id(letter)))).sum()
}

pub(super) struct Raster<'a> {
    pub size: (u32, u32),
    pub pixels: &'a mut [[u8; 3]],
}

type Drawn = Result<(), DrawingErrorKind<Infallible>>;

impl DrawingBackend for Raster<'_> {
    type ErrorType = Infallible;

    fn get_size(&self) -> (u32, u32) {
        self.size
    }

    fn ensure_prepared(&mut self) -> Drawn {
        Ok(())
    }

    fn present(&mut self) -> Drawn {
        Ok(())
    }

    #[inline]
    fn draw_pixel(&mut self, (x, y): BackendCoord, colour: BackendColor) -> Drawn {
        if (0..self.size.0 as i32).contains(&x) && (0..self.size.1 as i32).contains(&y) {
            let (pixel, (r, g, b)) =
                (&mut self.pixels[y as usize * self.size.0 as usize + x as usize], colour.rgb);
            let mix = |old: u8, new: u8| {
                (f64::from(old) + (f64::from(new) - f64::from(old)) * colour.alpha + 0.5) as u8
            };
            *pixel = [mix(pixel[0], r), mix(pixel[1], g), mix(pixel[2], b)];
        }
        Ok(())
    }

    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, at: BackendCoord) -> Drawn {
        use plotters_backend::text_anchor::VPos;
        let (bold, em) = (matches!(style.style(), FontStyle::Bold), style.size() / LINE);
        let before = match style.anchor().h_pos {
            HPos::Left => 0.0,
            HPos::Center => 0.5,
            HPos::Right => 1.0,
        };
        // As the SVG backend puts the baseline.
        let baseline = match style.anchor().v_pos {
            VPos::Top => 0.76,
            VPos::Center => 0.27,
            VPos::Bottom => -0.27,
        };
        let font = font(bold, em);
        let mut pen = ab_glyph::point((-before * text_width(text, bold, em)) as f32, (baseline * em) as f32);
        for mut glyph in text.chars().map(|letter| font.scaled_glyph(letter)) {
            glyph.position = pen;
            pen.x += font.h_advance(glyph.id);
            let Some(outline) = font.outline_glyph(glyph) else { continue };
            let corner = outline.px_bounds().min;
            outline.draw(|x, y, cover| {
                let (x, y) =
                    style.transform().transform(x as i32 + corner.x as i32, y as i32 + corner.y as i32);
                let colour = BackendColor { alpha: f64::from(cover.min(1.0)), ..style.color() };
                _ = self.draw_pixel((at.0 + x, at.1 + y), colour);
            });
        }
        Ok(())
    }
}

/// The image at half its width and height, which are even.
pub(super) fn halved(pixels: &[[u8; 3]], width: usize) -> Vec<u8> {
    let squares = pixels.chunks_exact(2 * width).flat_map(|rows| {
        (0..width).step_by(2).map(move |x| [rows[x], rows[x + 1], rows[width + x], rows[width + x + 1]])
    });
    let mean = |square: [[u8; 3]; 4], at: usize| {
        (square.iter().map(|pixel| u16::from(pixel[at])).sum::<u16>() / 4) as u8
    };
    squares.flat_map(|square| [0, 1, 2].map(|at| mean(square, at))).collect()
}

pub(super) fn png(
    pixels: &[u8],
    (width, height): (u32, u32),
    colour: png::ColorType,
) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(colour);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(bytes)
}
