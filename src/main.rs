use std::process::ExitCode;

use clap::Parser;
use framewire::nn::{Allocator, keep_large_blocks};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn main() -> ExitCode {
    keep_large_blocks();
    match framewire::cli::Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
