use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{FutureExt, future::join_all};
use tokio::sync::oneshot;

use super::turns::Turns;
use super::*;
use crate::error::Code;

#[derive(Debug)]
struct Bytes(usize);

impl Weighted for Bytes {
    fn size_bytes(&self) -> usize {
        self.0
    }
}

async fn put(cache: &Cache<u8, Bytes>, key: u8, bytes: usize) -> usize {
    cache.get(key, Priority::Job, |_| async move { Ok(Arc::new(Bytes(bytes))) }).await.unwrap().0
}

#[tokio::test(start_paused = true)]
async fn waiters_share_one_computation_lift_it_and_outlast_its_first_caller() {
    let (cache, (release, released)) = (Cache::<u8, Bytes>::new("test", 100), oneshot::channel());
    let (share, shared) = flume::bounded(1);
    let mut first = Box::pin(cache.get(1, Priority::Prefetch, |work| {
        share.send(work).unwrap();
        async { Ok(Arc::new(Bytes(released.await.unwrap()))) }
    }));
    assert!((&mut first).now_or_never().is_none());
    let work = shared.recv().unwrap();
    assert_eq!(work.priority(), Priority::Prefetch);

    let mut second = Box::pin(cache.get(1, Priority::Encode, |_| async { unreachable!() }));
    assert!((&mut second).now_or_never().is_none());
    assert_eq!(work.priority(), Priority::Encode);
    drop(first);
    assert_eq!(put(&cache, 2, 5).await, 5, "another key is not blocked");
    tokio::time::sleep(Duration::from_secs(60)).await;
    release.send(7).unwrap();
    assert_eq!((second.await.unwrap().0, cache.computations(), work.cancel.is_cancelled()), (7, 2, false));
}

#[tokio::test(start_paused = true)]
async fn a_computation_that_nobody_waits_for_is_cancelled_and_forgotten() {
    let (cache, mut started) = (Cache::<u8, Bytes>::new("test", 100), None);
    let waiting = cache.get(1, Priority::Click, |work| {
        started = Some(work);
        std::future::pending()
    });
    assert!(waiting.now_or_never().is_none());
    tokio::time::timeout(Duration::from_millis(100), started.unwrap().cancel.cancelled()).await.unwrap();
    assert_eq!(put(&cache, 1, 9).await, 9);
}

#[tokio::test]
async fn a_failure_or_panic_reaches_every_waiter_and_is_not_kept() {
    let cache = Cache::<u8, Bytes>::new("test", 100);
    let failing = (0..3).map(|_| cache.get(1, Priority::Click, |_| async { Err(Code::NotFound.because("gone")) }));
    assert!(join_all(failing).await.iter().all(|outcome| outcome.as_ref().unwrap_err().message == "gone"));
    assert_eq!(cache.get(1, Priority::Click, |_| async { panic!("broken") }).await.unwrap_err().code, Code::Internal);
    assert_eq!((put(&cache, 1, 4).await, cache.computations()), (4, 3));
}

#[tokio::test]
async fn the_least_recently_used_go_first() {
    let cache = Cache::new("test", 100);
    for key in [1, 2, 1, 3] {
        put(&cache, key, 40).await;
    }
    assert_eq!(([1, 2, 3].map(|key| cache.peek(&key).is_some()), cache.held_bytes()), ([true, false, true], 80));
    cache.forget(|key| *key == 1);
    assert_eq!(cache.held_bytes(), 40);
}

/// The milliseconds of 9 seconds that each gets, when all always want the cores.
fn shares(priorities: &[Priority]) -> Vec<u32> {
    let (mut turns, start) = (Turns::default(), Instant::now());
    let tickets: Vec<_> =
        priorities.iter().map(|priority| turns.join(Work::new(*priority, Default::default()), start)).collect();
    let mut shares = vec![0; tickets.len()];
    for now in (0..9000).map(|ms| start + Duration::from_millis(ms)) {
        if turns.is_due(now) {
            turns.hand_over(now);
        }
        shares[tickets.iter().position(|ticket| Some(*ticket) == turns.holder()).unwrap()] += 1;
    }
    shares
}

#[test]
fn the_less_urgent_keep_a_tenth_and_equals_alternate() {
    assert_eq!(shares(&[Priority::Job, Priority::Click]), [900, 8100]);
    assert_eq!(shares(&[Priority::Job, Priority::Prefetch, Priority::Click]), [450, 450, 8100]);
    assert_eq!(shares(&[Priority::Encode; 3]), [4500, 4500, 0]);
}

#[test]
fn a_relief_turn_that_overruns_does_not_earn_another() {
    let (mut turns, start) = (Turns::default(), Instant::now());
    let [job, click] =
        [Priority::Job, Priority::Click].map(|priority| turns.join(Work::new(priority, Default::default()), start));
    for (ms, holder) in [(0, click), (45, job), (300, click), (340, click), (345, job)] {
        turns.hand_over(start + Duration::from_millis(ms));
        assert_eq!(turns.holder(), Some(holder), "at {ms} ms");
    }
}

#[test]
fn a_click_takes_the_cores_at_once_and_a_lifted_prefetch_passes_its_rival() {
    let (mut turns, now) = (Turns::default(), Instant::now());
    let shared = Work::new(Priority::Prefetch, Default::default());
    let prefetch = turns.join(shared.clone(), now);
    let stream = turns.join(Work::new(Priority::Stream, Default::default()), now);
    turns.hand_over(now);
    assert_eq!(turns.holder(), Some(stream));
    let _waiting_click = shared.add_interest(Priority::Encode);
    assert!(turns.is_due(now));
    turns.hand_over(now);
    assert_eq!(turns.holder(), Some(prefetch));
    let click = turns.join(Work::new(Priority::Click, Default::default()), now);
    assert!(turns.is_due(now));
    turns.hand_over(now);
    assert_eq!(turns.holder(), Some(click));
    turns.leave(click, now);
    assert_eq!(turns.holder(), Some(prefetch));
}
