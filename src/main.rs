//! The `gguf2spm` command.

#[cfg(target_os = "linux")]
mod huge_pages;

use std::process::ExitCode;

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: huge_pages::Allocator = huge_pages::Allocator;

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    huge_pages::choose_by(std::env::args_os());
    ExitCode::from(gguf2spm::run_command(std::env::args_os()))
}
