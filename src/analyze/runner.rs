//! The analysis job. Each detected frame's results are stored with the checkpoint that follows them.

use std::sync::Arc;

use tokio::runtime::Handle;

use super::Analyzer;
use super::detection::DetectionPass;
use super::plan::Plan;
use super::tracking::Tracking;
use crate::error::{Result, fail};
use crate::jobs::{Run, Runner};
use crate::layers::{DETECTION_PASS, Layer};
use crate::models::detr::Detr;
use crate::runtime::{Priority, Work};

pub struct AnalysisRunner {
    pub analyzer: Arc<Analyzer>,
    pub runtime: Handle,
}

impl Runner for AnalysisRunner {
    fn run(&self, run: &mut Run) -> Result<()> {
        let Analyzer { library, layers, models, scheduler, model_name, .. } = &*self.analyzer;
        let plan: Plan = serde_json::from_value(run.job.settings.clone())?;
        let (layer, media) = layers.find(run.job.layer.as_deref().unwrap_or_default())?;
        let source = library.source(&media)?;
        layer.check_current()?;
        if layer.model != Some(models.stamp(model_name)) {
            fail!(Conflict, "`detect_model` or `precision` has changed since this job was queued; queue it again");
        }
        let (index, detector) =
            (library.index_now(&media)?, run.wait_for(&self.runtime, models.get::<Detr>(model_name))?);

        let mut tracking = run.checkpoint()?.unwrap_or_else(|| Tracking::new(plan.threshold as f32));
        let work = Work::new(Priority::Job, run.stop.clone());
        let pass =
            DetectionPass { detector: &*detector, scheduler, work, source: source.clone(), index: &index, plan: &plan };
        pass.run(tracking.next_frame().unwrap_or(plan.first), |frame, detections| {
            // A source that was rewritten in place must not be taken for the frames of this layer.
            source.open()?;
            run.commit_results(frame - plan.first + 1, |db| {
                let outputs = tracking.step(&index, frame, detections, || Layer::new_track(db, &layer.id))?;
                Ok((Layer::append(db, &layer.id, DETECTION_PASS, &outputs)?, Some(rmp_serde::to_vec_named(&tracking)?)))
            })
        })
    }
}
