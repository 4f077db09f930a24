//! The tables of an mpiP report, by title.

use crate::Result;
use crate::formats::profiles::words::{Row, is_number, line_of, rows};

pub(super) struct Report<'a> {
    pub text: &'a str,
    /// Each title in lower case, with its table.
    pub sections: Vec<(String, &'a str)>,
}

impl<'a> Report<'a> {
    pub fn section(&self, title: &str) -> Option<&'a str> {
        self.sections.iter().find(|section| section.0.starts_with(title)).map(|section| section.1)
    }

    /// Hands over each row of a table. Its header runs into the name of the first.
    pub fn each_row(&self, title: &str, mut take: impl FnMut(&Row<'a>) -> Result<()>) -> Result<()> {
        let is_value = |word: &str| is_number(word) || word == "*" || word == "-";
        rows(self.section(title).unwrap_or_default(), is_value)
            // A page's own sentences may stand between the tables.
            .filter(|row| row.values.len() >= if row.name.len() > 2 { 3 } else { 1 })
            .try_for_each(|row| take(&row).map_err(|error| error.on_line(line_of(self.text, row.values[0]))))
    }
}
