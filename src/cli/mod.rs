//! The command line.

mod analyze;
mod models;
mod relay;
mod serve;
mod worker;

use std::io::Write;
use std::net::TcpListener;
use std::path::PathBuf;

use clap::{Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::detectors::onnx::{RUNNER_COMMAND, serve_as_runner};
use crate::error::{Code, Result};
use crate::settings::{CONFIG_VARIABLE, Sources};

/// A WebSocket-first realtime video analysis server.
#[derive(Parser)]
#[command(version)]
pub struct Cli {
    /// A TOML file of settings. config/default.toml lists them all.
    #[arg(long, global = true, value_name = "FILE", env = CONFIG_VARIABLE)]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the web app, the HTTP API and the socket.
    Serve(serve::Arguments),
    /// Detect and track the objects in one file, without a server.
    Analyze(analyze::Arguments),
    /// Download, list or check the models' weights.
    #[command(subcommand)]
    Models(models::Action),
    /// Take analyses and propagations from a server, over NATS.
    Worker(worker::Arguments),
    /// Hold viewers' sockets for a server, over NATS.
    Relay(relay::Arguments),
    /// Run one ONNX file for the process that started this one.
    #[command(name = RUNNER_COMMAND, hide = true)]
    OnnxRunner,
}

impl Cli {
    pub fn run(self) -> Result<()> {
        // A runner reads no settings, since their file may have changed since its parent started.
        if matches!(self.command, Command::OnnxRunner) {
            return serve_as_runner();
        }
        let sources = self.config.iter().try_fold(Sources::default(), |sources, file| sources.file(file))?;
        let variables = std::env::vars_os()
            .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()));
        let sources = sources.variables(variables)?;
        crate::logging::start(sources.log_format()?);
        match self.command {
            Command::Serve(arguments) => serve::run(arguments, sources),
            Command::Analyze(arguments) => analyze::run(arguments, sources.finish()?),
            Command::Worker(arguments) => worker::run(arguments, sources),
            Command::Relay(arguments) => relay::run(arguments, sources),
            Command::OnnxRunner => Ok(()),
            Command::Models(action) => models::run(action, &sources.finish()?),
        }
    }
}

/// A bar on standard error. `counts` is the indicatif template for what follows it.
fn progress_bar(label: &str, total: u64, counts: &str) -> indicatif::ProgressBar {
    let style = indicatif::ProgressStyle::with_template(&format!("{{msg}} {{wide_bar}} {counts}, {{eta}} left"))
        .expect("the template is valid");
    indicatif::ProgressBar::new(total).with_style(style).with_message(label.to_owned())
}

fn block_on<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    /// How long work that cannot be cancelled, such as a download, may hold up the exit.
    const EXIT_GRACE: std::time::Duration = std::time::Duration::from_millis(500);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = tokio::task::LocalSet::new().block_on(&runtime, future);
    runtime.shutdown_timeout(EXIT_GRACE);
    outcome
}

/// Also returns the line that says where.
fn listen(bind: &str) -> Result<(TcpListener, String)> {
    let refused = |error| {
        Code::BadRequest.because(format!("cannot listen on {bind}: {error}; choose another address with --bind"))
    };
    let listener = TcpListener::bind(bind).map_err(refused)?;
    let line = format!("listening on http://{}\n", listener.local_addr()?);
    Ok((listener, line))
}

fn announce(text: &str) {
    // Nobody may be reading, and that is no reason to stop.
    let _ = std::io::stdout().write_all(text.as_bytes());
}

fn shutdown_on_signal() -> Result<CancellationToken> {
    let shutdown = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signals, shutdown) = (signal(kind)?, shutdown.clone());
        tokio::spawn(async move { signals.recv().await.inspect(|()| shutdown.cancel()) });
    }
    Ok(shutdown)
}
