//! Profiles from other tools.
