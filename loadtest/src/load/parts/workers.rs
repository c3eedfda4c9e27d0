//! Clients that repeat one step in the background, while something else is measured.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::ScopedJoinHandle;

use anyhow::{Context, Result, anyhow, bail};
use loadtest::{Server, Socket};
use serde_json::{Value, json};

use super::report::{Timings, percentiles};
use super::{clips, text};

/// About what gigabit Ethernet carries.
pub const NETWORK_MB_PER_SEC: f64 = 100.0;

pub struct Worker<'a> {
    name: &'static str,
    step: Box<dyn FnMut() -> Result<()> + Send + 'a>,
}

/// How long each of a worker's steps took.
pub struct Steps {
    pub name: &'static str,
    pub timings: Timings,
}

impl Steps {
    pub fn print(&self) {
        println!("    {}: {}", self.name, percentiles(&self.timings));
    }
}

impl<'a> Worker<'a> {
    pub fn new(name: &'static str, step: impl FnMut() -> Result<()> + Send + 'a) -> Self {
        Self { name, step: Box::new(step) }
    }

    /// Each step uploads a file and deletes it.
    pub fn uploading(server: &'a Server, clip: &'a Path, file_mb: u32, mb_per_sec: Option<f64>) -> Self {
        Self::new("an upload", move || {
            let media = clips::upload(server, "large", clips::padded(clip, file_mb, 0)?, mb_per_sec)?;
            server.request("DELETE", &format!("/v1/media/{}", text(&media["id"])?), &[], ())?.successful()?;
            Ok(())
        })
    }

    /// Each step waits for one frame of an analysis. A new job follows each that ends.
    pub fn analysing(server: &Server, media: &'a str) -> Result<Self> {
        let request = json!({ "op": "analyze", "media": media, "preset": "accurate" });
        let mut socket = server.socket()?;
        start_job(&mut socket, &request)?;
        Ok(Self::new("a job's frame", move || {
            while next_result(&mut socket)?.is_none() {
                start_job(&mut socket, &request)?;
            }
            Ok(())
        }))
    }

    fn repeat(mut self, should_stop: &AtomicBool) -> Result<Steps> {
        let mut timings = Timings::default();
        while timings.0.is_empty() || !should_stop.load(Ordering::Relaxed) {
            timings.time(&mut self.step).context(self.name)?;
        }
        Ok(Steps { name: self.name, timings })
    }
}

/// Runs the workers for as long as `foreground` takes. Each finishes at least one step.
pub fn alongside<T>(workers: Vec<Worker<'_>>, foreground: impl FnOnce() -> Result<T>) -> Result<(T, Vec<Steps>)> {
    let should_stop = &AtomicBool::new(false);
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            workers.into_iter().map(|worker| scope.spawn(move || worker.repeat(should_stop))).collect();
        let outcome = foreground();
        should_stop.store(true, Ordering::Relaxed);
        let steps = threads.into_iter().map(join).collect::<Result<Vec<_>>>();
        Ok((outcome?, steps?))
    })
}

/// Runs `work` on `count` threads at once, each with its own index.
pub fn in_parallel<T: Send>(count: usize, work: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    let work = &work;
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|index| scope.spawn(move || work(index))).collect();
        threads.into_iter().map(join).collect()
    })
}

pub fn join<T>(thread: ScopedJoinHandle<'_, Result<T>>) -> Result<T> {
    thread.join().map_err(|_| anyhow!("a client panicked"))?
}

fn start_job(socket: &mut Socket, request: &Value) -> Result<()> {
    let started = socket.call(request.clone())?;
    subscribe_to_job(socket, &started)
}

/// `started` is the `done` of the request that made the job.
pub fn subscribe_to_job(socket: &mut Socket, started: &Value) -> Result<()> {
    socket.subscribe(&format!("job/{}", text(&started["job"])?))?;
    Ok(())
}

/// The next result of the job that the socket follows, or `None` once that is done.
pub fn next_result(socket: &mut Socket) -> Result<Option<Value>> {
    loop {
        let event = socket.receive()?;
        match text(&event["type"])? {
            "result" => return Ok(Some(event)),
            "done" => return Ok(None),
            "failed" | "cancelled" => bail!("the job ended with {event}"),
            _ => {}
        }
    }
}
