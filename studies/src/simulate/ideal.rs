//! A replay on an ideal network, on which a message takes no time.
//!
//! Compute stays as it was. A member leaves a call as soon as it and all those who send to it have entered, and
//! leaves a barrier or an allreduce when the last member enters. No algorithm can do better, so the result lies
//! between the longest compute time of a rank and the real makespan.

use alltoallsim_traces::{Result, Row, Run, Span};

/// The makespan on that network, if the run gives the time between its calls.
pub fn makespan(run: &Run) -> Result<Option<Span>> {
    let Some(gaps) = run.gaps() else { return Ok(None) };
    let (mut clocks, mut enters) = (vec![Span::ZERO; run.ranks()], Vec::new());
    for call in run.calls.iter() {
        let members = run.members(call);
        enters.clear();
        enters.extend(
            members.iter().zip(&gaps[call.rows()]).map(|(rank, gap)| clocks[rank.index()] + gap.compute),
        );
        members.iter().zip(&enters).for_each(|(rank, &enter)| clocks[rank.index()] = enter);
        // The last enter of a member that sends to all the others holds everybody.
        let mut for_all = Span::ZERO;
        let sparse = call.matrix.filter(|&id| run.matrices.blocks(id) < (members.len() as u64).pow(2));
        let matrix = sparse.map(|id| run.matrices.load(id)).transpose()?;
        for (member, &enter) in enters.iter().enumerate() {
            let row = matrix.as_ref().map(|matrix| matrix.row(member));
            let skips_some =
                |row: &&Row| row.peers().len() + usize::from(row.get(member).0 == 0) < members.len();
            let Some(row) = row.filter(skips_some) else {
                for_all = for_all.max(enter);
                continue;
            };
            for rank in row.peers().iter().map(|&peer| members[peer as usize].index()) {
                clocks[rank] = clocks[rank].max(enter);
            }
        }
        members.iter().for_each(|rank| clocks[rank.index()] = clocks[rank.index()].max(for_all));
    }
    Ok(Some(clocks.into_iter().max().unwrap_or_default()))
}
