//! Child processes, and what they use.

use std::path::Path;
use std::process::{Child, Command};

use anyhow::{Context, Result};

/// A child that is told to stop when this is dropped.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Result<Self> {
        let child = command.spawn();
        Ok(Self(child.with_context(|| format!("{} could not be run", command.get_program().display()))?))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            // SIGKILL would leave nginx's workers behind.
            let _ = loadtest::signal(self.0.id(), libc::SIGTERM);
            let _ = self.0.wait();
        }
    }
}

/// User and system time so far, over all threads.
#[cfg(target_os = "linux")]
pub fn cpu_secs(process_id: u32) -> Result<f64> {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: each call gets a pointer to a live value of the type that it fills.
    let is_read = unsafe {
        libc::clock_getcpuclockid(process_id.try_into()?, &mut clock) == 0 && libc::clock_gettime(clock, &mut time) == 0
    };
    anyhow::ensure!(is_read, "the CPU time of process {process_id} could not be read");
    Ok(time.tv_sec as f64 + time.tv_nsec as f64 / 1e9)
}

/// Other systems do not tell one process of another's.
#[cfg(not(target_os = "linux"))]
pub fn cpu_secs(_: u32) -> Result<f64> {
    Ok(f64::NAN)
}

/// Zero on systems without `/proc`.
pub fn descriptor_count(process_id: u32) -> Result<usize> {
    if !cfg!(target_os = "linux") {
        return Ok(0);
    }
    Ok(Path::new(&format!("/proc/{process_id}/fd")).read_dir()?.count())
}

/// Allows this process and its children as many descriptors as the system will.
pub fn raise_descriptor_limit() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls get a pointer to a live `rlimit`. If either fails, the limit stays as it was.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
            limit.rlim_cur = limit.rlim_max;
            libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
        }
    }
}
