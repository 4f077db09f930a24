//! What every other crate uses: units, the error for bad input, and typed indices.
//!
//! This crate is internal to `alltoallsim`. Only the `alltoallsim` crate keeps its interface.

mod error;
mod index;
pub mod number;
mod scramble;
mod slab;
mod units;

pub use error::{Error, Result, excerpt, suggestion};
pub use scramble::scramble;
pub use slab::Slab;
pub use units::{Bytes, Rate, Span, Time};
