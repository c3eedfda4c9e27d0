//! A bare JSON WebSocket client: cheap enough to hold thousands, and it reads only when told to.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::{PATIENCE, head};

// A frame's first byte: the "final" bit and the opcode.
const TEXT: u8 = 0x81;
const CLOSE: u8 = 0x88;
const PING: u8 = 0x89;
const PONG: u8 = 0x8a;
// Its second: the "masked" bit, and the length or how that is written.
const MASKED: u8 = 0x80;
const LENGTH_IN_2_BYTES: u8 = 126;
const LENGTH_IN_8_BYTES: u8 = 127;

const UPGRADE_HEADERS: &str = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
    Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n";

pub struct Wire {
    pub stream: TcpStream,
    /// Read, but not yet parsed.
    pending: Vec<u8>,
}

impl Wire {
    pub fn connect(address: &str) -> Result<Self> {
        let mut stream = head::connect(address)?;
        let head = head::get(&mut stream, "/v1/ws", UPGRADE_HEADERS)?;
        ensure!(head.status == 101, "the upgrade was answered with status {}", head.status);
        Ok(Self { stream, pending: head.body_start })
    }

    pub fn subscribed(address: &str, topic: &str) -> Result<Self> {
        let mut wire = Self::connect(address)?;
        wire.call(json!({ "op": "subscribe", "topic": topic }))?;
        Ok(wire)
    }

    /// Sends `copies` of a message in one write.
    pub fn send(&mut self, message: &Value, copies: usize) -> Result<()> {
        Ok(self.stream.write_all(&frame(TEXT, message.to_string().as_bytes())?.repeat(copies))?)
    }

    /// Waits for the request's `done`, and discards whatever else arrives meanwhile.
    pub fn call(&mut self, mut request: Value) -> Result<()> {
        request["id"] = 1.into();
        self.send(&request, 1)?;
        let mut is_done = false;
        while !is_done {
            self.wait_and_read(&mut [0; 1024], |text| {
                let message: Value = serde_json::from_slice(text)?;
                if message["id"] == 1 {
                    ensure!(message["type"] == "done", "{request} was answered with {message}");
                    is_done = true;
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// As `read`, on a blocking stream, where silence is a failure.
    pub fn wait_and_read(&mut self, buffer: &mut [u8], on_text: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        ensure!(self.read(buffer, on_text)? > 0, "the server sent nothing for {PATIENCE:?}");
        Ok(())
    }

    /// Reads once, answers pings, and passes on each whole message. Returns how many bytes came.
    pub fn read(&mut self, buffer: &mut [u8], mut on_text: impl FnMut(&[u8]) -> Result<()>) -> Result<usize> {
        let count = match self.stream.read(buffer) {
            Ok(0) => bail!("the server ended the connection"),
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(0),
            outcome => outcome?,
        };
        let mut joined = std::mem::take(&mut self.pending);
        let mut rest = &buffer[..count];
        if !joined.is_empty() {
            joined.extend_from_slice(rest);
            rest = &joined;
        }
        while let Some((kind, payload, after)) = split_frame(rest) {
            match kind {
                TEXT => on_text(payload)?,
                PING => self.pong(payload)?,
                CLOSE => bail!("closed with {:?}", payload.first_chunk::<2>().copied().map(u16::from_be_bytes)),
                other => bail!("a frame starts with the unexpected byte {other:#x}"),
            }
            rest = after;
        }
        self.pending = rest.to_vec();
        Ok(count)
    }

    fn pong(&mut self, payload: &[u8]) -> Result<()> {
        self.stream.write_all(&frame(PONG, payload)?)?;
        // After a quick answer, Linux stops acknowledging data as it is read, and does so as more arrives.
        // On loopback that moves a client's work into the CPU time of the one server that sends pings.
        #[cfg(target_os = "linux")]
        std::os::linux::net::TcpStreamExt::set_quickack(&self.stream, true)?;
        Ok(())
    }
}

fn frame(kind: u8, payload: &[u8]) -> Result<Vec<u8>> {
    let mut frame = vec![kind];
    if payload.len() < usize::from(LENGTH_IN_2_BYTES) {
        frame.push(MASKED | payload.len() as u8);
    } else {
        frame.push(MASKED | LENGTH_IN_2_BYTES);
        frame.extend(u16::try_from(payload.len())?.to_be_bytes());
    }
    let mask = fastrand::u32(..).to_be_bytes();
    frame.extend(mask);
    frame.extend(payload.iter().zip(mask.iter().cycle()).map(|(byte, key)| byte ^ key));
    Ok(frame)
}

/// The first frame's first byte and payload, and what follows it. `None` until all of it is there.
fn split_frame(bytes: &[u8]) -> Option<(u8, &[u8], &[u8])> {
    let (&[kind, length], rest) = bytes.split_first_chunk::<2>()?;
    let (payload_bytes, rest) = match length {
        LENGTH_IN_2_BYTES => {
            let (length, rest) = rest.split_first_chunk::<2>()?;
            (usize::from(u16::from_be_bytes(*length)), rest)
        }
        LENGTH_IN_8_BYTES => {
            let (length, rest) = rest.split_first_chunk::<8>()?;
            (u64::from_be_bytes(*length) as usize, rest)
        }
        _ => (usize::from(length), rest),
    };
    let (payload, after) = rest.split_at_checked(payload_bytes)?;
    Some((kind, payload, after))
}
