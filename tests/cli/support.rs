//! A scratch folder to run the program in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A folder in which `testbed` leads to the bundled runs.
pub struct Desk(TempDir);

impl Desk {
    pub fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        desk.link("testbed", "examples/testbed");
        desk
    }

    /// Makes `name` lead to a path of the project.
    pub fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(Path::new(ROOT).join(target), self.path(name)).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Copies the files of a folder, and passes the one whose name starts with `file` through `edit`.
    pub fn copy(&self, from: &str, to: &str, file: &str, edit: impl Fn(&str) -> String) {
        for entry in fs::read_dir(self.path(from)).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            let text = self.read(&format!("{from}/{name}"));
            self.write(&format!("{to}/{name}"), if name.starts_with(file) { edit(&text) } else { text });
        }
    }

    /// Any program, to be run here.
    pub fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.current_dir(self.0.path()).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        // Tests run as any user, with more ranks than cores.
        for name in [
            "ALLOW_RUN_AS_ROOT",
            "ALLOW_RUN_AS_ROOT_CONFIRM",
            "MCA_rmaps_base_oversubscribe",
            "MCA_mpi_yield_when_idle",
        ] {
            command.env(format!("OMPI_{name}"), "1");
        }
        command.env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe");
        command.env("OMPI_MCA_btl", "self,vader").env("UCX_TLS", "self,sm");
        command
    }

    /// The program, with arguments that are split at blanks.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_alltoallsim"));
        command.args(arguments.split_whitespace());
        command
    }

    /// The output of a command that succeeds, with its paragraphs unwrapped.
    #[track_caller]
    pub fn text(&self, arguments: &str) -> String {
        succeeded(&mut self.command(arguments)).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&succeeded(self.command(arguments).arg("--json"))).unwrap()
    }

    /// Checks that a command exits with `status`, prints no result, and says each of `parts`.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, status: i32, parts: &[&str]) {
        let Output { status: actual, stdout, stderr } = self.command(arguments).output().unwrap();
        let said = String::from_utf8_lossy(&stderr);
        let as_expected = actual.code() == Some(status)
            && stdout.is_empty()
            && parts.iter().all(|part| said.contains(part));
        assert!(as_expected, "`{arguments}` gave {actual} and said: {said}");
    }
}

/// The standard output of a command that succeeds.
#[track_caller]
pub fn succeeded(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?} gave {}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// The number at a path such as `predicted/execution_s/mean`.
#[track_caller]
pub fn number(json: &Value, path: &str) -> f64 {
    json.pointer(&format!("/{path}"))
        .and_then(Value::as_f64)
        .unwrap_or_else(|| panic!("no {path} in {json:#}"))
}

#[track_caller]
pub fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value / expected - 1.0).abs() <= tolerance, "{value} is not within {tolerance} of {expected}");
}
