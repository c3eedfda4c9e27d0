//! Long conversations, and many at once.

use anyhow::{Result, anyhow};
use loadtest::Server;
use serde_json::Value;

use crate::bench::chat::{CONCURRENT_CHATS, Reply, SHORT_REPLY_TOKENS, ask, message, question_about};
use crate::bench::row::Row;
use crate::bench::{Bench, number};

const LONG_REPLY_TOKENS: usize = 64;
const SENTENCES_PER_TURN: u32 = 15;

/// Turns of about 220 tokens. Histories of different lengths have no start in common.
fn history(turns: u32) -> Vec<Value> {
    let sentence =
        |index: u32| format!("Camera {} saw {} people near gate {}. ", index * 7 % 13, index * 31 % 97, index % 9);
    let mut messages = vec![message("system", format!("{turns} reports follow."))];
    for turn in 0..turns {
        let report: String = (turn * SENTENCES_PER_TURN..(turn + 1) * SENTENCES_PER_TURN).map(sentence).collect();
        messages.extend([message("user", report), message("assistant", "Noted.")]);
    }
    messages
}

pub fn long(bench: &Bench) -> Result<Vec<Row>> {
    let (server, mut rows) = (bench.server()?, Vec::new());
    let mut socket = server.socket()?;
    ask(&mut socket, &[message("user", "Hello.")], 1)?;
    for turns in [1, 8, 32] {
        let mut messages = history(turns);
        messages.push(message("user", "Which gate was the busiest?"));
        let unseen = ask(&mut socket, &messages, SHORT_REPLY_TOKENS)?;
        messages.extend([message("assistant", unseen.text), message("user", "Write a long story about those people.")]);
        let next = ask(&mut socket, &messages, LONG_REPLY_TOKENS)?;
        let name = format!("A history of {} tokens", number(&unseen.usage, "prompt_tokens")?);
        let later_tokens = (number(&next.usage, "completion_tokens")? - 1.0).max(1.0);
        for (work, time_ms) in [
            ("first token, when all of it is new", unseen.first_token_ms),
            ("first token of the next turn", next.first_token_ms),
            ("each later token", (next.total_ms - next.first_token_ms) / later_tokens),
        ] {
            rows.push(Row::timed(format!("{name}: {work}"), time_ms, &server)?);
        }
    }
    Ok(rows)
}

/// Asks each question on a socket of its own, all at once.
fn ask_together(server: &Server, questions: impl Iterator<Item = Value>) -> Result<Vec<Reply>> {
    std::thread::scope(|scope| {
        let chats: Vec<_> = questions
            .map(|question| scope.spawn(move || ask(&mut server.socket()?, &[question], LONG_REPLY_TOKENS)))
            .collect();
        chats.into_iter().map(|chat| chat.join().map_err(|_| anyhow!("a chat panicked"))?).collect()
    })
}

pub fn concurrent(bench: &Bench) -> Result<Vec<Row>> {
    let (server, mut rows) = (bench.server()?, Vec::new());
    let (id, _) = server.upload(&bench.pan("coins.png", 720, 60, 30)?)?;
    ask(&mut server.socket()?, &[question_about(&id, 0)], 1)?;
    for (name, indices) in [("One chat", 1..2), ("Eight chats", 2..2 + CONCURRENT_CHATS)] {
        let essay =
            |index: u32| message("user", format!("Write a long essay on the cities of the year {}.", 200 * index));
        for (kind, replies) in [
            ("of text", ask_together(&server, indices.clone().map(essay))?),
            ("about a new frame", ask_together(&server, indices.map(|frame| question_about(&id, frame)))?),
        ] {
            let first_token_ms = replies.iter().map(|reply| reply.first_token_ms).fold(0.0, f64::max);
            let total_ms = replies.iter().map(|reply| reply.total_ms).fold(0.0, f64::max);
            let tokens = replies.iter().map(|reply| number(&reply.usage, "completion_tokens")).sum::<Result<f64>>()?;
            rows.push(Row::timed(format!("{name} {kind}: the slowest first token"), first_token_ms, &server)?);
            rows.push(Row::timed(format!("{name} {kind}: all {tokens} tokens"), total_ms, &server)?);
        }
    }
    Ok(rows)
}
