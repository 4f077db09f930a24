//! What a run holds: patterns, sizes, balance and efficiencies.
