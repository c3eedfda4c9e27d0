//! How much a computation matters, and whether it is still wanted.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio_util::sync::CancellationToken;

/// Most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// Decoding a click on a frame that is encoded.
    Click,
    /// Encoding a click's frame for its draft mask.
    Draft,
    /// Encoding a click's frame for its final mask.
    Encode,
    /// Live frames and chat.
    Stream,
    /// Encoding ahead of a click, and renditions.
    Prefetch,
    Job,
}

impl Priority {
    pub(super) const ALL: [Self; 6] = [Self::Click, Self::Draft, Self::Encode, Self::Stream, Self::Prefetch, Self::Job];

    pub(super) fn name(self) -> &'static str {
        ["click", "draft", "encode", "stream", "prefetch", "job"][self as usize]
    }
}

/// A computation has the priority of the most urgent `Interest` in it.
#[derive(Clone, Default)]
pub struct Work {
    interests: Arc<[AtomicUsize; Priority::ALL.len()]>,
    pub cancel: CancellationToken,
}

/// Someone waiting for a computation, until dropped.
pub struct Interest {
    work: Work,
    priority: Priority,
}

impl Work {
    /// Work that one caller waits for.
    pub fn new(priority: Priority, cancel: CancellationToken) -> Self {
        let work = Self { cancel, ..Self::default() };
        work.interests[priority as usize].store(1, Relaxed);
        work
    }

    pub(super) fn add_interest(&self, priority: Priority) -> Interest {
        self.interests[priority as usize].fetch_add(1, Relaxed);
        Interest { work: self.clone(), priority }
    }

    /// `None` while nobody waits.
    pub(super) fn wanted_at(&self) -> Option<Priority> {
        Priority::ALL.into_iter().find(|priority| self.interests[*priority as usize].load(Relaxed) > 0)
    }

    pub fn priority(&self) -> Priority {
        self.wanted_at().unwrap_or(Priority::Job)
    }
}

impl Drop for Interest {
    fn drop(&mut self) {
        self.work.interests[self.priority as usize].fetch_sub(1, Relaxed);
    }
}
