//! The `gguf2spm` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(gguf2spm::run_command(std::env::args_os()))
}
