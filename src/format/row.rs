//! What a format states about itself in the tables.

use std::io::{self, Write};

use super::{Contents, Reading, Source};
use crate::error::Result;
use crate::finding::Finding;
use crate::options::{Library, Options};

/// A format that can be read.
pub(crate) struct Reader {
    /// What `inspect` calls it.
    pub(crate) name: &'static str,
    /// The names under which a tokenizer folder has such a file.
    pub(crate) file_names: &'static [&'static str],
    /// A text can start with a byte-order mark, which `detect` does not get to see.
    pub(crate) is_text: bool,
    /// Whether a file that starts with these bytes is in this format.
    pub(crate) detect: fn(&[u8]) -> bool,
    pub(crate) read: fn(Source, &mut dyn Siblings) -> Result<Contents>,
    /// The library that such a file is made for, if there is just one.
    pub(crate) library: Option<Library>,
    /// Whether transformers' settings lie beside such a file.
    pub(crate) has_side_files: bool,
}

/// The files beside the one that is being read.
pub(crate) trait Siblings {
    /// The name of the file that is being read. Standard input has none.
    fn own_name(&self) -> Option<&str>;

    /// Hands the file called `name` to `read`, and returns false if there is no such file.
    /// An error from `read` names that file.
    fn read(&mut self, name: &str, read: &mut dyn FnMut(Source) -> Result<()>) -> Result<bool>;

    /// The names of the files in the folder called `name`, if it can be listed.
    fn list(&self, name: &str) -> Vec<String>;

    /// Whether the file lies in a folder, here or on a server. What lies beside a pipe has nothing to do with it.
    fn has_folder(&self) -> bool;
}

/// What lies beside bytes in memory.
pub(crate) struct NoSiblings;

impl Siblings for NoSiblings {
    fn own_name(&self) -> Option<&str> {
        None
    }

    fn read(&mut self, _: &str, _: &mut dyn FnMut(Source) -> Result<()>) -> Result<bool> {
        Ok(false)
    }

    fn list(&self, _: &str) -> Vec<String> {
        Vec::new()
    }

    fn has_folder(&self) -> bool {
        false
    }
}

/// A format that can be written.
pub(crate) struct Writer {
    /// The value of `--to`.
    pub(crate) name: &'static str,
    /// What such an output is usually called.
    pub(crate) file_name: &'static str,
    /// A path that ends so asks for this format. With a `/` first, it is the file's whole name.
    pub(crate) ending: Option<&'static str>,
    pub(crate) is_folder: bool,
    /// It is not for a terminal.
    pub(crate) is_binary: bool,
    /// The libraries that give the ids of such an output.
    pub(crate) libraries: &'static [Library],
    /// Refuses a tokenizer that has no faithful form in it, and adds a finding for each doubt.
    pub(crate) plan: for<'a> fn(&'a Reading, &Options, &mut Vec<Finding>) -> Result<Plan<'a>>,
}

/// An output that is known to be possible.
pub(crate) struct Plan<'a> {
    /// Each file with its usual name. Only a folder has more than one.
    pub(crate) files: Vec<(&'static str, Box<dyn Content + 'a>)>,
    /// How many tokens it holds.
    pub(crate) tokens: usize,
}

impl<'a> Plan<'a> {
    pub(crate) fn one_file(name: &'static str, tokens: usize, content: impl Content + 'a) -> Self {
        Self { files: vec![(name, Box::new(content))], tokens }
    }
}

/// What goes into one file. Only the stream can fail by now.
pub(crate) trait Content {
    fn write(&self, out: &mut dyn Write) -> io::Result<()>;
}

impl Content for Vec<u8> {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self)
    }
}
