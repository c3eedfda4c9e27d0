//! Waits that would otherwise have no end, so that a hang fails its test.

use std::io::{self, ErrorKind};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

const DEADLINE: Duration = Duration::from_secs(300);

/// Runs `wait` on a thread of its own, which is left behind if it takes too long.
pub fn in_time<T: Send + 'static>(wait: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    let (sender, outcome) = mpsc::channel();
    std::thread::spawn(move || sender.send(wait()));
    outcome.recv_timeout(DEADLINE).map_err(|error| io::Error::new(ErrorKind::TimedOut, error))?
}

pub trait OutputInTime {
    /// Like `output`, but a program that takes too long is killed.
    fn output_in_time(&mut self) -> io::Result<Output>;
}

impl OutputInTime for Command {
    fn output_in_time(&mut self) -> io::Result<Output> {
        let child = self.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let process_id = child.id();
        in_time(|| child.wait_with_output()).inspect_err(|_| drop(crate::signal(process_id, libc::SIGKILL)))
    }
}
