//! The page of `replay`.

use alltoallsim_studies::ensemble::FIGURES;
use alltoallsim_studies::samples::{Quantity, relative};
use alltoallsim_studies::setup::Setup;
use alltoallsim_studies::what_if::Prediction;
use alltoallsim_traces::Result;
use maud::{Markup, html};

use super::Document;
use super::parts::{Value, capital, longer, trust};
use super::ranks::Order;
use super::runs::{Measure, Sheet};
use crate::page::percent;
use crate::plot::{Source, Unit};
use crate::prediction::{NOT_PREDICTED, fit};

/// A prediction beside the traced scenario and the trace. `setup` is what it was made from.
pub fn prediction(prediction: &Prediction, setup: &Setup) -> Result<Document> {
    let trace = setup.workload.run();
    let own = if Source::of(&trace.info) == Source::Measured { "measured" } else { "the trace" };
    let asked = if prediction.what_if.is_empty() { "predicted" } else { "what-if" };
    let mut runs = vec![(asked, "predicted", &prediction.run, &prediction.predicted)];
    runs.extend(
        prediction
            .traced_run
            .as_ref()
            .zip(prediction.traced.as_ref())
            .map(|(run, summary)| ("as traced", "traced", run, summary)),
    );
    runs.extend(trace.has_times().then_some((own, "measured", trace, &prediction.measured)));
    let mut sheets = Sheet::all(runs.iter().map(|run| (run.0.to_owned(), run.2)))?;
    for (sheet, &(_, key, _, summary)) in sheets.iter_mut().zip(&runs) {
        sheet.quote(key, summary);
        match (key, &setup.traced) {
            ("predicted", _) => sheet.watch(&setup.workload, &setup.scenario)?,
            ("traced", Some(traced)) => sheet.watch(&setup.workload, traced)?,
            _ => sheet.without_loads(),
        }
    }
    sheets[0].replicas = &prediction.ensemble;
    let mut page = Document::new("Prediction", headline(prediction), &prediction.caveats);
    page.answer = answer(prediction, Source::of(&trace.info));
    page.answer.extend(sheets[0].bottleneck());
    page.caveats.assumptions.extend(prediction.cluster_fit.as_ref().map(fit));
    if prediction.replicas > 1 {
        page.caveats.assumptions.push(format!(
            "Distributions pool {} replicas. Plots of ranks, calls and links show the first.",
            prediction.replicas
        ));
    }
    page.glance(&sheets, Measure::EXECUTION, Order::Host);
    page.tiles(&sheets, |key| remark(prediction, key));
    page.spread(&sheets);
    page.runs(&sheets, Measure::EXECUTION)?;
    Ok(page)
}

fn headline(prediction: &Prediction) -> String {
    let mean = prediction.predicted.get(Quantity::Execution).map(|values| Unit::Seconds.show(values.mean()));
    let with = if prediction.what_if.is_empty() {
        "As traced".to_owned()
    } else {
        format!("With {}", prediction.what_if.join(", "))
    };
    let figure = if mean.is_some() { FIGURES[0] } else { FIGURES[4] };
    let (name, change) = (figure.name, prediction.change.get(figure.key));
    let verb = if prediction.estimate { "estimated" } else { "predicted" };
    match (change.and_then(|change| Some((change.relative?, change.within_noise))), mean) {
        (Some((_, Some(true))), _) => format!("{with}, the change in the {name} is within the noise"),
        (Some((change, _)), _) => {
            format!("{with}, the {name} is {verb} to be {}", longer(change))
        }
        (None, Some(mean)) => format!("{with}, a rank is {verb} to spend {mean} in a call"),
        (None, None) => format!("{with}, there is no all-to-all to predict"),
    }
}

fn answer(prediction: &Prediction, trace: Source) -> Vec<Markup> {
    let predicted = |seconds| Value::time(Source::Predicted, seconds);
    let figures = [FIGURES[0], FIGURES[2], FIGURES[4]]
        .into_iter()
        .filter(|figure| prediction.timeline || !figure.needs_timeline);
    let sentences = figures.filter_map(|figure| {
        let value = (figure.of)(&prediction.predicted)?;
        let real = (figure.of)(&prediction.measured).filter(|_| prediction.what_if.is_empty());
        Some(html! {
            "The " (figure.name)
            @if let Some(change) = prediction.change.get(figure.key) {
                " goes from " (predicted(change.traced_s)) " to " (predicted(change.predicted_s))
            }
            @else { " is " (predicted(value)) }
            @if let Some(real) = real { ", against " (Value::time(trace, real)) " in the trace" }
            ". "
        })
    });
    let mut answer = vec![html! { @for sentence in sentences { (sentence) } }];
    answer.extend(prediction.traced_error.map(|error| {
        html! {
            @if prediction.traced.is_some() { "Both sides are predictions. " }
            (trust(error))
        }
    }));
    answer.extend(
        (!prediction.timeline)
            .then(|| html! { "The waits are an input, so they and the makespan are " (NOT_PREDICTED) "." }),
    );
    answer
}

fn remark(prediction: &Prediction, key: &str) -> String {
    let Some(figure) = FIGURES.iter().find(|figure| figure.key == key) else { return String::new() };
    let span = |interval: &alltoallsim_studies::ensemble::Interval| {
        [interval.low, interval.high].map(|end| Unit::Seconds.show(end)).join(" to ")
    };
    if figure.needs_timeline && !prediction.timeline {
        return capital(NOT_PREDICTED);
    }
    if let Some(change) = prediction.change.get(key) {
        let interval = change
            .difference_s
            .map_or(String::new(), |interval| format!(", by {} with 95% confidence", span(&interval)));
        let noise = if change.within_noise == Some(true) { ": within the noise" } else { "" };
        return format!("Change {}{interval}{noise}", percent(change.relative));
    }
    let both = (figure.of)(&prediction.predicted)
        .zip((figure.of)(&prediction.measured))
        .filter(|_| prediction.what_if.is_empty());
    let error =
        both.map(|(value, real)| format!("Error {}. ", percent(relative(value, real)))).unwrap_or_default();
    error
        + &prediction
            .intervals_s
            .get(key)
            .map_or(String::new(), |interval| format!("95% interval: {}.", span(interval)))
}
