//! A photo's pixels as opaque sRGB.

use image::{DynamicImage, RgbImage};
use moxcms::{ColorProfile, DataColorSpace, Layout};

pub fn over_white(decoded: DynamicImage) -> RgbImage {
    if !decoded.color().has_alpha() {
        return decoded.into_rgb8();
    }
    let translucent = decoded.into_rgba8();
    RgbImage::from_fn(translucent.width(), translucent.height(), |x, y| {
        let [red, green, blue, alpha] = translucent.get_pixel(x, y).0.map(u32::from);
        [red, green, blue].map(|level| ((level * alpha + 255 * (255 - alpha) + 127) / 255) as u8).into()
    })
}

/// `None` where the profile is unusable, or describes grey or CMYK values that are already RGB.
pub fn to_srgb(pixels: &RgbImage, profile: &[u8]) -> Option<RgbImage> {
    let profile =
        ColorProfile::new_from_slice(profile).ok().filter(|profile| profile.color_space == DataColorSpace::Rgb)?;
    let transform =
        profile.create_transform_8bit(Layout::Rgb, &ColorProfile::new_srgb(), Layout::Rgb, Default::default()).ok()?;
    let mut converted = RgbImage::new(pixels.width(), pixels.height());
    transform.transform(pixels, &mut converted).ok().map(|()| converted)
}
