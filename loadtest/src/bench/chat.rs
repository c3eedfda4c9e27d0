//! Chat over the socket. PyTorch times its network alone; our times include resizing and tokenizing.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use loadtest::Socket;
use serde_json::{Value, json};

use super::peer::Peer;
use super::report::Timings;
use super::{Bench, save_frame};

const QUESTION: &str = "Describe this image in detail.";
const REPLY_TOKENS: u32 = 128;
const CONCURRENT_CHATS: u32 = 8;

/// Returns the reply's text, and times its first token.
fn ask(socket: &mut Socket, messages: &Value, first_token: &mut Timings) -> Result<String> {
    let (id, first) = first_token.time(|| {
        Ok((socket.start(json!({ "op": "chat", "messages": messages, "max_tokens": 16 }))?, socket.receive()?))
    })?;
    let first = first["text"].as_str().with_context(|| first.to_string())?;
    Ok([first]
        .into_iter()
        .chain(socket.until_terminal("id", id)?.iter().filter_map(|reply| reply["text"].as_str()))
        .collect())
}

/// Milliseconds a token, over `chats` at once. Sampling keeps the output from repeating.
fn token_ms(socket: &mut Socket, chats: u32, round: u32) -> Result<f64> {
    let messages = json!([{ "role": "user", "content": "Write a long, detailed essay on the history of cities." }]);
    let request = |chat| json!({ "op": "chat", "messages": messages, "max_tokens": REPLY_TOKENS, "temperature": 0.8, "seed": round * chats + chat });
    let started = Instant::now();
    let ids = (0..chats).map(|chat| socket.start(request(chat))).collect::<Result<Vec<_>>>()?;
    let mut tokens = 0.0;
    for id in ids {
        tokens += socket
            .until_terminal("id", id)?
            .last()
            .and_then(|done| done["usage"]["completion_tokens"].as_f64())
            .context("the chat failed")?;
    }
    Ok(started.elapsed().as_secs_f64() * 1000.0 / tokens)
}

fn llama_token_ms(gguf: &Path) -> Result<f64> {
    let threads = std::thread::available_parallelism()?.to_string();
    let arguments = ["-p", "0", "-n", &REPLY_TOKENS.to_string(), "-r", "1", "-t", &threads, "-o", "json", "-m"];
    let output = Command::new("llama-bench").args(arguments).arg(gguf).output().context("llama-bench")?;
    Ok(1000.0
        / serde_json::from_slice::<Value>(&output.stdout)?[0]["avg_ts"].as_f64().context("llama-bench gave no rate")?)
}

pub fn run(bench: &Bench, gguf: Option<&Path>) -> Result<()> {
    let server = bench.server()?;
    let ((id, _), mut socket) = (server.upload(&bench.video(&server)?)?, server.socket()?);
    let mut peers = Peer::start_all(bench, "smolvlm.py", &["pytorch"])?;
    token_ms(&mut socket, 1, bench.rounds)?;
    let [mut fresh, mut follow_up, mut alone, mut together, mut pytorch, mut llama] = <[Timings; 6]>::default();
    for round in 0..bench.rounds {
        let picture = save_frame(&server, &id, round.into())?;
        let question = json!({ "role": "user", "content": [{ "type": "frame", "media": id, "frame": round }, { "type": "text", "text": QUESTION }] });
        let answer = ask(&mut socket, &json!([question]), &mut fresh)?;
        ask(
            &mut socket,
            &json!([question, { "role": "assistant", "content": answer }, { "role": "user", "content": "What colours are there?" }]),
            &mut follow_up,
        )?;
        for peer in &mut peers {
            pytorch.0.push(peer.time(&json!({ "op": "first_token", "image": picture, "prompt": QUESTION }))?);
        }
        alone.0.push(token_ms(&mut socket, 1, round)?);
        llama.0.extend(gguf.map(llama_token_ms).transpose()?);
        together.0.push(token_ms(&mut socket, CONCURRENT_CHATS, round)?);
    }
    fresh.print("first token, a new image", peers.iter().map(|peer| (&*peer.name, &pytorch)));
    follow_up.print("first token, a follow-up", peers.iter().map(|peer| (&*peer.name, &pytorch)));
    alone.print("one token", gguf.map(|_| ("llama.cpp Q8_0", &llama)));
    println!(
        "tokens a second: {:.0} alone, {:.0} over {CONCURRENT_CHATS} chats",
        1000.0 / alone.median(),
        1000.0 / together.median()
    );
    println!("peak memory: {:.0} MB", server.peak_memory_mb()?);
    Ok(())
}
