//! Long work runs on a thread of its own, so that the caller's thread can answer Ctrl-C.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use gguf2spm::Cancel;
use pyo3::prelude::*;

use crate::convert::{Error, raise};

/// How often Python's signal handlers get to run.
const TICK: Duration = Duration::from_millis(20);
/// How long cancelled work is waited for. Work that hangs on a server or a pipe is then left to end by itself.
const GRACE: Duration = Duration::from_secs(1);

pub(crate) struct Work<T> {
    result: Mutex<Receiver<Result<T, gguf2spm::Error>>>,
    cancel: Cancel,
}

impl<T: Send + 'static> Work<T> {
    /// `cancel` is the one in the options of `job`, if it has any.
    pub(crate) fn start(
        cancel: Cancel,
        job: impl FnOnce() -> Result<T, gguf2spm::Error> + Send + 'static,
    ) -> PyResult<Self> {
        let (sender, result) = mpsc::channel();
        thread::Builder::new().spawn(move || drop(sender.send(job()))).map_err(|error| {
            Error::new_err(format!("cannot start a thread: {error}; raise the limit on memory or on processes"))
        })?;
        Ok(Self { result: Mutex::new(result), cancel })
    }

    pub(crate) fn finish(self, py: Python<'_>) -> PyResult<T> {
        loop {
            match self.wait(py, TICK) {
                Ok(result) => return result.map_err(raise),
                Err(RecvTimeoutError::Disconnected) => return Err(Error::new_err("an internal check failed")),
                Err(RecvTimeoutError::Timeout) => py.check_signals().inspect_err(|_| self.stop(py))?,
            }
        }
    }

    pub(crate) fn stop(&self, py: Python<'_>) {
        self.cancel.cancel();
        drop(self.wait(py, GRACE));
    }

    fn wait(&self, py: Python<'_>, time: Duration) -> Result<Result<T, gguf2spm::Error>, RecvTimeoutError> {
        py.detach(|| self.result.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(time))
    }
}
