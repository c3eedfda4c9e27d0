//! When to give up on a part. JetStream delivers it again for ever; this decides that it has failed.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use crate::error::{Code, Error, Result};

/// Attempts in a row that bring nothing new.
const MAX_ATTEMPTS: usize = 4;
/// A worker that is busy with a part speaks several times as often.
const RECENTLY: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Attempts {
    parts: HashMap<u32, Fruitless>,
    heard: HashMap<String, Instant>,
}

#[derive(Default)]
struct Fruitless {
    attempts: usize,
    workers: HashSet<String>,
    cause: Option<Error>,
}

impl Attempts {
    pub fn hear(&mut self, worker: &str, now: Instant) {
        self.heard.retain(|_, when| now - *when < RECENTLY);
        self.heard.insert(worker.to_owned(), now);
    }

    /// One broken worker can fail a part many times while a sound one is busy, so the part waits for that one.
    pub fn claim(&mut self, part: u32, worker: &str) -> Result<()> {
        let tried = self.parts.entry(part).or_default();
        let have_all_tried =
            tried.workers.len() >= MAX_ATTEMPTS || self.heard.keys().all(|worker| tried.workers.contains(worker));
        if tried.attempts >= MAX_ATTEMPTS && have_all_tried {
            let cause = tried
                .cause
                .take()
                .unwrap_or_else(|| Code::Internal.because("each stopped without a word; see their logs"));
            return Err(cause.during(format_args!("workers failed {} times at part {part}", tried.attempts)));
        }
        tried.attempts += 1;
        tried.workers.insert(worker.to_owned());
        Ok(())
    }

    pub fn fail(&mut self, part: u32, cause: Error) {
        self.parts.entry(part).or_default().cause = Some(cause);
    }

    pub fn progress(&mut self, part: u32) {
        self.parts.remove(&part);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(attempts: &mut Attempts, worker: &str, now: Instant) -> bool {
        attempts.hear(worker, now);
        attempts.claim(0, worker).is_ok()
    }

    #[test]
    fn a_part_fails_once_every_busy_worker_has_tried_it_and_never_while_it_advances() {
        let (mut attempts, start) = (Attempts::default(), Instant::now());
        attempts.hear("sound", start);
        assert!((0..20).all(|_| claim(&mut attempts, "broken", start)) && claim(&mut attempts, "sound", start));
        assert!(!claim(&mut attempts, "broken", start));

        for restart in 0..10 {
            attempts.progress(0);
            assert!(claim(&mut attempts, &restart.to_string(), start + RECENTLY));
        }
        let crashes =
            (1..10).take_while(|crash| claim(&mut attempts, &format!("crash {crash}"), start + RECENTLY * (1 + crash)));
        assert_eq!(crashes.count(), MAX_ATTEMPTS - 1);
    }
}
