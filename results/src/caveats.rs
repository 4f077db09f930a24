//! What a result took for granted, and what may make it wrong.

/// What a replay took for granted, and what may make it wrong, as sentences.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Caveats {
    /// What may make it wrong.
    pub warnings: Vec<String>,
    /// What it took for granted.
    pub assumptions: Vec<String>,
}

impl Caveats {
    /// Adds something that was taken for granted.
    pub fn assume(&mut self, sentence: impl Into<String>) {
        self.assumptions.push(sentence.into());
    }

    /// Adds something that may make the result wrong.
    pub fn warn(&mut self, sentence: impl Into<String>) {
        self.warnings.push(sentence.into());
    }
}
