//! The `engine` command.

mod flags;
mod output;
mod repl;
mod runner;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::Parser;

use crate::flags::Flags;
use crate::runner::{Runner, Stop};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Only what a thread touches is ever allocated. The deepest statement allowed needs a fraction of this.
const STACK_SIZE: usize = 256 << 20;

/// Freed memory is kept this long. Giving it back sooner costs a large copy a fifth of its time in page faults.
const PURGE_DELAY_MS: std::ffi::c_long = 10_000;

fn main() -> ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MS);
    let flags = Flags::parse();
    // The library reports a panic as the error of its statement.
    std::panic::set_hook(Box::new(|_| ()));
    let outcome =
        std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || run(&flags)).map(|thread| thread.join());
    match outcome
        .map_err(Stop::from)
        .and_then(|joined| joined.unwrap_or_else(|_| Err(Stop::Error("internal error: the engine panicked".into()))))
    {
        Ok(()) | Err(Stop::ClosedPipe) => ExitCode::SUCCESS,
        Err(Stop::Interrupted) => ExitCode::from(130),
        Err(Stop::Reported) => ExitCode::FAILURE,
        Err(Stop::Error(message)) => {
            output::report("error", &message);
            ExitCode::FAILURE
        }
    }
}

fn run(flags: &Flags) -> Result<(), Stop> {
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK_SIZE).enable_all().build()?;
    let mut runner = Runner::new(flags, runtime)?;
    match (&flags.execute, &flags.file) {
        (Some(script), _) => runner.script("-e", script)?,
        (_, Some(path)) => {
            let script = std::fs::read_to_string(path)
                .map_err(|error| Stop::Error(format!("cannot read {}: {error}", path.display())))?;
            runner.script(&path.to_string_lossy(), &script)?;
        }
        _ if std::io::stdin().is_terminal() => return repl::run(&mut runner),
        _ => runner.piped()?,
    }
    runner.finish()
}
