//! Caveats about comparisons, efficiencies and scaling. A pair has the first input before the second.

use alltoallsim_traces::{Bytes, CallId, Command, Setting, phrase};

use super::{Explanation, fact, time};

#[derive(Clone, Debug)]
pub enum StatisticsCaveat {
    CallsDiffer { timed: [usize; 2], shared: usize, only_shared: bool },
    WorkloadsDiffer { ranks: [usize; 2], bytes: [Bytes; 2] },
    PlacementsDiffer,
    SizesDiffer { ranks: [usize; 2] },
    ToolsDiffer,
    WarmUp { run: &'static str, call: WarmUp },
    NoEfficiencies,
    GapsCountAsCompute,
    OtherMpiCountsAsTransfer,
    TalpsOwnEfficiencies,
    BusiestRankInferred,
    NoLoadBalance,
    CommunicationNotSplit,
    ScalingJudged { is_strong: bool },
}

/// A first call that is far slower than it should be.
#[derive(Clone, Copy, Debug)]
pub struct WarmUp {
    pub took_s: f64,
    /// The last of the other calls, if there are any.
    pub last_call: Option<CallId>,
}

impl StatisticsCaveat {
    pub(super) fn explain(&self) -> Explanation {
        match self {
            Self::CallsDiffer { timed: [first, second], shared, only_shared } => {
                let covered = match only_shared {
                    true => "Only those are compared.",
                    false => "The distributions cover all the calls of each.",
                };
                fact(format!(
                    "The runs have {first} and {second} timed calls, with {shared} in common. {covered}"
                ))
            }
            Self::WorkloadsDiffer { ranks, bytes } => {
                let [first, second] =
                    [0, 1].map(|run| format!("{} ranks and {} bytes", ranks[run], bytes[run].0));
                fact(format!("The workloads differ: {first}, against {second}."))
            }
            Self::PlacementsDiffer => {
                fact("The placements differ, so a host may hold other ranks in each run.")
            }
            Self::SizesDiffer { ranks: [first, second] } => {
                fact(format!("The jobs have {first} and {second} ranks."))
                    .advise(phrase!("`{}` on both gives their scaling table.", Command::Inspect))
            }
            Self::ToolsDiffer => fact(
                "They come from different tools, which may start their clocks at different points and count \
                 different calls.",
            ),
            Self::WarmUp { run, call } => Explanation {
                fact: phrase!(
                    "In {run}, call 0 took {}, which looks like warm-up: a first call opens connections.",
                    time(call.took_s).to_string()
                ),
                advice: call
                    .last_call
                    .map(|last| phrase!("Leave it out with {}.", Setting::Calls.set_to(format!("1-{last}")))),
            },
            Self::NoEfficiencies => {
                fact("The trace does not give the time between all its calls, so it has no POP efficiencies.")
                    .advise(phrase!(
                        "A prediction has them: replay it with {}, and with {}, {} or {}.",
                        Setting::Out,
                        Setting::Compute,
                        Setting::Wall,
                        Setting::Profile
                    ))
            }
            Self::GapsCountAsCompute => {
                fact("The efficiencies take all the time between calls to be compute, up to the last exit.")
            }
            Self::OtherMpiCountsAsTransfer => fact(
                "The efficiencies cover the time up to the last exit. MPI calls that are not replayed take no time \
                 on the ideal network, so waiting in them counts against transfer.",
            ),
            Self::TalpsOwnEfficiencies => fact("The efficiencies are TALP's own."),
            Self::BusiestRankInferred => fact(
                "With no times by rank, the busiest rank is taken to be the one with the least MPI time.",
            ),
            Self::NoLoadBalance => {
                fact("With no times by rank, load balance cannot be told from communication.")
            }
            Self::CommunicationNotSplit => {
                fact("Only a trace with a timeline can split communication into serialisation and transfer.")
            }
            Self::ScalingJudged { is_strong } => {
                let kind = match is_strong {
                    true => "strong, since the work of each CPU falls by over a quarter",
                    false => "weak, since the work of each CPU does not fall by a quarter",
                };
                fact(format!("The scaling is taken to be {kind}."))
                    .advise(phrase!("Say otherwise with {}.", Setting::Scaling))
            }
        }
    }
}
