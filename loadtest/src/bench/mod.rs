//! Benchmarks against a real server on loopback: their command line, and the loop that runs them.

mod accuracy;
mod analysis;
mod ceiling;
mod chat;
mod click;
mod contest;
mod imported;
mod inputs;
mod jobs;
mod media;
mod network;
mod overlap;
mod peer;
mod propagation;
pub mod report;
mod row;
mod upload;
mod waits;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use loadtest::Server;
use serde_json::Value;

use self::ceiling::Ceiling;
use self::row::Findings;

#[derive(Args)]
pub struct Options {
    /// A Python with loadtest/peers/requirements.txt installed.
    #[arg(long, global = true, default_value = "python3")]
    pub python: PathBuf,
    /// A video to use in place of the generated one.
    #[arg(long, global = true)]
    video: Option<PathBuf>,
    /// How many times each side is timed.
    #[arg(long, global = true, default_value_t = 7)]
    rounds: u32,
    /// Time the server alone.
    #[arg(long, global = true)]
    no_peers: bool,
}

#[derive(Default, Subcommand)]
pub enum Scenario {
    /// Every speed target beside its peer, and then the accuracy checks. This is the default.
    #[default]
    All,
    /// Everything else that a user waits for, on small and large generated inputs.
    Waits {
        /// By default, all of them.
        parts: Vec<waits::Part>,
    },
    /// Warm, cold and draft clicks, beside ONNX Runtime and PyTorch.
    Click,
    /// Peak memory while clicking through 50 frames.
    ClickMemory,
    /// Detection beside ONNX Runtime and PyTorch, `fast` against real time, and clicks during a job.
    Analysis,
    /// Time and memory of jobs at 1 and 10 minutes, and at 4K.
    AnalysisScale,
    /// How many of `accurate`'s boxes `fast` finds in these videos.
    AnalysisRecall {
        #[arg(required = true)]
        videos: Vec<PathBuf>,
    },
    /// An ONNX detector with its labels in its metadata and one input, beside ONNX Runtime.
    Imported {
        model: PathBuf,
        /// Of the file's input, in pixels.
        #[arg(long, default_value_t = 640)]
        width: u32,
        #[arg(long, default_value_t = 384)]
        height: u32,
    },
    /// First-token time beside PyTorch, and tokens a second beside `llama-bench` if it is on the PATH.
    Chat {
        /// The chat model's language half at Q8_0. By default it is made on first use.
        #[arg(long)]
        gguf: Option<PathBuf>,
    },
    /// Time per frame of mask tracking beside PyTorch, at both sizes, for one object and for three.
    Propagation,
    /// Memory at frames 100 and 1,000 of one propagation.
    PropagationMemory,
    /// Indexing beside ffprobe and random frames beside ffmpeg, at 6 and 60 minutes.
    Media,
    /// The socket's round trip and the server's memory during a 2 GB upload.
    Upload,
}

/// What every scenario is given.
struct Bench {
    binary: PathBuf,
    /// `None` to time the server alone.
    python: Option<PathBuf>,
    video: Option<PathBuf>,
    rounds: u32,
    /// For generated inputs, which outlive the servers.
    folder: tempfile::TempDir,
}

impl Bench {
    fn server(&self) -> Result<Server> {
        Server::start(&self.binary, &[])
    }
}

/// Gathers the findings of a scenario's parts. One that fails does not cost the others theirs.
struct Run<'a> {
    bench: &'a Bench,
    findings: Findings,
    ceiling: Ceiling,
    failed: Vec<String>,
}

impl Run<'_> {
    fn part(&mut self, name: &str, measure: impl FnOnce(&Bench) -> Result<Findings>) {
        let started = Instant::now();
        match measure(self.bench).and_then(|findings| self.keep(findings)) {
            Ok(()) => eprintln!("{name}: {:.0} s", started.elapsed().as_secs_f64()),
            Err(error) => {
                eprintln!("{name} failed: {error:#}");
                self.failed.push(name.to_owned());
            }
        }
    }

    fn keep(&mut self, findings: Findings) -> Result<()> {
        let needs_ceiling = findings.rows.iter().any(|row| row.nominal.is_some());
        self.findings.rows.extend(findings.rows);
        self.findings.checks.extend(findings.checks);
        if needs_ceiling { self.ceiling.measure(self.bench) } else { Ok(()) }
    }
}

pub fn run(options: &Options, scenario: Scenario) -> Result<()> {
    let bench = Bench {
        binary: std::env::current_exe()?.with_file_name("framewire"),
        python: (!options.no_peers).then(|| options.python.clone()),
        video: options.video.clone(),
        rounds: options.rounds.max(1),
        folder: tempfile::tempdir()?,
    };
    let mut run = Run { bench: &bench, findings: Findings::default(), ceiling: Ceiling::default(), failed: Vec::new() };
    match scenario {
        Scenario::All => {
            run.part("click", click::latency);
            run.part("click during a job", click::during_a_job);
            run.part("propagation", |bench| propagation::speed(bench, &[1]));
            run.part("analysis", analysis::speed);
            run.part("chat", |bench| chat::speed(bench, None));
            run.part("ranges and fan-out", network::speed);
            run.findings.checks.extend(accuracy::held_elsewhere());
        }
        Scenario::Waits { parts } => {
            let parts = if parts.is_empty() { waits::Part::value_variants() } else { parts.as_slice() };
            for part in parts {
                run.part(&format!("{part:?}"), |bench| part.measure(bench).map(Findings::from));
            }
        }
        Scenario::Click => run.part("click", click::latency),
        Scenario::ClickMemory => run.part("click memory", click::memory),
        Scenario::Analysis => {
            run.part("analysis", analysis::speed);
            run.part("click during a job", click::during_a_job);
        }
        Scenario::AnalysisScale => run.part("analysis scale", analysis::scale),
        Scenario::AnalysisRecall { videos } => run.part("recall", |bench| accuracy::fast_recall(bench, &videos)),
        Scenario::Imported { model, width, height } => {
            run.part("imported", |bench| imported::speed(bench, &model, width, height))
        }
        Scenario::Chat { gguf } => run.part("chat", |bench| chat::speed(bench, gguf)),
        Scenario::Propagation => run.part("propagation", |bench| propagation::speed(bench, &[1, 3])),
        Scenario::PropagationMemory => run.part("propagation memory", propagation::memory),
        Scenario::Media => run.part("media", media::speed),
        Scenario::Upload => run.part("upload", upload::interference),
    }
    run.findings.print(run.ceiling.best);
    ensure!(run.failed.is_empty(), "these parts failed: {}", run.failed.join(", "));
    Ok(())
}

/// A path inside the repository.
fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn number(object: &Value, field: &str) -> Result<f64> {
    object[field].as_f64().with_context(|| format!("no number `{field}` in {object}"))
}

fn text<'a>(object: &'a Value, field: &str) -> Result<&'a str> {
    object[field].as_str().with_context(|| format!("no text `{field}` in {object}"))
}

/// An array's items. Anything else has none.
fn items(array: &Value) -> &[Value] {
    array.as_array().map(Vec::as_slice).unwrap_or_default()
}
