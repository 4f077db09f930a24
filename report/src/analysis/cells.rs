//! The headings and values of a table, for people.

use alltoallsim_results::table::{Cell, Unit};
use alltoallsim_traces::Bytes;
use alltoallsim_traces::number::rounded;

use crate::page::{size, time};

/// Columns of sizes that were chosen, and are not rounded.
const EXACT_SIZES: [&str; 6] =
    ["size_bytes", "up_to_bytes", "from_bytes", "below_bytes", "send_type_bytes", "receive_type_bytes"];
/// Columns of ratios near one, besides those of scaling.
const RATIOS: [&str; 11] = [
    "parallel",
    "mpi_parallel",
    "load_balance",
    "within_hosts",
    "between_hosts",
    "communication",
    "serialisation",
    "transfer",
    "ipc",
    "global",
    "speedup",
];

/// A column's name in words.
pub fn heading(column: &str) -> String {
    let (unit, name) = Unit::of(column);
    let capitals = |word| match word {
        "mpi" => "MPI",
        "ipc" => "IPC",
        "cpus" => "CPUs",
        other => other,
    };
    let name = name.split(' ').map(capitals).collect::<Vec<_>>().join(" ");
    match unit {
        Unit::Rate => format!("{name} rate"),
        Unit::Percent if name == "MPI" => "in MPI".to_owned(),
        _ => name,
    }
}

/// A value, in the unit of its column.
pub fn shown(column: &str, cell: &Cell) -> String {
    let Some(value) = cell.number() else {
        return if *cell == Cell::Absent { "-".to_owned() } else { cell.to_string().replace('\n', " ") };
    };
    match Unit::of(column).0 {
        Unit::Seconds if value.abs() >= 1000.0 => format!("{value:.0} s"),
        Unit::Seconds => time(value),
        Unit::Bytes if EXACT_SIZES.contains(&column) => Bytes(value as u64).to_string(),
        Unit::Bytes => format!("{}{}", if value < 0.0 { "-" } else { "" }, size(value.abs().round() as u64)),
        Unit::Rate => format!("{}/s", size(value.round() as u64)),
        Unit::Percent if column == "change_percent" => format!("{value:+.1}%"),
        Unit::Percent => format!("{value:.2}%"),
        Unit::Plain if RATIOS.contains(&column) || column.ends_with("_scaling") => format!("{value:.2}"),
        Unit::Plain if value.abs() >= 1e12 || value != 0.0 && value.abs() < 1e-3 => format!("{value:.4e}"),
        Unit::Plain if value.abs() >= 1e4 => format!("{value:.0}"),
        Unit::Plain => rounded(value, 5).to_string(),
    }
}
