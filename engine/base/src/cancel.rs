//! Tells whatever is waiting that it should stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// How often a wait looks at its [`Cancel`].
pub const TICK: Duration = Duration::from_millis(20);

/// A request to stop, with an optional deadline. Clones share the request.
#[derive(Clone, Debug, Default)]
pub struct Cancel {
    asked: Arc<AtomicBool>,
    deadline: Option<Instant>,
}

impl Cancel {
    pub fn set(&self, asked: bool) {
        self.asked.store(asked, Ordering::SeqCst);
    }

    /// Whether someone asked to stop, as opposed to time running out.
    pub fn was_asked(&self) -> bool {
        self.asked.load(Ordering::SeqCst)
    }

    /// Whether someone asked to stop, or the time has run out.
    pub fn is_due(&self) -> bool {
        self.was_asked() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// The same switch, which is also due after `time`.
    pub fn within(&self, time: impl Into<Option<Duration>>) -> Self {
        let own = time.into().and_then(|time| Instant::now().checked_add(time));
        Self { asked: self.asked.clone(), deadline: own.into_iter().chain(self.deadline).min() }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// False if it was cut short.
    pub fn sleep(&self, time: Duration) -> bool {
        let start = Instant::now();
        while !self.is_due() {
            let Some(left) = time.checked_sub(start.elapsed()) else { return true };
            std::thread::sleep(left.min(TICK));
        }
        false
    }
}
