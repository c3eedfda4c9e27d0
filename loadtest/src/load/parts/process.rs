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

/// User and system time so far, over all threads. It is not a number on systems without `/proc`.
pub fn cpu_secs(process_id: u32) -> Result<f64> {
    /// Where `utime` and `stime` start, among the fields after the command's name.
    const TIME_FIELDS_START: usize = 11;
    if !cfg!(target_os = "linux") {
        return Ok(f64::NAN);
    }
    let stat = std::fs::read_to_string(format!("/proc/{process_id}/stat"))?;
    let (_, fields) = stat.rsplit_once(')').context("the process has no name")?;
    let times = fields.split_whitespace().skip(TIME_FIELDS_START).take(2);
    let ticks = times.map(str::parse::<f64>).sum::<Result<f64, _>>()?;
    // SAFETY: this only reads a constant of the system.
    let ticks_per_sec = unsafe { libc::sysconf(libc::_SC_CLK_TCK) };
    Ok(ticks / ticks_per_sec as f64)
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
