//! Benchmarks and load tests against a real server on loopback. Each is bounded, and stops by itself.

mod bench;
mod load;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    options: bench::Options,
    #[command(subcommand)]
    scenario: Option<Scenario>,
}

#[derive(Subcommand)]
enum Scenario {
    #[command(flatten)]
    Bench(bench::Scenario),
    #[command(flatten)]
    Load(load::Scenario),
}

fn main() -> Result<()> {
    let arguments = Cli::command().get_matches();
    let Cli { options, scenario } = Cli::from_arg_matches(&arguments)?;
    match scenario.unwrap_or(Scenario::Bench(bench::Scenario::All)) {
        Scenario::Bench(scenario) => bench::run(&options, scenario),
        Scenario::Load(scenario) => {
            load::run(&scenario, (!arguments.get_flag("no_peers")).then_some(options.python.as_path()))
        }
    }
}
