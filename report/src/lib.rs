//! Results as text for a terminal.
//!
//! This crate is internal to `alltoallsim`. Only the `alltoallsim` crate keeps its interface.

mod calibration;
mod comparison;
mod diagnosis;
mod overview;
mod page;
mod prediction;
mod times;

pub use calibration::calibration;
pub use comparison::comparison;
pub use diagnosis::diagnosis;
pub use overview::overview;
pub use page::printable;
pub use prediction::prediction;
