//! The command line: flags, messages and exit codes. Each subcommand has a file.

mod batch;
mod check;
mod codec;
mod compare;
mod completions;
mod console;
mod convert;
mod count;
mod decode;
mod destination;
mod encode;
mod fix;
mod inspect;
mod overrides;
mod progress;
mod prune;
#[cfg(windows)]
mod shell;
mod tally;

use std::ffi::{OsStr, OsString};
use std::sync::Once;

use clap::error::{ContextKind, ErrorKind};
use clap::{Parser, Subcommand};

use crate::api::support;
use console::Console;

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;
const USAGE: u8 = 2;
/// The exit code of an error in `check` and `compare`, where 1 is an answer, as it is for `cmp`.
const TROUBLE: u8 = 2;

static VERSION: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
    format!("{} (models llama.cpp {})", env!("CARGO_PKG_VERSION"), support::LLAMA_CPP_COMMIT)
});

/// Get a model's tokenizer back out of its GGUF file
#[derive(Parser)]
#[command(
    name = "gguf2spm",
    bin_name = "gguf2spm",
    version = VERSION.as_str(),
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    arg_required_else_help = true,
    mut_arg("force", overrides::listed),
    after_help = convert::EXAMPLES
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    convert: convert::Args,
}

#[derive(Subcommand)]
enum Command {
    Inspect(inspect::Args),
    Encode(encode::Args),
    Decode(decode::Args),
    Count(count::Args),
    Compare(compare::Args),
    Check(check::Args),
    Fix(fix::Args),
    Batch(batch::Args),
    Prune(prune::Args),
    Completions(completions::Args),
}

/// Runs the `gguf2spm` command and returns its exit code. The first argument is the program's name.
///
/// This is the one function that prints. It is here so that another program can be that command.
pub fn run_command(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    #[cfg(windows)]
    let arguments = shell::expand(<Cli as clap::CommandFactory>::command(), arguments.into_iter().collect());
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        // clap takes a mistyped command for the input, and then blames the word after it.
        Err(error)
            if error.kind() == ErrorKind::ArgumentConflict && error.get(ContextKind::InvalidSubcommand).is_some() =>
        {
            let message = "expected one INPUT, or a command as the first word; converting needs no command, and --help lists the others";
            Console::error(&Usage(message).into());
            return USAGE;
        }
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { USAGE } else { SUCCESS };
        }
    };
    silence_guarded_panics();
    support::on_pause(Console::pause);
    let (outcome, on_error) = match cli.command {
        None => (convert::run(cli.convert), FAILURE),
        Some(Command::Inspect(args)) => (inspect::run(args), FAILURE),
        Some(Command::Encode(args)) => (encode::run(args), FAILURE),
        Some(Command::Decode(args)) => (decode::run(args), FAILURE),
        Some(Command::Count(args)) => (count::run(args), FAILURE),
        Some(Command::Compare(args)) => (compare::run(args), TROUBLE),
        Some(Command::Check(args)) => (check::run(args), TROUBLE),
        Some(Command::Fix(args)) => (fix::run(args), FAILURE),
        Some(Command::Batch(args)) => (batch::run(args), FAILURE),
        Some(Command::Prune(args)) => (prune::run(args), FAILURE),
        Some(Command::Completions(args)) => (completions::run(args), FAILURE),
    };
    match outcome {
        Ok(code) => code,
        Err(error) if console::is_closed_pipe(&error) => SUCCESS,
        Err(error) => {
            Console::error(&error);
            if error.is::<Usage>() { USAGE } else { on_error }
        }
    }
}

/// Wrong usage that clap cannot see.
#[derive(Debug)]
struct Usage(&'static str);

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Usage {}

fn check_one_stdin<'a>(inputs: impl Iterator<Item = &'a OsStr>) -> Result<(), Usage> {
    if inputs.filter(|&input| input == "-").count() > 1 {
        return Err(Usage("standard input can be only one of the inputs"));
    }
    Ok(())
}

/// A panic inside an engine is reported as an error, once.
fn silence_guarded_panics() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !support::is_guarded() {
                report(panic);
            }
        }));
    });
}
