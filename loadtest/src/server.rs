//! A server process with a data folder of its own.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

/// Only so that a server that will not stop fails a run rather than hanging it.
const EXIT_TIMEOUT: Duration = Duration::from_secs(60);

/// Killed when dropped.
pub struct Server {
    /// `HOST:PORT`.
    pub address: String,
    process: Child,
    binary: PathBuf,
    settings: Vec<(String, String)>,
    folder: TempDir,
}

impl Server {
    /// `settings` are names from `config/default.toml`, with their values.
    pub fn start(binary: &Path, settings: &[(&str, &str)]) -> Result<Self> {
        let settings: Vec<_> = settings
            .iter()
            .map(|(name, value)| (format!("FRAMEWIRE_{}", name.to_uppercase()), value.to_string()))
            .collect();
        let folder = tempfile::tempdir()?;
        let (process, address) = spawn(binary, &folder.path().join("data"), &settings)?;
        Ok(Self { address, process, binary: binary.to_owned(), settings, folder })
    }

    pub fn data_dir(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// A place for a file that goes when the server does.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Kills the process without warning, and starts another on the same data.
    pub fn crash_and_restart(&mut self) -> Result<()> {
        self.process.kill()?;
        self.process.wait()?;
        (self.process, self.address) = spawn(&self.binary, &self.data_dir(), &self.settings)?;
        Ok(())
    }

    pub fn terminate(&mut self) -> Result<ExitStatus> {
        self.signal(libc::SIGTERM)?;
        self.wait_for_exit()
    }

    pub fn process_id(&self) -> u32 {
        self.process.id()
    }

    /// Not for use between `wait_for_exit` and a restart, when the id may be another process's.
    pub fn signal(&self, signal: i32) -> Result<()> {
        // SAFETY: this only sends a signal, to a child that has not been waited for.
        unsafe { libc::kill(self.process.id().try_into()?, signal) };
        Ok(())
    }

    pub fn wait_for_exit(&mut self) -> Result<ExitStatus> {
        let started = Instant::now();
        loop {
            if let Some(status) = self.process.try_wait()? {
                return Ok(status);
            }
            ensure!(started.elapsed() < EXIT_TIMEOUT, "the server has not exited after {EXIT_TIMEOUT:?}");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Resident memory now.
    pub fn memory_mb(&self) -> Result<f64> {
        let output = Command::new("ps").args(["-o", "rss=", "-p", &self.process.id().to_string()]).output()?;
        Ok(String::from_utf8(output.stdout)?.trim().parse::<f64>()? / 1024.0)
    }

    /// The most resident memory so far. Only Linux records it; elsewhere this is the memory now.
    pub fn peak_memory_mb(&self) -> Result<f64> {
        if !cfg!(target_os = "linux") {
            return self.memory_mb();
        }
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        Ok(peak.context("the process has no memory")?.parse::<f64>()? / 1024.0)
    }
}

fn spawn(binary: &Path, data_dir: &Path, settings: &[(String, String)]) -> Result<(Child, String)> {
    let mut command = Command::new(binary);
    command.args(["serve", "--bind", "127.0.0.1:0", "--data-dir"]).arg(data_dir).envs(settings.iter().cloned());
    let mut process =
        command.env("RUST_LOG", "warn").stdout(Stdio::piped()).spawn().with_context(|| binary.display().to_string())?;
    let mut line = String::new();
    BufReader::new(process.stdout.as_mut().context("no output")?).read_line(&mut line)?;
    let address = line.trim().strip_prefix("listening on http://").context("the server did not start")?.to_owned();
    Ok((process, address))
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
