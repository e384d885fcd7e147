//! A second thread for the long passes over a large vocabulary. Where none can start, the caller does the work alone.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::{iter, panic, thread};

/// Below this many items, starting a thread costs more than it saves.
pub(crate) const WORTH_A_THREAD: usize = 60_000;
/// How many finished blocks each thread may hold.
const BLOCKS_AHEAD: usize = 4;
/// What helps when a thread does not start.
pub(crate) const MORE_RESOURCES: &str = "raise the limit on memory or on processes";

/// Runs both jobs, side by side if `items` are many and a thread is to be had.
pub(crate) fn both<A: Send, B>(items: usize, first: impl Fn() -> A + Sync, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let helper =
            (items >= WORTH_A_THREAD).then(|| thread::Builder::new().spawn_scoped(scope, &first).ok()).flatten();
        let second = second();
        (helper.map_or_else(&first, |helper| helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause))), second)
    })
}

/// Hands `take` what `make` gives for each block of `0..items`, in order, until it fails.
/// If `items` are many and a thread is to be had, that thread makes blocks too, and this one whenever it would wait.
pub(crate) fn in_blocks<T: Send, E>(
    items: usize,
    make: impl Fn(Range<usize>) -> T + Sync,
    mut take: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    // Small blocks keep the memory low where few items are large.
    let size = if items >= WORTH_A_THREAD { 4096 } else { 256 };
    let make = &|start: usize| make(start..items.min(start + size));
    let unclaimed = AtomicUsize::new(0);
    let claim = &|| Some(unclaimed.fetch_add(size, Relaxed)).filter(|&start| start < items);
    thread::scope(|scope| {
        let (sender, made_there) = mpsc::sync_channel(BLOCKS_AHEAD);
        let helper = move || iter::from_fn(claim).try_for_each(|start| sender.send(make(start)).ok());
        if items >= WORTH_A_THREAD {
            drop(thread::Builder::new().spawn_scoped(scope, helper));
        } else {
            drop(helper);
        }
        // Each thread makes its blocks in order, so the next block is the first of one of the two queues.
        let mut made_here = VecDeque::new();
        (0..items).step_by(size).try_for_each(|next| {
            loop {
                if let Some((_, made)) = made_here.pop_front_if(|(start, _)| *start == next) {
                    return take(made);
                } else if let Ok(made) = made_there.try_recv() {
                    return take(made);
                } else if made_here.len() < BLOCKS_AHEAD
                    && let Some(start) = claim()
                {
                    made_here.push_back((start, make(start)));
                } else {
                    // Nothing comes only if the thread has panicked, which the scope passes on.
                    return take(made_there.recv().unwrap_or_else(|_| make(next)));
                }
            }
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_come_in_order_whichever_thread_is_slow() {
        let (items, here) = (2 * WORTH_A_THREAD, thread::current().id());
        for is_slow_here in [false, true] {
            let make = |block| {
                if (thread::current().id() == here) == is_slow_here {
                    thread::sleep(std::time::Duration::from_millis(2));
                }
                block
            };
            let mut seen = Vec::new();
            let take = |block| {
                seen.extend(block);
                Ok::<_, ()>(())
            };
            assert!(in_blocks(items, make, take).is_ok() && seen.into_iter().eq(0..items));
        }
    }

    #[test]
    fn blocks_come_in_order_and_stop_at_a_failure() {
        for items in [0, 1, 1000, WORTH_A_THREAD, 5 * WORTH_A_THREAD + 1] {
            for most in [items, items / 2] {
                let mut seen = Vec::new();
                let take = |block: Range<usize>| {
                    seen.extend(block);
                    if seen.len() > most { Err(()) } else { Ok(()) }
                };
                assert_eq!(in_blocks(items, |block| block, take).is_ok(), most == items);
                assert!(seen.iter().copied().eq(0..seen.len()) && (most..=most + 4096).contains(&seen.len()));
            }
        }
    }
}
