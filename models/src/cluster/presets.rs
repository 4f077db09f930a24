//! The built-in cluster files. Each gives the source of its parameters.

use alltoallsim_traces::{Error, Result, suggestion};

/// The preset that is assumed when no cluster is given.
pub const DEFAULT_PRESET: &str = "edr";

const PRESETS: [(&str, &str); 6] = [
    ("edr", include_str!("../../presets/edr.toml")),
    ("hdr", include_str!("../../presets/hdr.toml")),
    ("ndr", include_str!("../../presets/ndr.toml")),
    ("slingshot", include_str!("../../presets/slingshot.toml")),
    ("roce", include_str!("../../presets/roce.toml")),
    ("tcp", include_str!("../../presets/tcp.toml")),
];

/// The names of the presets.
pub fn preset_names() -> impl Iterator<Item = &'static str> {
    PRESETS.iter().map(|preset| preset.0)
}

pub(super) fn text(name: &str) -> Result<&'static str> {
    let found = PRESETS.iter().find(|preset| preset.0.eq_ignore_ascii_case(name));
    let unknown = || Error::new(format!("there is no preset `{name}`"), suggestion(name, preset_names()));
    found.map(|preset| preset.1).ok_or_else(unknown)
}
