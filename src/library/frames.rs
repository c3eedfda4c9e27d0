//! Decoded frames, from a cache or from a decoder that is already near them.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::{Library, Media, MediaKey};
use crate::error::{Result, blocking};
use crate::media::{FrameReader, Picture};
use crate::runtime::{Admission, Priority, Weighted};

const MAX_IDLE_READERS: usize = 4;
/// Each holds a dozen or so pictures, so this bounds their memory: two 4K videos.
const MAX_IDLE_READER_PIXELS: u64 = 2 * 3840 * 2160;
/// Of the frames being decoded at once, and again of those being drawn.
const MAX_MEGAPIXELS: u32 = 128;
const MAX_FRAMES_AT_ONCE: u32 = 4;
const MAX_WAIT: Duration = Duration::from_secs(120);

/// What one of its frames counts for.
fn megapixels(media: &Media) -> u32 {
    ((u64::from(media.width) * u64::from(media.height) / 1_000_000) as u32).max(MAX_MEGAPIXELS / MAX_FRAMES_AT_ONCE)
}

impl Weighted for Picture {
    fn size_bytes(&self) -> usize {
        Picture::size_bytes(self)
    }
}

struct IdleReader {
    key: MediaKey,
    pixels: u64,
    reader: FrameReader,
}

pub struct ReaderPool {
    /// Least recently used first.
    idle: Mutex<Vec<IdleReader>>,
    decodes: Admission,
    drawings: Admission,
}

impl Default for ReaderPool {
    fn default() -> Self {
        let permits = || Admission::new(MAX_MEGAPIXELS, MAX_WAIT, "frames are being decoded");
        Self { idle: Mutex::default(), decodes: permits(), drawings: permits() }
    }
}

impl ReaderPool {
    fn take(&self, key: &MediaKey, frame: u32) -> Option<FrameReader> {
        let mut idle = self.idle.lock();
        let near = idle.iter().rposition(|idle| idle.key == *key && idle.reader.is_near(frame));
        near.or_else(|| idle.iter().position(|idle| idle.key == *key)).map(|place| idle.remove(place).reader)
    }

    fn put_back(&self, reader: IdleReader) {
        let mut idle = self.idle.lock();
        idle.push(reader);
        while idle.len() > MAX_IDLE_READERS
            || (idle.len() > 1 && idle.iter().map(|idle| idle.pixels).sum::<u64>() > MAX_IDLE_READER_PIXELS)
        {
            idle.remove(0);
        }
    }

    pub fn forget(&self, id: &str) {
        self.idle.lock().retain(|idle| idle.key.id != id);
    }
}

impl Library {
    /// Runs `draw` on a frame, off the async threads.
    pub async fn rendered<T: Send + 'static>(
        self: &Arc<Self>,
        media: &Media,
        frame: u32,
        draw: impl FnOnce(&Picture) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        // Taken first, so that a crowd of requests does not hold a crowd of decoded frames.
        let permit = self.readers.drawings.admit(megapixels(media)).await?;
        let picture = self.picture(media, frame).await?;
        blocking(move || {
            let _permit = permit;
            draw(&picture)
        })
        .await
    }

    async fn picture(self: &Arc<Self>, media: &Media, frame: u32) -> Result<Arc<Picture>> {
        media.check_frame(frame)?;
        self.source(media)?;
        let decode = |_| {
            let (library, media) = (self.clone(), media.clone());
            // Each step backwards would start from the keyframe again, so one decodes the next few as well.
            let is_step_back = self.pictures.peek(&(media.key(), frame + 1)).is_some();
            let run_bytes = if is_step_back { self.pictures.budget_bytes() * 2 / 3 } else { 0 };
            async move {
                let read = move |reader: &mut FrameReader| {
                    let first = if reader.is_near(frame) { frame } else { reader.run_start(frame, run_bytes) };
                    let earlier: Vec<_> =
                        (first..frame).map_while(|frame| Some((frame, reader.read(frame).ok()?))).collect();
                    Ok((earlier, reader.read(frame)?))
                };
                let (earlier, picture) = library.decode(&media, frame, read).await?;
                earlier
                    .into_iter()
                    .for_each(|(frame, picture)| library.pictures.offer((media.key(), frame), picture.into()));
                Ok(Arc::new(picture))
            }
        };
        self.pictures.get((media.key(), frame), Priority::Click, decode).await
    }

    /// Runs `read` off the async threads, with a reader that is near `frame` if there is one.
    pub(super) async fn decode<T: Send + 'static>(
        self: &Arc<Self>,
        media: &Media,
        frame: u32,
        read: impl FnOnce(&mut FrameReader) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (source, index) = (self.source(media)?, self.index(media).await?);
        let permit = self.readers.decodes.admit(megapixels(media)).await?;
        let (library, key) = (self.clone(), media.key());
        blocking(move || {
            let _permit = permit;
            let pixels = if index.is_video() { u64::from(index.width()) * u64::from(index.height()) } else { 0 };
            let mut reader = library.readers.take(&key, frame).unwrap_or_else(|| FrameReader::new(source, index));
            let value = read(&mut reader)?;
            if pixels > 0 {
                library.readers.put_back(IdleReader { key, pixels, reader });
            }
            Ok(value)
        })
        .await
    }
}
