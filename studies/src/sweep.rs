//! `sweep`: every combination in a study, as one table.
//!
//! Each result goes into a journal as soon as it is known, under a key that covers all that it depends on. The table
//! is made from the journal alone, so it is the same however the work was split, stopped and resumed.

mod file;
mod journal;
mod row;
mod study;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use alltoallsim_results::sweep::Swept;
use alltoallsim_traces::output::{Draft, Outputs};
use alltoallsim_traces::text::counted;
use alltoallsim_traces::{Error, Result, Run};
use itertools::Itertools;

pub use self::file::Slurm;
use self::journal::{Journal, Key};
use self::study::Case;
pub use self::study::Study;
use crate::Progress;

/// One of so many equal shares of a study.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    /// Which, from 0.
    pub number: usize,
    /// Of how many.
    pub of: usize,
}

impl Share {
    /// The whole study.
    pub const ALL: Self = Self { number: 0, of: 1 };
}

/// A study with its journal.
pub struct Sweep {
    /// The study.
    pub study: Study,
    out: PathBuf,
    table: Draft,
    journal: Journal,
    cases: Vec<(Case, Key)>,
    /// How many scenarios the journal lacked at first.
    lacked: usize,
}

impl Sweep {
    /// Reads what is known of a study's results. `out` takes the place of the table that it names.
    pub fn open(study: Study, out: Option<&Path>, outputs: &mut Outputs) -> Result<Self> {
        let out = out.map_or(study.out.clone(), Into::into);
        let table = outputs.file(&out)?;
        outputs.private_folder(&Journal::folder_of(&out))?;
        let keys = journal::Keys::of(&study.inputs())?;
        let cases = study.cases().map(|case| (case, keys.key(&study, case))).collect_vec();
        let mut sweep = Self { journal: Journal::open(&out)?, study, out, table, cases, lacked: 0 };
        sweep.lacked = sweep.pending(Share::ALL);
        Ok(sweep)
    }

    /// The table's file.
    pub fn out(&self) -> &Path {
        &self.out
    }

    /// The folder of the journal.
    pub fn folder(&self) -> &Path {
        self.journal.folder()
    }

    /// How many scenarios the study has.
    pub fn scenarios(&self) -> usize {
        self.cases.len()
    }

    fn to_do(&self, share: Share) -> impl Iterator<Item = &(Case, Key)> {
        self.cases
            .iter()
            .skip(share.number)
            .step_by(share.of)
            .filter(|(_, key)| self.journal.get(*key).is_none())
    }

    /// How many scenarios of a share the journal lacks.
    pub fn pending(&self, share: Share) -> usize {
        self.to_do(share).count()
    }

    /// Reads what other processes have added to the journal.
    pub fn refresh(&mut self) -> Result<()> {
        self.journal = Journal::open(&self.out)?;
        Ok(())
    }

    /// Replays what the journal lacks of a share, on all cores.
    pub fn work(&mut self, share: Share, progress: &dyn Progress) -> Result<()> {
        let to_do = self.to_do(share).unique_by(|pair| pair.1).collect_vec();
        progress.begin("sweeping", to_do.len() as u64);
        // Scenarios come workload by workload, and only the latest is kept beyond its own replays.
        let (next, latest) = (AtomicUsize::new(0), Mutex::new(None::<(usize, Result<Arc<Run>>)>));
        let workload = |case: Case| {
            let mut latest = latest.lock().unwrap_or_else(PoisonError::into_inner);
            let kept = latest.take().filter(|kept| kept.0 == self.study.workload_number(case));
            latest
                .insert(kept.unwrap_or_else(|| {
                    (self.study.workload_number(case), self.study.workload(case).map(Arc::new))
                }))
                .1
                .clone()
        };
        let worker = || {
            while let Some(&&(case, key)) = to_do.get(next.fetch_add(1, Ordering::Relaxed)) {
                let outcome = workload(case).and_then(|run| row::replay(&run, &self.study.options(case)));
                let outcome = outcome.unwrap_or_else(|error| row::failed(&error));
                self.journal
                    .append(key, &outcome)
                    .inspect_err(|_| next.store(to_do.len(), Ordering::Relaxed))?;
                progress.step();
            }
            Ok(())
        };
        // Threads of its own hold one scenario each. Rayon's would start another whenever one waits for its parts.
        std::thread::scope(|scope| {
            let workers = (0..rayon::current_num_threads()).map(|_| scope.spawn(worker)).collect_vec();
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
        .and_then(|()| self.refresh())
    }

    /// Writes the table, if every scenario is in the journal.
    pub fn merge(&self) -> Result<Swept> {
        let rows = self
            .cases
            .iter()
            .filter_map(|&(case, key)| Some(self.study.row(case, self.journal.get(key)?.clone())))
            .collect_vec();
        if rows.len() < self.cases.len() {
            let cause = format!(
                "{} of its {} have no result yet",
                self.cases.len() - rows.len(),
                counted(self.cases.len(), "scenario")
            );
            let cure = format!(
                "run the sweep again, which keeps the others; the tasks' messages are in {}",
                self.folder().display()
            );
            return Err(Error::new(cause, cure).in_file(&self.study.source));
        }
        self.table.fill(|out| row::write_table(&rows, out))?.publish()?;
        let failed = rows.iter().filter(|row| row.outcome.error.is_some()).count();
        Ok(Swept { out: self.out.clone(), replayed: self.lacked, failed, rows })
    }
}
