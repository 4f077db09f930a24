//! `inspect`: what is in a run or a profile, and how several of them scale.

use alltoallsim_results::analysis::{self, Analysis};
use alltoallsim_results::inspection::Inspection;
use alltoallsim_results::overview::Headline;
use alltoallsim_results::scaling::{self, Growth, Scaling};
use alltoallsim_traces::{Input, Result};
use itertools::Itertools;

use crate::simulate::ideal;

/// What to work out.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// For one input, its tables.
    pub analysis: analysis::Request,
    /// For several, how their problem grows. With none, that is judged from them.
    pub growth: Option<Growth>,
}

/// The result of `inspect`.
#[derive(Clone, Debug)]
pub enum Inspected {
    /// What is in the only input.
    One(Box<Inspection>),
    /// How several scale.
    Several(Box<Scaling>),
}

/// Looks through a run or a profile, or sets several of one application side by side.
pub fn inspect(inputs: &[Input], request: &Request) -> Result<Inspected> {
    let [input] = inputs else { return Ok(Inspected::Several(scaling(inputs, request.growth)?.into())) };
    let analysis = match input {
        Input::Run(run) => Analysis::of_run(run, ideal::makespan(run)?, &request.analysis)?,
        Input::Profile(profile) => Analysis::of_profile(profile, &request.analysis)?,
    };
    Ok(Inspected::One(Inspection { headline: Headline::of(input), analysis }.into()))
}

/// The POP scaling table of runs or profiles of one application. With no `growth`, that is judged from them.
pub(crate) fn scaling(inputs: &[Input], growth: Option<Growth>) -> Result<Scaling> {
    let ideal_makespans: Vec<_> =
        inputs.iter().map(|input| input.run().map_or(Ok(None), ideal::makespan)).try_collect()?;
    scaling::scaling(inputs.iter().zip(ideal_makespans), growth)
}
