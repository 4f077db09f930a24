//! Plots by rank and by host, which runs and profiles share.

mod glance;
mod matrices;
mod rows;
mod stacks;

pub(super) use glance::{Series, glance};
pub(super) use matrices::{Flows, Sender, distinct, matrices, matrix, volume};
pub(super) use rows::{Hosts, Order, Rows, sharing};
pub(super) use stacks::{Stack, stacks};
