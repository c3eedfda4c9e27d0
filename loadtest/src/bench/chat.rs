//! Chat over the socket. PyTorch times its network alone; our times include resizing and tokenizing.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use loadtest::Socket;
use serde_json::{Value, json};

use super::ceiling::Work;
use super::contest::Contest;
use super::inputs::save_frame;
use super::peer::{self, Engine, Peer};
use super::report::elapsed_ms;
use super::row::Findings;
use super::{Bench, accuracy, items, number};

const QUESTION: &str = "Describe this image in detail.";
pub const SHORT_REPLY_TOKENS: usize = 16;
const REPLY_TOKENS: u32 = 128;
pub const CONCURRENT_CHATS: u32 = 8;

/// The vision tower on one tile, and the language model on the 85 tokens of the prompt.
const FIRST_TOKEN_GFLOP: f64 = 233.0;
/// The language model's layers and output head, at a byte a weight.
const TOKEN_GB: f64 = 0.135;

pub struct Reply {
    pub text: String,
    pub first_token_ms: f64,
    pub total_ms: f64,
    pub usage: Value,
}

pub fn message(role: &str, content: impl Into<Value>) -> Value {
    let content: Value = content.into();
    json!({ "role": role, "content": content })
}

pub fn question_about(media: &str, frame: u32) -> Value {
    message("user", json!([{ "type": "frame", "media": media, "frame": frame }, { "type": "text", "text": QUESTION }]))
}

/// A greedy reply.
pub fn ask(socket: &mut Socket, messages: &[Value], max_tokens: usize) -> Result<Reply> {
    let started = Instant::now();
    let id = socket.start(json!({ "op": "chat", "messages": messages, "max_tokens": max_tokens }))?;
    let first = socket.receive_where(|reply| reply["id"] == id)?;
    let first_token_ms = elapsed_ms(started);
    ensure!(first["type"] == "token", "no token came: {first}");
    let rest = socket.until_terminal("id", id)?;
    let done = rest.last().filter(|last| last["type"] == "done").with_context(|| format!("{:?}", rest.last()))?;
    let text = std::iter::once(&first).chain(&rest).filter_map(|reply| reply["text"].as_str()).collect();
    Ok(Reply { text, first_token_ms, total_ms: elapsed_ms(started), usage: done["usage"].clone() })
}

/// Milliseconds a token, over `chats` at once. Sampling keeps the output from repeating.
fn token_ms(socket: &mut Socket, chats: u32, round: u32) -> Result<f64> {
    let messages = [message("user", "Write a long, detailed essay on the history of cities.")];
    let request = |chat: u32| {
        let seed = round * chats + chat;
        json!({ "op": "chat", "messages": messages, "max_tokens": REPLY_TOKENS, "temperature": 0.8, "seed": seed })
    };
    let started = Instant::now();
    let ids = (0..chats).map(|chat| socket.start(request(chat))).collect::<Result<Vec<_>>>()?;
    let mut tokens = 0.0;
    for id in ids {
        let done = socket.until_terminal("id", id)?.pop().unwrap_or_default();
        tokens += done["usage"]["completion_tokens"].as_f64().with_context(|| format!("the chat failed: {done}"))?;
    }
    Ok(elapsed_ms(started) / tokens)
}

/// The model for `llama-bench`, if that is on the PATH. It is made on first use.
fn default_gguf(bench: &Bench) -> Result<Option<PathBuf>> {
    let Some(python) = &bench.python else { return Ok(None) };
    if Command::new("llama-bench").arg("--help").output().is_err() {
        eprintln!("llama-bench is not on the PATH, so tokens a second have no peer");
        return Ok(None);
    }
    let gguf = peer::cache_dir().join("smolvlm-q8_0.gguf");
    if !gguf.exists() {
        // Only a whole file gets the final name.
        let partial = gguf.with_extension("partial");
        std::fs::create_dir_all(peer::cache_dir())?;
        ensure!(peer::script(python, "make_gguf.py").arg(&partial).status()?.success(), "make_gguf.py failed");
        std::fs::rename(&partial, &gguf)?;
    }
    Ok(Some(gguf))
}

