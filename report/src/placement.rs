//! The result of `place`.

use alltoallsim_results::placement::Placed;
use alltoallsim_traces::text::counted;

use crate::page::{Page, row, share, time};

/// The answer, how it was found and how it was checked, as sentences.
pub fn sentences(placed: &Placed) -> Vec<String> {
    let (what, now) = (placed.objective.name(), &placed.references[0]);
    let mut sentences = vec![if !placed.improved {
        format!(
            "There is nothing to gain: keep the {} placement. Its {what} is predicted at {}.",
            now.placement,
            time(placed.time_s)
        )
    } else {
        format!(
            "The best placement that was found {} the {what} by {}, from {} ({}) to {}, on {} with {}.",
            if placed.gain >= 0.0 { "cuts" } else { "raises" },
            share(Some(placed.gain.abs())),
            time(now.time_s),
            now.placement,
            time(placed.time_s),
            counted(placed.hosts, "host"),
            placed.algorithm
        )
    }];
    let calls = if placed.searched_calls == placed.calls {
        "the whole trace".to_owned()
    } else {
        format!("{} of the {} calls", placed.searched_calls, placed.calls)
    };
    sentences.push(match placed.exhaustive {
        true => {
            format!("Every placement was tried, in {} of {calls}.", counted(placed.evaluations, "replay"))
        }
        false => format!("The search made {} of {calls}.", counted(placed.evaluations, "replay")),
    });
    sentences.extend(placed.check.as_ref().map(|check| {
        let calls = if check.held_out {
            format!("{} that it had not seen", counted(check.calls, "call"))
        } else {
            "the same calls".to_owned()
        };
        let [mean, low, high] =
            [check.gain.mean, check.gain.low, check.gain.high].map(|gain| share(Some(gain)));
        let whose = if placed.improved { "the gain is" } else { "the best other placement gains" };
        format!(
            "On {calls}, with {} new draws of the noise {}, {whose} {mean} (95% interval {low} to {high}).",
            check.replicas, check.noise
        )
    }));
    sentences.push(format!(
        "No placement on these hosts can go below {}; the true best may be well above that bound.",
        time(placed.lower_bound_s)
    ));
    sentences
}

/// The result as text, with the file that it was written to and the lines that launch it.
pub fn text(placed: &Placed, out: &str, launch: &[String]) -> String {
    let mut page = Page::default();
    page.warnings(&placed.caveats.warnings);
    let sentences = sentences(placed);
    page.section(&sentences[0]);
    let answer = placed.improved.then(|| row!["best found", placed.hosts, time(placed.time_s), ""]);
    let references = placed
        .references
        .iter()
        .map(|each| row![each.placement, each.hosts, time(each.time_s), share(Some(each.gain))]);
    let header = row!["placement", "hosts", placed.objective.name(), "the answer saves"];
    page.table(
        "<>>>",
        [header].into_iter().chain(answer).chain(references).chain([row![
            "lower bound",
            "",
            time(placed.lower_bound_s),
            ""
        ]]),
    );
    page.section(&sentences[1..].join(" "));
    page.section(&format!("Wrote {out}. Launch with{}:", if launch.len() > 1 { " one of" } else { "" }));
    page.table("<", launch.iter().map(|line| row![format!("{line} ./program")]));
    page.list("Assumed", &placed.caveats.assumptions);
    page.finish()
}
