//! A row of a sweep's table.

use std::io::{self, Write};

use alltoallsim_traces::output::guard;
use alltoallsim_traces::{Error, Result, Run};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ensemble::{Ensemble, FIGURES, Interval};
use crate::samples::Quantity;
use crate::setup::{Options, Setup};

/// What a scenario is. The columns have these names, and then those of its [`Outcome`].
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// The trace or the pattern.
    pub workload: String,
    /// The typical block of a generated workload.
    pub block_bytes: Option<u64>,
    /// Its arrival pattern.
    pub arrival: Option<String>,
    /// The size of that.
    pub skew_s: Option<f64>,
    /// As the study names it.
    pub cluster: String,
    /// As the study names it.
    pub placement: String,
    /// As the study names it, or else the one that was used.
    pub algorithm: String,
    /// Separated by blanks.
    pub faults: String,
    /// The seed.
    pub seed: u64,
    /// What was predicted.
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// What a replay gave. Lateness and waits are absent where they are not predicted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// The algorithm that was used.
    pub ran: Option<String>,
    /// How many ranks.
    pub ranks: Option<usize>,
    /// On how many hosts.
    pub hosts: Option<usize>,
    /// How many calls.
    pub calls: Option<usize>,
    /// The makespan.
    pub makespan_s: Option<f64>,
    /// The mean execution time.
    pub execution_mean_s: Option<f64>,
    /// The lower end of its 95% interval over replicas.
    pub execution_mean_low_s: Option<f64>,
    /// The upper end.
    pub execution_mean_high_s: Option<f64>,
    /// The median execution time.
    pub execution_p50_s: Option<f64>,
    /// Its 90th percentile.
    pub execution_p90_s: Option<f64>,
    /// Its 99th.
    pub execution_p99_s: Option<f64>,
    /// The longest.
    pub execution_max_s: Option<f64>,
    /// The mean lateness.
    pub lateness_mean_s: Option<f64>,
    /// The mean wait.
    pub wait_mean_s: Option<f64>,
    /// Its 99th percentile.
    pub wait_p99_s: Option<f64>,
    /// The most ranks that the cluster file was fitted on, if it says.
    pub calibrated_ranks: Option<usize>,
    /// What may make it wrong.
    pub warnings: String,
    /// Why it could not be replayed.
    pub error: Option<String>,
}

impl Outcome {
    /// Whether it has more ranks than its cluster file was fitted on.
    pub fn is_beyond_calibration(&self) -> bool {
        self.calibrated_ranks.is_some() && self.ranks > self.calibrated_ranks
    }

    pub(super) fn of(run: &Run, options: &Options) -> Result<Self> {
        // The traced algorithm only matters to `wall`, and finding it takes replays.
        let traced_algorithm =
            options.traced_algorithm.clone().or(options.algorithm.clone().filter(|_| options.wall.is_none()));
        let Setup { workload, scenario, replicas, caveats, .. } =
            Setup::new(run, &Options { traced_algorithm, ..options.clone() })?;
        let ensemble = Ensemble::replay(&workload, &scenario, replicas, &())?;
        let (summary, interval) = (ensemble.pooled(), Interval::of(&ensemble.values(FIGURES[0])));
        let [execution, lateness, wait] = Quantity::ALL.map(|quantity| {
            summary
                .get(quantity)
                .filter(|_| quantity == Quantity::Execution || workload.has_timeline())
                .map(|samples| samples.distribution())
        });
        Ok(Self {
            ran: Some(scenario.algorithm.to_string()),
            ranks: Some(run.ranks()),
            hosts: Some(scenario.placement.shares().len()),
            calls: Some(workload.run().calls.len()),
            makespan_s: summary.makespan,
            execution_mean_s: execution.map(|times| times.mean),
            execution_mean_low_s: interval.map(|interval| interval.low),
            execution_mean_high_s: interval.map(|interval| interval.high),
            execution_p50_s: execution.map(|times| times.p50),
            execution_p90_s: execution.map(|times| times.p90),
            execution_p99_s: execution.map(|times| times.p99),
            execution_max_s: execution.map(|times| times.max),
            lateness_mean_s: lateness.map(|times| times.mean),
            wait_mean_s: wait.map(|times| times.mean),
            wait_p99_s: wait.map(|times| times.p99),
            calibrated_ranks: scenario.cluster.spec.fit.as_ref().and_then(|fit| fit.ranks),
            warnings: caveats.warnings.join(" "),
            error: None,
        })
    }

    pub(super) fn failed(error: &Error) -> Self {
        Self { error: Some(format!("{}; {}", error.cause(), error.cure())), ..Self::default() }
    }
}

pub(super) fn write_table(rows: &[Row], out: &mut dyn Write) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    for (at, row) in rows.iter().enumerate() {
        let Value::Object(mut cells) = serde_json::to_value(row)? else { continue };
        // The column `algorithm` has it.
        cells.shift_remove("ran");
        if at == 0 {
            csv.write_record(cells.keys())?;
        }
        csv.write_record(cells.values().map(|cell| match cell {
            Value::Null => String::new(),
            Value::String(text) => guard(text).into_owned(),
            number => number.to_string(),
        }))?;
    }
    csv.flush()
}
