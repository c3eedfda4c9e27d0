//! Pictures as square tiles, resized step for step as the checkpoint's own processor does.

use image::{RgbImage, imageops};

use crate::error::Result;
use crate::media::{Filter, resize};

/// The grid's rows and columns, and its tiles followed by an overview. Without tiling there is only the overview.
pub fn cut(
    picture: &RgbImage,
    is_tiled: bool,
    tile_pixels: u32,
    longest_pixels: u32,
) -> Result<((u32, u32), Vec<RgbImage>)> {
    let aspect = f64::from(picture.width()) / f64::from(picture.height());
    let even = |length: f64| (length as u32).next_multiple_of(2).max(1);
    let longest = f64::from(longest_pixels);
    let size =
        if aspect >= 1.0 { (longest_pixels, even(longest / aspect)) } else { (even(longest * aspect), longest_pixels) };
    let mut whole = resize(picture, size, Filter::Lanczos3)?;
    let (mut grid, mut tiles) = ((0, 0), Vec::new());
    if is_tiled && longest_pixels > tile_pixels {
        grid = (size.1.div_ceil(tile_pixels), size.0.div_ceil(tile_pixels));
        whole = resize(&whole, (grid.1 * tile_pixels, grid.0 * tile_pixels), Filter::Lanczos3)?;
        let tile = |at: u32| {
            imageops::crop_imm(&whole, at % grid.1 * tile_pixels, at / grid.1 * tile_pixels, tile_pixels, tile_pixels)
                .to_image()
        };
        tiles.extend((0..grid.0 * grid.1).map(tile));
    }
    tiles.push(resize(&whole, (tile_pixels, tile_pixels), Filter::Lanczos3)?);
    Ok((grid, tiles))
}
