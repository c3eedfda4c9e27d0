//! What the load scenarios share.

pub mod audience;
pub mod camera;
pub mod clips;
pub mod head;
pub mod nginx;
pub mod process;
pub mod report;
pub mod wire;
pub mod workers;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use loadtest::Server;
use serde_json::Value;

/// How long a check waits for something that should happen soon, even on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(60);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

pub fn server_binary() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("framewire"))
}

pub fn start_server(settings: &[(&str, &str)]) -> Result<Server> {
    Server::start(&server_binary()?, settings)
}

/// Tries until `attempt` succeeds, and gives its last error if it never does.
pub fn eventually<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let started = Instant::now();
    loop {
        match attempt() {
            Err(_) if started.elapsed() < PATIENCE => std::thread::sleep(RETRY_INTERVAL),
            outcome => return outcome.with_context(|| format!("after waiting {PATIENCE:?}")),
        }
    }
}

pub fn text(value: &Value) -> Result<&str> {
    value.as_str().with_context(|| format!("{value} is not text"))
}

pub fn integer(value: &Value) -> Result<u64> {
    value.as_u64().with_context(|| format!("{value} is not a whole number"))
}

pub fn items(value: &Value) -> Result<&[Value]> {
    value.as_array().map(Vec::as_slice).with_context(|| format!("{value} is not a list"))
}
