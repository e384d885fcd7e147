//! Writing a model from new bytes and stretches of old files. Its user will delete those, so it is synced.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::mpsc;
use std::thread;

use super::{Data, ShardFile};
use crate::error::{Error, Result};
use crate::io::if_regular;
use crate::io::output::{Staged, is_windows_device, resolved, target_of};
use crate::ops::cancel::Cancel;
use crate::ops::model::Stretch;
use crate::text::grouped;

/// How much is copied between two looks at the progress and the cancel flag.
const STEP_BYTES: u64 = 32 << 20;

/// Is told how many bytes are written, and how many there will be.
pub(crate) type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

pub(crate) struct Rewrite {
    pub(crate) sources: Vec<ShardFile>,
    pub(crate) stretches: Vec<Stretch>,
}

impl Rewrite {
    pub(crate) fn len(&self) -> u64 {
        let len = |stretch: &Stretch| match stretch {
            Stretch::New(bytes) => bytes.len() as u64,
            Stretch::Zeros(len) => *len,
            Stretch::Old(_, range) => range.end - range.start,
            Stretch::Whole(source) => self.sources[*source].shard.data_bytes(),
        };
        self.stretches.iter().map(len).fold(0, u64::saturating_add)
    }

    /// Writes the file `path`, puts the staged files `along` in place with it, and returns its size.
    pub(crate) fn save(
        mut self,
        path: &Path,
        along: impl FnOnce() -> Result<Vec<Staged>>,
        progress: Progress,
        cancel: &Cancel,
    ) -> Result<u64> {
        let (path, total) = (target_of(path), self.len());
        check_space(&path, total)?;
        let mut outcome = Ok(0);
        let staged = Staged::write(&path, |out| {
            let is_file = if_regular(out)?.is_some();
            let out = &*out;
            // Reserving the space at once makes the copy a quarter faster on ext4. Where it fails, the writes do it.
            #[cfg(target_os = "linux")]
            let _ = rustix::fs::fallocate(out, rustix::fs::FallocateFlags::KEEP_SIZE, 0, total);
            let sync = move || if is_file { out.sync_all() } else { Ok(()) };
            // The disk takes what is written so far while the next is copied, which shortens the last sync.
            let (sender, steps) = mpsc::sync_channel(1);
            thread::scope(|scope| {
                // Without this thread, the last sync does it all.
                let syncing =
                    thread::Builder::new().spawn_scoped(scope, move || steps.iter().try_for_each(|()| sync()));
                let mut synced = 0;
                outcome = self.copy(out, &mut |done| {
                    if done - synced >= STEP_BYTES && sender.try_send(()).is_ok() {
                        synced = done;
                    }
                    progress(done, total);
                    cancel.check()
                });
                drop(sender);
                syncing.map_or(Ok(()), |syncing| syncing.join().expect("syncing does not panic"))
            })?;
            if outcome.is_ok() { sync() } else { Ok(()) }
        })?;
        let written = outcome.map_err(|error| error.in_file(path.display()))?;
        let along = along()?;
        for ShardFile { opened, location, .. } in &self.sources {
            opened.iter().try_for_each(|file| file.check_unchanged()).map_err(|error| error.in_file(location))?;
        }
        cancel.check()?;
        Staged::publish_all([staged].into_iter().chain(along))?;
        // The name is in the folder's own data. Not every system can open or sync a folder.
        let _ = resolved(&path).parent().map(|folder| File::open(folder)?.sync_all());
        Ok(written)
    }

    fn copy(&mut self, mut out: &File, step: &mut dyn FnMut(u64) -> Result<()>) -> Result<u64> {
        let mut done = 0;
        for stretch in &self.stretches {
            let (source, mut range, needed) = match *stretch {
                Stretch::New(ref bytes) => {
                    out.write_all(bytes).map_err(Error::writing)?;
                    done += bytes.len() as u64;
                    continue;
                }
                Stretch::Zeros(len) => {
                    done += io::copy(&mut io::repeat(0).take(len), &mut out).map_err(Error::writing)?;
                    continue;
                }
                Stretch::Old(source, ref range) => (source, range.clone(), range.end),
                Stretch::Whole(source) => (source, 0..u64::MAX, self.sources[source].shard.needed_bytes()),
            };
            let source = &mut self.sources[source];
            while !range.is_empty()
                && let copied @ 1.. = source.copy(range.start, (range.end - range.start).min(STEP_BYTES), out)?
            {
                (range.start, done) = (range.start + copied, done + copied);
                step(done)?;
            }
            if range.start < needed {
                let error = Error::invalid("the file is cut off (truncated) in its tensors", "download it again");
                return Err(error.in_file(&source.location));
            }
        }
        Ok(done)
    }
}

impl ShardFile {
    /// Copies up to `most` bytes of data from `offset` on, and returns how many there were.
    fn copy(&mut self, offset: u64, most: u64, mut out: &File) -> Result<u64> {
        let start = self.shard.data_start.saturating_add(offset);
        let reading = |error| Error::reading(error).in_file(&self.location);
        match &mut self.data {
            Data::File(file) => {
                file.seek(SeekFrom::Start(start)).map_err(reading)?;
                // From file to file, the system copies without passing the bytes through this program.
                io::copy(&mut (&*file).take(most), &mut out).map_err(Error::writing)
            }
            Data::Stream(reader, at) => {
                let unordered = || Error::unsupported("its tensors overlap", "").in_file(&self.location);
                let gap = start.checked_sub(*at).ok_or_else(unordered)?;
                *at += io::copy(&mut reader.take(gap), &mut io::sink()).map_err(reading)?;
                let mut bytes = Vec::new();
                *at += reader.take(most.min(1 << 20)).read_to_end(&mut bytes).map_err(reading)? as u64;
                out.write_all(&bytes).map(|()| bytes.len() as u64).map_err(Error::writing)
            }
        }
    }
}

/// A file system that does not tell its free space is taken to have enough.
fn check_space(path: &Path, needed: u64) -> Result<()> {
    let is_device = path.metadata().is_ok_and(|metadata| !metadata.is_file()) || is_windows_device(path);
    let free =
        resolved(path).ancestors().find(|folder| folder.is_dir()).and_then(|folder| fs4::available_space(folder).ok());
    match free {
        Some(free) if free < needed && !is_device => {
            let cause = format!("it needs {} bytes of space, and {} are free", grouped(needed), grouped(free));
            Err(Error::io(cause, "free some space or choose another output path").in_file(path.display()))
        }
        _ => Ok(()),
    }
}
