//! Results go to standard output; summaries, findings and progress go to standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anstream::AutoStream;
use anyhow::Context;
use clap::builder::styling::AnsiColor;

use crate::Finding;
use crate::text::printable;

/// The heading of these flags in the help.
pub(super) const MESSAGES: &str = "Messages";

/// How much goes to standard error.
#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = MESSAGES)]
pub(super) struct Console {
    /// Print only warnings and errors
    #[arg(short, long, conflicts_with = "verbose")]
    pub(super) quiet: bool,
    /// Also print notes: defaults that were used and repairs that are certain
    #[arg(short, long)]
    pub(super) verbose: bool,
}

impl Console {
    pub(super) fn error(error: &anyhow::Error) {
        labelled("error", AnsiColor::Red, format!("{error:#}"));
    }

    pub(super) fn warning(message: impl Display) {
        labelled("warning", AnsiColor::Yellow, message);
    }

    /// A server's demand to wait, which would otherwise look like a hang.
    pub(super) fn pause(message: &str) {
        Self::warning(message);
    }

    /// Advice for a person at a terminal.
    pub(super) fn hint(message: impl Display) {
        labelled("hint", AnsiColor::Cyan, message);
    }

    pub(super) fn shows_hints(self) -> bool {
        !self.quiet && io::stderr().is_terminal()
    }

    /// Warnings always, and notes on request.
    pub(super) fn findings(self, input: &str, findings: &[Finding]) {
        for finding in findings {
            if finding.is_warning() {
                Self::warning(format!("{input}: {finding}"));
            } else if self.verbose {
                self.note(input, finding);
            }
        }
    }

    /// A note that is shown without `--verbose` too.
    pub(super) fn note(self, input: &str, finding: &Finding) {
        if !self.quiet {
            labelled("note", AnsiColor::Cyan, format!("{input}: {finding}"));
        }
    }

    pub(super) fn summary(self, line: impl Display) {
        if !self.quiet {
            to_stderr(&printable(&line.to_string()));
        }
    }
}

fn labelled(label: &str, colour: AnsiColor, message: impl Display) {
    let is_coloured = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let message = printable(&message.to_string());
    if !is_coloured {
        return to_stderr(&format!("{label}: {message}"));
    }
    // The console of Windows shows escape sequences as text, unless it is told to obey them.
    let (mut terminal, style) = (AutoStream::always(io::stderr()), colour.on_default().bold());
    let _ = terminal.write_all(format!("{style}{label}:{style:#} {message}\n").as_bytes());
}

/// One write, so that lines from several threads stay apart. A closed standard error is no reason to stop.
fn to_stderr(line: &str) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Prints a result and a line end.
pub(super) fn print(result: impl Display) -> anyhow::Result<()> {
    io::stdout().write_all(format!("{result}\n").as_bytes()).context(STDOUT_FAILED)
}

/// Joins the lines of a report, each escaped for a terminal.
pub(super) fn joined(lines: &[String]) -> String {
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}

pub(super) const STDOUT_FAILED: &str = "cannot write to standard output";

/// Whether the reader of standard output went away, as `head` does.
pub(super) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(crate::Error::is_closed_pipe)
        || error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// For a command whose exit code is an answer, which must stand also when nobody reads the output.
pub(super) fn ignore_closed_pipe(printed: anyhow::Result<()>) -> anyhow::Result<()> {
    printed.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
}
