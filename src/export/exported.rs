//! The part of a layer that an export holds: a range of its frames, without what its annotations exclude.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::exclusions::Exclusions;
use super::{Format, Options};
use crate::error::{Result, fail};
use crate::layers::{Summary, View};
use crate::library::{Library, Media};
use crate::mask::Runs;
use crate::media::FrameReader;
use crate::protocol::{FrameResult, Object};

const MAX_NAME_CHARACTERS: usize = 40;

pub struct Exported<'a> {
    pub view: &'a View<'a>,
    pub media: Media,
    pub frames: RangeInclusive<u32>,
    exclusions: Exclusions,
}

impl<'a> Exported<'a> {
    pub fn new(view: &'a View<'a>, media: Media, options: &Options) -> Result<Self> {
        let end = view.layer.frames - 1;
        let frames = match (options.first, options.last) {
            (None, None) if options.format == Format::Mp4 => analysed_clip(view)?,
            (first, last) => first.unwrap_or(0)..=last.unwrap_or(end).min(end),
        };
        if frames.is_empty() {
            fail!(BadRequest, "the first frame to export must be from 0 to {end}, and not after the last");
        }
        Ok(Self { view, media, frames, exclusions: Exclusions::among(view.annotations()?) })
    }

    /// Visits, in order, the frames that were analysed or drawn on.
    pub fn for_each(&self, visit: impl FnMut(FrameResult) -> Result<()>) -> Result<()> {
        self.scan(self.frames.clone(), visit)
    }

    fn scan(&self, frames: RangeInclusive<u32>, mut visit: impl FnMut(FrameResult) -> Result<()>) -> Result<()> {
        let mut sweep = self.exclusions.sweep();
        self.view.for_each(frames, |mut result| {
            let frame = result.frame;
            if sweep.excludes(frame, None) {
                return Ok(());
            }
            result.objects.retain(|object| !sweep.excludes(frame, Some(object.track)));
            visit(result)
        })
    }

    /// The frames that are not excluded, with or without a result.
    pub fn kept_frames(&self) -> impl Iterator<Item = u32> {
        let mut sweep = self.exclusions.sweep();
        self.frames.clone().filter(move |frame| !sweep.excludes(*frame, None))
    }

    /// Of the objects that `is_wanted`.
    pub fn summary(&self, is_wanted: impl Fn(&Object) -> bool) -> Result<Summary> {
        Summary::of(
            |visit| {
                self.for_each(|mut result| {
                    result.objects.retain(&is_wanted);
                    visit(result)
                })
            },
            self.view.layer.frames,
        )
    }

    /// The sorted labels of the objects that `is_wanted`. A label's place is its class. They are the whole
    /// layer's, so that every range of it has the same classes.
    pub fn labels(&self, is_wanted: impl Fn(&Object) -> bool) -> Result<Vec<String>> {
        let mut labels = BTreeSet::new();
        self.scan(0..=u32::MAX, |result| {
            labels.extend(result.objects.into_iter().filter(&is_wanted).map(|object| object.label));
            Ok(())
        })?;
        Ok(labels.into_iter().collect())
    }

    pub fn mask_of(&self, object: &Object) -> Result<Option<Runs>> {
        object.rle.as_ref().map(|rle| Runs::from_rle(rle, (self.view.layer.width, self.view.layer.height))).transpose()
    }

    /// The pictures that the layer was made on.
    pub fn pictures(&self, library: &Library) -> Result<FrameReader> {
        self.view.layer.check_current()?;
        Ok(FrameReader::new(library.source(&self.media)?, library.index_now(&self.media)?))
    }

    /// A name that no other media has, and that is safe in any file system and shell.
    pub fn media_stem(&self) -> String {
        let name = self.media.name.rsplit_once('.').map_or(self.media.name.as_str(), |(stem, _)| stem);
        let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut stem = words.collect::<Vec<_>>().join("-");
        stem.truncate(MAX_NAME_CHARACTERS);
        format!("{}_{}", if stem.is_empty() { "media" } else { stem.as_str() }, self.media.id)
    }
}

/// The clip that the layer's settings name, or else every frame. It grows to hold objects added outside it.
fn analysed_clip(view: &View) -> Result<RangeInclusive<u32>> {
    let end = view.layer.frames - 1;
    let setting = |name: &str| -> Option<u32> { view.layer.settings.as_ref()?[name].as_u64()?.try_into().ok() };
    let (mut first, mut last) = (setting("first").unwrap_or(0), setting("last").unwrap_or(end));
    for outside in [0..=first, last..=end] {
        view.for_each(outside, |result| {
            if !result.objects.is_empty() {
                (first, last) = (first.min(result.frame), last.max(result.frame));
            }
            Ok(())
        })?;
    }
    Ok(first..=last)
}
