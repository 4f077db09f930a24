//! Sentences that keep their times and shares as numbers, so that a page can mark them and text can print them.

use std::fmt;

use crate::page::{share, time};

/// A piece of a [`Sentence`].
pub(crate) enum Part {
    Words(String),
    Seconds(f64),
    Share(f64),
}

impl<T: AsRef<str>> From<T> for Part {
    fn from(words: T) -> Self {
        Self::Words(words.as_ref().to_owned())
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Words(words) => f.write_str(words),
            Self::Seconds(seconds) => f.write_str(&time(*seconds)),
            Self::Share(value) => f.write_str(&share(Some(*value))),
        }
    }
}

pub(crate) type Sentence = Vec<Part>;

/// A [`Sentence`] of text and other [`Part`]s.
macro_rules! sentence {
    ($($part:expr),* $(,)?) => { vec![$($crate::sentence::Part::from($part)),*] };
}
pub(crate) use sentence;

/// A sentence as a terminal shows it.
pub(crate) fn plain(sentence: &[Part]) -> String {
    sentence.iter().map(Part::to_string).collect()
}
