//! Tables of results, as CSV that is safe to open in a spreadsheet.

use std::io::Write;

use crate::table::guard;

/// One value of a table.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(untagged)]
pub enum Cell {
    /// The source does not hold it.
    Absent,
    /// A count or a size.
    Whole(u64),
    /// Any other finite number.
    Real(f64),
    /// A name.
    Text(String),
}

impl Cell {
    /// Its value, if it is a number.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Whole(value) => Some(value as f64),
            Self::Real(value) => Some(value),
            Self::Absent | Self::Text(_) => None,
        }
    }
}

impl std::fmt::Display for Cell {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Absent => Ok(()),
            Self::Whole(value) => value.fmt(f),
            Self::Real(value) => value.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl From<f64> for Cell {
    fn from(value: f64) -> Self {
        if value >= 0.0 && value.fract() == 0.0 && value < u64::MAX as f64 {
            Self::Whole(value as u64)
        } else if value.is_finite() {
            // Digits past the twelfth are the noise of summing.
            Self::Real(crate::number::rounded(value, 12))
        } else {
            Self::Absent
        }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        if text.is_empty() { Self::Absent } else { Self::Text(text) }
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Into::into)
    }
}

macro_rules! cell_from {
    ($($type:ty: |$value:ident| $cell:expr;)*) => {$(
        impl From<$type> for Cell {
            fn from($value: $type) -> Self {
                $cell
            }
        }
    )*};
}
cell_from! {
    u64: |count| Self::Whole(count);
    usize: |count| Self::Whole(count as u64);
    crate::Rank: |rank| Self::Whole(rank.0.into());
    crate::Bytes: |bytes| Self::Whole(bytes.0);
    crate::Span: |span| span.seconds().into();
    &str: |text| text.to_owned().into();
}

/// Writes a header and rows. An absent value is an empty cell, and no text can pass for a formula.
pub fn write_csv(out: impl Write, header: &[String], rows: &[Vec<Cell>]) -> std::io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(header)?;
    for row in rows {
        writer.write_record(row.iter().map(|cell| match cell {
            Cell::Text(text) => guard(text.replace(char::is_control, "?").trim()).into_owned(),
            other => other.to_string(),
        }))?;
    }
    writer.flush()
}
