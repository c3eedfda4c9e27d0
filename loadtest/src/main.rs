//! Benchmarks against a real server on loopback. Each is bounded, and stops by itself.

mod bench;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::bench::Bench;

#[derive(Parser)]
struct Cli {
    /// A Python with loadtest/peers/requirements.txt installed.
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// A video to use in place of the generated one.
    #[arg(long, global = true)]
    video: Option<PathBuf>,
    /// How many times each side is timed.
    #[arg(long, global = true, default_value_t = 7)]
    rounds: u32,
    /// Time the server alone.
    #[arg(long, global = true)]
    no_peers: bool,
    #[command(subcommand)]
    scenario: Option<Scenario>,
}

#[derive(Subcommand)]
enum Scenario {
    /// Warm, cold and draft clicks, beside ONNX Runtime and PyTorch. This is the default.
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
    /// First-token time beside PyTorch, and tokens a second beside llama.cpp.
    Chat {
        /// The chat model's language half at Q8_0, for `llama-bench` on the PATH.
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

fn main() -> Result<()> {
    let cli = Cli::parse();
    let bench = Bench {
        binary: std::env::current_exe()?.with_file_name("framewire"),
        python: (!cli.no_peers).then_some(cli.python),
        video: cli.video,
        rounds: cli.rounds.max(1),
    };
    match cli.scenario.unwrap_or(Scenario::Click) {
        Scenario::Click => bench::click::latency(&bench),
        Scenario::ClickMemory => bench::click::memory(&bench),
        Scenario::Analysis => bench::analysis::speed(&bench),
        Scenario::AnalysisScale => bench::analysis::scale(&bench),
        Scenario::AnalysisRecall { videos } => bench::analysis::recall(&bench, &videos),
        Scenario::Chat { gguf } => bench::chat::run(&bench, gguf.as_deref()),
        Scenario::Propagation => bench::propagation::speed(&bench),
        Scenario::PropagationMemory => bench::propagation::memory(&bench),
        Scenario::Media => bench::media::run(&bench),
        Scenario::Upload => bench::upload::run(&bench),
    }
}
