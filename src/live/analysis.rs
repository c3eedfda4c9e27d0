//! Detects, tracks and follows masks in a source's newest frame, again and again.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::Live;
use super::detector::SourceDetector;
use super::recorder::Entry;
use super::source::{Frame, Source, Target};
use crate::analyze::ResultBuilder;
use crate::detectors::detect;
use crate::error::Result;
use crate::hub::Kind;
use crate::layers::OutputObject;
use crate::media::Picture;
use crate::models::detector::Detector;
use crate::models::sam2::{MemoryBank, Resolution};
use crate::propagate::MaskTracker;
use crate::protocol::{LiveResult, MovingObject, Track};
use crate::runtime::{Priority, Work};

/// What is remembered from frame to frame.
#[derive(Default)]
struct LivePipeline {
    /// With the size of the pictures that its boxes are in.
    tracking: Option<((u32, u32), ResultBuilder)>,
    /// Each followed object's memory, and its last box.
    masks: BTreeMap<Track, (MemoryBank, Option<[f32; 4]>)>,
    /// Never falls, whatever times a sender gives.
    clock_secs: f64,
    last_time_secs: Option<f64>,
}

/// An object, after its velocity.
type Moving = ([f32; 4], OutputObject);

impl Live {
    /// Returns once the source is closing and its last frame is done. Without a detector, a source
    /// is still shown and recorded.
    pub(super) async fn analyse(&self, source: &Arc<Source>) {
        let (mut frames, mut pipeline) = (source.newest.subscribe(), LivePipeline::default());
        let mut chosen = SourceDetector::default();
        while !self.shutdown.is_cancelled() {
            let has_changed = tokio::select! {
                biased;
                has_changed = chosen.refresh(&self.services.detectors, source) => has_changed,
                () = source.closing.cancelled() => return,
            };
            if has_changed {
                pipeline.tracking = None;
                // Loading takes time, in which the source may have been given yet another detector.
                continue;
            }
            let Some(detector) = chosen.current.clone().filter(|_| source.has_waiting_frame()) else {
                tokio::select! { biased; _ = frames.changed() => {}, () = source.closing.cancelled() => return }
                continue;
            };
            // The frame is taken only once it has the cores, so it never ages in the queue.
            let watched = source.clone();
            let step = move || {
                let seen = watched.take_newest().map(|frame| (pipeline.look(&*detector, &watched, &frame), frame));
                Ok((pipeline, seen))
            };
            let outcome = self.services.scheduler.run(Work::new(Priority::Stream, self.shutdown.clone()), step).await;
            pipeline = match outcome {
                Ok(((pipeline, Some((Ok(objects), frame))), timing)) => {
                    announce(source, &frame, objects, timing.computing).await;
                    pipeline
                }
                Ok(((pipeline, Some((Err(error), frame))), _)) => {
                    source.stats.lock().failed += 1;
                    source.warn(error, Some(frame.number));
                    pipeline
                }
                Ok(((pipeline, None), _)) => pipeline,
                Err(error) => {
                    source.stats.lock().failed += 1;
                    source.warn(error, None);
                    LivePipeline::default()
                }
            };
        }
    }
}

async fn announce(source: &Source, frame: &Frame, objects: Vec<Moving>, computing: Duration) {
    let ((width, height), latency) = (frame.pixels.size(), frame.arrived.elapsed());
    let arrived_at = Timestamp::now() - latency;
    let by_its_time =
        SignedDuration::try_from_secs_f64(frame.time_secs).and_then(|time| source.opened_at.checked_add(time));
    let moving = objects.iter().map(|(velocity, object)| MovingObject {
        object: object.clone().into(),
        velocity: velocity.map(|speed| (f64::from(speed) * 100.0).round() / 100.0),
    });
    let result = LiveResult {
        frame: frame.number,
        time: frame.time_secs,
        width,
        height,
        captured_at: format!("{:.3}", by_its_time.map_or(arrived_at, |captured_at| captured_at.min(arrived_at))),
        latency_ms: latency.as_secs_f64() * 1000.0,
        objects: moving.collect(),
    };
    source.stats.lock().count_analysed(latency, computing);
    source.publish(Kind::Result, &result);
    let objects = objects.into_iter().map(|(_, object)| object).collect();
    // A recorder that has stopped closes the source.
    let _ = source.recorder_queue.send_async(Entry::Result { serial: frame.serial, objects }).await;
}

