//! A file's bytes as a response body.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::Stream;

use crate::error::{Code, Result, blocking};

/// Small enough to stay in a core's cache between its read and its write, and for a stalled reader to hold.
const CHUNK_BYTES: u64 = 256 << 10;

/// A chunk is read only once the one before has been sent, and none after the client has gone.
pub fn chunks(file: File, first: u64, count: u64) -> impl Stream<Item = Result<Bytes>> {
    futures_util::stream::try_unfold((Arc::new(file), first), move |(file, offset)| async move {
        let wanted = CHUNK_BYTES.min(first + count - offset) as usize;
        if wanted == 0 {
            return Ok(None);
        }
        // A quick reader never blocks, and other connections on this thread need their turns.
        if offset > first {
            tokio::task::yield_now().await;
        }
        let mut chunk = read_cached(&file, offset, wanted);
        if chunk.is_empty() {
            let file = file.clone();
            chunk = blocking(move || {
                let mut chunk = vec![0; wanted];
                file.read_exact_at(&mut chunk, offset)
                    .map(|()| chunk)
                    .map_err(|error| Code::Conflict.because(format!("the file could not be read to its end: {error}")))
            })
            .await?;
        }
        let next = offset + chunk.len() as u64;
        Ok(Some((chunk.into(), (file, next))))
    })
}

/// As much as is in memory already. That never waits for a disk, so it needs no other thread.
#[cfg(target_os = "linux")]
fn read_cached(file: &File, offset: u64, wanted: usize) -> Vec<u8> {
    use std::os::fd::AsRawFd;
    let mut chunk = Vec::<u8>::with_capacity(wanted);
    let room = libc::iovec { iov_base: chunk.as_mut_ptr().cast(), iov_len: wanted };
    // SAFETY: the kernel fills at most the chunk's capacity, and returns how much it filled.
    unsafe {
        let read = libc::preadv2(file.as_raw_fd(), &room, 1, offset as libc::off_t, libc::RWF_NOWAIT);
        chunk.set_len(read.try_into().unwrap_or(0));
    }
    chunk
}

#[cfg(not(target_os = "linux"))]
fn read_cached(_: &File, _: u64, _: usize) -> Vec<u8> {
    Vec::new()
}
