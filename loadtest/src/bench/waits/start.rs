//! Starting the server, and loading its models. Their files are in the system's cache.

use std::time::Instant;

use anyhow::{Result, ensure};
use loadtest::{Server, photo};
use serde_json::json;

use super::rounds;
use crate::bench::report::{Timings, elapsed_ms};
use crate::bench::row::Row;
use crate::bench::{Bench, chat, click};

pub fn to_first_mask(bench: &Bench) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (name, file) in [("a small photo", photo("cat.png")), ("4K video", super::clicks::video_4k(bench)?)] {
        let mut server = bench.server()?;
        let (_, media) = server.upload(&file)?;
        let [mut listening, mut draft, mut last] = <[Timings; 3]>::default();
        for round in 0..rounds(bench) {
            // Tearing the old process down is no part of starting.
            server.terminate()?;
            let started = Instant::now();
            listening.time(|| server.crash_and_restart())?;
            let request = click::request(&media, 0, round, true);
            let (draft_ms, final_ms) = click::draft_and_final_ms(&mut server.socket()?, request, started)?;
            draft.0.push(draft_ms);
            last.0.push(final_ms);
        }
        for (goal, timings) in [("listening", listening), ("the draft mask", draft), ("the final mask", last)] {
            rows.push(Row::timed(format!("Start-up with {name}, to {goal}"), timings.median(), &server)?);
        }
    }
    Ok(rows)
}

pub fn model_loads(bench: &Bench) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for precision in ["int8", "f32"] {
        for model in ["segmentation", "detection", "chat"] {
            let server = Server::start(&bench.binary, &[("precision", precision)])?;
            let ((id, _), mut socket) = (server.upload(&photo("cat.png"))?, server.socket()?);
            socket.subscribe("models")?;
            let started = Instant::now();
            socket.start(match model {
                "segmentation" => json!({ "op": "prepare", "media": id, "frame": 0 }),
                "detection" => json!({ "op": "analyze", "media": id }),
                _ => json!({ "op": "chat", "messages": [chat::message("user", "Hello.")], "max_tokens": 1 }),
            })?;
            let outcome = socket.until_terminal("topic", "models")?.pop().unwrap_or_default();
            ensure!(outcome["type"] == "done", "{outcome}");
            rows.push(Row::timed(format!("Loading the {model} model at {precision}"), elapsed_ms(started), &server)?);
        }
    }
    Ok(rows)
}
