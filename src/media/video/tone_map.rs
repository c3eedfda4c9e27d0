//! HDR and wide-gamut video as a normal sRGB picture. FFmpeg's own filter for this needs zimg,
//! which many builds lack.
//!
//! Light is scaled so that HDR reference white (203 cd/m2, ITU-R BT.2408) is 1. It is kept as it is
//! up to a knee, and brighter light is rolled off with its hue unchanged.

use std::sync::LazyLock;

use ffmpeg_next::color::{Primaries, TransferCharacteristic};
use ffmpeg_next::frame::Video;

const TABLE_BITS: u32 = 12;
const TABLE_SIZE: usize = 1 << TABLE_BITS;
const REFERENCE_WHITE_NITS: f32 = 203.0;
const HLG_PEAK_NITS: f32 = 1000.0;
const HDR_KNEE: f32 = 0.6;
const BT2020_LUMA: [f32; 3] = [0.2627, 0.6780, 0.0593];
const BT2020_TO_BT709: [[f32; 3]; 3] =
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]];

type Table<T> = [T; TABLE_SIZE];

struct Curve {
    light: Table<f32>,
    /// By luminance: HLG's system gamma acts on a pixel as a whole.
    gain: Table<f32>,
    knee: f32,
}

static PQ: LazyLock<Curve> =
    LazyLock::new(|| Curve { light: table(pq_light), gain: [1.0; TABLE_SIZE], knee: HDR_KNEE });
static HLG: LazyLock<Curve> = LazyLock::new(|| Curve {
    light: table(hlg_scene_light),
    gain: table(|luminance| luminance.powf(0.2) * HLG_PEAK_NITS / REFERENCE_WHITE_NITS),
    knee: HDR_KNEE,
});
static SDR: LazyLock<Curve> = LazyLock::new(|| Curve { light: table(srgb_light), gain: [1.0; TABLE_SIZE], knee: 1.0 });
static SRGB_LEVELS: LazyLock<Table<u8>> = LazyLock::new(|| {
    table(|light| {
        (255.0 * if light <= 0.003_130_8 { 12.92 * light } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 }).round() as u8
    })
});

#[derive(Clone, Copy)]
pub struct ToneMap {
    curve: &'static Curve,
    is_wide_gamut: bool,
}

impl ToneMap {
    /// `None` where the picture can be taken as sRGB already.
    pub fn for_picture(picture: &Video) -> Option<Self> {
        let curve = match picture.color_transfer_characteristic() {
            TransferCharacteristic::SMPTE2084 => &PQ,
            TransferCharacteristic::ARIB_STD_B67 => &HLG,
            _ if picture.color_primaries() == Primaries::BT2020 => &SDR,
            _ => return None,
        };
        Some(Self { curve, is_wide_gamut: picture.color_primaries() != Primaries::BT709 })
    }

    /// Converts a line of little-endian 16-bit RGB.
    pub fn apply(self, source: &[u8], target: &mut [u8]) {
        let (levels, knee) = (&*SRGB_LEVELS, self.curve.knee);
        let dot =
            |weights: [f32; 3], light: [f32; 3]| weights[0] * light[0] + weights[1] * light[1] + weights[2] * light[2];
        for (signal, pixel) in source.as_chunks::<2>().0.as_chunks::<3>().0.iter().zip(target.as_chunks_mut::<3>().0) {
            let light =
                signal.map(|bytes| self.curve.light[usize::from(u16::from_le_bytes(bytes) >> (16 - TABLE_BITS))]);
            let gain = look_up(&self.curve.gain, dot(BT2020_LUMA, light));
            let light = if self.is_wide_gamut { BT2020_TO_BT709.map(|row| dot(row, light)) } else { light };
            let peak = light[0].max(light[1]).max(light[2]) * gain;
            let (excess, headroom) = (peak - knee, 1.0 - knee);
            let roll_off = if excess > 0.0 { (knee + headroom * excess / (excess + headroom)) / peak } else { 1.0 };
            *pixel = light.map(|light| look_up(levels, light * gain * roll_off));
        }
    }
}

fn table<T>(entry: impl Fn(f32) -> T) -> Table<T> {
    std::array::from_fn(|index| entry(index as f32 / (TABLE_SIZE - 1) as f32))
}

fn look_up<T: Copy>(table: &Table<T>, fraction: f32) -> T {
    table[((fraction * (TABLE_SIZE - 1) as f32 + 0.5) as usize).min(TABLE_SIZE - 1)]
}

/// The curves of ITU-R BT.2100.
fn pq_light(signal: f32) -> f32 {
    let root = signal.powf(1.0 / 78.84375);
    let share = ((root - 0.835_937_5).max(0.0) / (18.851_563 - 18.6875 * root)).powf(1.0 / 0.159_301_76);
    share * 10_000.0 / REFERENCE_WHITE_NITS
}

fn hlg_scene_light(signal: f32) -> f32 {
    if signal <= 0.5 {
        signal * signal / 3.0
    } else {
        (((signal - 0.559_910_7) / 0.178_832_77).exp() + 0.284_668_92) / 12.0
    }
}

fn srgb_light(signal: f32) -> f32 {
    if signal <= 0.04045 { signal / 12.92 } else { ((signal + 0.055) / 1.055).powf(2.4) }
}
