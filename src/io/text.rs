//! Opening the text files that a command reads. `-` is standard input.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::Location;
use super::file::open_for_reading;
use crate::error::{Error, Result};
use crate::format::text::{TextFile, text_of};
use crate::ops::files::{Progress, TextFiles};
use crate::text::shell_word;

/// Prints the rows of a Parquet file as JSON Lines.
const PARQUET_TO_JSON: &str = "import sys,json,pyarrow.parquet as p;\
    [print(json.dumps(r,default=str)) for b in p.ParquetFile(sys.argv[1]).iter_batches(256) for r in b.to_pylist()]";

pub(crate) struct Disk;

impl Disk {
    /// Fails for a file that is missing or is a folder, without opening it.
    pub(crate) fn check_readable(path: &Path) -> Result<()> {
        let error = match path.metadata() {
            _ if path.as_os_str() == "-" => return Ok(()),
            Ok(metadata) if metadata.is_dir() => Error::io("it is a folder", "name the files in it"),
            Ok(_) => return Ok(()),
            Err(error) => Error::reading(error),
        };
        Err(error.in_file(path.display()))
    }

    pub(crate) fn read_at(location: &Location) -> Result<String> {
        let text = location.open_as(true).and_then(|(source, _)| text_of(&source.into_whole()?));
        text.map_err(|error| error.in_file(location))
    }
}

impl TextFiles for Disk {
    fn open_watched(&self, path: &Path, progress: Progress) -> Result<TextFile> {
        let (reader, name): (Box<dyn Read + Send>, _) = if path.as_os_str() == "-" {
            (Box::new(io::stdin()), Location::Stdin.to_string())
        } else {
            let file = open_for_reading(path).map_err(|error| Error::reading(error).in_file(path.display()))?;
            (Box::new(file), path.display().to_string())
        };
        let reader = unpacked(Watched { reader, progress }, path).map_err(|error| error.in_file(&name))?;
        Ok(TextFile::new(reader, name))
    }

    fn read(&self, path: &Path) -> Result<(String, String)> {
        let location = Location::from_argument(path.as_os_str());
        Ok((Self::read_at(&location)?, location.to_string()))
    }

    fn can_reopen(&self, path: &Path) -> bool {
        path.as_os_str() != "-" && (path.is_file() || !path.exists())
    }
}

/// Unpacks gzip and zstd, which their first bytes tell.
fn unpacked(reader: Watched, path: &Path) -> Result<Box<dyn Read + Send>> {
    let mut reader = BufReader::new(reader);
    Ok(match reader.fill_buf().map_err(Error::reading)? {
        [0x1f, 0x8b, ..] => Box::new(Unpacking("gzip", flate2::bufread::MultiGzDecoder::new(reader))),
        // A frame of data, or the frame of notes that pzstd puts first.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(Unpacking("zstd", zstd::Decoder::with_buffer(reader).map_err(Error::reading)?))
        }
        [b'P', b'A', b'R', b'1', 0x15, ..] => {
            let file = if path.is_file() { shell_word(&path.to_string_lossy(), "FILE") } else { "FILE".into() };
            let remedy = format!(
                "pass - as the file, and pipe the rows in: python -c \"{PARQUET_TO_JSON}\" {file} | gguf2spm ..."
            );
            return Err(Error::unsupported("it is Parquet, not JSON Lines", remedy));
        }
        _ => Box::new(reader),
    })
}

/// A decoder with the name of its format, which is also that of its program.
struct Unpacking<R>(&'static str, R);

impl<R: Read> Read for Unpacking<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(format, decoder) = self;
        decoder.read(buffer).map_err(|error| {
            if error.raw_os_error().is_some() {
                return error;
            }
            let remedy = format!("check it with `{format} -t`, and download it again if it is damaged");
            io::Error::other(Error::invalid(format!("it cannot be unpacked as {format} ({error})"), remedy))
        })
    }
}

struct Watched {
    reader: Box<dyn Read + Send>,
    progress: Progress,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect(|&count| (self.progress)(count as u64))
    }
}
