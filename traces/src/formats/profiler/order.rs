//! Puts the calls of several leads in one order.
//!
//! A rank counts every call that it takes part in, and a call's number is its lead's count. So a call can be
//! next only if its lead has made exactly that many, and no other member is due to lead a call of its own.

use std::collections::VecDeque;

use super::header::Key;
use crate::{CommId, RunBuilder};

/// The positions in `keys`, which ascend, in an order that every member can follow.
///
/// The order goes by rounds of calls with no member in common, which are the calls that can run together.
pub(super) fn across_leads(keys: &[Key], comms: &[CommId], run: &RunBuilder) -> Vec<usize> {
    let mut pending: Vec<VecDeque<usize>> = vec![VecDeque::new(); run.ranks()];
    keys.iter().enumerate().for_each(|(index, key)| pending[key.lead.index()].push_back(index));
    let mut leads: Vec<usize> = (0..run.ranks()).filter(|&rank| !pending[rank].is_empty()).collect();
    let mut made = vec![keys.iter().map(|key| key.number).min().unwrap_or(0); run.ranks()];
    let mut busy_in = vec![0; run.ranks()];
    let mut order = Vec::with_capacity(keys.len());
    for round in 1usize.. {
        leads.retain(|&lead| !pending[lead].is_empty());
        leads.sort_by_key(|&lead| (keys[pending[lead][0]].number, lead));
        let Some(&first) = leads.first() else { break };
        let before = order.len();
        // If the counts rule out every call, some are missing from the capture: go by the numbers alone.
        for strict in [true, false] {
            let lowest = pending[first].front().map(|&index| keys[index].number);
            for &lead in &leads {
                let index = pending[lead][0];
                let members = run.members(comms[index]);
                let due =
                    |rank: usize| pending[rank].front().is_some_and(|&own| keys[own].number <= made[rank]);
                let ready = match strict {
                    true => members.iter().all(|member| due(member.index()) == (member.index() == lead)),
                    false => Some(keys[index].number) == lowest,
                };
                if ready && members.iter().all(|member| busy_in[member.index()] != round) {
                    for member in members.iter().map(|member| member.index()) {
                        busy_in[member] = round;
                        let count = if strict { made[member] } else { made[member].max(keys[index].number) };
                        made[member] = count + 1;
                    }
                    pending[lead].pop_front();
                    order.push(index);
                }
            }
            if order.len() > before {
                break;
            }
        }
    }
    order
}
