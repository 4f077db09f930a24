//! The lines of a SimGrid trace, as a program for each rank.

use std::collections::BTreeMap;
use std::iter::once;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use crate::matrix::Checksum;
use crate::store::RowId;
use crate::text::{Lines, excerpt};
use crate::{Bytes, Error, MatrixStore, Op, Rank, Result, Row, Span, limits, number};

const READ: [&str; 9] =
    ["init", "finalize", "compute", "sleep", "barrier", "alltoall", "alltoallv", "send", "recv"];
const REFUSED: [&str; 22] = [
    "isend",
    "irecv",
    "sendrecv",
    "wait",
    "waitall",
    "waitany",
    "test",
    "testall",
    "testany",
    "bcast",
    "reduce",
    "allreduce",
    "gather",
    "gatherv",
    "scatter",
    "scatterv",
    "allgather",
    "allgatherv",
    "reducescatter",
    "comm_size",
    "comm_split",
    "comm_dup",
];
/// The size of each of SimGrid's first datatypes: double, int, char, short, long, float and byte.
const TYPE_SIZES: [u64; 7] = [8, 4, 1, 2, 8, 4, 1];

pub(super) fn is_action(word: &str) -> bool {
    READ.iter().chain(&REFUSED).any(|action| action.eq_ignore_ascii_case(word))
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Collective { op: Op, row: Option<RowId>, sent: Checksum, received: Checksum },
    Send { to: Rank, bytes: Bytes },
    Receive { from: Rank },
}

/// A call, with the sleep and compute before it.
#[derive(Debug)]
pub(super) struct Action {
    pub kind: Kind,
    pub gap: Span,
    pub line: u64,
}

#[derive(Debug, Default)]
pub(super) struct Program {
    /// The file's place in the list.
    pub file: usize,
    pub actions: Vec<Action>,
    pub computes: bool,
    gap: Span,
    /// Whether an element with no stated type is a double, not a byte.
    doubles: bool,
}

pub(super) struct Context<'a> {
    pub ranks: usize,
    pub flops: f64,
    pub matrices: Mutex<&'a mut MatrixStore>,
}

/// The first word of a text, and what follows it.
fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    text.split_once(|c: char| c.is_ascii_whitespace()).unwrap_or((text, ""))
}

/// Reads each word as a whole number. Counts are nearly all of a trace, so plain digits are read in the same pass that
/// finds their end.
fn push_whole_numbers(mut text: &str, values: &mut Vec<u64>) -> Result<()> {
    const MOST_DIGITS: usize = 19;
    loop {
        text = text.trim_ascii_start();
        let digits = text.bytes().take(MOST_DIGITS).take_while(u8::is_ascii_digit);
        let (length, value) =
            digits.fold((0, 0), |(length, value), digit| (length + 1, 10 * value + u64::from(digit - b'0')));
        let (value, rest) = match text.as_bytes().get(length) {
            None if length == 0 => return Ok(()),
            None | Some(b' ') => (value, &text[length..]),
            Some(_) => {
                let (word, rest) = first_word(text);
                (number::whole(word)?, rest)
            }
        };
        values.push(value);
        text = rest;
    }
}

impl Context<'_> {
    pub(super) fn read(&self, path: &Path, file: usize) -> Result<BTreeMap<Rank, Program>> {
        Lines::parse(path, |lines| {
            let mut programs = BTreeMap::new();
            while lines.advance()? {
                let (first, rest) = first_word(lines.text());
                if first.is_empty() || first.starts_with('#') {
                    continue;
                }
                let rank = self.rank(number::whole(first)?)?;
                let program = programs.entry(rank).or_insert_with(|| Program { file, ..Program::default() });
                let (action, arguments) = first_word(rest);
                let action = action.to_ascii_lowercase();
                if let Some(kind) = self
                    .action(&action, arguments, rank, program)
                    .map_err(|error| error.about(excerpt(&action)))?
                {
                    let gap = std::mem::take(&mut program.gap);
                    program.actions.push(Action { kind, gap, line: lines.number() });
                }
            }
            Ok(programs)
        })
    }

    fn rank(&self, number: u64) -> Result<Rank> {
        if number >= self.ranks as u64 {
            let cause = format!("there is no rank {number} in a trace of {}", self.ranks);
            return Err(Error::new(cause, "list one file for each rank, or one for all"));
        }
        Ok(Rank(number as u32))
    }

    fn action(
        &self,
        action: &str,
        arguments: &str,
        rank: Rank,
        program: &mut Program,
    ) -> Result<Option<Kind>> {
        let (argument, _) = first_word(arguments);
        match action {
            "init" => program.doubles = !argument.is_empty(),
            "finalize" => {}
            "sleep" => program.gap += Span::parse_seconds(argument)?,
            "compute" => {
                program.gap += Span::from_seconds(number::real(argument)? / self.flops);
                program.computes = true;
            }
            _ if READ.contains(&action) => {
                let mut values =
                    Vec::with_capacity(if action == "alltoallv" { 2 * self.ranks + 4 } else { 4 });
                push_whole_numbers(arguments, &mut values)?;
                return self.call(action, &values, rank, program.doubles).map(Some);
            }
            _ => {
                let cure = format!("only these actions are read: {}", READ.join(", "));
                return Err(Error::new("this action cannot be replayed", cure));
            }
        }
        Ok(None)
    }

    fn call(&self, action: &str, values: &[u64], rank: Rank, doubles: bool) -> Result<Kind> {
        let (counts, types) = match action {
            "barrier" => (0, 0),
            "alltoall" => (2, 2),
            "alltoallv" => (2 * self.ranks + 2, 2),
            _ => (3, 1),
        };
        if values.len() != counts && values.len() != counts + types {
            let cause = format!("it has {} numbers, not {counts} or {}", values.len(), counts + types);
            return Err(Error::new(
                cause,
                "if the file was cut off, copy it again; else check the number of ranks",
            ));
        }
        let type_size = |side: usize| match values.get(counts + side) {
            None => Ok(if doubles { 8 } else { 1 }),
            Some(&code) => TYPE_SIZES.get(code as usize).copied().ok_or_else(|| {
                Error::new(
                    format!("datatype {code} is not known"),
                    "use 0 to 6: double, int, char, short, long, float, byte",
                )
            }),
        };
        let row = |counts: &[u64], side: usize| {
            let (size, mut row) = (type_size(side)?, Row::with_capacity(counts.len()));
            for (peer, count) in counts.iter().enumerate() {
                row.push(peer, Bytes(limits::BLOCK_BYTES.check(count.saturating_mul(size))? as u64));
            }
            Ok::<_, Error>(row)
        };
        let (op, send, receive) = match action {
            "send" => {
                return Ok(Kind::Send { to: self.rank(values[0])?, bytes: row(&values[2..3], 0)?.total() });
            }
            "recv" => return Ok(Kind::Receive { from: self.rank(values[0])? }),
            "barrier" => (Op::Barrier, Row::default(), Row::default()),
            "alltoall" => {
                (Op::Alltoall, row(&vec![values[0]; self.ranks], 0)?, row(&vec![values[1]; self.ranks], 1)?)
            }
            _ => (Op::Alltoallv, row(&values[1..=self.ranks], 0)?, row(&values[self.ranks + 2..counts], 1)?),
        };
        let sent = Checksum::sent(once(rank.index()), &send);
        let received = Checksum::received(once(rank.index()), &receive);
        let store = || self.matrices.lock().unwrap_or_else(PoisonError::into_inner).add_row(send);
        Ok(Kind::Collective { op, row: op.has_messages().then(store).transpose()?, sent, received })
    }
}
