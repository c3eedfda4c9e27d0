//! A cache bounded by bytes, with one computation per key.
//!
//! A computation runs as a task of its own, at the priority of its most urgent waiter, so no
//! caller's departure fails the others. Failures reach every waiter and are not kept.

use std::hash::Hash;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use dashmap::{DashMap, Entry};
use futures_util::FutureExt;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::watch;
use tracing::Instrument;

use super::{Priority, Work};
use crate::error::{Code, Error, Result};
use crate::metrics::{Counted, METRICS};

/// How often a computation checks that someone still waits for it. Two checks in a row must find
/// nobody, so that a request that replaces another takes over its computation.
const ABANDON_CHECK: Duration = Duration::from_millis(25);

pub trait Weighted {
    /// Memory held, including the key's if that is large.
    fn size_bytes(&self) -> usize;
}

pub struct Cache<K, V: ?Sized>(Arc<Shared<K, V>>);

struct Shared<K, V: ?Sized> {
    entries: DashMap<K, State<V>>,
    budget_bytes: usize,
    stops_unwanted_work: bool,
    held_bytes: AtomicUsize,
    uses: AtomicU64,
    computations: AtomicU64,
    hits: Counter,
    misses: Counter,
    held: Gauge,
}

enum State<V: ?Sized> {
    Computing { work: Work, outcome: watch::Receiver<Option<Result<Arc<V>>>> },
    Ready { value: Arc<V>, last_use: u64 },
}

impl<K, V> Cache<K, V>
where
    K: Clone + Eq + Hash + Send + Sync + 'static,
    V: Weighted + Send + Sync + ?Sized + 'static,
{
    /// A cache that cancels a computation once nobody waits for it.
    pub fn new(name: &'static str, budget_bytes: usize) -> Self {
        Self::with(name, budget_bytes, true)
    }

    /// A cache whose computations always run to their end.
    pub fn persistent(name: &'static str, budget_bytes: usize) -> Self {
        Self::with(name, budget_bytes, false)
    }

    fn with(name: &'static str, budget_bytes: usize, stops_unwanted_work: bool) -> Self {
        let ((held_bytes, uses, computations), label) = (Default::default(), [("cache", name)]);
        METRICS.cache_budget_bytes.get_or_create(&label).set(budget_bytes as i64);
        Self(Arc::new(Shared {
            entries: DashMap::new(),
            budget_bytes,
            stops_unwanted_work,
            held_bytes,
            uses,
            computations,
            hits: METRICS.cache_hits.get_or_create_owned(&label),
            misses: METRICS.cache_misses.get_or_create_owned(&label),
            held: METRICS.cache_bytes.get_or_create_owned(&label),
        }))
    }

    /// How many computations have been started.
    pub fn computations(&self) -> u64 {
        self.0.computations.load(Relaxed)
    }

    pub fn budget_bytes(&self) -> usize {
        self.0.budget_bytes
    }

    pub fn held_bytes(&self) -> usize {
        self.0.held_bytes.load(Relaxed)
    }

    /// The value, if it is finished. This does not count as a use.
    pub fn peek(&self, key: &K) -> Option<Arc<V>> {
        match &*self.0.entries.get(key)? {
            State::Ready { value, .. } => Some(value.clone()),
            State::Computing { .. } => None,
        }
    }

    /// The value for `key`. `compute` is called only if nobody has it or is making it.
    pub async fn get<F>(&self, key: K, priority: Priority, compute: impl FnOnce(Work) -> F) -> Result<Arc<V>>
    where
        F: Future<Output = Result<Arc<V>>> + Send + 'static,
    {
        let (_interest, mut outcome, start) = match self.0.entries.entry(key.clone()) {
            Entry::Occupied(mut entry) => match entry.get_mut() {
                State::Ready { value, last_use } => {
                    *last_use = self.0.uses.fetch_add(1, Relaxed);
                    self.0.hits.inc();
                    return Ok(value.clone());
                }
                State::Computing { work, outcome } => (work.add_interest(priority), outcome.clone(), None),
            },
            Entry::Vacant(entry) => {
                let (work, (sender, outcome)) = (Work::default(), watch::channel(None));
                let interest = work.add_interest(priority);
                entry.insert(State::Computing { work: work.clone(), outcome: outcome.clone() });
                (interest, outcome, Some((work, sender)))
            }
        };
        if start.is_some() { &self.0.misses } else { &self.0.hits }.inc();
        if let Some((work, sender)) = start {
            self.0.computations.fetch_add(1, Relaxed);
            tokio::spawn(self.0.clone().drive(key, compute(work.clone()), work, sender).in_current_span());
        }
        let outcome = outcome.wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
        outcome.unwrap_or_else(|| Err(Code::Internal.because("the server is shutting down")))
    }

    /// Keeps a value that came as a by-product, unless somebody has it or is making it.
    pub fn offer(&self, key: K, value: Arc<V>) {
        if let entry @ Entry::Vacant(_) = self.0.entries.entry(key) {
            self.0.keep(entry, value);
        }
    }

    /// Drops the finished values whose keys match.
    pub fn forget(&self, matches: impl Fn(&K) -> bool) {
        let keys: Vec<K> = self.0.entries.iter().map(|entry| entry.key().clone()).filter(matches).collect();
        keys.iter().for_each(|key| self.0.remove_ready(key));
    }
}

