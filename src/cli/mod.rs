//! The command line.

mod analyze;
mod models;
mod serve;

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use crate::error::Result;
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
}

impl Cli {
    pub fn run(self) -> Result<()> {
        let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("warn,framewire=info"));
        tracing_subscriber::fmt()
            .with_env_filter(filter)
            .with_writer(std::io::stderr)
            .with_ansi(std::io::stderr().is_terminal())
            .init();
        let sources = self.config.iter().try_fold(Sources::default(), |sources, file| sources.file(file))?;
        let variables = std::env::vars_os()
            .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()));
        let sources = sources.variables(variables)?;
        match self.command {
            Command::Serve(arguments) => serve::run(arguments, sources),
            Command::Analyze(arguments) => analyze::run(arguments, sources.finish()?),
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