impl LivePipeline {
    fn look(&mut self, detector: &dyn Detector, source: &Source, frame: &Frame) -> Result<Vec<Moving>> {
        const LONGEST_STEP_SECS: f64 = 60.0;
        let (settings, targets) = {
            let state = source.state.lock();
            (state.settings.clone(), state.targets.clone())
        };
        let size = frame.pixels.size();
        frame.pixels.with_picture(|picture| {
            let (width, height) = detector.input_size(size, settings.short_side);
            let detections = detect(detector, &picture.render(width, height)?, size, settings.labels.as_deref())?;
            let step_secs = self
                .last_time_secs
                .replace(frame.time_secs)
                .map_or(0.0, |last| (frame.time_secs - last).clamp(0.0, LONGEST_STEP_SECS));
            self.clock_secs += step_secs;
            if self.tracking.take_if(|(tracked_size, _)| *tracked_size != size).is_some() {
                self.masks.values_mut().for_each(|(_, last_bounds)| *last_bounds = None);
            }
            let (_, tracking) = self.tracking.get_or_insert_with(|| (size, ResultBuilder::new(0.0)));
            tracking.set_threshold(settings.threshold as f32);
            let tracked = tracking.objects(self.clock_secs, detections, || Ok(source.state.lock().new_track()))?;
            let mut objects: Vec<_> =
                tracked.into_iter().map(|object| (tracking.velocity(object.track), object)).collect();
            objects.extend(self.follow(&targets, picture, step_secs as f32)?);
            objects.sort_by_key(|(_, object)| object.track);
            Ok(objects)
        })
    }

    fn follow(&mut self, targets: &BTreeMap<Track, Target>, picture: &Picture, step_secs: f32) -> Result<Vec<Moving>> {
        self.masks.retain(|track, _| targets.contains_key(track));
        let Some(Target { model, .. }) = targets.values().next() else { return Ok(Vec::new()) };
        let tracker = MaskTracker {
            model,
            resolution: Resolution::Draft,
            size: (picture.width(), picture.height()),
            is_raw: false,
        };
        let side = tracker.resolution.side_pixels() as u32;
        let embedding = model.encode(&picture.render(side, side)?, tracker.resolution)?;
        let (frame, mut objects) = (model.frame(&embedding)?, Vec::new());
        for (track, target) in targets {
            let (bank, last_bounds, mask) = match self.masks.remove(track) {
                Some((bank, last_bounds)) => {
                    tracker.follow(&frame, bank).map(|(bank, mask)| (bank, last_bounds, mask))?
                }
                // The picture's size may have changed since the click, so its first mask is only remembered.
                None => {
                    let (bank, mask) =
                        MaskTracker { size: target.size, ..tracker }.start(&frame, &target.prompt, None)?;
                    (bank, None, mask.filter(|_| target.size == tracker.size))
                }
            };
            let object = mask
                .filter(|(_, runs)| runs.area() > 0)
                .map(|mask| MaskTracker::object(*track, &target.label, Some(mask)));
            self.masks.insert(*track, (bank, object.as_ref().map(|object| object.bounds)));
            objects.extend(object.map(|object| {
                let moved = |last: [f32; 4]| std::array::from_fn(|edge| (object.bounds[edge] - last[edge]) / step_secs);
                let velocity = last_bounds.filter(|_| step_secs > 0.0).map_or([0.0; 4], moved);
                (velocity, object)
            }));
        }
        Ok(objects)
    }
}
