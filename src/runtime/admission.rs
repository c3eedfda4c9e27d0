//! A limit on how much of one kind of work is under way. What waits too long for room is refused.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::{Result, fail};

pub struct Admission {
    places: Arc<Semaphore>,
    capacity: u32,
    max_wait: Duration,
    /// Completes the sentence "too many …".
    work: &'static str,
}

impl Admission {
    pub fn new(capacity: u32, max_wait: Duration, work: &'static str) -> Self {
        Self { places: Arc::new(Semaphore::new(capacity as usize)), capacity, max_wait, work }
    }

    /// Takes `places`, in order of arrival, until the permit is dropped. More than there are takes them all.
    pub async fn admit(&self, places: u32) -> Result<OwnedSemaphorePermit> {
        match tokio::time::timeout(self.max_wait, self.places.clone().acquire_many_owned(places.min(self.capacity)))
            .await
        {
            Ok(Ok(permit)) => Ok(permit),
            _ => fail!(Overloaded, "too many {}; try again shortly", self.work),
        }
    }
}
