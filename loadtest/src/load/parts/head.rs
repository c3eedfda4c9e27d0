//! A GET up to the end of its response's head, for clients that pace their own reading.

use std::io::{Read, Write};
use std::net::TcpStream;

use anyhow::{Context, Result, ensure};

use super::PATIENCE;

const MAX_HEAD_BYTES: usize = 4096;
const MAX_HEADERS: usize = 32;

pub struct Head {
    pub status: u16,
    pub content_bytes: Option<usize>,
    /// What was read along with the head.
    pub body_start: Vec<u8>,
}

pub fn connect(address: &str) -> Result<TcpStream> {
    let stream = TcpStream::connect(address).with_context(|| format!("connecting to {address}"))?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    Ok(stream)
}

/// Each line of `headers` ends with CRLF.
pub fn get(stream: &mut TcpStream, path: &str, headers: &str) -> Result<Head> {
    stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{headers}\r\n").as_bytes())?;
    let (mut buffer, mut filled) = ([0; MAX_HEAD_BYTES], 0);
    loop {
        let count = stream.read(&mut buffer[filled..]).with_context(|| format!("waiting for {path}"))?;
        ensure!(count > 0, "the answer to {path} has no whole head");
        filled += count;
        let mut fields = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut response = httparse::Response::new(&mut fields);
        if let httparse::Status::Complete(head_bytes) = response.parse(&buffer[..filled])? {
            let length = response.headers.iter().find(|field| field.name.eq_ignore_ascii_case("content-length"));
            return Ok(Head {
                status: response.code.unwrap_or_default(),
                content_bytes: length.and_then(|field| std::str::from_utf8(field.value).ok()?.parse().ok()),
                body_start: buffer[head_bytes..filled].to_vec(),
            });
        }
    }
}
