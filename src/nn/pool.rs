//! Runs a layer's tiles on all cores, and gives them up between tiles when asked.
//!
//! Layers last from microseconds to milliseconds, so helpers spin briefly between them instead of
//! sleeping, and the calling thread always takes part: it never waits for a helper to wake.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use candle_core::{Result, bail};
use parking_lot::Mutex;

const SPIN_BEFORE_SLEEP: Duration = Duration::from_micros(300);

/// Decides when the computation on this thread may use the cores.
pub trait Pace: Send + Sync {
    /// Whether `yield_cores` should be called. Asked before every tile, so it must be cheap.
    fn should_yield(&self) -> bool;
    /// Blocks until the computation may go on. An error abandons it.
    fn yield_cores(&self) -> Result<()>;
}

thread_local!(static PACE: RefCell<Option<Arc<dyn Pace>>> = const { RefCell::new(None) });

thread_local!(static IS_IN_TILE: Cell<bool> = const { Cell::new(false) });

/// Runs `work` with `pace` consulted between the tiles of every layer that it calls.
pub fn paced<T>(pace: Arc<dyn Pace>, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Arc<dyn Pace>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            PACE.set(self.0.take());
        }
    }
    let _restore = Restore(PACE.replace(Some(pace)));
    work()
}

/// Lets more urgent work go first. Layers do this themselves; other long work calls it.
pub fn yield_point() -> Result<()> {
    pace_due_to_yield().map_or(Ok(()), |pace| pace.yield_cores())
}

pub(super) fn pace_due_to_yield() -> Option<Arc<dyn Pace>> {
    PACE.with_borrow(Clone::clone).filter(|pace| pace.should_yield())
}

type SharedWork<'a> = &'a (dyn Fn() + Sync);

struct Pool {
    helpers: Vec<Thread>,
    in_use: Mutex<()>,
}

static POOL: OnceLock<Pool> = OnceLock::new();
static ROUND: AtomicPtr<SharedWork<'static>> = AtomicPtr::new(std::ptr::null_mut());
static ROUNDS_STARTED: AtomicUsize = AtomicUsize::new(0);
static HELPERS_INSIDE: AtomicUsize = AtomicUsize::new(0);

/// Starts the compute threads and returns their number. Zero means every core that the process
/// may use. Only the first call in a process chooses.
pub fn start_threads(wanted: usize) -> usize {
    pool(wanted).helpers.len() + 1
}

pub(super) fn thread_count() -> usize {
    start_threads(0)
}

fn pool(wanted: usize) -> &'static Pool {
    POOL.get_or_init(|| {
        // rten-gemm splits each product over rayon's global pool. With one thread there it stays
        // on the caller, inside our tile. If a host program chose first, that only costs speed.
        let _ = rayon::ThreadPoolBuilder::new().num_threads(1).build_global();
        let usable = thread::available_parallelism().map_or(1, usize::from);
        let helpers = (1..if wanted == 0 { usable } else { wanted })
            .filter_map(|_| thread::Builder::new().name("compute".into()).spawn(help).ok())
            .map(|handle| handle.thread().clone())
            .collect();
        Pool { helpers, in_use: Mutex::new(()) }
    })
}

fn help() {
    let mut rounds_seen = 0;
    loop {
        let idle_since = Instant::now();
        while ROUNDS_STARTED.load(SeqCst) == rounds_seen {
            if idle_since.elapsed() < SPIN_BEFORE_SLEEP {
                std::hint::spin_loop();
            } else {
                thread::park();
            }
        }
        rounds_seen = ROUNDS_STARTED.load(SeqCst);
        HELPERS_INSIDE.fetch_add(1, SeqCst);
        // SAFETY: `run_round` clears the pointer and then waits for `HELPERS_INSIDE` to reach zero
        // before its closure goes, so a pointer read after our increment is live.
        if let Some(round) = unsafe { ROUND.load(SeqCst).as_ref() } {
            round();
        }
        HELPERS_INSIDE.fetch_sub(1, SeqCst);
    }
}

/// Runs `round`, which must not unwind, here and on every helper that arrives in time.
fn run_round(round: SharedWork) {
    let pool = pool(0);
    let Some(_in_use) = pool.in_use.try_lock() else { return round() };
    ROUND.store(std::ptr::from_ref(&round).cast_mut().cast(), SeqCst);
    ROUNDS_STARTED.fetch_add(1, SeqCst);
    pool.helpers.iter().for_each(Thread::unpark);
    round();
    ROUND.store(std::ptr::null_mut(), SeqCst);
    let waiting_since = Instant::now();
    while HELPERS_INSIDE.load(SeqCst) != 0 {
        if waiting_since.elapsed() < SPIN_BEFORE_SLEEP {
            std::hint::spin_loop();
        } else {
            thread::yield_now();
        }
    }
}

/// Calls `tile` once for each index below `count`. All have run if this returns `Ok`.
pub(super) fn for_each_tile(count: usize, tile: impl Fn(usize) + Sync) -> Result<()> {
    // Tiles within a tile stay on its thread, and must not yield while other threads are at work.
    if IS_IN_TILE.get() {
        (0..count).for_each(tile);
        return Ok(());
    }
    let pace = PACE.with_borrow(Clone::clone);
    let should_yield = || pace.as_ref().is_some_and(|pace| pace.should_yield());
    let next = AtomicUsize::new(0);
    let panicked = AtomicBool::new(false);
    let round = || {
        let tiles = || {
            while let index = next.fetch_add(1, SeqCst)
                && index < count
            {
                tile(index);
                if next.load(SeqCst) < count && should_yield() {
                    break;
                }
            }
        };
        IS_IN_TILE.set(true);
        panicked.fetch_or(catch_unwind(AssertUnwindSafe(tiles)).is_err(), SeqCst);
        IS_IN_TILE.set(false);
    };
    while next.load(SeqCst) < count {
        yield_point()?;
        if count == 1 {
            round()
        } else {
            run_round(&round)
        }
        if panicked.load(SeqCst) {
            bail!("a compute kernel panicked");
        }
    }
    Ok(())
}

/// As `for_each_tile`, keeping each tile's result.
pub(super) fn map_tiles<T: Send>(count: usize, tile: impl Fn(usize) -> T + Sync) -> Result<Vec<T>> {
    let results: Vec<_> = (0..count).map(|_| Mutex::new(None)).collect();
    for_each_tile(count, |index| *results[index].lock() = Some(tile(index)))?;
    Ok(results.into_iter().filter_map(Mutex::into_inner).collect())
}
