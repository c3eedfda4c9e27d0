//! The vision cache: each picture is encoded once, across turns and clients.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use image::{Rgb, RgbImage, imageops};

use super::{ChatModel, tiling};
use crate::error::{Result, blocking, fail};
use crate::library::{Library, Media, MediaKey};
use crate::mask::Runs;
use crate::media::Picture;
use crate::metrics::METRICS;
use crate::protocol::Rle;
use crate::runtime::{Cache, ModelStamp, Priority, Scheduler, Weighted};
use crate::settings::Settings;

/// Only this much of each end of a file is hashed, which keeps look-ups quick. A hit compares it all.
const HASHED_BYTES: usize = 512;
const BACKDROP: Rgb<u8> = Rgb([128; 3]);

static NEXT_SERIAL: AtomicU64 = AtomicU64::new(1);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PictureKey {
    pub origin: ImageId,
    pub is_tiled: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub enum ImageId {
    Inline(Bytes),
    Frame { media: MediaKey, frame: u32, focus: Option<Focus> },
}

impl Hash for ImageId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Inline(bytes) => {
                (bytes.len(), bytes.chunks(HASHED_BYTES).next(), bytes.rchunks(HASHED_BYTES).next()).hash(state)
            }
            Self::Frame { media, frame, .. } => (media, frame).hash(state),
        }
    }
}

/// The part of a frame that a question is about.
#[derive(Clone, PartialEq, Eq)]
pub struct Focus {
    bounds: [u32; 4],
    mask: Option<Arc<Runs>>,
}

impl Focus {
    pub fn checked(bounds: Option<[f32; 4]>, rle: Option<Rle>, media: &Media) -> Result<Option<Self>> {
        let mask = rle.map(|rle| Runs::from_rle(&rle, (media.width, media.height)).map(Arc::new)).transpose()?;
        let whole_pixels = |[x0, y0, x1, y1]: [f32; 4]| {
            [x0 as u32, y0 as u32, (x1.ceil() as u32).min(media.width), (y1.ceil() as u32).min(media.height)]
        };
        match mask.as_ref().map(|mask| mask.bounds()).or(bounds.map(whole_pixels)) {
            Some([x0, y0, x1, y1]) if x0 >= x1 || y0 >= y1 => {
                fail!(BadRequest, "the frame's `box` or `rle` holds no pixel of the picture")
            }
            bounds => Ok(bounds.map(|bounds| Self { bounds, mask })),
        }
    }

    fn cut(&self, frame: &RgbImage) -> RgbImage {
        let [x0, y0, x1, y1] = self.bounds;
        let Some(mask) = &self.mask else { return imageops::crop_imm(frame, x0, y0, x1 - x0, y1 - y0).to_image() };
        let mut object = RgbImage::from_pixel(x1 - x0, y1 - y0, BACKDROP);
        for (x, top, bottom) in mask.iter() {
            (top..bottom).for_each(|y| object.put_pixel(x - x0, y - y0, *frame.get_pixel(x, y)));
        }
        object
    }
}

#[derive(Default)]
pub struct Encoded {
    /// Never given to another picture, so it stands for this one in a prefix.
    pub serial: u64,
    /// Rows and columns of the tiles that come before the overview. Zero for one tile.
    pub grid: (u32, u32),
    /// Every tile's tokens, in order.
    pub rows: Vec<Vec<f32>>,
    key_bytes: usize,
}

impl Weighted for Encoded {
    fn size_bytes(&self) -> usize {
        self.key_bytes + self.rows.iter().map(|row| size_of_val(&row[..])).sum::<usize>()
    }
}

pub struct Images {
    pub library: Arc<Library>,
    scheduler: Arc<Scheduler>,
    cache: Arc<Cache<(ModelStamp, PictureKey), Encoded>>,
}

impl Images {
    pub fn new(settings: &Settings, library: Arc<Library>, scheduler: Arc<Scheduler>) -> Self {
        let cache = Arc::new(Cache::<(ModelStamp, PictureKey), _>::new("vision", settings.vision_cache_mb.bytes()));
        let forgetting = cache.clone();
        library.on_forget(move |id| {
            forgetting.forget(|(_, key)| matches!(&key.origin, ImageId::Frame { media, .. } if media.id == id))
        });
        Self { library, scheduler, cache }
    }

    /// Adds one to `encoded_here` if nobody had encoded the picture or was doing so.
    pub async fn encode(
        &self,
        model: &Arc<ChatModel>,
        stamp: &ModelStamp,
        key: &PictureKey,
        encoded_here: &mut usize,
    ) -> Result<Arc<Encoded>> {
        let encode = |work| {
            *encoded_here += 1;
            let (library, scheduler, model, PictureKey { origin, is_tiled }) =
                (self.library.clone(), self.scheduler.clone(), model.clone(), key.clone());
            async move {
                let (tile_pixels, longest_pixels) = (model.network.tile_pixels, model.longest_side_pixels);
                let cut = move |picture: &Picture, focus: Option<Focus>| {
                    let upright = picture.render(picture.width(), picture.height())?;
                    tiling::cut(
                        &focus.map(|focus| focus.cut(&upright)).unwrap_or(upright),
                        is_tiled,
                        tile_pixels,
                        longest_pixels,
                    )
                };
                let (key_bytes, (grid, tiles)) = match origin {
                    ImageId::Inline(bytes) => {
                        (bytes.len(), blocking(move || cut(&Picture::from_photo(&bytes, library.limits)?, None)).await?)
                    }
                    ImageId::Frame { media: key, frame, focus } => {
                        let media = library.get(&key.id).await?;
                        if media.key() != key {
                            fail!(Conflict, "the media's source changed just now; try again");
                        }
                        let mask_bytes =
                            focus.as_ref().and_then(|focus| focus.mask.as_ref()).map_or(0, |mask| mask.size_bytes());
                        (mask_bytes, library.rendered(&media, frame, move |picture| cut(picture, focus)).await?)
                    }
                };
                let encode = move || {
                    Ok(tiles
                        .iter()
                        .map(|tile| model.network.encode(tile)?.to_vec2())
                        .collect::<Result<Vec<_>, _>>()?
                        .concat())
                };
                let (rows, _) = scheduler.run(work, encode).await?;
                METRICS.encodes.get_or_create(&[("cache", "vision")]).inc();
                Ok(Arc::new(Encoded { serial: NEXT_SERIAL.fetch_add(1, Relaxed), grid, rows, key_bytes }))
            }
        };
        self.cache.get((stamp.clone(), key.clone()), Priority::Stream, encode).await
    }
}
