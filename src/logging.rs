//! The log on standard error. Each request, op, job and source has a span, which its lines carry.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use tracing_subscriber::EnvFilter;

use crate::settings::LogFormat;

pub fn start(format: LogFormat) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("warn,framewire=info"));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    match format {
        LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => log.json().flatten_event(true).with_current_span(false).init(),
    }
}

/// Times in the log are exact to the microsecond.
pub fn to_ms(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e3
}

pub fn elapsed_ms(since: Instant) -> f64 {
    to_ms(since.elapsed())
}
