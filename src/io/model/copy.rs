//! Writing a model from new bytes and stretches of old files.
//!
//! Unlike other outputs it is synced to disk, because people delete the old model once the new one is there.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::mpsc;
use std::thread;

use super::{Data, ShardFile, numbered};
use crate::error::{Error, Result};
use crate::io::output::{Staged, check_replaceable, holds, is_same_place, is_windows_device, resolved, target_of};
use crate::io::{Location, if_regular};
use crate::ops::cancel::Cancel;
use crate::ops::model::Stretch;
use crate::text::grouped;

/// How much is copied between two looks at the progress and the cancel flag.
const STEP_BYTES: u64 = 32 << 20;
/// The blocks that two files can share, and the least data for which that is worth a key of padding.
const BLOCK_BYTES: u64 = 4096;
const SHARED_BYTES: u64 = 1 << 20;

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
        let path = target_of(path);
        check_space(&path, self.len())?;
        let (staged, written) = self.stage(&path, true, progress, cancel)?;
        let along = along()?;
        self.check_sources()?;
        cancel.check()?;
        publish_synced([staged].into_iter().chain(along).collect()).map(|()| written)
    }

    /// Writes and syncs the file, and returns it with its size. `reserves` is for data that is copied and not shared.
    pub(crate) fn stage(
        &mut self,
        path: &Path,
        reserves: bool,
        progress: Progress,
        cancel: &Cancel,
    ) -> Result<(Staged, u64)> {
        check_replaceable(path)?;
        self.stage_unguarded(path, reserves, progress, cancel)
    }

    /// `path` is named by the hash of this content.
    pub(super) fn stage_blob(&mut self, path: &Path, progress: Progress, cancel: &Cancel) -> Result<Staged> {
        Ok(self.stage_unguarded(path, true, progress, cancel)?.0)
    }

    fn stage_unguarded(
        &mut self,
        path: &Path,
        reserves: bool,
        progress: Progress,
        cancel: &Cancel,
    ) -> Result<(Staged, u64)> {
        let (total, mut outcome) = (self.len(), Ok(0));
        let staged = Staged::write_blob(path, |out| {
            let is_file = if_regular(out)?.is_some();
            let out = &*out;
            if reserves {
                // Reserving the space at once makes the copy a quarter faster on ext4. Where it fails, the writes do it.
                #[cfg(target_os = "linux")]
                let _ = rustix::fs::fallocate(out, rustix::fs::FallocateFlags::KEEP_SIZE, 0, total);
            }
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
        Ok((staged, outcome.map_err(|error| error.in_file(path.display()))?))
    }

    /// Fails if a file that it was read from has changed meanwhile.
    pub(crate) fn check_sources(&self) -> Result<()> {
        self.sources.iter().try_for_each(|ShardFile { opened, location, .. }| {
            opened.iter().try_for_each(|file| file.check_unchanged()).map_err(|error| error.in_file(location))
        })
    }

    /// Whether the file `path` has exactly this content. That uses up a source which is a stream.
    pub(crate) fn is_at(&mut self, path: &Path, progress: Progress, cancel: &Cancel) -> bool {
        holds(path, |out| self.write_to(out, progress, cancel).map(drop).map_err(io::Error::other))
    }

    /// Passes the content to `out`, and returns its size.
    pub(super) fn write_to(&mut self, out: impl Write, progress: Progress, cancel: &Cancel) -> Result<u64> {
        let total = self.len();
        self.copy(out, &mut |done| {
            progress(done, total);
            cancel.check()
        })
    }

    fn copy(&mut self, mut out: impl Write, step: &mut dyn FnMut(u64) -> Result<()>) -> Result<u64> {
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
                && let copied @ 1.. = source.copy(range.start, (range.end - range.start).min(STEP_BYTES), &mut out)?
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

/// Puts the files in place, and syncs their names.
pub(crate) fn publish_synced(staged: Vec<Staged>) -> Result<()> {
    let mut folders: Vec<_> =
        staged.iter().filter_map(|file| Some(resolved(file.path()).parent()?.to_owned())).collect();
    folders.dedup();
    Staged::publish_all(staged)?;
    // A name is in its folder's own data. Not every system can open or sync a folder.
    folders.iter().for_each(|folder| drop(File::open(folder).and_then(|folder| folder.sync_all())));
    Ok(())
}

impl ShardFile {
    /// Whether `path` is this file or another shard of its model.
    pub(crate) fn is_at(&self, path: &Path) -> bool {
        let is_shard = |number| matches!(numbered(&self.location, number), Ok(Location::Path(shard)) if is_same_place(&shard, path));
        self.opened.as_ref().is_some_and(|file| file.is_at(path)) || (2..=self.shard.header.shards()).any(is_shard)
    }

    /// The size of a block, if a file below `folder` can share this one's blocks, as on Btrfs and XFS.
    pub(crate) fn shared_block(&self, folder: &Path) -> Option<u64> {
        let Data::File(file) = &self.data else { return None };
        let folder = resolved(folder).ancestors().find(|folder| folder.is_dir())?.to_owned();
        (self.shard.data_bytes() >= SHARED_BYTES && can_clone(file, &folder)).then_some(BLOCK_BYTES)
    }

    /// Copies up to `most` bytes of data from `offset` on, and returns how many there were.
    fn copy(&mut self, offset: u64, most: u64, out: &mut impl Write) -> Result<u64> {
        let start = self.shard.data_start.saturating_add(offset);
        let reading = |error| Error::reading(error).in_file(&self.location);
        match &mut self.data {
            Data::File(file) => {
                file.seek(SeekFrom::Start(start)).map_err(reading)?;
                // From file to file, the system copies without passing the bytes through this program. It shares
                // blocks where it can, but only in a step that starts at a block, so a long copy first moves up to one.
                let to_block = start.wrapping_neg() % BLOCK_BYTES;
                let most = if most >= SHARED_BYTES && to_block > 0 { to_block } else { most };
                io::copy(&mut (&*file).take(most), out).map_err(Error::writing)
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

#[cfg(target_os = "linux")]
fn can_clone(file: &File, folder: &Path) -> bool {
    let has_usual_blocks = rustix::fs::fstatvfs(file).is_ok_and(|disk| disk.f_bsize == BLOCK_BYTES);
    has_usual_blocks && tempfile::tempfile_in(folder).is_ok_and(|trial| rustix::fs::ioctl_ficlone(trial, file).is_ok())
}

/// Only on Linux does a copy of a part of a file share blocks.
#[cfg(not(target_os = "linux"))]
fn can_clone(_: &File, _: &Path) -> bool {
    false
}

/// A file system that does not tell its free space is taken to have enough.
pub(crate) fn check_space(path: &Path, needed: u64) -> Result<()> {
    let is_device =
        path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir()) || is_windows_device(path);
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
