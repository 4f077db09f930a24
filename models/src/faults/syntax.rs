//! A fault as `--slow` spells it: `subject:kind=value`, and `@calls` if it does not last.

use std::fmt;
use std::str::FromStr;

use alltoallsim_traces::{Error, Ranges, Rate, Result, Span, number, suggestion};
use serde_with::{DeserializeFromStr, SerializeDisplay};

const KINDS: [&str; 10] =
    ["compute", "delay", "link", "in", "out", "latency", "load", "memory", "pause", "rank"];

/// How much of a link other traffic takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Background {
    /// A share of it.
    Share(f64),
    /// A rate.
    Rate(Rate),
}

/// What a fault does. A factor of 2 is twice as slow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// Stretches the compute of ranks on a host.
    Compute(f64),
    /// Stretches the compute of a rank, wherever it runs.
    Rank(f64),
    /// Adds to each gap.
    Delay(Span),
    /// Slows a link both ways.
    Link(f64),
    /// Slows a link towards the host, or the switch that is named first.
    In(f64),
    /// Slows it the other way.
    Out(f64),
    /// Adds to a link's latency.
    Latency(Span),
    /// Takes some of a link, both ways.
    Load(Background),
    /// Slows copies within a host.
    Memory(f64),
    /// Stops a host's ranks at regular times.
    Pause {
        /// How long it stops.
        length: Span,
        /// The time from one stop to the next.
        period: Span,
    },
}

impl Effect {
    /// Whether its subject is a link.
    pub fn is_on_links(self) -> bool {
        matches!(self, Self::Link(_) | Self::In(_) | Self::Out(_) | Self::Latency(_) | Self::Load(_))
    }

    /// Whether it needs to know how long ranks compute.
    pub fn needs_gaps(self) -> bool {
        matches!(self, Self::Compute(_) | Self::Rank(_) | Self::Pause { .. })
    }

    /// What it leaves of a link's rate, in the direction away from its subject or towards it.
    pub(super) fn remaining_rate(self, Rate(rate): Rate, away: bool) -> Rate {
        Rate(match self {
            Self::Link(factor) => rate / factor,
            Self::Out(factor) if away => rate / factor,
            Self::In(factor) if !away => rate / factor,
            Self::Load(Background::Share(share)) => rate * (1.0 - share),
            Self::Load(Background::Rate(taken)) => rate - taken.0,
            _ => rate,
        })
    }

    fn parse(kind: &str, value: &str) -> Result<Self> {
        Ok(match kind {
            "compute" => Self::Compute(factor(value)?),
            "rank" => Self::Rank(factor(value)?),
            "delay" => Self::Delay(value.parse()?),
            "link" => Self::Link(factor(value)?),
            "in" => Self::In(factor(value)?),
            "out" => Self::Out(factor(value)?),
            "latency" => Self::Latency(value.parse()?),
            "memory" => Self::Memory(factor(value)?),
            "load" => Self::Load(background(value)?),
            "pause" => pause(value)?,
            _ => Err(Error::new(format!("there is no kind of fault `{kind}`"), suggestion(kind, KINDS)))?,
        })
    }
}

fn background(text: &str) -> Result<Background> {
    match text.strip_suffix('%').map(|percent| number::real(percent.trim())).transpose()? {
        Some(percent) if percent < 100.0 => Ok(Background::Share(percent / 100.0)),
        Some(_) => Err(Error::new("that load leaves nothing of the link", "give less than 100%")),
        None => text.parse().map(Background::Rate).map_err(|error| error.or_else("give a share, as in 30%")),
    }
}

fn pause(text: &str) -> Result<Effect> {
    match text.split_once('/').map(|(length, period)| (length.parse(), period.parse())) {
        Some((Ok(length), Ok(period))) if length < period => Ok(Effect::Pause { length, period }),
        _ => Err(Error::new(format!("`{text}` is not a pause"), "write 2ms/100ms for 2 ms in every 100")),
    }
}

fn factor(text: &str) -> Result<f64> {
    let value =
        number::real(text.trim_end_matches(['x', 'X'])).ok().filter(|value| (1e-3..=1e6).contains(value));
    let cure = "give a number from 0.001 to 1000000: 1.5 is 50% slower";
    value.ok_or_else(|| Error::new(format!("`{text}` is not a factor"), cure))
}

/// A fault, not yet matched with a cluster.
#[derive(Clone, Debug, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub struct Fault {
    /// A host list, links such as `leaf1-leaf2`, ranks, or `all` hosts.
    pub subject: String,
    /// What it does.
    pub effect: Effect,
    /// The calls that it lasts for, or none for all.
    pub calls: Option<Ranges>,
}

impl FromStr for Fault {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (what, calls) = text.split_once('@').map_or((text, None), |(what, calls)| (what, Some(calls)));
        let parts = what.split_once('=').and_then(|(left, value)| Some((left.rsplit_once(':')?, value)));
        let Some(((subject, kind), value)) = parts.filter(|((subject, _), _)| !subject.trim().is_empty())
        else {
            let cure = "write subject:kind=value, as in node03:compute=2";
            return Err(Error::new(format!("`{text}` is not a fault"), cure));
        };
        Ok(Self {
            subject: subject.trim().to_owned(),
            effect: Effect::parse(&kind.trim().to_lowercase(), value.trim())?,
            calls: calls.map(str::parse).transpose()?,
        })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, value) = match self.effect {
            Effect::Compute(factor) => ("compute", factor.to_string()),
            Effect::Rank(factor) => ("rank", factor.to_string()),
            Effect::Delay(span) => ("delay", span.to_string()),
            Effect::Link(factor) => ("link", factor.to_string()),
            Effect::In(factor) => ("in", factor.to_string()),
            Effect::Out(factor) => ("out", factor.to_string()),
            Effect::Latency(span) => ("latency", span.to_string()),
            Effect::Load(Background::Share(share)) => {
                ("load", format!("{}%", number::rounded(100.0 * share, 6)))
            }
            Effect::Load(Background::Rate(rate)) => ("load", rate.to_string()),
            Effect::Memory(factor) => ("memory", factor.to_string()),
            Effect::Pause { length, period } => ("pause", format!("{length}/{period}")),
        };
        write!(f, "{}:{kind}={}", self.subject, value.replace(' ', ""))?;
        self.calls.iter().try_for_each(|calls| write!(f, "@{calls}"))
    }
}
