//! One analysis on one single-core worker, and then on two.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use loadtest::{Server, ffmpeg};
use serde_json::{Value, json};

use super::parts::clips;
use super::parts::process::Running;
use super::parts::report::{TimingLimits, median};

const MIN_SPEEDUP: f64 = 1.8;

#[derive(Parser)]
pub struct Flags {
    /// Every one is detected. There is a keyframe each ten.
    #[arg(long, default_value_t = 120)]
    frames: u32,
    #[arg(long, default_value_t = 2)]
    turns: u32,
}

pub fn run(flags: &Flags, limits: &mut TimingLimits) -> Result<()> {
    let (folder, binary) = (tempfile::tempdir()?, std::env::current_exe()?.with_file_name("framewire"));
    let mut nats = Command::new("nats-server");
    let mut nats = Running::start(
        nats.args(["-js", "-a", "127.0.0.1", "-p", "-1", "-sd"]).arg(folder.path()).stderr(Stdio::piped()),
    )?;
    let address = rest_of_line(nats.0.stderr.as_mut().context("no output")?, "client connections on ")?;
    let url = format!("nats://{address}");
    let (server, clip) = (Server::start(&binary, &[("nats", &url)])?, folder.path().join("long.mp4"));
    ffmpeg(
        &format!("-stream_loop -1 -i {{}} -frames:v {} -g 10 {{}}", flags.frames),
        &[&clips::pan(folder.path())?, &clip],
    )?;
    let (media, mut socket) = (server.upload(&clip)?.0, server.socket()?);

    let mut analyse = |end_secs: Option<f64>| -> Result<(f64, Value)> {
        let started = Instant::now();
        let queued =
            socket.call(json!({ "op": "analyze", "media": media, "preset": "fast", "stride": 1, "end": end_secs }))?;
        socket.follow_job(&queued["job"])?;
        let secs = started.elapsed().as_secs_f64();
        Ok((secs, server.get_json(&format!("/v1/layers/{}/results", queued["layer"].as_str().unwrap_or_default()))?))
    };
    let start_worker = || -> Result<Running> {
        let mut command = Command::new(&binary);
        command
            .args(["worker", "--nats", &url])
            .envs([("FRAMEWIRE_THREADS", "1"), ("RUST_LOG", "warn")])
            .stdout(Stdio::piped());
        let mut worker = Running::start(&mut command)?;
        rest_of_line(worker.0.stdout.as_mut().context("no output")?, "waiting for work").map(|_| worker)
    };
    let (mut secs, mut expected) = ([Vec::new(), Vec::new()], None);
    for _ in 0..flags.turns {
        let mut workers = Vec::new();
        for secs in &mut secs {
            workers.push(start_worker()?);
            // Enough segments for each to load its model.
            analyse(Some(0.65))?;
            let (elapsed, results) = analyse(None)?;
            ensure!(*expected.get_or_insert_with(|| results.clone()) == results, "the results depend on the workers");
            secs.push(elapsed);
        }
    }
    let [one, two] = secs.map(median);
    println!("{} frames: {one:.1} s on one worker, {two:.1} s on two, with the same results", flags.frames);
    limits.at_least("the speed-up", one / two, MIN_SPEEDUP);
    Ok(())
}

fn rest_of_line(output: impl Read, start: &str) -> Result<String> {
    let rest = BufReader::new(output)
        .lines()
        .map_while(Result::ok)
        .find_map(|line| Some(line.split_once(start)?.1.to_owned()));
    rest.with_context(|| format!("the program ended before it said {start:?}"))
}
