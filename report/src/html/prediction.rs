//! The page of `replay`.

use alltoallsim_results::interval::Interval;
use alltoallsim_results::metrics::METRICS;
use alltoallsim_results::prediction::Prediction;
use alltoallsim_results::report::PredictionRuns;
use alltoallsim_results::samples::{Quantity, relative};
use alltoallsim_traces::Result;
use maud::{Markup, html};

use super::Document;
use super::parts::{Value, capital, longer, trust};
use super::ranks::Order;
use super::runs::{Measure, Sheet};
use crate::page::percent;
use crate::plot::{Source, Unit};
use crate::prediction::{NOT_PREDICTED, fit};

/// A prediction beside the traced scenario and the trace.
pub fn prediction(prediction: &Prediction, shown: &PredictionRuns) -> Result<Document> {
    let trace = &shown.trace.run;
    let own = if Source::of(&trace.info) == Source::Measured { "measured" } else { "the trace" };
    let asked = if prediction.what_if.is_empty() { "predicted" } else { "what-if" };
    let mut runs = vec![(asked, "predicted", &shown.predicted, &prediction.predicted)];
    runs.extend(
        shown
            .traced
            .as_ref()
            .zip(prediction.traced.as_ref())
            .map(|(run, summary)| ("as traced", "traced", run, summary)),
    );
    runs.extend(trace.has_times().then_some((own, "measured", &shown.trace, &prediction.measured)));
    let mut sheets = Sheet::all(runs.iter().map(|run| (run.0.to_owned(), run.2)))?;
    for (sheet, &(_, key, _, summary)) in sheets.iter_mut().zip(&runs) {
        sheet.quote(key, summary);
        if key == "measured" {
            sheet.without_loads();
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
    let metric = if mean.is_some() { METRICS[0] } else { METRICS[4] };
    let (name, change) = (metric.name, prediction.change.get(metric.key));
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
    let metrics = [METRICS[0], METRICS[2], METRICS[4]]
        .into_iter()
        .filter(|metric| prediction.timeline || !metric.needs_timeline);
    let sentences = metrics.filter_map(|metric| {
        let value = (metric.of)(&prediction.predicted)?;
        let real = (metric.of)(&prediction.measured).filter(|_| prediction.what_if.is_empty());
        Some(html! {
            "The " (metric.name)
            @if let Some(change) = prediction.change.get(metric.key) {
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
    let Some(metric) = METRICS.iter().find(|metric| metric.key == key) else { return String::new() };
    let span =
        |interval: &Interval| [interval.low, interval.high].map(|end| Unit::Seconds.show(end)).join(" to ");
    if metric.needs_timeline && !prediction.timeline {
        return capital(NOT_PREDICTED);
    }
    if let Some(change) = prediction.change.get(key) {
        let interval = change
            .difference_s
            .map_or(String::new(), |interval| format!(", by {} with 95% confidence", span(&interval)));
        let noise = if change.within_noise == Some(true) { ": within the noise" } else { "" };
        return format!("Change {}{interval}{noise}", percent(change.relative));
    }
    let both = (metric.of)(&prediction.predicted)
        .zip((metric.of)(&prediction.measured))
        .filter(|_| prediction.what_if.is_empty());
    let error =
        both.map(|(value, real)| format!("Error {}. ", percent(relative(value, real)))).unwrap_or_default();
    error
        + &prediction
            .intervals_s
            .get(key)
            .map_or(String::new(), |interval| format!("95% interval: {}.", span(interval)))
}
