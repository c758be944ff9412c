use std::io::Write;
use std::process::{Command, Stdio};

use crate::{Sandbox, complaint, printed};

#[test]
fn a_script_runs_however_it_was_saved() {
    let (sandbox, clean) = (Sandbox::new(), "-- a note; no statement\nSET hivevar:n=2;\n\nSELECT ${n},\n 'a;b';\n");
    for script in [clean.into(), format!("\u{feff}{clean}"), clean.replace('\n', "\r\n"), clean.replace("';\n", "'")] {
        assert_eq!(sandbox.rows(script), "2\ta;b\n");
    }
}

#[test]
fn piped_statements_run_like_a_file() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_engine"));
    let mut child = command.args(["--format", "hive"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"SELECT 1;\nSELECT\n2").unwrap();
    assert_eq!(printed(child.wait_with_output().unwrap()), "1\n2\n");
}

#[test]
fn an_error_names_its_place_and_the_near_name() {
    let error = Sandbox::new().error("CREATE TABLE t (amount INT);\nSELECT amuont FROM t");
    assert!(error.contains("script.sql:2:8") && error.contains("`amount`"), "{error}");
}

#[test]
fn a_script_stops_at_its_first_error_unless_told_to_go_on() {
    let (sandbox, arguments) = (Sandbox::new(), ["--format", "hive", "-e", "SELECT 1; SELECT ${unset}; SELECT 3"]);
    let stopped = sandbox.engine(&arguments);
    let continued = sandbox.engine(&[&arguments[..], &["--continue-on-error"]].concat());
    assert_eq!((&stopped.stdout[..], &continued.stdout[..]), (&b"1\n"[..], &b"1\n3\n"[..]));
    assert!(complaint(stopped).contains("unset") && complaint(continued).contains("unset"));
}

#[test]
fn a_secret_is_never_printed() {
    let output = Sandbox::new().engine(&["-e", "SET fs.s3a.secret.key=hunter2; SET fs.s3a.secret.key; SET"]);
    assert!(!String::from_utf8_lossy(&output.stderr).contains("hunter2"));
    let shown = printed(output);
    assert!(shown.contains("fs.s3a.secret.key") && !shown.contains("hunter2"));
}

#[test]
fn reading_makes_no_warehouse() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.rows("SHOW DATABASES"), "default\n");
    assert!(!sandbox.0.path().join("warehouse").exists());
}
