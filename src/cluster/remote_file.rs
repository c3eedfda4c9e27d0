//! A media file read from the server by byte range.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::error::{Code, Error, Result};
use crate::media::{ReadSeek, Readable};

const BLOCK_BYTES: u64 = 1 << 20;
const BLOCK_TIME: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct RemoteFile(Arc<Shared>);

struct Shared {
    agent: ureq::Agent,
    bytes: u64,
    /// Asks for the URL with a new ticket.
    locate: Box<dyn Fn() -> Result<String> + Send + Sync>,
    url: Mutex<Option<String>>,
    failure: Mutex<Option<Error>>,
}

impl RemoteFile {
    pub fn new(bytes: u64, locate: impl Fn() -> Result<String> + Send + Sync + 'static) -> Self {
        let agent = crate::runtime::http_client(BLOCK_TIME).proxy(None).max_redirects(0).build().new_agent();
        Self(Arc::new(Shared {
            agent,
            bytes,
            locate: Box::new(locate),
            url: Mutex::default(),
            failure: Mutex::default(),
        }))
    }

    /// Fails if any read has. FFmpeg reports that as a file that it cannot make sense of, or one that ends early.
    pub fn check(&self) -> Result<()> {
        self.0.failure.lock().clone().map_or(Ok(()), Err)
    }
}

impl Shared {
    fn block(&self, first: u64) -> Result<Vec<u8>> {
        let length = BLOCK_BYTES.min(self.bytes - first);
        let fetch = |url: &str| {
            let response =
                self.agent.get(url).header("Range", format!("bytes={first}-{}", first + length - 1)).call()?;
            let mut block = vec![0; length as usize];
            match response.status().as_u16() {
                206 => Ok(response.into_body().into_reader().read_exact(&mut block).map(|()| block)?),
                status => Err(ureq::Error::StatusCode(status)),
            }
        };
        let mut url = self.url.lock();
        // A ticket can expire in the middle of a task.
        if let Some(Ok(block)) = url.as_deref().map(fetch) {
            return Ok(block);
        }
        let url = url.insert((self.locate)()?);
        fetch(url).map_err(|error| {
            let server = url.split("/v1/").next().unwrap_or_default();
            Code::Internal.because(format!(
                "a worker cannot read the media from {server} ({error}); check the server's `bind` and `worker_url`"
            ))
        })
    }
}

impl Readable for RemoteFile {
    fn reader(&self) -> Result<Box<dyn ReadSeek>> {
        Ok(Box::new(Reader { file: self.0.clone(), position: 0, block: (0, Vec::new()) }))
    }
}

struct Reader {
    file: Arc<Shared>,
    position: u64,
    /// The last one fetched, and where it starts.
    block: (u64, Vec<u8>),
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.file.bytes {
            return Ok(0);
        }
        let first = self.position - self.position % BLOCK_BYTES;
        if self.block.0 != first || self.block.1.is_empty() {
            let block = self.file.block(first).inspect_err(|error| *self.file.failure.lock() = Some(error.clone()));
            self.block = (first, block.map_err(io::Error::other)?);
        }
        let read = (&self.block.1[(self.position - first) as usize..]).read(buffer)?;
        self.position += read as u64;
        Ok(read)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.file.bytes.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
