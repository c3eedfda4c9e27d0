//! Crashes, a shutdown, a second server and a full disk. Nothing acknowledged may be lost.

mod edits;
pub mod full_disk;
mod jobs;
mod recordings;
mod uploads;

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Args;
use loadtest::Server;

use self::edits::Edits;
use self::jobs::Jobs;
use self::recordings::Recordings;
use self::uploads::Uploads;
use super::parts::camera::Footage;
use super::parts::process::Running;
use super::parts::report::{TimingLimits, Timings, percentiles};
use super::parts::wire::Wire;
use super::parts::workers::join;
use super::parts::{clips, eventually, items, server_binary, start_server};

/// Longer than what a recording may lose, so that some of it has to survive.
const LATEST_KILL: Duration = Duration::from_secs(4);
const TIME_BEFORE_SIGTERM: Duration = Duration::from_millis(2500);
const MAX_EXIT_SECS: f64 = 5.0;

#[derive(Args)]
pub struct Flags {
    #[arg(long, default_value_t = 50)]
    kills: u32,
    /// Chooses the moments of the kills.
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// A client that keeps the server writing, and remembers what it was promised.
trait Activity: Send {
    /// One piece of work. It is repeated until the server has gone.
    fn work(&mut self, server: &Server) -> Result<()>;
    /// Checks the promises against a server that has just been restarted.
    fn verify(&mut self, server: &Server) -> Result<()>;
    /// Says how much has been verified so far.
    fn summary(&self) -> String;
}

pub fn run(flags: &Flags, limits: &mut TimingLimits) -> Result<()> {
    let (mut server, folder) = (start_server(&[])?, tempfile::tempdir()?);
    let clip = clips::pan(folder.path())?;
    let (footage, (media, _)) = (Footage::from_clip(&clip, 640, 360)?, server.upload(&clip)?);
    let (mut uploads, mut edits) = (Uploads::new(&clip), Edits::new(&server, &media)?);
    let (mut jobs, mut recordings) = (Jobs::new(&media), Recordings::new(&footage));
    let mut activities: [&mut dyn Activity; 4] = [&mut uploads, &mut edits, &mut jobs, &mut recordings];

    let (mut random, mut restarts) = (fastrand::Rng::with_seed(flags.seed), Timings::default());
    for kill in 0..flags.kills {
        // One moment in each equal part of the span, so that even a few kills cover it.
        let delay = LATEST_KILL.mul_f64((f64::from(kill) + random.f64()) / f64::from(flags.kills));
        interrupt(&server, &mut activities, delay, libc::SIGKILL)
            .and_then(|_| restarts.time(|| server.crash_and_restart()))
            .and_then(|()| verify(&server, &mut activities))
            .with_context(|| format!("kill {kill} of seed {}, after {delay:?}", flags.seed))?;
    }
    println!("restart after kill -9: {}", percentiles(&restarts));
    let exit_secs = shut_down(&mut server, &mut activities).context("SIGTERM")?;
    println!("SIGTERM: sockets got 1001, and the server exited after {exit_secs:.2} s");
    limits.at_most("the seconds to exit", exit_secs, MAX_EXIT_SECS);
    for activity in &activities {
        println!("    {}", activity.summary());
    }
    jobs.finish(&server)?;
    second_server_is_refused(&server)?;
    full_disk::run()
}

/// Runs the activities, signals the server after `delay`, and returns when that was.
fn interrupt(server: &Server, activities: &mut [&mut dyn Activity], delay: Duration, signal: i32) -> Result<Instant> {
    let was_signalled = &AtomicBool::new(false);
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for activity in activities {
            threads.push(scope.spawn(move || -> Result<()> {
                loop {
                    let outcome = activity.work(server);
                    // From the signal on, failures are expected.
                    if was_signalled.load(Ordering::SeqCst) {
                        return Ok(());
                    }
                    outcome?;
                }
            }));
        }
        std::thread::sleep(delay);
        was_signalled.store(true, Ordering::SeqCst);
        let signalled_at = Instant::now();
        server.signal(signal)?;
        threads.into_iter().try_for_each(join)?;
        Ok(signalled_at)
    })
}

fn verify(server: &Server, activities: &mut [&mut dyn Activity]) -> Result<()> {
    for activity in activities {
        activity.verify(server)?;
    }
    // A recording that is being recovered has its file just before its row.
    eventually(|| {
        let library = server.get_json("/v1/media")?;
        for entry in server.data_dir().join("originals").read_dir()? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            ensure!(items(&library)?.iter().any(|media| media["id"] == name), "the file {name} belongs to no media");
        }
        Ok(())
    })
}

/// Returns the seconds from SIGTERM to the exit, and leaves the server running again.
fn shut_down(server: &mut Server, activities: &mut [&mut dyn Activity]) -> Result<f64> {
    let mut watcher = server.socket()?;
    // A client that never answers the close must not hold the exit up.
    let _unresponsive = Wire::subscribed(&server.address, "jobs")?;
    let signalled_at = interrupt(server, activities, TIME_BEFORE_SIGTERM, libc::SIGTERM)?;
    let status = server.wait_for_exit()?;
    let exit_secs = signalled_at.elapsed().as_secs_f64();
    ensure!(status.success(), "the server ended with {status}");
    let ending = watcher.receive().map_or_else(|error| error.to_string(), |message| message.to_string());
    ensure!(ending == "closed with 1001", "a socket was not closed with 1001: {ending}");
    server.crash_and_restart()?;
    verify(server, activities)?;
    Ok(exit_secs)
}

fn second_server_is_refused(server: &Server) -> Result<()> {
    let mut command = Command::new(server_binary()?);
    command.args(["serve", "--bind", "127.0.0.1:0", "--data-dir"]).arg(server.data_dir());
    let mut second = Running::start(command.stdout(Stdio::null()).stderr(Stdio::piped()))?;
    let status = eventually(|| second.0.try_wait()?.context("a second server runs on the same data folder"))?;
    let mut complaint = String::new();
    second.0.stderr.as_mut().context("no output")?.read_to_string(&mut complaint)?;
    ensure!(
        !status.success() && complaint.contains("another server"),
        "a second server ended with {status}: {complaint}"
    );
    server.get_json("/v1/media").context("the first server was disturbed")?;
    println!("a second server on the same folder: {}", complaint.trim());
    Ok(())
}
