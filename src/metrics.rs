//! The process's counters, as Prometheus reads them.

use std::sync::LazyLock;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

/// One label's name and value.
pub type Label = [(&'static str, &'static str); 1];
type Durations = Family<Label, Histogram, fn() -> Histogram>;

pub struct Metrics {
    pub sockets: Gauge,
    pub subscriptions: Gauge,
    pub topics: Gauge,
    pub tasks: Gauge,
    pub computations: Gauge,
    pub events_published: Counter,
    pub events_evicted: Counter,
    pub cache_hits: Family<Label, Counter>,
    pub cache_misses: Family<Label, Counter>,
    pub cache_bytes: Family<Label, Gauge>,
    pub cache_budget_bytes: Family<Label, Gauge>,
    pub encodes: Family<Label, Counter>,
    pub model_loads: Counter,
    pub detections: Counter,
    pub queue_seconds: Durations,
    pub compute_seconds: Durations,
    registry: Registry,
}

impl Metrics {
    fn new() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let durations = || Durations::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 2.0, 16)));
        let mut registry = Registry::with_prefix("framewire");
        let all = &mut registry;
        Self {
            sockets: add(all, "sockets", "Open sockets", Gauge::default()),
            subscriptions: add(all, "subscriptions", "Subscriptions over all sockets", Gauge::default()),
            topics: add(all, "topics", "Topics in use or kept for replay", Gauge::default()),
            tasks: add(all, "tasks", "Async tasks that are alive", Gauge::default()),
            computations: add(
                all,
                "computations",
                "Computations that have the cores or wait for them",
                Gauge::default(),
            ),
            events_published: add(all, "events_published", "Events published to topics", Counter::default()),
            events_evicted: add(all, "events_evicted", "Events dropped from slow readers' queues", Counter::default()),
            cache_hits: add(all, "cache_hits", "Values that were ready or under way", Family::default()),
            cache_misses: add(all, "cache_misses", "Values that had to be computed", Family::default()),
            cache_bytes: add(all, "cache_bytes", "Memory that a cache holds", Family::default()),
            cache_budget_bytes: add(all, "cache_budget_bytes", "Memory that a cache may hold", Family::default()),
            encodes: add(all, "encodes", "Pictures encoded for clicks and for chat", Family::default()),
            model_loads: add(all, "model_loads", "Models loaded", Counter::default()),
            detections: add(all, "detections", "Frames that this process ran the detector on", Counter::default()),
            queue_seconds: add(all, "queue_seconds", "Time that a computation waited for the cores", durations()),
            compute_seconds: add(all, "compute_seconds", "Time that a computation used the cores", durations()),
            registry,
        }
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).expect("a string takes any text");
        text
    }
}

/// Counts in a gauge until dropped.
pub struct Counted(&'static Gauge);

impl Counted {
    pub fn new(gauge: &'static Gauge) -> Self {
        gauge.inc();
        Self(gauge)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}
