//! Analyses of runs and profiles as text.
