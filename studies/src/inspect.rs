//! `inspect`: what is in a run or a profile, and how several of them scale.

use alltoallsim_results::analysis::{Analysis, Request};
use alltoallsim_results::inspection::Inspection;
use alltoallsim_results::overview::Headline;
use alltoallsim_results::scaling::{self, Growth, Scaling};
use alltoallsim_traces::Result;
use alltoallsim_traces::formats::Input;
use itertools::Itertools;

use crate::simulate::ideal;

/// Looks through a run or a profile.
pub fn inspect(input: &Input, request: &Request) -> Result<Inspection> {
    let analysis = match input {
        Input::Run(run) => Analysis::of_run(run, ideal::makespan(run)?, request)?,
        Input::Profile(profile) => Analysis::of_profile(profile, request)?,
    };
    Ok(Inspection { headline: Headline::of(input), analysis })
}

/// The POP scaling table of runs or profiles of one application. With no `growth`, that is judged from them.
pub fn scaling(inputs: &[Input], growth: Option<Growth>) -> Result<Scaling> {
    let ideal_makespans: Vec<_> =
        inputs.iter().map(|input| input.run().map_or(Ok(None), ideal::makespan)).try_collect()?;
    scaling::scaling(inputs.iter().zip(ideal_makespans), growth)
}
