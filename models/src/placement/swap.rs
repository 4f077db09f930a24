//! Two hosts or two ranks that change places.

use std::fmt;
use std::str::FromStr;

use alltoallsim_traces::{Error, Result, hostlist, number};

use super::{Placement, no_rank};
use crate::Cluster;

/// Two hosts that trade all their ranks, or two ranks that trade hosts. It reads from `node01,node05` or `3,7`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Swap {
    /// The hosts with these names.
    Hosts(String, String),
    /// These world ranks.
    Ranks(u64, u64),
}

impl Swap {
    /// Makes the change in a placement on `cluster`.
    pub fn apply(&self, Placement(hosts): &mut Placement, cluster: &Cluster) -> Result<()> {
        match self {
            &Self::Ranks(a, b) if a.max(b) >= hosts.len() as u64 => {
                return Err(no_rank(a.max(b), hosts.len()));
            }
            &Self::Ranks(a, b) => hosts.swap(a as usize, b as usize),
            Self::Hosts(a, b) => {
                let (a, b) = (cluster.host(a)?, cluster.host(b)?);
                for host in hosts.iter_mut().filter(|host| [a, b].contains(host)) {
                    *host = if *host == a { b } else { a };
                }
            }
        }
        Ok(())
    }
}

impl FromStr for Swap {
    type Err = Error;

    fn from_str(pair: &str) -> Result<Self> {
        let [a, b] = <[String; 2]>::try_from(hostlist::expand(pair)?).map_err(|_| {
            Error::new("it does not name two hosts or two ranks", "write it as in node01,node05 or 3,7")
        })?;
        Ok(match (number::digits(&a), number::digits(&b)) {
            (Some(a), Some(b)) => Self::Ranks(a, b),
            _ => Self::Hosts(a, b),
        })
    }
}

impl fmt::Display for Swap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hosts(a, b) => write!(f, "{a},{b}"),
            Self::Ranks(a, b) => write!(f, "{a},{b}"),
        }
    }
}
