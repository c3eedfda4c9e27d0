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
    /// Starts the process again.
    command: Command,
    folder: TempDir,
}

impl Server {
    /// `settings` are names from `config/default.toml`, with their values.
    pub fn start(binary: &Path, settings: &[(&str, &str)]) -> Result<Self> {
        Self::launch(binary, "serve", settings, false)
    }

    /// Keeps a detailed log, which `log` reads.
    pub fn start_logged(binary: &Path, settings: &[(&str, &str)]) -> Result<Self> {
        Self::launch(binary, "serve", settings, true)
    }

    pub fn start_relay(binary: &Path, settings: &[(&str, &str)]) -> Result<Self> {
        Self::launch(binary, "relay", settings, false)
    }

    fn launch(binary: &Path, subcommand: &str, settings: &[(&str, &str)], is_logged: bool) -> Result<Self> {
        let (folder, mut command) = (tempfile::tempdir()?, Command::new(binary));
        command
            .args([subcommand, "--bind", "127.0.0.1:0"])
            .env("FRAMEWIRE_DATA_DIR", folder.path().join("data"))
            .stdout(Stdio::piped());
        command.envs(settings.iter().map(|(name, value)| (format!("FRAMEWIRE_{}", name.to_uppercase()), value)));
        command.env("RUST_LOG", if is_logged { "debug" } else { "warn" });
        if is_logged {
            command.stderr(std::fs::File::create(folder.path().join("log"))?);
        }
        let (process, address) = spawn(&mut command)?;
        Ok(Self { address, process, command, folder })
    }

    pub fn log(&self) -> Result<String> {
        Ok(std::fs::read_to_string(self.scratch("log"))?)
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
        (self.process, self.address) = spawn(&mut self.command)?;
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
    pub fn signal(&self, number: i32) -> Result<()> {
        signal(self.process.id(), number)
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
        memory_mb(self.process.id())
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

/// A process's resident memory now.
pub fn memory_mb(process_id: u32) -> Result<f64> {
    let output = Command::new("ps").args(["-o", "rss=", "-p", &process_id.to_string()]).output()?;
    Ok(String::from_utf8(output.stdout)?.trim().parse::<f64>()? / 1024.0)
}

/// `process_id` must be of a child that has not been waited for.
pub fn signal(process_id: u32, number: i32) -> Result<()> {
    // SAFETY: this only sends a signal.
    ensure!(unsafe { libc::kill(process_id.try_into()?, number) } == 0, std::io::Error::last_os_error());
    Ok(())
}

fn spawn(command: &mut Command) -> Result<(Child, String)> {
    let mut process = command.spawn().with_context(|| command.get_program().display().to_string())?;
    let (mut output, mut line) = (process.stdout.take().context("no output")?, String::new());
    let read = crate::in_time(move || BufReader::new(&mut output).read_line(&mut line).map(|_| (output, line)));
    let (output, line) = read.inspect_err(|_| drop(process.kill()))?;
    process.stdout = Some(output);
    let address = line.trim().strip_prefix("listening on http://").context("the server did not start")?.to_owned();
    Ok((process, address))
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
