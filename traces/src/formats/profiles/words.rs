//! Reports as words, so that a copy from a web page reads the same however its lines were wrapped.

use std::borrow::Cow;
use std::path::Path;

use regex_lite::Regex;

use crate::text::{self, Lines};
use crate::{Error, Result};

/// The longest report that is read.
const MOST_BYTES: u64 = 1 << 30;

/// The whole text of a report.
pub(super) fn read(path: &Path) -> Result<String> {
    let text = text::head(path, MOST_BYTES + 1)?;
    if text.len() as u64 > MOST_BYTES {
        return Err(Error::new("it is longer than the limit of 1 GiB", "cut the report out of it"));
    }
    Ok(plain(&text).into_owned())
}

/// Text without what a web page or a terminal adds: no-break spaces and colours.
pub(super) fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(['\u{a0}', '\u{1b}', '\0']) {
        return text.into();
    }
    let text = text.replace(['\u{a0}', '\0'], " ");
    let mut pieces = text.split("\u{1b}[");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces
        .fold(first, |all, piece| all + piece.split_once(char::is_alphabetic).map_or("", |parts| parts.1))
        .into()
}

/// Hands over each [`plain`] line that is not blank, and whether it has its line end. The last line of a cut-off file
/// has none.
pub(super) fn for_each_line(path: &Path, mut take: impl FnMut(&str, bool) -> Result<()>) -> Result<()> {
    Lines::parse(path, |lines| {
        while lines.advance()? {
            let text = plain(lines.text());
            let mut own = text.lines().map(str::trim).filter(|line| !line.is_empty()).peekable();
            while let Some(line) = own.next() {
                // Where carriage returns end the lines, the last one's was trimmed.
                take(line, lines.is_terminated() || own.peek().is_some() || text.contains('\n'))?;
            }
        }
        Ok(())
    })
}

/// A pattern in which letter case does not matter, and a blank stands for any white space.
pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?is){}", source.replace(' ', r"\s+"))).expect("the pattern is valid")
}

/// The finite number that a word is.
pub(super) fn value(word: &str) -> Option<f64> {
    word.trim().parse().ok().filter(|value: &f64| value.is_finite())
}

/// Whether C's `printf` could have written the word for a number.
pub(super) fn is_number(word: &str) -> bool {
    value(word).is_some() || ["nan", "inf"].contains(&word.trim_start_matches('-'))
}

/// The number that a word must be.
pub(super) fn required(word: &str) -> Result<f64> {
    value(word).ok_or_else(|| {
        Error::new(
            format!("`{}` is not a number", text::excerpt(word.trim())),
            "give the file as the tool wrote it, with a point for decimals",
        )
    })
}

/// The words of a text, without the rules that are drawn between its tables.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace().filter(|word| word.len() < 3 || word.bytes().any(|byte| byte != b'-'))
}

/// Some words, and the values that follow them.
pub(super) struct Row<'a> {
    pub name: Vec<&'a str>,
    pub values: Vec<&'a str>,
}

impl<'a> Row<'a> {
    /// The word before the values.
    pub fn label(&self) -> &'a str {
        self.name.last().copied().unwrap_or_default()
    }

    /// The values, which must be so many numbers.
    pub fn numbers<const N: usize>(&self) -> Option<[f64; N]> {
        self.values.iter().map(|word| value(word)).collect::<Option<Vec<_>>>()?.try_into().ok()
    }
}

/// Splits a text wherever a word follows a value.
pub(super) fn rows<'a>(text: &'a str, is_value: impl Fn(&str) -> bool) -> impl Iterator<Item = Row<'a>> {
    let mut words = words(text).peekable();
    std::iter::from_fn(move || {
        words.peek()?;
        let name = std::iter::from_fn(|| words.next_if(|word| !is_value(word))).collect();
        Some(Row { name, values: std::iter::from_fn(|| words.next_if(|word| is_value(word))).collect() })
    })
}

/// How far into `text` a part of it starts.
pub(super) fn offset(text: &str, part: &str) -> usize {
    (part.as_ptr() as usize).saturating_sub(text.as_ptr() as usize).min(text.len())
}

/// The line of `text` on which a part of it starts.
pub(super) fn line_of(text: &str, part: &str) -> u64 {
    text.as_bytes()[..offset(text, part)].iter().filter(|&&byte| byte == b'\n').count() as u64 + 1
}

/// The error for a row that does not have the columns of its table.
pub(super) fn misfit(row: &Row) -> Error {
    let shown = text::excerpt(&[&[row.label()], &row.values[..]].concat().join(" "));
    Error::new(
        format!("the row `{shown}` does not fit the columns of its table"),
        "give the report as the tool wrote it, or copy it again",
    )
}
