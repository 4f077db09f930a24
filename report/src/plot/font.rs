//! The bundled font, and the width of text that is set in it.

use std::sync::LazyLock;

use skrifa::instance::{LocationRef, Size};
use skrifa::{FontRef, MetadataProvider};

/// The regular and the bold font, as TrueType.
pub(crate) const FONTS: [&[u8]; 2] = [
    include_bytes!("../../assets/inter/Inter-Regular.ttf"),
    include_bytes!("../../assets/inter/Inter-SemiBold.ttf"),
];

/// The width of text with no kerning, in the unit of `em`.
pub(super) fn text_width(text: &str, bold: bool, em: f64) -> f64 {
    static PARSED: LazyLock<[FontRef; 2]> =
        LazyLock::new(|| FONTS.map(|bytes| FontRef::new(bytes).expect("the bundled fonts are whole")));
    let font = &PARSED[usize::from(bold)];
    let (glyphs, metrics) = (font.charmap(), font.glyph_metrics(Size::unscaled(), LocationRef::default()));
    let advances =
        text.chars().filter_map(|letter| metrics.advance_width(glyphs.map(letter).unwrap_or_default()));
    let units_per_em = font.metrics(Size::unscaled(), LocationRef::default()).units_per_em;
    em * advances.map(f64::from).sum::<f64>() / f64::from(units_per_em)
}
