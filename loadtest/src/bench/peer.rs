//! A Python peer, driven one JSON line at a time. It is idle between requests.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Bench, in_repository, number, text};

#[derive(Clone, Copy, PartialEq)]
pub enum Engine {
    OnnxRuntime,
    /// With ONNX Runtime's own quantization. It is reported, but goals are set against f32.
    OnnxRuntimeInt8,
    PyTorch,
}

impl Engine {
    pub const ALL: [Self; 3] = [Self::OnnxRuntime, Self::OnnxRuntimeInt8, Self::PyTorch];

    fn flag(self) -> &'static str {
        match self {
            Self::OnnxRuntime => "onnxruntime",
            Self::OnnxRuntimeInt8 => "onnxruntime-int8",
            Self::PyTorch => "pytorch",
        }
    }
}

/// Where exported and quantized models are kept.
pub fn cache_dir() -> PathBuf {
    in_repository("target/peers")
}

/// A command that runs `loadtest/peers/NAME`, without the libraries' chatter.
pub fn script(python: &Path, name: &str) -> Command {
    let mut command = Command::new(python);
    command.arg(in_repository("loadtest/peers").join(name));
    command.env("TRANSFORMERS_VERBOSITY", "error").env("HF_HUB_DISABLE_PROGRESS_BARS", "1");
    command
}

pub struct Peer {
    pub name: String,
    pub engine: Engine,
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Peer {
    /// One peer per engine, or none if the server is timed alone.
    pub fn start_all(bench: &Bench, script_name: &str, engines: &[Engine]) -> Result<Vec<Self>> {
        let Some(python) = &bench.python else { return Ok(Vec::new()) };
        // Imports take seconds, so all are started before any is waited for.
        let mut peers =
            engines.iter().map(|engine| Self::spawn(python, script_name, *engine)).collect::<Result<Vec<_>>>()?;
        for peer in &mut peers {
            let ready = peer.reply()?;
            // The engine's name and version come first, and then its libraries'.
            peer.name = text(&ready, "version")?.split(',').next().unwrap_or_default().to_owned();
        }
        Ok(peers)
    }

    fn spawn(python: &Path, script_name: &str, engine: Engine) -> Result<Self> {
        let mut process = script(python, script_name)
            .args(["--engine", engine.flag(), "--cache-dir"])
            .arg(cache_dir())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| python.display().to_string())?;
        let replies = BufReader::new(process.stdout.take().context("no output")?);
        Ok(Self { name: script_name.to_owned(), engine, process, replies })
    }

    pub fn find(peers: &mut [Self], engine: Engine) -> Option<&mut Self> {
        peers.iter_mut().find(|peer| peer.engine == engine)
    }

    pub fn call(&mut self, request: &Value) -> Result<Value> {
        writeln!(self.process.stdin.as_mut().context("no input")?, "{request}")?;
        let reply = self.reply()?;
        ensure!(reply["error"].is_null(), "{}: {}", self.name, reply["error"]);
        Ok(reply)
    }

    /// The milliseconds that the peer took, by its own clock.
    pub fn time(&mut self, request: &Value) -> Result<f64> {
        number(&self.call(request)?, "ms")
    }

    fn reply(&mut self) -> Result<Value> {
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        serde_json::from_str(&line).with_context(|| format!("{} stopped", self.name))
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
