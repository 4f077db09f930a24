//! The calls that make groups and communicators, and the members that each gives.

use rustc_hash::{FxHashMap, FxHashSet};

use super::record::{Handle, Record};
use crate::{Rank, Result};

/// A call that makes a group from others.
pub(super) enum GroupRule {
    /// The members at these places, given as first, last and stride.
    Include(Handle, Vec<[i64; 3]>),
    Exclude(Handle, Vec<[i64; 3]>),
    Union([Handle; 2]),
    Intersection([Handle; 2]),
    Difference([Handle; 2]),
}

/// A rank's groups.
pub(super) type Groups = FxHashMap<Handle, std::sync::Arc<[Rank]>>;

impl GroupRule {
    pub fn of(record: &Record) -> Result<Option<Self>> {
        let both = || Ok([record.handle("group1")?, record.handle("group2")?]);
        let places = || match record.get("ranges") {
            Some(_) => Ok(record
                .numbers("ranges")?
                .chunks_exact(3)
                .map(|range| [range[0], range[1], range[2]])
                .collect()),
            None => {
                record.numbers("ranks").map(|ranks| ranks.into_iter().map(|rank| [rank, rank, 1]).collect())
            }
        };
        Ok(Some(match record.name.trim_start_matches("MPI_Group_").trim_start_matches("range_") {
            "incl" => Self::Include(record.handle("group")?, places().unwrap_or_default()),
            "excl" => Self::Exclude(record.handle("group")?, places().unwrap_or_default()),
            "union" => both().map(Self::Union)?,
            "intersection" => both().map(Self::Intersection)?,
            "difference" => both().map(Self::Difference)?,
            _ => return Ok(None),
        }))
    }

    /// The members, unless a group that it uses is unknown.
    pub fn members(&self, groups: &Groups) -> Option<Vec<Rank>> {
        let get = |handle: &Handle| {
            if *handle == Handle::Null { Some(&[][..]) } else { groups.get(handle).map(|group| &**group) }
        };
        let among = |first: &[Rank], second: &[Rank], wanted: bool| {
            let second: FxHashSet<&Rank> = second.iter().collect();
            first.iter().copied().filter(|rank| second.contains(rank) == wanted).collect::<Vec<_>>()
        };
        let picked = |group: &[Rank], ranges: &[[i64; 3]]| {
            let places = ranges.iter().flat_map(|&[first, last, stride]| {
                let within = move |place: &i64| (first.min(last)..=first.max(last)).contains(place);
                std::iter::successors(Some(first), move |place| place.checked_add(stride)).take_while(within)
            });
            places
                .take(group.len())
                .map(|place| group.get(usize::try_from(place).ok()?).copied())
                .collect::<Option<Vec<_>>>()
        };
        Some(match self {
            Self::Include(group, ranges) => picked(get(group)?, ranges)?,
            Self::Exclude(group, ranges) => among(get(group)?, &picked(get(group)?, ranges)?, false),
            Self::Union([a, b]) => [get(a)?, &among(get(b)?, get(a)?, false)].concat(),
            Self::Intersection([a, b]) => among(get(a)?, get(b)?, true),
            Self::Difference([a, b]) => among(get(a)?, get(b)?, false),
        })
    }
}

/// A call that makes communicators from one. Each is a split by some colour and key.
pub(super) enum CommRule {
    Split {
        colour: i64,
        key: i64,
    },
    Copy,
    Grid(Vec<u64>),
    /// Whether each dimension of the grid remains.
    Slice(Vec<u64>),
    Group(Handle),
}

impl CommRule {
    /// The rule of a call, and the communicator that it divides.
    pub fn of(record: &Record) -> Result<Option<(Self, Handle)>> {
        let rule = match record.name.as_str() {
            "MPI_Comm_split" => Self::Split { colour: record.number("color")?, key: record.number("key")? },
            "MPI_Comm_dup" | "MPI_Graph_create" => Self::Copy,
            "MPI_Cart_create" => Self::Grid(record.counts("dims")?),
            "MPI_Cart_sub" => Self::Slice(record.counts("remain_dims")?),
            "MPI_Comm_create" => Self::Group(record.handle("group")?),
            _ => return Ok(None),
        };
        Ok(Some((rule, record.handle("oldcomm").or_else(|_| record.handle("comm"))?)))
    }

    /// The colour and key of a member of a communicator with this grid.
    pub fn place(&self, member: usize, rank: Rank, grid: &[u64], groups: &Groups) -> Option<(i64, i64)> {
        match self {
            Self::Split { colour, key } => Some((*colour, *key)),
            Self::Copy | Self::Grid(_) => Some((0, 0)),
            Self::Slice(remains) if remains.len() == grid.len() => {
                // Coordinates are in row-major order, and those of the dropped dimensions tell the slices apart.
                let (mut rest, mut stride, mut colour) = (member as u64, 1u64, 0);
                for (&length, &remains) in grid.iter().zip(remains).rev() {
                    colour += if remains == 0 { rest.checked_rem(length)? * stride } else { 0 };
                    (rest, stride) = (rest.checked_div(length)?, stride.saturating_mul(length));
                }
                Some((colour as i64, 0))
            }
            Self::Slice(_) => None,
            Self::Group(group) => {
                let group = groups.get(group)?;
                Some((group.first()?.0.into(), group.iter().position(|&known| known == rank)? as i64))
            }
        }
    }

    /// The grid of the communicators that it makes from one with this grid.
    pub fn grid(&self, before: &[u64]) -> Vec<u64> {
        match self {
            Self::Grid(grid) => grid.clone(),
            Self::Copy => before.to_vec(),
            Self::Slice(remains) => {
                before.iter().zip(remains).filter(|pair| *pair.1 != 0).map(|pair| *pair.0).collect()
            }
            Self::Split { .. } | Self::Group(_) => Vec::new(),
        }
    }
}
