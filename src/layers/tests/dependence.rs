//! The plain rule for whether one edit rests on another, which the look-ups in `claims` must agree with.

use crate::layers::edit::Edit;
use crate::layers::history::Entry;
use crate::protocol::Track;

/// What an edit changes of a track.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// Whether it exists, and which objects are in it.
    Whole,
    Names,
    Frame(u32),
    /// Nothing: an annotation only refers to it.
    Mention,
}

pub fn depends_on(later: &Entry, earlier: &Entry) -> bool {
    if annotation(later).is_some() && annotation(later) == annotation(earlier) {
        return true;
    }
    let ((later_layer, later_tracks, later_part), (layer, tracks, part)) = (claim(later), claim(earlier));
    let parts_meet = match (later_part, part) {
        // A merge notes which objects each annotation was about.
        (_, Part::Mention) => matches!(later.edit, Edit::MergeTracks { .. }),
        (Part::Whole, _) | (_, Part::Whole) => true,
        _ => later_part == part,
    };
    parts_meet && later_layer == layer && later_tracks.iter().any(|track| tracks.contains(track))
}

fn annotation(entry: &Entry) -> Option<&str> {
    match &entry.edit {
        Edit::SetAnnotation { id, .. } | Edit::DeleteAnnotation { id } => Some(id),
        _ => None,
    }
}

/// The layer and tracks that an edit is about, and what of them.
fn claim(entry: &Entry) -> (Option<&str>, Vec<Track>, Part) {
    let (tracks, part) = match &entry.edit {
        Edit::UpdateTrack { track, .. } => (vec![*track], Part::Names),
        Edit::MergeTracks { tracks, into, .. } => ([&tracks[..], &[*into]].concat(), Part::Whole),
        Edit::SplitTrack { track, new_track, .. } => (vec![*track, *new_track], Part::Whole),
        Edit::DeleteTrack { track } => (vec![*track], Part::Whole),
        Edit::SetObject { object, is_on_old_track: false, .. } => (vec![object.track], Part::Whole),
        Edit::SetObject { frame, object, .. } => (vec![object.track], Part::Frame(*frame)),
        Edit::DeleteObject { frame, track } => (vec![*track], Part::Frame(*frame)),
        Edit::Propagate { objects } => (objects.iter().map(|object| object.track).collect(), Part::Whole),
        Edit::SetAnnotation { fields, .. } => {
            return (fields.layer.as_deref(), fields.track.into_iter().collect(), Part::Mention);
        }
        Edit::DeleteAnnotation { .. } => (Vec::new(), Part::Mention),
    };
    (entry.layer.as_deref(), tracks, part)
}
