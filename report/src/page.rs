//! Paragraphs, tables and numbers.

use comfy_table::{CellAlignment, Table, presets};

const WIDTH: usize = 100;

/// `text` with its control characters replaced, so that a name from a file cannot steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "?")
}

/// Text being laid out.
#[derive(Default)]
pub(crate) struct Page(String);

impl Page {
    fn wrap(&mut self, text: &str, first: &str, rest: &str) {
        let options =
            textwrap::Options::new(WIDTH).initial_indent(first).subsequent_indent(rest).break_words(false);
        self.0 += &textwrap::fill(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation));
        self.0.push('\n');
    }

    /// Starts a section with a sentence or a heading.
    pub fn section(&mut self, text: &str) {
        if !self.0.is_empty() {
            self.0.push('\n');
        }
        self.wrap(text, "", "");
    }

    /// An indented sentence.
    pub fn line(&mut self, text: &str) {
        self.wrap(text, "  ", "  ");
    }

    /// A section of items, if there are any.
    pub fn list(&mut self, heading: &str, items: &[String]) {
        if !items.is_empty() {
            self.section(heading);
        }
        items.iter().for_each(|item| self.wrap(item, "  - ", "    "));
    }

    /// A section for each warning.
    pub fn warnings(&mut self, warnings: &[String]) {
        warnings.iter().for_each(|warning| self.section(&format!("Warning: {warning}")));
    }

    /// An indented table. `align` has `<` or `>` for each column.
    pub fn table(&mut self, align: &str, rows: impl IntoIterator<Item = Vec<String>>) {
        let mut table = Table::new();
        table.load_preset(presets::NOTHING).add_rows(rows);
        for (column, side) in table.column_iter_mut().zip(align.chars()) {
            column.set_padding((2, 0));
            column.set_cell_alignment(if side == '>' { CellAlignment::Right } else { CellAlignment::Left });
        }
        table.lines().for_each(|line| self.0 += &format!("{}\n", line.trim_end()));
    }

    /// A table under a row of headings.
    pub fn headed_table(
        &mut self,
        align: &str,
        header: Vec<String>,
        rows: impl Iterator<Item = Vec<String>>,
    ) {
        self.table(align, std::iter::once(header).chain(rows));
    }

    pub fn finish(self) -> String {
        printable(&self.0)
    }
}

/// A row of a table.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}
pub(crate) use row;

pub(crate) fn capital(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// Seconds to three digits, in the unit that suits them.
pub(crate) fn time(seconds: f64) -> String {
    let seconds = alltoallsim_traces::number::rounded(seconds, 3);
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")];
    let Some((size, name)) = units.into_iter().find(|unit| seconds.abs() >= unit.0) else {
        return "0".to_owned();
    };
    let value = seconds / size;
    format!("{value:.*} {name}", [99.95, 9.995].iter().filter(|&&bound| value.abs() < bound).count())
}

/// A relative change, with its sign.
pub(crate) fn percent(change: Option<f64>) -> String {
    change.map_or("-".to_owned(), |change| format!("{:+.1}%", in_tenths(change)))
}

/// A share, with no sign.
pub(crate) fn share(share: Option<f64>) -> String {
    share.map_or("-".to_owned(), |share| format!("{:.1}%", in_tenths(share)))
}

/// A percentage to one decimal, and never minus zero.
fn in_tenths(fraction: f64) -> f64 {
    (1000.0 * fraction).round() / 10.0 + 0.0
}

/// A size in decimal units.
pub(crate) fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().si().to_string()
}
