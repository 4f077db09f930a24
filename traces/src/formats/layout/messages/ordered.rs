//! Reads a table of messages that is ordered as we write it, holding one sender's blocks at a time.

use std::path::Path;

use super::{COLUMNS, Reader};
use crate::store::RowId;
use crate::table::Table;
use crate::{Bytes, CallId, Result, Row, limits};

/// The call whose rows are being read.
struct OpenCall {
    /// Its place among the calls.
    place: usize,
    /// The stored rows of the senders before the current one.
    senders: Vec<RowId>,
    current: Row,
    /// The least receiver that may come next from that sender.
    next_dst: u32,
    /// The size of its first block, and how many have that size.
    first_size: u64,
    of_that_size: u64,
}

impl Reader<'_> {
    /// True if each call's rows stand together, by ascending member of sender and receiver, and nothing is amiss.
    /// Any other table is left to the general reader, which also words the errors.
    pub(super) fn scan_ordered(&mut self, path: &Path) -> Result<bool> {
        let (table, fields) = Table::open(path, COLUMNS)?;
        let mut open = None;
        let is_whole = table.try_whole_rows(fields, |row| self.take(&mut open, row));
        Ok(is_whole && open.is_none_or(|last| self.close(last).is_some()))
    }

    #[inline]
    fn take(&mut self, open: &mut Option<OpenCall>, [id, src, dst, bytes]: [u64; 4]) -> Option<()> {
        if open.as_ref().is_none_or(|call| self.calls[call.place].id.0 != id) {
            open.take().map_or(Some(()), |last| self.close(last))?;
            let is_new =
                |&place: &usize| self.matrices[place].is_none() && self.calls[place].op.has_messages();
            let place = self.find(CallId(id)).ok().filter(is_new)?;
            let (senders, current) = Default::default();
            *open =
                Some(OpenCall { place, senders, current, next_dst: 0, first_size: bytes, of_that_size: 0 });
        }
        let call = open.as_mut()?;
        let (src, dst) = (self.member(call.place, src).ok()? as usize, self.member(call.place, dst).ok()?);
        if src > call.senders.len() {
            self.store_senders_before(call, src)?;
        }
        if src < call.senders.len() || dst < call.next_dst || bytes > limits::BLOCK_BYTES.most {
            return None;
        }
        call.current.push(dst as usize, Bytes(bytes));
        call.next_dst = dst + 1;
        call.of_that_size += u64::from(bytes == call.first_size);
        Some(())
    }

    fn store_senders_before(&mut self, call: &mut OpenCall, member: usize) -> Option<()> {
        while call.senders.len() < member {
            let next = Row::with_capacity(call.current.peers().len());
            call.senders.push(self.run.matrices.add_row(std::mem::replace(&mut call.current, next)).ok()?);
        }
        call.next_dst = 0;
        Some(())
    }

    fn close(&mut self, mut call: OpenCall) -> Option<()> {
        let members = self.run.members(self.calls[call.place].comm).len();
        self.store_senders_before(&mut call, members)?;
        let matrix = self.run.matrices.add_matrix(call.senders);
        self.keep(call.place, matrix, call.of_that_size == (members as u64).pow(2));
        Some(())
    }
}
