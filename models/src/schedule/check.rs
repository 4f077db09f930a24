//! Proof, for one call, that a schedule delivers every block exactly once and cannot deadlock.
//!
//! No send ends before its receive is posted, as MPI allows, so a schedule that relies on eager sends fails. A
//! member may pass on a block from the phase after the one in which it came.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use alltoallsim_base::scramble;
use alltoallsim_traces::{Bytes, Error, Matrix, Result, Row};

use super::{Block, Exchange, Schedule, Step, Steps, Tag};
use crate::HostId;

/// A schedule with more phases than this, for each member of the call, is taken never to end.
const MOST_PHASES: usize = 1000;

/// What a send and a receive must agree on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Envelope {
    from: usize,
    to: usize,
    tag: Tag,
}

#[derive(Default)]
struct Member {
    phase: Option<usize>,
    phases_done: usize,
    holds: BTreeSet<Block>,
    arriving: Vec<Block>,
    /// The sends of this phase that have not ended, with their blocks, and likewise the receives.
    sends: VecDeque<(Envelope, Vec<Block>)>,
    receives: VecDeque<Envelope>,
    window: usize,
}

struct Checker<'a> {
    schedule: &'a dyn Schedule,
    call: &'a Exchange,
    members: Vec<Member>,
    envelopes: BTreeSet<Envelope>,
    deliveries: BTreeMap<Block, usize>,
}

/// Checks a schedule on one call, and gives its number of messages.
pub fn check(schedule: &dyn Schedule, call: &Exchange) -> Result<usize> {
    let member = |origin| {
        let holds = call.row(origin).blocks().map(|block| (origin, block.0)).collect();
        Member { phase: Some(0), holds, ..Member::default() }
    };
    let (members, (envelopes, deliveries)) = ((0..call.size()).map(member).collect(), Default::default());
    let mut checker = Checker { schedule, call, members, envelopes, deliveries };
    let mut moved = true;
    while std::mem::take(&mut moved) {
        for member in 0..call.size() {
            moved |= checker.post(member)? | checker.match_sends(member);
        }
    }
    checker.conclude()
}

/// Checks a schedule on seeded matrices from empty to full, with 1 to 33 members on even and uneven hosts.
pub fn check_widely(schedule: &dyn Schedule) -> Result<()> {
    for size in [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 17, 27, 33u32] {
        for (density, per_host) in [(0, 1), (20, 2), (60, 0), (100, 4), (100, 0)] {
            let draw = |a: u32, b: u32| scramble([size, density, a, b]);
            let block = |src, dst| {
                Bytes(u64::from(draw(src, dst) % 100 < density) * u64::from(1 + draw(dst, src) % 999))
            };
            let rows = (0..size).map(|src| Arc::new(Row::dense((0..size).map(|dst| block(src, dst)))));
            let hosts = (0..size)
                .map(|member| HostId(member.checked_div(per_host).unwrap_or(draw(member, size) % 3)));
            let call = Exchange::new(Arc::new(Matrix::new(rows.collect())), hosts.collect());
            let case = format!("with {size} members and {density}% of the blocks not empty");
            check(schedule, &call).map_err(|error| error.about(case))?;
        }
    }
    Ok(())
}

