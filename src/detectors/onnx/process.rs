//! The server's end of a runner: it starts the process, keeps it to the scheduler's turns, and kills it.

use std::io::{BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use bytes::Bytes;
use flume::RecvTimeoutError;

use super::runner::{MAX_MEMORY_BYTES, RUNNER_COMMAND, Reply, Request};
use crate::error::{Result, fail};
use crate::nn;

/// How soon a runner gives up the cores to more urgent work.
const YIELD_POLL: Duration = Duration::from_millis(3);
/// For loading a file, or for one batch of pictures. Time spent waiting for the cores does not count.
const MAX_RUN_TIME: Duration = Duration::from_secs(60);

/// Dropping this kills the process.
pub struct RunnerProcess {
    child: Child,
    requests: flume::Sender<(Vec<u8>, Bytes)>,
    replies: flume::Receiver<Result<Reply>>,
}

impl RunnerProcess {
    pub fn start() -> Result<Self> {
        // On Linux this is the running program even after an upgrade has replaced its file.
        let program =
            if cfg!(target_os = "linux") { PathBuf::from("/proc/self/exe") } else { std::env::current_exe()? };
        let mut child = Command::new(program)
            .arg0("framewire")
            .arg(RUNNER_COMMAND)
            .env("RTEN_NUM_THREADS", nn::start_threads(0).to_string())
            // With this set, `rten` would print among the replies.
            .env_remove("RTEN_TIMING")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            // In a group of its own it is spared Ctrl-C, and is hung up on if the server dies while it is stopped.
            .process_group(0)
            .spawn()?;
        let mut input = child.stdin.take().expect("it is piped");
        let mut output = BufReader::new(child.stdout.take().expect("it is piped"));
        let ((requests, to_send), (received, replies)) = (flume::unbounded(), flume::unbounded());
        let process = Self { child, requests, replies };
        // Pipes have no deadlines, so a thread of their own waits on them.
        std::thread::Builder::new().name("onnx-pipes".into()).spawn(move || -> Option<()> {
            loop {
                let (request, body) = to_send.recv().ok()?;
                input.write_all(&request).and_then(|()| input.write_all(&body)).ok()?;
                received.send(rmp_serde::from_read(&mut output).ok()?).ok()?;
            }
        })?;
        Ok(process)
    }

    pub fn has_exited(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    /// After an error, the runner must be dropped.
    pub fn call(&self, request: Request, body: Bytes) -> Result<Reply> {
        // A runner that has gone shows below.
        let _ = self.requests.send((rmp_serde::to_vec(&request)?, body));
        let mut run_time = Duration::ZERO;
        while run_time < MAX_RUN_TIME {
            match self.replies.recv_timeout(YIELD_POLL) {
                Ok(reply) => return reply,
                Err(RecvTimeoutError::Timeout) => run_time += YIELD_POLL,
                Err(RecvTimeoutError::Disconnected) => fail!(
                    UnsupportedMedia,
                    "the process that ran the ONNX file stopped; the file is damaged, or needs over {} GB of memory",
                    MAX_MEMORY_BYTES >> 30
                ),
            }
            nn::yield_point_for(&self.child)?;
        }
        fail!(UnsupportedMedia, "the ONNX file took over {} s to answer; use a smaller model", MAX_RUN_TIME.as_secs())
    }
}

impl Drop for RunnerProcess {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}
