//! Units, ids, the [`Run`] type, and a reader or writer for each trace format.
//!
//! This crate is internal to `alltoallsim`. Only the `alltoallsim` crate keeps its interface.

mod error;
pub mod formats;
pub mod hostlist;
mod ids;
pub mod limits;
mod matrix;
pub mod number;
pub mod output;
mod ranges;
mod run;
mod store;
mod table;
pub mod terms;
pub mod text;
mod units;

pub use error::{Error, Result, suggestion};
pub use ids::{CallId, CommId, HostName, MatrixId, Rank};
pub use matrix::{Matrix, Row};
pub use ranges::Ranges;
pub use run::{Call, Column, Comm, Gap, Info, Op, Origin, Run, RunBuilder, Times, Timing};
pub use store::MatrixStore;
pub use units::{Bytes, Rate, Span, Time};
