//! A table of results. One type stands behind the terminal, CSV, JSON and HTML.

pub use alltoallsim_traces::export::Cell;
use serde::ser::{Serialize, SerializeMap, Serializer};

/// What a column holds. The end of its name tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// `_s`.
    Seconds,
    /// `bytes`.
    Bytes,
    /// `_bytes_per_s`.
    Rate,
    /// `_percent`.
    Percent,
    /// Anything else: names, counts and ratios.
    Plain,
}

impl Unit {
    /// The unit of a column, and its name in words without that unit.
    pub fn of(column: &str) -> (Self, String) {
        let endings = [
            ("_bytes_per_s", Self::Rate),
            ("_s", Self::Seconds),
            ("_bytes", Self::Bytes),
            ("_percent", Self::Percent),
        ];
        let found = endings.iter().find_map(|&(ending, unit)| Some((unit, column.strip_suffix(ending)?)));
        let (unit, name) =
            found.unwrap_or((if column == "bytes" { Self::Bytes } else { Self::Plain }, column));
        (unit, name.replace('_', " "))
    }
}

/// Rows under named columns. As JSON it is a list of objects.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// What a request calls it.
    pub name: &'static str,
    /// What it shows.
    pub title: &'static str,
    /// The columns' names.
    pub columns: Vec<String>,
    /// The rows.
    pub rows: Vec<Vec<Cell>>,
    /// The column whose greatest values an excerpt should show. With none, the first rows matter most.
    pub key: Option<usize>,
}

/// A row of a [`Table`].
macro_rules! cells {
    ($($cell:expr),* $(,)?) => { vec![$($crate::table::Cell::from($cell)),*] };
}
pub(crate) use cells;

impl Table {
    /// A table with these columns, whose names are separated by blanks.
    pub(crate) fn new(columns: &str, rows: impl IntoIterator<Item = Vec<Cell>>) -> Self {
        let columns: Vec<String> = columns.split_whitespace().map(str::to_owned).collect();
        let rows: Vec<_> = rows.into_iter().collect();
        debug_assert!(rows.iter().all(|row| row.len() == columns.len()), "{columns:?}");
        Self { columns, rows, ..Self::default() }
    }

    /// The place of a column.
    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column == name)
    }

    /// Whether a column has any value.
    pub fn has_values(&self, column: usize) -> bool {
        self.rows.iter().any(|row| row[column] != Cell::Absent)
    }

    /// Whether a column has any text.
    pub fn has_text(&self, column: usize) -> bool {
        self.rows.iter().any(|row| matches!(row[column], Cell::Text(_)))
    }

    /// Makes the first of these columns that has values the key.
    pub(crate) fn keyed_by(self, columns: &str) -> Self {
        Self {
            key: columns.split(' ').filter_map(|name| self.column(name)).find(|&at| self.has_values(at)),
            ..self
        }
    }

    /// Sorts the rows by the first of these columns that has values, the greatest first.
    pub(crate) fn sorted_by(self, columns: &str) -> Self {
        let mut table = self.keyed_by(columns);
        if let Some(key) = table.key.take() {
            table.rows.sort_by(|a, b| descending(&a[key], &b[key]));
        }
        table
    }

    /// The rows that matter most.
    pub fn excerpt(&self, most: usize) -> Vec<&[Cell]> {
        let mut rows: Vec<&[Cell]> = self.rows.iter().map(Vec::as_slice).collect();
        if let Some(key) = self.key.filter(|_| rows.len() > most) {
            rows.sort_by(|a, b| descending(&a[key], &b[key]));
        }
        rows.truncate(most);
        rows
    }

    /// Renames the columns of seconds, for a profile whose metric is not known to be time.
    pub(crate) fn in_counts(&mut self) {
        for column in self.columns.iter_mut().filter(|column| Unit::of(column).0 == Unit::Seconds) {
            column.replace_range(column.len() - 1.., "counts");
        }
    }
}

fn descending(a: &Cell, b: &Cell) -> std::cmp::Ordering {
    let size = |cell: &Cell| cell.number().map_or(-1.0, f64::abs);
    size(b).total_cmp(&size(a))
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Row<'a>(&'a [String], &'a [Cell]);
        impl Serialize for Row<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(self.0.iter().zip(self.1))
            }
        }
        serializer.collect_seq(self.rows.iter().map(|row| Row(&self.columns, row)))
    }
}

/// Writes tables as one object, by name.
pub fn by_name<S: Serializer>(tables: &[Table], serializer: S) -> Result<S::Ok, S::Error> {
    let mut object = serializer.serialize_map(Some(tables.len()))?;
    tables.iter().try_for_each(|table| object.serialize_entry(table.name, table))?;
    object.end()
}

/// A number as a table lists it: finite, and without the digits that are only the noise of summing.
pub(crate) fn listed(number: Option<f64>) -> Option<f64> {
    Cell::from(number).number()
}

/// `part` in percent of `whole`.
pub(crate) fn percent(part: Option<f64>, whole: Option<f64>) -> Option<f64> {
    Some(100.0 * part? / whole?)
}