/// The better of with flash attention and without.
fn llama_token_ms(gguf: &Path) -> Result<f64> {
    let threads = std::thread::available_parallelism()?;
    let arguments = format!("-p 0 -n {REPLY_TOKENS} -r 1 -t {threads} -fa 0,1 -o json -m");
    let output = Command::new("llama-bench").args(arguments.split(' ')).arg(gguf).output().context("llama-bench")?;
    ensure!(output.status.success(), "llama-bench: {}", String::from_utf8_lossy(&output.stderr));
    let runs: Value = serde_json::from_slice(&output.stdout)?;
    let rates = items(&runs).iter().map(|run| number(run, "avg_ts")).collect::<Result<Vec<_>>>()?;
    Ok(1000.0 / rates.into_iter().reduce(f64::max).context("llama-bench gave no rate")?)
}

pub fn speed(bench: &Bench, gguf: Option<PathBuf>) -> Result<Findings> {
    let gguf = if gguf.is_some() { gguf } else { default_gguf(bench)? };
    let server = bench.server()?;
    let ((id, _), mut socket) = (server.upload(&bench.video()?)?, server.socket()?);
    let mut peers = Peer::start_all(bench, "smolvlm.py", &[Engine::PyTorch])?;
    let peer_request = |frame: u32| -> Result<Value> {
        Ok(json!({ "op": "first_token", "image": save_frame(&server, &id, frame.into())?, "prompt": QUESTION }))
    };
    // Each side's first run allocates, so it is on a frame that no round uses.
    let warm_up = peer_request(bench.rounds)?;
    ask(&mut socket, &[question_about(&id, bench.rounds)], SHORT_REPLY_TOKENS)?;
    for peer in &mut peers {
        peer.call(&warm_up)?;
    }

    let [mut fresh, mut follow_up, mut alone, mut together] = <[Contest; 4]>::default();
    for round in 0..bench.rounds {
        let (request, mut messages) = (peer_request(round)?, vec![question_about(&id, round)]);
        let reply = ask(&mut socket, &messages, SHORT_REPLY_TOKENS)?;
        fresh.ours.0.push(reply.first_token_ms);
        messages.extend([message("assistant", reply.text), message("user", "What colours are there?")]);
        follow_up.ours.0.push(ask(&mut socket, &messages, SHORT_REPLY_TOKENS)?.first_token_ms);
        for peer in &mut peers {
            let first_token_ms = peer.time(&request)?;
            fresh.record(peer, first_token_ms);
            // It keeps nothing between requests, so it reads the image again.
            follow_up.record(peer, first_token_ms);
        }
        alone.ours.0.push(token_ms(&mut socket, 1, round)?);
        if let Some(gguf) = &gguf {
            alone.timings_of("llama.cpp Q8_0").0.push(llama_token_ms(gguf)?);
        }
        together.ours.0.push(token_ms(&mut socket, CONCURRENT_CHATS, round)?);
    }
    let rows = vec![
        alone.row("Tokens, one chat", &server)?.into_rate("tokens/s").goal(1.4, 2.0).nominal(Work::Gb(TOKEN_GB)),
        together.row(format!("Tokens, over {CONCURRENT_CHATS} chats"), &server)?.into_rate("tokens/s"),
        fresh.row("First token, one new image", &server)?.goal(1.7, 2.2).nominal(Work::Gflop(FIRST_TOKEN_GFLOP)),
        follow_up.row("First token, follow-up on the same image", &server)?.goal(10.0, 20.0),
    ];
    let checks = peers.iter_mut().map(|pytorch| accuracy::tokens(&server, pytorch)).collect::<Result<Vec<_>>>()?;
    Ok(Findings { rows, checks })
}
