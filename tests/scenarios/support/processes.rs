//! Other programs that a scenario starts.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// Killed when dropped.
pub struct Process {
    pub child: Child,
    lines: flume::Receiver<String>,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let (sender, lines) = flume::unbounded();
        let streams: [Box<dyn Read + Send>; 2] =
            [Box::new(child.stdout.take().unwrap()), Box::new(child.stderr.take().unwrap())];
        for (stream, sender) in streams.into_iter().zip([sender.clone(), sender]) {
            std::thread::spawn(move || {
                BufReader::new(stream).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
            });
        }
        Self { child, lines }
    }

    /// The next line of either output that matches.
    pub fn line_where(&self, matches: impl Fn(&str) -> bool) -> String {
        let mut skipped = Vec::new();
        loop {
            match self.lines.recv_timeout(std::time::Duration::from_secs(120)) {
                Ok(line) if matches(&line) => return line,
                Ok(line) => skipped.push(line),
                Err(error) => panic!("{error} after {skipped:#?}"),
            }
        }
    }

    pub fn line_with(&self, text: &str) -> String {
        self.line_where(|line| line.contains(text))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

/// It must be percent-encoded in a URL.
pub const CAMERA_PASSWORD: &str = "hunter2/@?";

/// GStreamer's RTSP server on loopback. Port 0 picks a free one, which is returned.
pub fn rtsp_camera(clip: &Path, port: u16) -> (Process, u16) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/rtsp_server.py");
    // GStreamer's bindings are installed for the system's own Python.
    let python = if cfg!(target_os = "linux") { "/usr/bin/python3" } else { "python3" };
    let process = Process::start(Command::new(python).arg(script).arg(clip).arg(port.to_string()).arg(CAMERA_PASSWORD));
    let port = process.line_where(|line| line.parse::<u16>().is_ok()).parse().unwrap();
    (process, port)
}

pub fn rtsp_url(port: u16) -> String {
    format!("rtsp://viewer:hunter2%2F%40%3F@127.0.0.1:{port}/clip")
}
