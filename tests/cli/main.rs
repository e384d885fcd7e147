//! Drives the real binary in fresh folders. One test program, so that it links once.

mod batch;
mod remote;
mod support;
