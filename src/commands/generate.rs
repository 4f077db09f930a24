//! `generate`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use alltoallsim_studies::generate::{Arrival, Pattern, Recipe, generate};
use alltoallsim_traces::{Bytes, Origin, Outputs, Result, Span};

use super::console::Console;
use super::flags::FormFlag;

/// Make a workload with no capture
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  alltoallsim generate halo:3 --ranks 512 --bytes 256KiB --skew 200us --out halo"
)]
pub struct Generate {
    /// uniform, skewed, sparse[:PEERS], halo[:DIMENSIONS], groups[:SIZE], incast[:TARGETS], pencil or moe
    pattern: Pattern,
    /// How many ranks
    #[arg(long, value_name = "N")]
    ranks: NonZeroUsize,
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    form: FormFlag,
    /// The size of a typical block
    #[arg(long, value_name = "SIZE", default_value_t = Recipe::BYTES)]
    bytes: Bytes,
    /// How many calls each rank makes
    #[arg(long, value_name = "N", default_value_t = Recipe::CALLS)]
    calls: NonZeroUsize,
    /// The gap before each call
    #[arg(long, value_name = "TIME", default_value_t = Recipe::COMPUTE)]
    compute: Span,
    /// How much longer the gaps of late ranks are
    #[arg(long, value_name = "TIME")]
    skew: Option<Span>,
    /// Who is late: uniform or exponential draws, one straggler, or a ramp over the ranks [default: uniform]
    #[arg(long, value_name = "PATTERN", requires = "skew")]
    arrival: Option<Arrival>,
    /// Put so many ranks on each of node01, node02 and so on [default: name no hosts]
    #[arg(long, value_name = "N")]
    ranks_per_host: Option<NonZeroUsize>,
    /// Number the ranks at random, so that neighbours in the pattern are not neighbours in rank
    #[arg(long)]
    shuffle: bool,
    /// The seed of everything random
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Generate {
    pub fn run(self, console: &Console) -> Result<()> {
        let Self { pattern, ranks, bytes, calls, compute, ranks_per_host, shuffle, seed, .. } = self;
        let (arrival, skew) = (self.arrival.unwrap_or_default(), self.skew.unwrap_or_default());
        let recipe =
            Recipe { pattern, ranks, bytes, calls, compute, arrival, skew, ranks_per_host, shuffle, seed };
        recipe.check()?;
        // Like a prediction, it never takes the place of a measurement.
        let destination = Outputs::without_inputs().run(&self.out, Origin::Predicted)?;
        let run = generate(&recipe)?;
        destination.write(&run, self.form.form())?;
        console.wrote(&run, &self.out)
    }
}
