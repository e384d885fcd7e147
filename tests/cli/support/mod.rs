//! What the tests share: a folder to work in, a way to run the binary, and files to feed it.

pub mod gguf;
pub mod judge;
pub(crate) mod server;
#[cfg(target_os = "linux")]
pub(crate) mod terminal;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_gguf2spm");

/// The absolute path of a file in `testdata/`.
pub fn testdata(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(name).to_str().unwrap().to_owned()
}

/// `text` with the system's own separator in its paths.
pub fn native(text: &str) -> String {
    text.replace('/', std::path::MAIN_SEPARATOR_STR)
}

/// A temporary folder in which the binary runs.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    /// Every file below the folder, hidden ones too, sorted and with `/` between names.
    pub fn files(&self) -> Vec<String> {
        let (mut found, mut pending) = (Vec::new(), vec![self.path("")]);
        while let Some(path) = pending.pop() {
            if path.is_dir() && !path.is_symlink() {
                pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            } else {
                found.push(path.strip_prefix(self.0.path()).unwrap().to_string_lossy().replace('\\', "/"));
            }
        }
        found.sort();
        found
    }

    /// The same without the records of checksums that a batch leaves.
    pub fn files_without_records(&self) -> Vec<String> {
        self.files().into_iter().filter(|name| !name.ends_with("/.gguf2spm.json")).collect()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments).current_dir(self.0.path());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.pipe(arguments, b"")
    }

    /// Runs a line as the system's shell does, with the binary on the PATH.
    pub fn shell(&self, line: &str) -> Run {
        let mut command = Command::new(if cfg!(windows) { "cmd" } else { "/bin/sh" });
        #[cfg(windows)]
        std::os::windows::process::CommandExt::raw_arg(&mut command, format!("/C {line}"));
        #[cfg(not(windows))]
        command.args(["-c", line]);
        Run::of(command.current_dir(self.0.path()).env("PATH", Path::new(BINARY).parent().unwrap()), b"")
    }

    /// Runs with `input` on standard input.
    pub fn pipe(&self, arguments: &[&str], input: &[u8]) -> Run {
        Run::of(&mut self.command(arguments), input)
    }
}

/// A finished run.
#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // About once in a thousand times, Wine fails to start a process with ERROR_INTERNAL_ERROR.
        let is_wines_slip = |error: &std::io::Error| cfg!(wine) && error.raw_os_error() == Some(1359);
        let mut child =
            command.spawn().or_else(|error| if is_wines_slip(&error) { command.spawn() } else { Err(error) }).unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // The command need not read all of it.
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        Self { code: output.status.code(), stdout: output.stdout, stderr: String::from_utf8(output.stderr).unwrap() }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout: {}\nstderr: {}", String::from_utf8_lossy(&self.stdout), self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in: {}", self.stderr);
        self
    }

    /// Standard output holds `text`.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.text().contains(text), "no {text:?} in: {}", self.text());
        self
    }

    /// The codes of the findings that were printed at `level`.
    pub fn codes(&self, level: &str) -> Vec<&str> {
        let lines = self.stderr.lines().filter(|line| line.starts_with(level));
        lines.filter_map(|line| line.strip_suffix(']')?.rsplit('[').next()).collect()
    }

    pub fn text(&self) -> &str {
        std::str::from_utf8(&self.stdout).unwrap()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.stdout).unwrap()
    }
}
