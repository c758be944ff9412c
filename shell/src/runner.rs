//! Runs statements one after another, and prints what they give.

use std::io::{BufRead, ErrorKind};
use std::time::{Duration, Instant};

use hiveql_engine::Session;
use hiveql_engine::script::{self, Splitter, Statement};
use tokio::runtime::Runtime;

use crate::flags::Flags;
use crate::output::{self, Format};

/// Why the statements did not all run.
pub enum Stop {
    Error(String),
    /// Errors that have been printed already.
    Reported,
    Interrupted,
    /// The reader of the results has seen enough.
    ClosedPipe,
}

impl From<hiveql_engine::Error> for Stop {
    fn from(error: hiveql_engine::Error) -> Self {
        Self::Error(error.to_string())
    }
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Self {
        if error.kind() == ErrorKind::BrokenPipe { Self::ClosedPipe } else { Self::Error(error.to_string()) }
    }
}

pub struct Runner {
    session: Session,
    runtime: Runtime,
    format: Format,
    silent: bool,
    continues: bool,
    has_failed: bool,
}

impl Runner {
    pub fn new(flags: &Flags, runtime: Runtime) -> Result<Self, Stop> {
        let session = flags.session().map_err(Stop::Error)?.build()?;
        if let Some(database) = &flags.database {
            runtime.block_on(session.use_database(database))?;
        }
        Ok(Self {
            session,
            runtime,
            format: flags.format,
            silent: flags.silent,
            continues: flags.continue_on_error,
            has_failed: false,
        })
    }

    pub fn current_database(&self) -> String {
        self.session.current_database()
    }

    pub fn script(&mut self, file: &str, text: &str) -> Result<(), Stop> {
        self.all(script::split(file, text))
    }

    /// Runs each statement of standard input as soon as it is whole.
    pub fn piped(&mut self) -> Result<(), Stop> {
        let (mut splitter, mut line) = (Splitter::new("stdin"), String::new());
        while std::io::stdin().lock().read_line(&mut line)? > 0 {
            self.all(splitter.push(&std::mem::take(&mut line)))?;
        }
        self.all(splitter.finish())
    }

    pub fn finish(&self) -> Result<(), Stop> {
        if self.has_failed { Err(Stop::Reported) } else { Ok(()) }
    }

    fn all(&mut self, statements: impl IntoIterator<Item = Statement>) -> Result<(), Stop> {
        for statement in statements {
            match self.statement(&statement) {
                Err(Stop::Error(message)) if self.continues => {
                    output::report("error", &message);
                    self.has_failed = true;
                }
                outcome => _ = outcome?,
            }
        }
        Ok(())
    }

    /// Runs a statement until it ends or Ctrl-C cancels it, and returns how long it took.
    pub fn statement(&self, statement: &Statement) -> Result<Duration, Stop> {
        let start = Instant::now();
        let work = async {
            let outcome = self.session.execute(statement).await?;
            outcome.notices.iter().filter(|_| !self.silent).for_each(|notice| output::report("notice", notice));
            let header =
                self.session.setting("hive.cli.print.header").is_some_and(|value| value.eq_ignore_ascii_case("true"));
            match outcome.rows {
                Some(rows) => output::print(rows, self.format, header).await,
                None => Ok(()),
            }
        };
        self.runtime.block_on(async {
            let outcome = tokio::select! {
                outcome = work => outcome,
                _ = tokio::signal::ctrl_c() => Err(Stop::Interrupted),
            };
            if let Err(Stop::Interrupted) = outcome {
                settle().await;
            }
            outcome.map(|()| start.elapsed())
        })
    }
}

/// A cancelled statement deletes its files in the background. This gives it a moment to do so.
async fn settle() {
    let (runtime, deadline) = (tokio::runtime::Handle::current(), Instant::now() + Duration::from_millis(900));
    while runtime.metrics().num_alive_tasks() > 0 && Instant::now() < deadline {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
