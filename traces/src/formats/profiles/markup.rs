//! Tags, one at a time. These tools do not escape their text and their files get cut off, which a strict XML
//! parser would refuse.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::{Error, Result, limits, text};

/// A tag, and the text up to the next one.
pub(super) struct Tag<'a> {
    /// With a `/` in front if it closes an element.
    pub name: &'a str,
    attributes: &'a str,
    pub text: &'a str,
    /// All that follows the `<`.
    pub raw: &'a str,
}

impl<'a> Tag<'a> {
    fn parse(raw: &'a str) -> Self {
        let mut quoted = false;
        let end = raw.find(|c| {
            quoted ^= c == '"';
            c == '>' && !quoted
        });
        let (inside, text) = end.map_or((raw, ""), |end| (&raw[..end], &raw[end + 1..]));
        let (name, attributes) = inside.split_once(char::is_whitespace).unwrap_or((inside, ""));
        Self { name, attributes, text, raw }
    }

    /// The value of an attribute.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        let quote = self.attributes.chars().find(|c| matches!(c, '"' | '\''))?;
        let mut parts = self.attributes.split(quote);
        while let Some((key, value)) = parts.next().zip(parts.next()) {
            if key.trim().trim_end_matches('=').trim_end() == name {
                return Some(value);
            }
        }
        None
    }
}

/// Hands over each tag of a file. The last comes with no text, since that may be cut short.
pub(super) fn for_each_tag(path: &Path, mut take: impl FnMut(&Tag) -> Result<()>) -> Result<()> {
    let (mut reader, mut piece, mut line) = (BufReader::new(text::open(path)?), Vec::new(), 1);
    loop {
        piece.clear();
        let read = reader.by_ref().take(limits::TEXT_BYTES.most + 1).read_until(b'<', &mut piece);
        limits::TEXT_BYTES.check(read.map_err(|error| Error::reading(path, error))? as u64)?;
        let piece = String::from_utf8_lossy(&piece);
        let Some(raw) = piece.strip_suffix('<') else {
            let last = Tag::parse(&piece);
            return if last.name.starts_with('/') && piece.contains('>') { take(&last) } else { Ok(()) };
        };
        take(&Tag::parse(raw)).map_err(|error| error.on_line(line))?;
        line += raw.matches('\n').count() as u64;
    }
}

/// Text with its character references written out.
pub(super) fn unescape(text: &str) -> String {
    [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&nbsp;", " "), ("&amp;", "&")]
        .iter()
        .fold(text.to_owned(), |text, (reference, plain)| text.replace(reference, plain))
}

/// What a browser shows of a page, on the same lines. Text that is not a page stays as it is.
pub(super) fn visible(page: &str) -> String {
    if !page.contains("</td>") && !page.contains("</TD>") {
        return page.to_owned();
    }
    let shown = page.split('<').map(|piece| match piece.split_once('>') {
        Some((inside, text)) => format!(" {}{text}", "\n".repeat(inside.matches('\n').count())),
        None => String::new(),
    });
    unescape(&shown.collect::<String>().replace("&#160;", " "))
}