impl<K: Clone + Eq + Hash, V: Weighted + ?Sized> Shared<K, V> {
    async fn drive(
        self: Arc<Self>,
        key: K,
        compute: impl Future<Output = Result<Arc<V>>>,
        work: Work,
        waiters: watch::Sender<Option<Result<Arc<V>>>>,
    ) {
        let _counted = Counted::new(&METRICS.tasks);
        let outcome = tokio::select! {
            outcome = AssertUnwindSafe(compute).catch_unwind() => outcome.unwrap_or_else(|panic| Err(Error::from_panic(panic))),
            () = self.abandoned(&key, &work), if self.stops_unwanted_work => return work.cancel.cancel(),
        };
        match &outcome {
            Ok(value) => self.keep(self.entries.entry(key), value.clone()),
            Err(_) => drop(self.entries.remove(&key)),
        }
        waiters.send_replace(Some(outcome));
    }

    /// Returns once nobody has waited for a while. The key is gone by then, so nobody can start to.
    async fn abandoned(&self, key: &K, work: &Work) {
        let mut was_unwanted = false;
        loop {
            tokio::time::sleep(ABANDON_CHECK).await;
            if was_unwanted && self.entries.remove_if(key, |_, _| work.wanted_at().is_none()).is_some() {
                return;
            }
            was_unwanted = work.wanted_at().is_none();
        }
    }

    /// The newest value stays even if it alone is over budget: its next use is the likeliest.
    fn keep(&self, entry: Entry<K, State<V>>, value: Arc<V>) {
        let newest = self.uses.fetch_add(1, Relaxed);
        self.held_bytes.fetch_add(value.size_bytes(), Relaxed);
        self.held.inc_by(value.size_bytes() as i64);
        drop(entry.insert(State::Ready { value, last_use: newest }));
        while self.held_bytes.load(Relaxed) > self.budget_bytes {
            let others = self.entries.iter().filter_map(|entry| match *entry {
                State::Ready { last_use, .. } if last_use < newest => Some((last_use, entry.key().clone())),
                _ => None,
            });
            let Some((_, stalest)) = others.min_by_key(|(last_use, _)| *last_use) else { break };
            self.remove_ready(&stalest);
        }
    }

    fn remove_ready(&self, key: &K) {
        if let Some((_, State::Ready { value, .. })) =
            self.entries.remove_if(key, |_, entry| matches!(entry, State::Ready { .. }))
        {
            self.held_bytes.fetch_sub(value.size_bytes(), Relaxed);
            self.held.dec_by(value.size_bytes() as i64);
        }
    }
}
