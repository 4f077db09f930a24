//! The `alltoallsim` program.

fn main() -> std::process::ExitCode {
    alltoallsim::run_command_line()
}
