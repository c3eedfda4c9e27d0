//! One computation at a time has all the cores, and gives them up between tiles to a more urgent one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Work;
use super::turns::{RELIEF_DIVISOR, Ticket, Turns};
use crate::error::{Code, Result, blocking};
use crate::logging::to_ms;
use crate::metrics::METRICS;
use crate::nn::{self, Pace};

/// How soon a computation that is waiting notices that it was cancelled.
const CANCEL_POLL: Duration = Duration::from_millis(20);

pub struct Scheduler {
    turns: Mutex<Turns>,
    handed_over: Condvar,
    admissions: Arc<Semaphore>,
}

/// Time spent waiting for the cores, and using them.
#[derive(Clone, Copy, Default)]
pub struct Timing {
    pub queued: Duration,
    pub computing: Duration,
}

impl Scheduler {
    pub fn new(max_requests: usize) -> Self {
        Self {
            turns: Mutex::default(),
            handed_over: Condvar::new(),
            admissions: Arc::new(Semaphore::new(max_requests)),
        }
    }

    /// How many computations have the cores or are waiting for them.
    pub fn contenders(&self) -> usize {
        self.turns.lock().contenders()
    }

    /// A place for one client request, held until dropped.
    pub fn admit(&self) -> Result<OwnedSemaphorePermit> {
        let overloaded = |_| {
            Code::Overloaded
                .because("too many model requests are in progress; try again shortly, or raise `max_model_requests`")
        };
        self.admissions.clone().try_acquire_owned().map_err(overloaded)
    }

    pub async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        work: Work,
        compute: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<(T, Timing)> {
        let scheduler = self.clone();
        blocking(move || scheduler.run_here(work, compute)).await
    }

    /// For work that cannot yield in mid-step, and so never holds the cores. After a step of
    /// `worked`, this waits while more urgent work runs, for up to nine times as long.
    pub fn give_way(&self, work: &Work, worked: Duration) {
        let deadline = Instant::now() + worked * RELIEF_DIVISOR;
        let mut turns = self.turns.lock();
        while turns.has_more_urgent_than(work.priority()) && Instant::now() < deadline && !work.cancel.is_cancelled() {
            self.handed_over.wait_until(&mut turns, deadline.min(Instant::now() + CANCEL_POLL));
        }
    }

    /// Blocks this thread until it is `work`'s turn, then runs `compute`, whose layers yield the
    /// cores as needed and fail once the work is cancelled.
    pub fn run_here<T>(self: &Arc<Self>, work: Work, compute: impl FnOnce() -> Result<T>) -> Result<(T, Timing)> {
        struct Leave(Arc<Place>);
        impl Drop for Leave {
            fn drop(&mut self) {
                self.0.scheduler.turns.lock().leave(self.0.ticket, Instant::now());
                self.0.scheduler.handed_over.notify_all();
            }
        }
        let started = Instant::now();
        let ticket = self.turns.lock().join(work.clone(), started);
        let place = Leave(Arc::new(Place { scheduler: self.clone(), ticket, work, queued: Mutex::default() }));
        place.0.yield_cores()?;
        let value = nn::paced(place.0.clone(), compute)?;
        let queued = *place.0.queued.lock();
        let (timing, label) = (
            Timing { queued, computing: started.elapsed().saturating_sub(queued) },
            [("priority", place.0.work.priority().name())],
        );
        METRICS.queue_seconds.get_or_create(&label).observe(timing.queued.as_secs_f64());
        METRICS.compute_seconds.get_or_create(&label).observe(timing.computing.as_secs_f64());
        let [queue_ms, compute_ms] = [timing.queued, timing.computing].map(to_ms);
        tracing::debug!(priority = label[0].1, queue_ms, compute_ms, "a computation ended");
        Ok((value, timing))
    }
}

struct Place {
    scheduler: Arc<Scheduler>,
    ticket: Ticket,
    work: Work,
    queued: Mutex<Duration>,
}

impl Pace for Place {
    fn should_yield(&self) -> bool {
        self.work.cancel.is_cancelled() || self.scheduler.turns.lock().is_due(Instant::now())
    }

    fn yield_cores(&self) -> candle_core::Result<()> {
        let since = Instant::now();
        let mut turns = self.scheduler.turns.lock();
        if turns.holder().is_none_or(|holder| holder == self.ticket) {
            turns.hand_over(since);
            self.scheduler.handed_over.notify_all();
        }
        while !self.work.cancel.is_cancelled() {
            if turns.holder() == Some(self.ticket) {
                *self.queued.lock() += since.elapsed();
                return Ok(());
            }
            self.scheduler.handed_over.wait_for(&mut turns, CANCEL_POLL);
        }
        Err(candle_core::Error::msg("the work was cancelled"))
    }
}
