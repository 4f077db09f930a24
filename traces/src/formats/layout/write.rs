//! Writes a run in the run layout.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::files::{self, MANIFEST};
use super::{Form, GENERATED, manifest, parquet};
use crate::formats::{Source, capture, is_run};
use crate::output::{Draft, check_not_input};
use crate::table::guard;
use crate::{Bytes, CallId, Error, Info, Origin, Rank, Result, Run, Span, Time, limits};

/// A folder that has been found fit to take a run, before the work of making that run.
pub struct Destination {
    folder: PathBuf,
}

impl Destination {
    /// Checks `folder` for a run of this origin.
    ///
    /// It may hold an earlier result, which will be replaced. It may not be one of `inputs`, or hold a trace that
    /// alltoallsim did not write, and a prediction never replaces a measurement.
    pub fn new<'a>(
        folder: &Path,
        origin: Origin,
        inputs: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Self> {
        let inputs: Vec<&Path> = inputs.into_iter().collect();
        for path in files::all_names().map(|name| folder.join(name)).chain([folder.to_owned()]) {
            check_not_input(&path, inputs.iter().copied())?;
        }
        if folder.is_file() {
            return Err(Error::new("it is a file", "give a folder for the run").in_file(folder));
        }
        let replaceable = |earlier: Info| {
            [Origin::Predicted, origin].contains(&earlier.origin) || earlier.scenario.contains_key(GENERATED)
        };
        let [known, _, calls] =
            Source::folder(folder).map_or(Ok(Default::default()), |listed| files::find(&listed))?;
        // Only the ranks' own files, once merged, may give way to a measured run.
        let merging = origin == Origin::Measured && !capture::files(folder).is_empty() && calls.is_none();
        if is_run(folder)
            && !merging
            && !known.is_some_and(|path| manifest::info(&path).is_ok_and(replaceable))
        {
            return Err(
                Error::new("it holds a measured run", "write the result to another folder").in_file(folder)
            );
        }
        Draft::new(&folder.join(MANIFEST))?;
        Ok(Self { folder: folder.to_owned() })
    }

    /// Writes the run. An earlier one stays whole until all the new files are on the disk.
    pub fn write(&self, run: &Run, form: Form) -> Result<()> {
        let limit = if form == Form::Csv { limits::CSV_BLOCKS } else { limits::WRITTEN_BLOCKS };
        limit.check(run.blocks()).map_err(|error| error.in_file(&run.source))?;
        type Writer = fn(&Run, &mut (dyn Write + Send)) -> io::Result<()>;
        let writers: [Writer; 2] = match form {
            Form::Csv => [write_messages, write_calls],
            Form::Parquet => [parquet::write_messages, parquet::write_calls],
        };
        files::settle(&self.folder)?;
        let paths = form.names().map(|name| self.folder.join(name));
        let fill = |path: &Path, write: Writer| Draft::new(path)?.fill(|out| write(run, out));
        let (messages, calls) = rayon::join(|| fill(&paths[1], writers[0]), || fill(&paths[2], writers[1]));
        let manifest = fill(&paths[0], |run, out| out.write_all(manifest::to_text(run)?.as_bytes()));
        for (filled, name) in [manifest?, messages?, calls?].into_iter().zip(form.names()) {
            filled.publish_as(&self.folder.join(files::staged(name)))?;
        }
        files::commit(&self.folder)
    }
}

fn write_calls(run: &Run, out: &mut (dyn Write + Send)) -> io::Result<()> {
    let times = &run.times;
    let extras = [
        ("comm_rank", run.comms.iter().any(|comm| !comm.members.is_sorted())),
        (
            "execution_s",
            (0..run.rows()).any(|row| times.execution.get(row).is_some() && times.exit(row).is_none()),
        ),
        ("gap_s", !times.gap.is_empty()),
        ("other_mpi_s", !times.other_mpi.is_empty()),
    ];
    let mut csv = csv::Writer::from_writer(out);
    let header = ["call", "op", "comm", "rank", "host", "enter_s", "exit_s"].into_iter();
    csv.write_record(header.chain(extras.iter().filter(|extra| extra.1).map(|extra| extra.0)))?;
    let seconds = |span: Option<Span>| span.map(|span| span.decimal().to_string()).unwrap_or_default();
    for call in run.calls.iter() {
        let (id, label) = (call.id.to_string(), guard(&run.comms[call.comm.index()].label));
        for (member, (row, rank)) in call.rows().zip(run.members(call)).enumerate() {
            let timing = times.get(row);
            let host = guard(run.hosts[rank.index()].as_deref().unwrap_or_default());
            let (enter, exit) = (seconds(times.enter.get(row)), seconds(times.exit(row).map(Time::elapsed)));
            for cell in [&id, call.op.name(), &label, &rank.to_string(), &host, &enter, &exit] {
                csv.write_field(cell)?;
            }
            if extras[0].1 {
                csv.write_field(member.to_string())?;
            }
            for (extra, span) in extras[1..].iter().zip([timing.execution, timing.gap, timing.other_mpi]) {
                if extra.1 {
                    csv.write_field(seconds(span))?;
                }
            }
            csv.write_record(None::<&[u8]>)?;
        }
    }
    csv.flush()
}

/// Gives each non-empty block to `take`, with its call and its two world ranks.
pub(super) fn for_each_message(
    run: &Run,
    mut take: impl FnMut(CallId, Rank, Rank, Bytes) -> io::Result<()>,
) -> io::Result<()> {
    for (call, id) in run.calls.iter().filter_map(|call| Some((call, call.matrix?))) {
        let (members, matrix) = (run.members(call), run.matrices.load(id).map_err(io::Error::other)?);
        matrix.blocks().try_for_each(|(src, dst, bytes)| take(call.id, members[src], members[dst], bytes))?;
    }
    Ok(())
}

fn write_messages(run: &Run, out: &mut (dyn Write + Send)) -> io::Result<()> {
    let mut csv = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Never).from_writer(out);
    csv.write_record(["call", "src", "dst", "bytes"])?;
    for_each_message(run, |call, src, dst, bytes| Ok(csv.serialize((call, src, dst, bytes.0))?))?;
    csv.flush()
}
