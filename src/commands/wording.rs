//! The command line's words for the settings and commands that errors and caveats refer to.

use alltoallsim_traces::{Mention, Setting, Wording};

/// Each setting is the flag with its name, and each command a subcommand of the program.
pub const FLAGS: Wording = Wording(|mention| match mention {
    Mention::Setting(setting) => flag(*setting),
    Mention::Assignment(setting, value) => format!("{} {value}", flag(*setting)),
    Mention::Command(command) => command.key().to_owned(),
    Mention::Invocation(command) => format!("alltoallsim {}", command.key()),
    Mention::DescribeBenchmark => "add :ranks=N:hosts=N to its name".to_owned(),
});

fn flag(setting: Setting) -> String {
    format!("--{}", setting.key().replace('_', "-"))
}
