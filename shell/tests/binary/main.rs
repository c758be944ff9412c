//! Tests of the `engine` command, with embedded catalogs and local files.
#![expect(clippy::unwrap_used)]

mod example;
mod limits;
mod scripts;
mod writes;

use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

/// A folder with a warehouse, in which the command runs.
struct Sandbox(TempDir);

impl Sandbox {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    fn engine(&self, arguments: &[&str]) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_engine"));
        command.args(arguments).current_dir(self.0.path()).env_clear().env("AWS_EC2_METADATA_DISABLED", "true");
        command.output().unwrap()
    }

    fn script(&self, script: impl AsRef<[u8]>) -> Output {
        self.write("script.sql", script);
        self.engine(&["-S", "--format", "hive", "-f", "script.sql"])
    }

    #[track_caller]
    fn rows(&self, script: impl AsRef<[u8]>) -> String {
        printed(self.script(script))
    }

    #[track_caller]
    fn error(&self, script: impl AsRef<[u8]>) -> String {
        complaint(self.script(script))
    }
}

#[track_caller]
fn printed(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn complaint(output: Output) -> String {
    assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stderr).unwrap()
}
