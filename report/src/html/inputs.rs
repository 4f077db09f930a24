//! The runs and the profiles of a page, together.

use alltoallsim_results::scaling::ScaledRun;
use alltoallsim_results::{Links, ShownRun, totals};
use alltoallsim_traces::{Input, Result, Wording};
use itertools::Itertools;
use maud::Markup;

use super::Document;
use super::efficiency::Column;
use super::profiles::ProfileSheet;
use super::ranks::Order;
use super::runs::{Measure, Sheet, names};
use crate::plot::{Source, clipped};

pub(super) struct Inputs<'a> {
    pub inputs: &'a [Input],
    /// Of each input.
    pub names: Vec<String>,
    pub sheets: Vec<Sheet<'a>>,
    /// The profiles, and the totals of runs whose other MPI calls were traced too.
    pub profiles: Vec<ProfileSheet<'a>>,
}

impl<'a> Inputs<'a> {
    /// `runs` has each of the inputs that is a run.
    pub fn of(inputs: &'a [Input], runs: &'a [ShownRun], wording: Wording) -> Result<Self> {
        let mut shown =
            Self::with_totals(inputs, |input| input.run().is_none_or(|run| run.traced_totals().is_some()))?;
        let names = shown.names.iter().zip(inputs).filter(|(_, input)| input.run().is_some());
        shown.sheets = Sheet::all(names.map(|(name, _)| name.clone()).zip(runs), wording)?;
        Ok(shown)
    }

    /// With each run as a profile of it would be.
    pub fn as_profiles(inputs: &'a [Input]) -> Result<Self> {
        Self::with_totals(inputs, |_| true)
    }

    fn with_totals(inputs: &'a [Input], wanted: fn(&Input) -> bool) -> Result<Self> {
        let names = names(inputs.iter().map(Input::source));
        let profiles = inputs.iter().enumerate().filter(|(_, input)| wanted(input));
        let profiles = profiles.map(|(place, input)| {
            ProfileSheet::new(names[place].clone(), place, totals(input), source(input))
        });
        Ok(Self { inputs, profiles: profiles.try_collect()?, sheets: Vec::new(), names })
    }

    /// Says that `--json` has a summary of each input, in a list with this key.
    pub fn point_to_json(&mut self, list: &str) {
        for (sheet, place) in
            self.sheets.iter_mut().zip(self.inputs.iter().positions(|input| input.run().is_some()))
        {
            sheet.key = Some(format!("{list}/{place}/times"));
        }
        self.profiles.iter_mut().for_each(|profile| profile.key = Some(format!("{list}/{}", profile.place)));
    }

    /// The column of one of the inputs in the scaling table.
    pub fn column(&self, run: &ScaledRun) -> Column {
        Column {
            name: format!("{}, {} CPUs", clipped(&self.names[run.input], 24), run.cpus),
            source: source(&self.inputs[run.input]),
            elapsed_s: run.elapsed_s,
            factors: run.factors.clone(),
            is_contradicted: self.profiles.iter().any(|it| it.place == run.input && it.is_contradicted()),
        }
    }

    /// Whether runs, and not profiles, give the answer.
    pub fn has_calls(&self) -> bool {
        self.profiles.is_empty() || self.sheets.iter().any(|sheet| !sheet.rounds.is_empty())
    }

    /// A warning for each of its `runs` that does not fit the cluster.
    pub fn off_cluster(&self, runs: &[ShownRun]) -> Vec<String> {
        let warning = |(sheet, run): (&Sheet, &ShownRun)| {
            let Links::OffCluster(error) = &run.links else { return None };
            let cause = sheet.wording.word(error.located_cause());
            Some(format!("The links of {} are shown without the cluster: {cause}.", sheet.name))
        };
        self.sheets.iter().zip(runs).filter_map(warning).collect()
    }

    pub fn flag(&mut self, host: &str) {
        self.sheets.iter_mut().for_each(|sheet| sheet.hosts.flag(host));
        self.profiles.iter_mut().for_each(|profile| profile.hosts.flag(host));
    }

    /// A few sentences on each.
    pub fn described(&self) -> impl Iterator<Item = Markup> {
        let named = self.inputs.len() > 1;
        let runs = self.sheets.iter().filter(|_| self.has_calls()).map(move |sheet| sheet.describe(named));
        runs.chain(self.profiles.iter().map(move |profile| profile.describe(named)))
    }
}

fn source(input: &Input) -> Source {
    input.run().map_or(Source::Measured, |run| Source::of(&run.info))
}

impl Document {
    /// Adds the plot beside the answer, the tiles, the notes and every section. It comes last.
    pub(super) fn show(&mut self, shown: &Inputs, colour: Measure, first: Order) -> Result<()> {
        self.caveats.assumptions.extend(shown.sheets.iter().flat_map(Sheet::notes));
        if shown.has_calls() {
            self.lead_with_means(&shown.sheets, colour, first);
            self.tiles(&shown.sheets, |_| String::new());
        } else {
            self.lead_with_profiles(&shown.profiles, first);
        }
        self.profiles(&shown.profiles);
        if shown.has_calls() {
            self.runs(&shown.sheets, colour)?;
        }
        self.sections.sort_by_key(|section| section.0 == "Tables");
        Ok(())
    }
}
