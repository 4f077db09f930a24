//! Bruck's idea for blocks of unequal size: a block travels by the digits of its distance.
//!
//! A block from a to b has the distance (a - b) mod P. The round for digit position x and value z sends, to the
//! member z R^x before this one, each block whose distance has that digit. Both schedules first find the largest
//! block with an allreduce, to size their buffers. A round packs, exchanges and unpacks.

use std::iter::successors;

use alltoallsim_traces::Bytes;

use super::{Block, COUNT_BYTES, Exchange, Load, Schedule, Shape, Steps, Tag, ring};

const ALLREDUCE: Tag = 0;
const COUNTS: Tag = 1;
const DATA: Tag = 2;

/// Padded Bruck: every block is sent as if it were the largest, so no member needs to be told a size.
#[derive(Clone, Copy, Debug)]
pub struct PaddedBruck;

/// TuNA: each round first sends the size of each of its blocks. With radix 2 it is two-phase Bruck.
#[derive(Clone, Copy, Debug)]
pub struct Tuna {
    /// The base in which distances are written.
    pub radix: usize,
}

/// The rounds of a call.
#[derive(Clone, Copy, Debug)]
struct Rounds {
    size: usize,
    radix: usize,
}

/// One value of one digit.
#[derive(Clone, Copy, Debug)]
struct Round {
    /// R^x.
    unit: usize,
    digit: usize,
}

/// Where a phase stands in the program.
enum Stage {
    /// A step of the allreduce, at this offset.
    Allreduce(usize),
    Open,
    Round(usize, Part),
    Close,
}

#[derive(Clone, Copy)]
enum Part {
    Counts,
    Pack,
    Data,
    Unpack,
}

impl Rounds {
    fn new(size: usize, radix: usize) -> Self {
        Self { size, radix: radix.min(size).max(2) }
    }

    fn count(self) -> usize {
        let units = successors(Some(1), |unit| Some(unit * self.radix)).take_while(|&unit| unit < self.size);
        units.map(|unit| ((self.size - 1) / unit).min(self.radix - 1)).sum()
    }

    fn round(self, number: usize) -> Round {
        let digits = self.radix - 1;
        Round { unit: self.radix.pow((number / digits) as u32), digit: number % digits + 1 }
    }

    fn doublings(self) -> usize {
        self.size.next_power_of_two().ilog2() as usize
    }

    fn stage(self, phase: usize) -> Stage {
        const PARTS: [Part; 4] = [Part::Counts, Part::Pack, Part::Data, Part::Unpack];
        match phase.checked_sub(self.doublings()) {
            None => Stage::Allreduce(1 << phase),
            Some(0) => Stage::Open,
            Some(at) if (at - 1) / 4 < self.count() => Stage::Round((at - 1) / 4, PARTS[(at - 1) % 4]),
            Some(_) => Stage::Close,
        }
    }

    /// How many distances have a round's digit.
    fn width(self, Round { unit, digit }: Round) -> u64 {
        let cycle = unit * self.radix;
        (self.size / cycle * unit + (self.size % cycle).saturating_sub(digit * unit).min(unit)) as u64
    }

    /// The blocks that a member sends in a round.
    fn blocks(self, member: usize, Round { unit, digit }: Round) -> impl Iterator<Item = Block> {
        (0..self.size).filter(move |distance| distance / unit % self.radix == digit).map(move |distance| {
            let origin = ring(self.size, member, distance % unit).0;
            (origin, ring(self.size, origin, distance).1)
        })
    }

    /// The bytes that each member sends, round by round.
    fn sizes(self, call: &Exchange) -> Vec<Bytes> {
        let mut sizes = vec![Bytes(0); self.count() * self.size];
        for (origin, destination, bytes) in call.blocks() {
            let mut left = ring(self.size, origin, destination).1;
            let (mut holder, mut unit, mut first) = (origin, 1, 0);
            while left > 0 {
                let digit = left % self.radix;
                if digit > 0 {
                    let sum = &mut sizes[(first + digit - 1) * self.size + holder];
                    *sum = *sum + bytes;
                    holder = ring(self.size, holder, digit * unit).1;
                }
                (left, unit, first) = (left / self.radix, unit * self.radix, first + self.radix - 1);
            }
        }
        sizes
    }

    /// Posts a phase. `size` gives the bytes that a member sends in a round, and `ends` the copies before the
    /// first round and after the last.
    fn post(
        self,
        member: usize,
        phase: usize,
        steps: &mut Steps,
        announces: bool,
        size: impl Fn(usize, usize) -> Bytes,
        ends: impl Fn() -> [Bytes; 2],
    ) -> Option<usize> {
        match self.stage(phase) {
            Stage::Allreduce(offset) => {
                let (to, from) = ring(self.size, member, offset);
                steps.receive(from, ALLREDUCE);
                steps.send(to, ALLREDUCE, Bytes(COUNT_BYTES), || []);
            }
            Stage::Open => steps.copy(ends()[0]),
            Stage::Round(number, part) => {
                let round = self.round(number);
                let (from, to) = ring(self.size, member, round.digit * round.unit);
                match part {
                    Part::Counts if announces => {
                        steps.receive(from, COUNTS);
                        steps.send(to, COUNTS, Bytes(COUNT_BYTES * self.width(round)), || []);
                    }
                    Part::Counts => {}
                    Part::Pack => steps.copy(size(number, member)),
                    Part::Data => {
                        steps.receive(from, DATA);
                        steps.send(to, DATA, size(number, member), || self.blocks(member, round));
                    }
                    Part::Unpack => steps.copy(size(number, from)),
                }
            }
            Stage::Close => {
                steps.copy(ends()[1]);
                return None;
            }
        }
        Some(phase + 1)
    }

    fn load(self, per_round: u64) -> Load {
        let (members, rounds) = (self.size as u64, self.count() as u64);
        Load { messages: members * (self.doublings() as u64 + per_round * rounds), at_once: members * rounds }
    }
}

impl Schedule for PaddedBruck {
    fn phase(&self, call: &Exchange, member: usize, phase: usize, steps: &mut Steps) -> Option<usize> {
        let rounds = Rounds::new(call.size(), 2);
        let (largest, received) = call.prepared(|| {
            let mut received = vec![Bytes(0); call.size()];
            call.blocks().for_each(|(_, to, bytes)| received[to] = received[to] + bytes);
            (call.blocks().map(|block| block.2.0).max().unwrap_or(0), received)
        });
        let size = |number, _| Bytes(largest * rounds.width(rounds.round(number)));
        rounds.post(member, phase, steps, false, size, || [call.row(member).total(), received[member]])
    }

    fn load(&self, shape: Shape) -> Load {
        Rounds::new(shape.members as usize, 2).load(1)
    }

    fn relays(&self) -> bool {
        true
    }
}

impl Schedule for Tuna {
    fn phase(&self, call: &Exchange, member: usize, phase: usize, steps: &mut Steps) -> Option<usize> {
        let rounds = Rounds::new(call.size(), self.radix);
        let sizes = call.prepared(|| rounds.sizes(call));
        let size = |number: usize, sender: usize| sizes[number * call.size() + sender];
        rounds.post(member, phase, steps, true, size, || [call.get(member, member), Bytes(0)])
    }

    fn load(&self, shape: Shape) -> Load {
        Rounds::new(shape.members as usize, self.radix).load(2)
    }

    fn relays(&self) -> bool {
        true
    }
}