impl Checker<'_> {
    /// Posts the next phase of a member that waits for nothing. False if it waits or has left.
    fn post(&mut self, member: usize) -> Result<bool> {
        let state = &mut self.members[member];
        let (Some(phase), true) = (state.phase, state.sends.is_empty() && state.receives.is_empty()) else {
            return Ok(false);
        };
        state.holds.extend(state.arriving.drain(..));
        let mut steps = Steps { sent_blocks: Some(Vec::new()), ..Steps::default() };
        state.phase = self.schedule.phase(self.call, member, phase, &mut steps);
        state.window = steps.window.map_or(usize::MAX, usize::from);
        state.phases_done += 1;
        let refuse =
            |cause: &str, cure| Err(Error::new(format!("in phase {phase}, member {member} {cause}"), cure));
        let size = self.call.size();
        let is_out_of_order = state.phase.is_some_and(|next| next <= phase || next > u32::MAX as usize);
        if is_out_of_order || state.phases_done > MOST_PHASES * size {
            return refuse(
                "does not move towards an end",
                "give a greater phase each time, and at last none",
            );
        }
        let mut sent_blocks = steps.sent_blocks.into_iter().flatten();
        for step in steps.list {
            match step {
                Step::Send { to: peer, .. } | Step::Receive { from: peer, .. } if peer >= size => {
                    let cause = format!("names the peer {peer}, which is no member");
                    return refuse(&cause, "count members from 0");
                }
                Step::Send { to, bytes, tag } => {
                    let mut blocks = sent_blocks.next().unwrap_or_default();
                    if let Some((src, dst)) = blocks.iter().find(|&&(src, dst)| src.max(dst) >= size) {
                        let cause = format!("sends a block from {src} to {dst}, which are not both members");
                        return refuse(&cause, "count members from 0");
                    }
                    blocks.retain(|&(src, dst)| self.call.get(src, dst).0 > 0);
                    if let Some((src, dst)) = blocks.iter().find(|block| !state.holds.contains(block)) {
                        let cause = format!("sends the block from {src} to {dst}, which it does not hold");
                        return refuse(&cause, "receive it in an earlier phase");
                    }
                    if bytes < blocks.iter().map(|&(src, dst)| self.call.get(src, dst)).sum() {
                        let cause = format!("sends member {to} fewer bytes than its blocks have");
                        return refuse(&cause, "send them whole");
                    }
                    let envelope = Envelope { from: member, to, tag };
                    if !self.envelopes.insert(envelope) {
                        let cause = format!("sends member {to} a second message with tag {tag}");
                        return refuse(&cause, "give each its own tag");
                    }
                    state.sends.push_back((envelope, blocks));
                }
                Step::Receive { from, tag } => state.receives.push_back(Envelope { from, to: member, tag }),
                Step::Copy(_) => {}
            }
        }
        Ok(true)
    }

    /// Ends those open sends of a member whose receives are open. False if there are none.
    fn match_sends(&mut self, member: usize) -> bool {
        let (mut at, mut matched) = (0, false);
        while let Some(&(envelope, _)) =
            self.members[member].sends.get(at).filter(|_| at < self.members[member].window)
        {
            let peer = &mut self.members[envelope.to];
            let Some(place) = peer.receives.iter().take(peer.window).position(|&open| open == envelope)
            else {
                at += 1;
                continue;
            };
            peer.receives.remove(place);
            let blocks = self.members[member].sends.remove(at).map(|send| send.1).unwrap_or_default();
            for &block in blocks.iter().filter(|&&(_, to)| to == envelope.to) {
                *self.deliveries.entry(block).or_default() += 1;
            }
            self.members[envelope.to].arriving.extend(blocks);
            matched = true;
        }
        matched
    }

    fn conclude(self) -> Result<usize> {
        for (member, state) in self.members.iter().enumerate() {
            let sending = state.sends.front().map(|(send, _)| (send.to, send.tag, "receive"));
            let receiving = state.receives.front().map(|receive| (receive.from, receive.tag, "send"));
            if let Some((peer, tag, verb)) = sending.or(receiving) {
                return Err(Error::new(
                    format!("it deadlocks: member {member} waits for member {peer} to {verb} with tag {tag}"),
                    "post a receive for every send, in a phase that both sides reach",
                ));
            }
        }
        for (from, to, _) in self.call.blocks() {
            let times = self.deliveries.get(&(from, to)).copied().unwrap_or(0);
            // A member's block for itself may stay where it is.
            if times > 1 || (times == 0 && from != to) {
                let cause = format!("the block from member {from} to member {to} is delivered {times} times");
                return Err(Error::new(cause, "send each block to its destination exactly once"));
            }
        }
        Ok(self.envelopes.len())
    }
}
