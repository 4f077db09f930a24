//! The result of `inspect` on one run or profile.

use serde::Serialize;

use crate::analysis::Analysis;
use crate::overview::Headline;

/// The result of `inspect`.
#[derive(Clone, Debug, Serialize)]
pub struct Inspection {
    /// The summary.
    #[serde(flatten)]
    pub headline: Headline,
    /// The efficiencies and the tables.
    #[serde(flatten)]
    pub analysis: Analysis,
}

impl Inspection {
    /// What a reader of the numbers alone must be told.
    pub fn warnings(&self) -> Vec<String> {
        let notes = if let Headline::Run(overview) = &self.headline { &overview.notes[..] } else { &[] };
        [notes, &self.analysis.warnings].concat()
    }
}
