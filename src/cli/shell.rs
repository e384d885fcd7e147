//! What a Unix shell does to a path and the shells of Windows leave to the program: `~`, `*` and `?`.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use clap::{ArgMatches, Command, ValueHint};
use glob::MatchOptions;

use crate::api::support::{Location, with_home};

/// `arguments` with each path expanded. A text, such as that of `encode`, is left alone, and so is a URL.
///
/// Quotes cannot tell them apart as they do on Unix, because PowerShell removes them from a single word.
pub(super) fn expand(command: Command, arguments: Vec<OsString>) -> Vec<OsString> {
    let Ok(matches) = command.clone().try_get_matches_from(&arguments) else { return arguments };
    let paths = paths_in(&command, &matches);
    let is_path = |word: &OsStr| paths.contains(word) && matches!(Location::new(word), Location::Path(_));
    arguments.into_iter().flat_map(|word| if is_path(&word) { expanded(&word) } else { vec![word] }).collect()
}

fn paths_in<'a>(command: &Command, matches: &'a ArgMatches) -> foldhash::HashSet<&'a OsStr> {
    if let Some((name, matches)) = matches.subcommand()
        && let Some(command) = command.find_subcommand(name)
    {
        return paths_in(command, matches);
    }
    let paths = command
        .get_arguments()
        .filter(|arg| matches!(arg.get_value_hint(), ValueHint::AnyPath | ValueHint::FilePath | ValueHint::DirPath));
    paths.filter_map(|arg| matches.get_raw(arg.get_id().as_str())).flatten().collect()
}

/// A pattern that matches nothing stays as it is, and is then reported as a missing file.
fn expanded(word: &OsStr) -> Vec<OsString> {
    let path = with_home(word.into());
    let found = matching(&path).filter(|found| !found.is_empty()).unwrap_or_else(|| vec![path]);
    // A file that is called like a flag must not become one.
    let as_word = |path: PathBuf| match path.as_os_str().as_encoded_bytes() {
        [b'-', _, ..] => Path::new(".").join(path).into(),
        _ => path.into(),
    };
    found.into_iter().map(as_word).collect()
}

/// `None` unless `path` has a wildcard. No name on Windows can have `*` or `?`, so there is no doubt about those.
fn matching(path: &Path) -> Option<Vec<PathBuf>> {
    // The `?` in the prefix of `\\?\C:\models` is no wildcard.
    let prefix = path.components().next().filter(|first| matches!(first, Component::Prefix(_)));
    let (prefix, rest) = path.to_str()?.split_at(prefix.map_or(0, |prefix| prefix.as_os_str().len()));
    if !rest.contains(['*', '?']) {
        return None;
    }
    // glob finds nothing on a share that is spelled the long way.
    let prefix = prefix.replace(r"\\?\UNC\", r"\\");
    // Brackets are ordinary in names, and cmd.exe takes them so.
    let pattern = format!("{prefix}{}", rest.replace('[', "[[]"));
    let found = glob::glob_with(&pattern, MatchOptions { case_sensitive: false, ..MatchOptions::new() }).ok()?;
    // A folder that cannot be read is passed on, for the command to report.
    let found = found.map(|entry| entry.unwrap_or_else(|error| error.path().to_owned()));
    // glob's own option for this panics on a name that is not Unicode.
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    Some(found.filter(|found| is_hidden(path) || !is_hidden(found)).collect())
}
