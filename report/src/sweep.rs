//! The result of `sweep`.

use alltoallsim_results::sweep::Swept;
use alltoallsim_traces::counted;

use crate::page::Page;

/// Which rows need care, as sentences.
pub(crate) fn cautions(swept: &Swept) -> Vec<String> {
    let outcomes = || swept.rows.iter().map(|row| &row.outcome);
    let warned = outcomes().filter(|outcome| !outcome.warnings.is_empty()).count();
    let beyond = outcomes().filter(|outcome| outcome.is_beyond_calibration()).count();
    let sentences = [
        outcomes().find(|outcome| !outcome.warnings.is_empty()).map(|first| {
            format!("The column `warnings` has something for {warned}. The first: {}", first.warnings)
        }),
        (beyond > 0)
            .then(|| format!("The cluster file was calibrated on fewer ranks than {beyond} of them have.")),
    ];
    sentences.into_iter().flatten().collect()
}

/// The result as text.
pub fn text(swept: &Swept) -> String {
    let mut page = Page::default();
    let all = swept.rows.len();
    let kept = if swept.replayed < all {
        format!(" {} had a result already.", all - swept.replayed)
    } else {
        String::new()
    };
    page.section(&format!("Wrote {} to {}.{kept}", counted(all, "scenario"), swept.out.display()));
    cautions(swept).iter().for_each(|sentence| page.section(sentence));
    page.finish()
}
