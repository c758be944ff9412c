//! Runs every `.slt` file under `sql/` in each mode. Its folder, `hive` or `spark`, names its dialect.
//! The cases in a `missing.slt` are for what the engine lacks, and are ignored.

use std::path::{Path, PathBuf};

use futures::TryStreamExt;
use hiveql_engine::{Error, Session, Style, script};
use libtest_mimic::{Arguments, Failed, Trial};
use sqllogictest::{DB, DBOutput, DefaultColumnType, Runner};
use tokio::runtime::Runtime;

/// The settings of each mode. The answers must not depend on them.
const MODES: [(&str, &[(&str, &str)]); 4] = [
    ("default", &[]),
    ("one_thread", &[("engine.threads", "1")]),
    ("unoptimized", &[("engine.optimizer", "false"), ("engine.threads", "3")]),
    ("little_memory", &[("engine.memory", "4m")]),
];

const STACK_SIZE: usize = 64 << 20;

struct Engine<'a> {
    session: &'a Session,
    runtime: &'a Runtime,
}

impl DB for Engine<'_> {
    type Error = Error;
    type ColumnType = DefaultColumnType;

    /// Each row is one text, as `hive -e` prints it.
    fn run(&mut self, sql: &str) -> Result<DBOutput<DefaultColumnType>, Error> {
        self.runtime.block_on(async {
            let mut lines = Vec::new();
            for statement in script::split("case", sql) {
                let Some(mut rows) = self.session.execute(&statement).await?.rows else { continue };
                while let Some(batch) = rows.try_next().await? {
                    let printers = rows.printers(&batch, Style::Hive);
                    lines.extend((0..batch.num_rows()).map(|row| {
                        let cells = printers.iter().map(|printer| printer.text(row));
                        vec![
                            cells
                                .map(|cell| if cell.is_empty() { "(empty)".into() } else { cell })
                                .collect::<Vec<_>>()
                                .join("\t"),
                        ]
                    }));
                }
            }
            Ok(DBOutput::Rows { types: vec![DefaultColumnType::Text], rows: lines })
        })
    }
}

/// Java's and Rust's mathematics, and sums in another order, may differ in the last digit or two of a double.
fn same_value(actual: &str, expected: &str) -> bool {
    let is_long =
        |text: &str| text.bytes().filter(u8::is_ascii_digit).count() > 15 && text.len() < 25 && text.contains('.');
    let is_close = |(actual, expected): (f64, f64)| (actual - expected).abs() <= 1e-14 * expected.abs();
    // `DESCRIBE` pads its cells in Hive's and Spark's shells.
    actual == expected.trim_end_matches(' ')
        || (actual == "(empty)" && expected.trim().is_empty())
        || actual == expected
        || ((is_long(actual) || is_long(expected))
            && actual.parse().ok().zip(expected.parse().ok()).is_some_and(is_close))
}

fn same_rows(_: sqllogictest::Normalizer, actual: &[Vec<String>], expected: &[String]) -> bool {
    let same_row = |actual: &str, expected: &str| {
        actual.split('\t').count() == expected.split('\t').count()
            && actual.split('\t').zip(expected.split('\t')).all(|(actual, expected)| same_value(actual, expected))
    };
    actual.len() == expected.len()
        && actual.iter().zip(expected).all(|(actual, expected)| same_row(&actual[0], expected))
}

/// Reports every case of the file that fails, not only the first.
fn run(file: &Path, dialect: &str, settings: &[(&str, &str)]) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let builder = Session::builder().warehouse(folder.path().join("warehouse")).set("engine.dialect", dialect);
    let session = settings.iter().fold(builder, |builder, (key, value)| builder.set(*key, *value)).build()?;
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK_SIZE).enable_all().build()?;
    let mut runner = Runner::new(|| async { Ok(Engine { session: &session, runtime: &runtime }) });
    runner.with_validator(same_rows);
    let records = sqllogictest::parse_file::<DefaultColumnType>(file)?;
    let failures: Vec<String> = records
        .into_iter()
        .filter_map(|record| runner.run(record).err())
        .map(|error| error.display(false).to_string())
        .collect();
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}

fn files(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        match entry?.path() {
            path if path.is_dir() => found.extend(files(&path)?),
            path => found.extend(path.extension().is_some_and(|extension| extension == "slt").then_some(path)),
        }
    }
    found.sort();
    Ok(found)
}

fn main() -> std::io::Result<std::process::ExitCode> {
    let (root, mut trials) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("sql"), Vec::new());
    for dialect in ["hive", "spark"] {
        for (file, (mode, settings)) in
            files(&root.join(dialect))?.iter().flat_map(|file| MODES.map(|mode| (file.clone(), mode)))
        {
            let name = format!("{mode}::{}", file.strip_prefix(&root).unwrap_or(&file).display());
            let is_missing = file.ends_with("missing.slt");
            let trial = Trial::test(name, move || {
                let thread =
                    std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || run(&file, dialect, settings))?;
                thread.join().unwrap_or_else(|_| Err("the case panicked".into()))
            });
            trials.push(trial.with_ignored_flag(is_missing));
        }
    }
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}
