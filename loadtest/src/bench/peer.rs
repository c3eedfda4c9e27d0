//! A Python peer, driven one JSON line at a time. It is idle between requests.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;

use super::Bench;

pub struct Peer {
    pub name: String,
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Peer {
    /// One peer per engine, from `loadtest/peers/SCRIPT`.
    pub fn start_all(bench: &Bench, script: &str, engines: &[&str]) -> Result<Vec<Self>> {
        let Some(python) = &bench.python else { return Ok(Vec::new()) };
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let start = |engine: &&str| {
            let mut command = Command::new(python);
            command
                .arg(root.join("peers").join(script))
                .args(["--engine", engine, "--cache-dir"])
                .arg(root.join("../target/peers"));
            let mut process = command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .with_context(|| python.display().to_string())?;
            let replies = BufReader::new(process.stdout.take().context("no output")?);
            let mut peer = Self { name: String::new(), process, replies };
            peer.name = peer.reply()?["version"].as_str().context("the peer gave no version")?.to_owned();
            Ok(peer)
        };
        engines.iter().map(start).collect()
    }

    /// The milliseconds that the peer took, by its own clock.
    pub fn time(&mut self, request: &Value) -> Result<f64> {
        writeln!(self.process.stdin.as_mut().context("no input")?, "{request}")?;
        let reply = self.reply()?;
        reply["ms"].as_f64().with_context(|| format!("{}: {reply}", self.name))
    }

    fn reply(&mut self) -> Result<Value> {
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        serde_json::from_str(&line).context("the peer stopped")
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
