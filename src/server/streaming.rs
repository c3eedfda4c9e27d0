//! Response bodies written by blocking code, a chunk at a time.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use actix_web::{HttpResponse, HttpResponseBuilder};
use bytes::Bytes;
use futures_util::{StreamExt, stream};

use crate::error::{Error, Result};
use crate::runtime::Admission;

const CHUNK_BYTES: usize = 256 << 10;
/// The writer holds a thread and a snapshot of the store, so a client that stops reading loses them.
const STALL_TIMEOUT: Duration = Duration::from_secs(120);
/// A client that waits longer than this for its turn is told to try again.
const MAX_WAIT: Duration = Duration::from_secs(10);

/// Each stream holds a thread, and one with pictures a decoder and an encoder too. They are limited
/// apart, so that exports cannot keep viewers from their results.
pub struct Streams {
    pub results: Admission,
    pub exports: Admission,
    pub picture_exports: Admission,
}

impl Default for Streams {
    fn default() -> Self {
        Self {
            results: Admission::new(64, MAX_WAIT, "results are being read"),
            exports: Admission::new(16, MAX_WAIT, "exports are running"),
            picture_exports: Admission::new(2, MAX_WAIT, "exports with pictures are running"),
        }
    }
}

/// A failure before the first chunk is an ordinary error response. A later one breaks off the
/// body, so that a client never takes part of it for the whole.
pub async fn respond(
    admission: &Admission,
    mut response: HttpResponseBuilder,
    write: impl FnOnce(&mut dyn Write) -> Result<()> + Send + 'static,
) -> Result<HttpResponse> {
    let (permit, (sender, chunks)) = (admission.admit(1).await?, flume::bounded(2));
    let writing = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, Chunks(sender));
        let outcome = write(&mut out).and_then(|()| Ok(out.flush()?));
        drop(out.into_parts());
        outcome
    });
    let failure = stream::once(async { writing.await.map_err(Error::from).flatten().err().map(Err) })
        .filter_map(std::future::ready);
    let mut body = Box::pin(chunks.into_stream().map(Ok).chain(failure));
    let first = body.next().await.transpose()?;
    Ok(response.streaming(stream::iter(first).map(Ok::<_, Error>).chain(body)))
}

struct Chunks(flume::Sender<Bytes>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send_timeout(Bytes::copy_from_slice(bytes), STALL_TIMEOUT).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.0.is_disconnected() { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(()) }
    }
}
