//! `gguf2spm completions SHELL`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::SUCCESS;
use super::console::print;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gguf2spm completions bash > ~/.local/share/bash-completion/completions/gguf2spm")]
pub(super) struct Args {
    /// The shell to complete for
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub(super) fn run(args: Args) -> anyhow::Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "gguf2spm", &mut script);
    print(String::from_utf8_lossy(&script).trim_end())?;
    Ok(SUCCESS)
}
