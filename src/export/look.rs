//! An object's colour and caption, as the viewer chooses them in `labelColour.ts` and `paintObject.ts`.

use std::collections::HashMap;

use image::Rgb;

use crate::error::Result;
use crate::layers::{Summary, View};
use crate::protocol::{Object, Origin, Track};

const PALETTE: [u32; 9] = [0x4cc2ff, 0xff9f45, 0x3ecf8e, 0xf472d0, 0xf5dd4b, 0xa78bfa, 0xff7b7b, 0x45e0d8, 0xb5e04b];
const NARROWEST_WITH_SCORES_PIXELS: u32 = 480;

/// Places in the palette.
pub struct Colours {
    of_prompted_tracks: HashMap<Track, usize>,
    of_labels: HashMap<String, usize>,
}

impl Colours {
    /// Labels take their colours in the order of the whole layer's tracks, so every range of it looks the same.
    pub fn of_layer(view: &View) -> Result<Self> {
        let slots = (0..PALETTE.len()).cycle().skip(1);
        let of_prompted_tracks = view.prompts()?.into_keys().zip(slots).collect();
        let mut colours = Self { of_prompted_tracks, of_labels: HashMap::new() };
        for track in Summary::of_layer(view)?.tracks {
            colours.slot_of_label(&track.label);
        }
        Ok(colours)
    }

    /// Tracked masks differ in colour even if they share a label.
    pub fn of_object(&mut self, object: &Object) -> Rgb<u8> {
        let prompted = self.of_prompted_tracks.get(&object.track).copied();
        let [_, red, green, blue] =
            PALETTE[prompted.unwrap_or_else(|| self.slot_of_label(&object.label))].to_be_bytes();
        Rgb([red, green, blue])
    }

    /// A label's colour comes from its name, unless another label has taken that colour and one is free.
    fn slot_of_label(&mut self, label: &str) -> usize {
        if let Some(slot) = self.of_labels.get(label) {
            return *slot;
        }
        // The viewer reads only the first UTF-16 unit of each character.
        let units = label.chars().map(|letter| usize::from(letter.encode_utf16(&mut [0; 2])[0]));
        let wanted = units.fold(0, |hash: usize, unit| (hash * 31 + unit) % 65_521);
        let slot = (0..PALETTE.len())
            .map(|offset| (wanted + offset) % PALETTE.len())
            .find(|choice| !self.of_labels.values().any(|taken| taken == choice))
            .unwrap_or(wanted % PALETTE.len());
        self.of_labels.insert(label.to_owned(), slot);
        slot
    }
}

/// The track's title, with a model's score where there is room.
pub fn caption(object: &Object, picture_width: u32) -> String {
    let title = object.name.clone().unwrap_or_else(|| format!("{} {}", object.label, object.track));
    if object.source == Origin::Human || picture_width < NARROWEST_WITH_SCORES_PIXELS {
        title
    } else {
        format!("{title} · {:.2}", object.score)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caption_has_the_name_or_the_label_and_only_a_models_score() {
        let (label, bounds) = ("dog".to_owned(), [0.0; 4]);
        let found = Object { track: 3, label, score: 0.987, bounds, source: Origin::Model, rle: None, name: None };
        let drawn = Object { source: Origin::Human, name: Some("Rex".to_owned()), ..found.clone() };
        assert_eq!(
            [caption(&found, 480), caption(&found, 479), caption(&drawn, 480)],
            ["dog 3 · 0.99", "dog 3", "Rex"]
        );
    }
}
