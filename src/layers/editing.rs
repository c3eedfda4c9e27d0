//! Checks each edit against the layer as it stands, inside the transaction that records it.

use rusqlite::Connection;

use super::edit::Edit;
use super::{Changed, Editor, Layer, View, checked_text, history};
use crate::error::{Result, fail};
use crate::mask::Runs;
use crate::protocol::{Object, Origin, SetObject, Track};

impl Editor<'_> {
    /// An empty `name` removes the name.
    pub fn update_track(
        &self,
        layer: &str,
        track: Track,
        name: Option<String>,
        label: Option<String>,
    ) -> Result<Changed> {
        if name.is_none() && label.is_none() {
            fail!(BadRequest, "give the track a `name`, a `label`, or both");
        }
        name.as_deref().filter(|name| !name.is_empty()).map(|name| checked_text("name", name)).transpose()?;
        label.as_deref().map(|label| checked_text("label", label)).transpose()?;
        self.edit(layer, |_, view| view.check_track(track).map(|()| Edit::UpdateTrack { track, name, label }))
    }

    /// From `frame` on, the track becomes a new one.
    pub fn split_track(&self, layer: &str, track: Track, frame: u32) -> Result<Changed> {
        self.edit(layer, |db, view| {
            view.check_track(track)?;
            if frame == 0 || !view.has_object(track, 0..=frame - 1)? || !view.has_object(track, frame..=u32::MAX)? {
                fail!(BadRequest, "track {track} must have objects both before frame {frame} and from it on");
            }
            Ok(Edit::SplitTrack { track, frame, new_track: Layer::new_track(db, layer)? })
        })
    }

    pub fn delete_track(&self, layer: &str, track: Track) -> Result<Changed> {
        self.edit(layer, |_, view| view.check_track(track).map(|()| Edit::DeleteTrack { track }))
    }

    /// Draws or moves a box, or saves a mask. Without a track, it starts one.
    pub fn set_object(&self, request: SetObject) -> Result<Changed> {
        let SetObject { layer, frame, track, label, bounds, rle } = request;
        let (current, media) = self.layers.find(&layer)?;
        current.check_current()?;
        media.check_frame(frame)?;
        let (width, height) = (media.width as f32, media.height as f32);
        let bounds = match (bounds, &rle) {
            (_, Some(rle)) => Runs::from_rle(rle, (media.width, media.height))?.bounds().map(|edge| edge as f32),
            (Some(bounds), None) => bounds,
            (None, None) => fail!(BadRequest, "give the object a `box` or an `rle`"),
        };
        let [x0, y0, x1, y1] = bounds;
        if !(0.0 <= x0 && x0 < x1 && x1 <= width && 0.0 <= y0 && y0 < y1 && y1 <= height) {
            fail!(BadRequest, "an object must not be empty, and must lie inside the {width}x{height} picture");
        }
        label.as_deref().map(|label| checked_text("label", label)).transpose()?;
        let time_secs = self.layers.library.index_now(&media)?.time_secs(frame);
        self.edit(&layer, |db, view| {
            let is_on_old_track = track.is_some();
            let (track, label) = match (track, label) {
                (Some(track), label) => match view.object_of(track, frame)?.1.label {
                    own if label.is_some_and(|label| label != own) => {
                        fail!(BadRequest, "track {track} is a {own:?}; change that with `track.update`")
                    }
                    own => (track, own),
                },
                (None, Some(label)) => (Layer::new_track(db, &layer)?, label),
                (None, None) => fail!(BadRequest, "give the `track` to change, or a `label` for a new one"),
            };
            Ok(Edit::SetObject {
                frame,
                time_secs,
                is_on_old_track,
                object: Object { track, label, score: 1.0, bounds, source: Origin::Human, rle, name: None },
            })
        })
    }

    pub fn delete_object(&self, layer: &str, frame: u32, track: Track) -> Result<Changed> {
        self.edit(layer, |_, view| match view.nearest(track, frame, frame..=frame)? {
            Some(_) => Ok(Edit::DeleteObject { frame, track }),
            None => fail!(NotFound, "track {track} is not on frame {frame}"),
        })
    }

    pub(super) fn edit(&self, id: &str, check: impl FnOnce(&Connection, &View) -> Result<Edit>) -> Result<Changed> {
        let (layer, media) = self.layers.find(id)?;
        layer.check_current()?;
        self.layers.change(&media.id, |db| {
            let edit = check(db, &View::new(db, Layer::find(db, id)?))?;
            Ok(history::record(db, &media, self.author, Some(id), edit)?.1)
        })
    }
}
