//! The command's allocator on Linux: the system's, except that a conversion's large lists ask for huge pages.
//!
//! A conversion fills a few lists of some megabytes, once. In pages of 4 KB that is 512 page faults for each 2 MB,
//! which take six times as long as one fault for a huge page. The libraries leave the allocator to their caller.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::OsString;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustix::mm::{self, Advice, MapFlags, MremapFlags, ProtFlags};

const SMALL_PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;

static ASKS_FOR_HUGE_PAGES: AtomicBool = AtomicBool::new(false);

pub(crate) struct Allocator;

/// Turns huge pages on if the arguments are those of a conversion. A command such as `prune` holds many half-filled
/// lists, and would take a quarter more memory.
pub(crate) fn choose_by(arguments: impl IntoIterator<Item = OsString>) {
    ASKS_FOR_HUGE_PAGES.store(is_conversion(arguments), Relaxed);
}

/// A command is one word in the first place, and an input nearly always has a dot or a slash. A miss only costs time.
fn is_conversion(arguments: impl IntoIterator<Item = OsString>) -> bool {
    arguments.into_iter().nth(1).is_some_and(|first| !first.as_encoded_bytes().iter().all(u8::is_ascii_lowercase))
}

/// The size of the block's own mapping, if it gets one. Linux puts a multiple of a huge page on such a page's boundary.
/// A block that would leave most of its page unused gets none.
#[inline]
fn mapped_size(size: usize, align: usize) -> Option<usize> {
    (size >= HUGE_PAGE / 2 && align <= SMALL_PAGE).then(|| size.next_multiple_of(HUGE_PAGE))
}

/// Zeroed memory, or null.
fn map(size: usize) -> *mut u8 {
    // SAFETY: the kernel chooses the address, so no other memory is touched, and the advice changes no content.
    unsafe {
        let mapped = mm::mmap_anonymous(ptr::null_mut(), size, ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE);
        let Ok(start) = mapped else { return ptr::null_mut() };
        if ASKS_FOR_HUGE_PAGES.load(Relaxed) {
            // Where huge pages are turned off, small ones serve.
            let _ = mm::madvise(start, size, Advice::LinuxHugepage);
        }
        start.cast()
    }
}

// SAFETY: a block's layout alone decides whether it is a mapping or the system's, and callers pass the layout that
// the block has. A mapping is at least as long as its block, and starts at a page, which is aligned enough.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        mapped_size(layout.size(), layout.align()).map_or_else(|| unsafe { System.alloc(layout) }, map)
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        mapped_size(layout.size(), layout.align()).map_or_else(|| unsafe { System.alloc_zeroed(layout) }, map)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match mapped_size(layout.size(), layout.align()) {
            Some(size) => drop(unsafe { mm::munmap(block.cast(), size) }),
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match (mapped_size(layout.size(), layout.align()), mapped_size(size, layout.align())) {
            (None, None) => unsafe { System.realloc(block, layout, size) },
            (Some(old), Some(new)) => unsafe { mm::mremap(block.cast(), old, new, MremapFlags::MAYMOVE) }
                .map_or(ptr::null_mut(), <*mut _>::cast),
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    ptr::copy_nonoverlapping(block, moved, layout.size().min(size));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}

/// These run under the allocator, as the command does.
#[cfg(test)]
mod tests {
    use super::{HUGE_PAGE, choose_by, is_conversion};

    const SIZES: [usize; 6] = [1, HUGE_PAGE / 2 - 1, HUGE_PAGE / 2, HUGE_PAGE, HUGE_PAGE + 1, 3 * HUGE_PAGE];

    #[test]
    fn a_conversion_is_told_from_a_command() {
        for (line, expected) in
            [("a.gguf -o b", true), ("-o b a", true), ("-", true), ("prune a.gguf", false), ("", false)]
        {
            let arguments = ["gguf2spm"].into_iter().chain(line.split_whitespace());
            assert_eq!(is_conversion(arguments.map(Into::into)), expected, "{line}");
        }
    }

    #[test]
    fn a_block_keeps_its_content_from_any_size_to_any_other() {
        choose_by(["gguf2spm".into(), "model.gguf".into()]);
        let content: Vec<u8> = (0..3 * HUGE_PAGE).map(|at| (at % 251) as u8).collect();
        for (from, to) in SIZES.into_iter().flat_map(|from| SIZES.map(|to| (from, to))) {
            let mut block = vec![0; from];
            assert!(block.iter().all(|&byte| byte == 0));
            block.copy_from_slice(&content[..from]);
            block.truncate(to);
            block.shrink_to_fit();
            block.reserve_exact(to - block.len());
            block.extend_from_slice(&content[block.len()..to]);
            assert!(block.capacity() == to && block == content[..to], "from {from} to {to}");
        }
    }

    #[test]
    fn a_block_that_cannot_be_had_is_an_error_and_loses_nothing() {
        for size in SIZES {
            let mut block = vec![7u8; size];
            assert!(std::hint::black_box(&mut block).try_reserve_exact(isize::MAX as usize - size).is_err());
            assert!(block == vec![7; size]);
        }
    }
}
