//! Turns a recorded segment and its journal into media with a layer.

use rusqlite::{Connection, params};
use serde_json::json;

use super::journal::{self, Found};
use super::retention::Retention;
use super::source::Source;
use crate::analyze::interpolated;
use crate::error::{Code, Result};
use crate::layers::{DETECTION_PASS, Layer, ModelOutput};
use crate::library::Media;
use crate::media::Index;
use crate::protocol::Recorded;
use crate::runtime::ModelStamp;
use crate::settings::Settings;
use crate::store::{Folder, Store};
use crate::tasks::Services;

/// Boxes are not interpolated between results further apart than this.
const MAX_INTERPOLATED_SECS: f64 = 2.0;

pub struct Archive {
    services: Services,
    retention: Retention,
}

impl Archive {
    pub fn new(settings: &Settings, services: Services) -> Self {
        Self { services, retention: Retention::new(settings) }
    }

    pub fn store(&self) -> &Store {
        &self.services.store
    }

    /// The weights that a source's detector has now, if it exists.
    pub fn model_of(&self, source: &Source) -> Option<ModelStamp> {
        let name = source.state.lock().settings.model.clone();
        self.services.detectors.known_stamp(name.as_deref())
    }

    pub fn recover(&self, segments: &[String]) {
        for segment in segments {
            if let Err(error) = self.keep(segment) {
                tracing::error!(segment, %error, "an interrupted recording could not be added to the library");
            }
        }
    }

    pub fn enforce_retention(&self) {
        if let Err(error) = self.retention.enforce(self.store(), &self.services.layers) {
            tracing::error!(%error, "old recordings could not be deleted");
        }
    }

    /// `None` for a segment that nothing was written to, or one that was kept already. After any
    /// other failure than an unreadable file, the next start tries again.
    pub fn keep(&self, id: &str) -> Result<Option<Recorded>> {
        let store = self.store();
        let is_empty = match store.path(Folder::Originals, id).metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => true,
            metadata => metadata?.len() == 0,
        };
        let outcome = match (store.has_media(id)?, is_empty) {
            (true, _) => Ok(None),
            (false, true) => store.remove_file(Folder::Originals, id).map(|()| None),
            (false, false) => match self.adopt(id) {
                Err(error) if error.code == Code::UnsupportedMedia => {
                    Err(error.during(format_args!("it is kept as {} in the data folder", store.set_aside(id)?)))
                }
                outcome => Ok(Some(outcome?)),
            },
        };
        store.remove_journal(id)?;
        self.enforce_retention();
        outcome
    }

    fn adopt(&self, id: &str) -> Result<Recorded> {
        let (header, found) = journal::read(self.store().open_journal(id)?)?;
        let mut recorded = Recorded { media: Some(id.to_owned()), layer: None };
        let add_layer = |db: &Connection, media: &Media, index: &Index| {
            let layer = Layer {
                model: header.model,
                settings: Some(json!(header.settings)),
                ..Layer::new(media, "Live analysis")
            };
            layer.insert(db)?;
            add_results(db, &layer.id, index, found)?;
            db.execute("INSERT INTO recordings VALUES (?, ?)", params![id, header.source])?;
            recorded.layer = Some(layer.id);
            Ok(())
        };
        self.services.library.adopt(id, format!("{} {}.mkv", header.source, header.started_at), add_layer)?;
        Ok(recorded)
    }
}

fn add_results(db: &Connection, layer: &str, index: &Index, found: impl Iterator<Item = Found>) -> Result<()> {
    let (mut previous, mut last_track) = (None::<ModelOutput>, 0);
    for (frame, objects) in found.filter_map(|(packet, objects)| Some((index.frame_of_packet(packet)?, objects))) {
        let output = ModelOutput { frame, time_secs: index.time_secs(frame), objects };
        last_track = output.objects.iter().map(|object| object.track).fold(last_track, u32::max);
        // A stream's times can put frames in another order than they were analysed in.
        let is_in_order = previous.as_ref().is_none_or(|previous| previous.frame < frame);
        if let Some(previous) =
            previous.as_ref().filter(|previous| output.time_secs - previous.time_secs <= MAX_INTERPOLATED_SECS)
        {
            Layer::store_outputs(
                db,
                layer,
                DETECTION_PASS,
                &interpolated(index, (previous.frame, &previous.objects), (frame, &output.objects)),
            )?;
        }
        if !is_in_order {
            db.execute("DELETE FROM results WHERE layer = ? AND frame = ?", params![layer, frame])?;
        }
        Layer::store_outputs(db, layer, DETECTION_PASS, std::slice::from_ref(&output))?;
        previous = if is_in_order { Some(output) } else { previous };
    }
    Layer::reserve_tracks(db, layer, last_track)
}
