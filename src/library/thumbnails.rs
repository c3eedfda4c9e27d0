//! Small pictures for the library and the scrub bar.

use std::sync::Arc;

use bytes::Bytes;
use image::{RgbImage, imageops};

use super::{Library, Media};
use crate::error::{Result, fail};
use crate::media::{FrameReader, Index, Picture, PictureFormat};
use crate::runtime::{Priority, Weighted, Work};

const THUMBNAIL_SIDE_PIXELS: u32 = 320;
const CUTOUT_SIDE_PIXELS: f32 = 160.0;
const MAX_TILES: u32 = 64;
const TILE_HEIGHTS: std::ops::RangeInclusive<u32> = 16..=160;
const MAX_TILE_WIDTH_PIXELS: u32 = 640;

pub struct Jpeg(pub Bytes);

impl Weighted for Jpeg {
    fn size_bytes(&self) -> usize {
        self.0.len()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    Strip(Layout),
    Cutout { frame: u32, bounds: [u32; 4] },
}

/// A row of equal tiles, each fitted into a box.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Layout {
    tiles: u32,
    max_width: u32,
    max_height: u32,
}

impl Library {
    pub async fn thumbnail(self: &Arc<Self>, media: &Media) -> Result<Arc<Jpeg>> {
        let (max_width, max_height) = (media.width.min(THUMBNAIL_SIDE_PIXELS), media.height.min(THUMBNAIL_SIDE_PIXELS));
        self.strip(media, Layout { tiles: 1, max_width, max_height }).await
    }

    /// One row of `tiles` pictures, each from its own share of the frames.
    pub async fn filmstrip(self: &Arc<Self>, media: &Media, tiles: u32, height: u32) -> Result<Arc<Jpeg>> {
        if !(1..=MAX_TILES).contains(&tiles) || !TILE_HEIGHTS.contains(&height) {
            fail!(
                BadRequest,
                "`count` must be 1 to {MAX_TILES}, and `height` {} to {}",
                TILE_HEIGHTS.start(),
                TILE_HEIGHTS.end()
            );
        }
        self.strip(media, Layout { tiles, max_width: MAX_TILE_WIDTH_PIXELS, max_height: height }).await
    }

    /// A box from one frame.
    pub async fn cutout(self: &Arc<Self>, media: &Media, frame: u32, [x0, y0, x1, y1]: [f32; 4]) -> Result<Arc<Jpeg>> {
        let scale = (CUTOUT_SIDE_PIXELS / (x1 - x0).max(y1 - y0)).min(1.0);
        let scaled = move |pixels: f32| (pixels * scale).ceil().max(1.0) as u32;
        let draw = |_| {
            let (library, media) = (self.clone(), media.clone());
            let cut = move |picture: &Picture| {
                let whole = picture.render(scaled(picture.width() as f32), scaled(picture.height() as f32))?;
                let part = imageops::crop_imm(&whole, scaled(x0) - 1, scaled(y0) - 1, scaled(x1 - x0), scaled(y1 - y0));
                Ok(Arc::new(Jpeg(PictureFormat::Jpeg.encode(&part.to_image())?.into())))
            };
            async move { library.rendered(&media, frame, cut).await }
        };
        self.thumbnails
            .get(
                (media.key(), Subject::Cutout { frame, bounds: [x0, y0, x1, y1].map(f32::to_bits) }),
                Priority::Prefetch,
                draw,
            )
            .await
    }

    async fn strip(self: &Arc<Self>, media: &Media, layout: Layout) -> Result<Arc<Jpeg>> {
        self.source(media)?;
        let draw = |work: Work| {
            let (library, media) = (self.clone(), media.clone());
            async move {
                let index = library.index(&media).await?;
                let frames: Vec<_> = (0..layout.tiles).map(|tile| frame_for_tile(&index, tile, layout.tiles)).collect();
                let (width, height) = index.fitted_into(layout.max_width, layout.max_height);
                let draw = move |reader: &mut FrameReader| {
                    let mut strip = RgbImage::new(width * layout.tiles, height);
                    let mut left = 0;
                    for repeats in frames.chunk_by(PartialEq::eq).take_while(|_| !work.cancel.is_cancelled()) {
                        let tile = reader.read_any(repeats[0])?.map(|picture| picture.render(width, height));
                        let tile = tile.transpose()?.unwrap_or_default();
                        for _ in repeats {
                            imageops::replace(&mut strip, &tile, left, 0);
                            left += i64::from(width);
                        }
                    }
                    Ok(Arc::new(Jpeg(PictureFormat::Jpeg.encode(&strip)?.into())))
                };
                library.decode(&media, 0, draw).await
            }
        };
        self.thumbnails.get((media.key(), Subject::Strip(layout)), Priority::Prefetch, draw).await
    }
}

/// The middle of a tile's share of the frames, or a keyframe in that share, which is far quicker.
fn frame_for_tile(index: &Index, tile: u32, tiles: u32) -> u32 {
    let at = |halves: u32| (u64::from(index.frame_count()) * u64::from(halves) / u64::from(2 * tiles)) as u32;
    let (first, middle, end) = (at(2 * tile), at(2 * tile + 1), at(2 * tile + 2));
    let keyframes = [middle, end.saturating_sub(1)].map(|frame| index.keyframe_at_or_before(frame));
    keyframes.into_iter().find(|keyframe| *keyframe >= first).unwrap_or(middle)
}
