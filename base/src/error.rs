//! The error for bad input: where it is, what is wrong, and how to cure it.

use std::fmt;
use std::path::{Path, PathBuf};

/// A result whose error describes bad input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Bad input. It prints as `file:line: cause`, with the cure on a second line.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    file: Option<PathBuf>,
    line: Option<u64>,
    cause: String,
    cure: String,
}

impl Error {
    /// An error with no location yet.
    pub fn new(cause: impl Into<String>, cure: impl Into<String>) -> Self {
        Self(Box::new(Details { file: None, line: None, cause: cause.into(), cure: cure.into() }))
    }

    /// A failure to read `path`.
    pub fn reading(path: &Path, error: impl fmt::Display) -> Self {
        Self::new(
            format!("cannot read it: {error}"),
            "check the path and its permissions, and that the file is whole",
        )
        .in_file(path)
    }

    /// A failure to write `path`.
    pub fn writing(path: &Path, error: impl fmt::Display) -> Self {
        Self::new(format!("cannot write it: {error}"), "check the path, its permissions and the free space")
            .in_file(path)
    }

    /// A failure to find memory for what has been read so far.
    pub fn out_of_memory(cure: &str) -> Self {
        Self::new("there is no memory for more than this", format!("use a machine with more, or {cure}"))
    }

    /// What is wrong, with no place and no cure.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// How to put it right.
    pub fn cure(&self) -> &str {
        &self.0.cure
    }

    /// Names the file, unless the error already names one.
    #[must_use]
    pub fn in_file(mut self, path: &Path) -> Self {
        self.0.file.get_or_insert_with(|| path.to_owned());
        self
    }

    /// Names the line, counted from 1, unless the error already names one.
    #[must_use]
    pub fn on_line(mut self, line: u64) -> Self {
        self.0.line.get_or_insert(line);
        self
    }

    /// Names the line, if there is one.
    #[must_use]
    pub fn near_line(mut self, line: Option<u64>) -> Self {
        self.0.line = self.0.line.or(line);
        self
    }

    /// Speaks of the folder `to` wherever it spoke of `from`.
    #[must_use]
    pub fn moved(mut self, from: &Path, to: &Path) -> Self {
        let moved = |text: &str| text.replace(&*from.to_string_lossy(), &to.to_string_lossy());
        self.0.file = self.0.file.map(|file| moved(&file.to_string_lossy()).into());
        (self.0.cause, self.0.cure) = (moved(&self.0.cause), moved(&self.0.cure));
        self
    }

    /// Adds another cure.
    #[must_use]
    pub fn or_else(mut self, cure: &str) -> Self {
        let joint = if self.0.cure.ends_with('?') { " Or" } else { "; or" };
        self.0.cure = format!("{}{joint} {cure}", self.0.cure);
        self
    }

    /// Puts what was being read in front of the cause.
    #[must_use]
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.0.cause = format!("{subject}: {}", self.0.cause);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { file, line, cause, cure } = &*self.0;
        match (file, line) {
            (Some(file), Some(line)) => write!(f, "{}:{line}: ", file.display())?,
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        write!(f, "{cause}\n  help: {cure}")
    }
}

impl std::error::Error for Error {}

/// The cure for an unknown name: the nearest of `known` if one is near, else some of them.
pub fn suggestion<S: AsRef<str>>(given: &str, known: impl IntoIterator<Item = S>) -> String {
    const NEAR: f64 = 0.6;
    const SHOWN: usize = 16;
    let known: Vec<S> = known.into_iter().collect();
    let given = given.to_lowercase();
    let likeness = |name: &S| strsim::normalized_damerau_levenshtein(&given, &name.as_ref().to_lowercase());
    match known.iter().rev().map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, name)) if likeness >= NEAR => format!("did you mean `{}`?", name.as_ref()),
        _ => {
            let names: Vec<&str> = known.iter().take(SHOWN).map(AsRef::as_ref).collect();
            format!("use one of {}{}", names.join(", "), if known.len() > SHOWN { ", ..." } else { "" })
        }
    }
}

/// The start of `text`, short and printable enough for a message.
pub fn excerpt(text: &str) -> String {
    const MOST: usize = 48;
    let shown = text.chars().take(MOST).map(|c| if c.is_control() { '?' } else { c });
    shown.chain(text.chars().nth(MOST).map(|_| '…')).collect()
}
