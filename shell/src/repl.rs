use std::path::PathBuf;

use hiveql_engine::script::{Splitter, may_hold_secret};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use crate::output::report;
use crate::runner::{Runner, Stop};

fn history_file() -> Option<PathBuf> {
    std::env::home_dir().map(|home| home.join(".engine_history"))
}

fn is_farewell(text: &str) -> bool {
    ["quit", "exit"].iter().any(|word| word.eq_ignore_ascii_case(text.trim().trim_end_matches(';')))
}

pub fn run(runner: &mut Runner) -> Result<(), Stop> {
    let failed = |error: ReadlineError| Stop::Error(format!("the terminal failed: {error}"));
    let mut editor = DefaultEditor::new().map_err(failed)?;
    // The shell works without its history.
    _ = history_file().map(|file| editor.load_history(&file));
    let mut splitter = Splitter::new("input");
    loop {
        let database = runner.current_database();
        let prompt = if splitter.is_midway() {
            format!("{}> ", " ".repeat(database.chars().count()))
        } else {
            format!("{database}> ")
        };
        let line = match editor.readline(&prompt) {
            Ok(line) if splitter.is_midway() || !is_farewell(&line) => line,
            Ok(_) | Err(ReadlineError::Eof) => return Ok(()),
            Err(ReadlineError::Interrupted) => {
                splitter = Splitter::new("input");
                continue;
            }
            Err(error) => return Err(failed(error)),
        };
        let statements = splitter.push(&format!("{line}\n"));
        for statement in statements.iter().filter(|statement| !may_hold_secret(statement.text())) {
            _ = editor.add_history_entry(format!("{};", statement.text()));
            _ = history_file().map(|file| editor.append_history(&file));
        }
        // As in a script, what was pasted after a failed statement does not run.
        match statements
            .iter()
            .try_for_each(|statement| runner.statement(statement).map(|time| eprintln!("{:.3} s", time.as_secs_f64())))
        {
            Err(Stop::Error(message)) => report("error", &message),
            Err(Stop::Interrupted) => report("notice", "the statement was cancelled"),
            outcome => outcome?,
        }
        if !splitter.is_midway() {
            splitter = Splitter::new("input");
        }
    }
}
