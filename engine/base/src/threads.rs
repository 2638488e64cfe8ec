//! Helpers for work on several threads.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Locks the mutex, even if a thread has panicked while it held it.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls `tick` on another thread, once in each `period`, for as long as `work` takes.
pub fn ticking<T>(period: Duration, mut tick: impl FnMut() + Send, work: impl FnOnce() -> T) -> T {
    let (open, closed) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while closed.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                tick();
            }
        });
        let _open = open;
        work()
    })
}
