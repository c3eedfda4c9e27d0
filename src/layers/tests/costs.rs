//! Costs are counted in steps of SQLite's virtual machine, which do not depend on the machine's load.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use rusqlite::ffi::sqlite3_progress_handler;

use super::{DETECTED_TRACKS, Fixture, correction, drawing, output, span, with_layer};
use crate::error::Result;
use crate::layers::DETECTION_PASS;
use crate::layers::edit::Edit;
use crate::layers::merging::Plan;

const EDITS_PER_ROUND: u32 = 10;
const AUTHOR: &str = "ann";

thread_local! {
    static STEPS: Cell<u64> = const { Cell::new(0) };
}

/// The steps that each piece of work took when it last ran.
#[derive(Default)]
struct Costs(BTreeMap<&'static str, u64>);

impl Costs {
    fn new(fixture: &Fixture) -> Self {
        extern "C" fn count(_: *mut c_void) -> c_int {
            STEPS.set(STEPS.get() + 1);
            0
        }
        // SAFETY: The connection is open, and the handler uses neither it nor its argument.
        unsafe { sqlite3_progress_handler(fixture.db.handle(), 1, Some(count), null_mut()) };
        Self::default()
    }

    fn of<T>(&mut self, name: &'static str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let before = STEPS.get();
        let value = work()?;
        self.0.insert(name, STEPS.get() - before);
        Ok(value)
    }

    fn assert_near(&self, small: &Self) {
        for (name, steps) in &self.0 {
            assert!(*steps > 0 && steps * 10 <= small.0[name] * 11, "{name}: {} steps became {steps}", small.0[name]);
        }
    }
}

fn rename(track: u32) -> Edit {
    Edit::UpdateTrack { track, name: Some("Rex".to_owned()), label: None }
}

/// Every kind of edit, all of which bear on frame 5.
fn round(fixture: &Fixture, costs: &mut Costs) -> Result<()> {
    let view = fixture.view();
    let mut edit = |name: &'static str, edit: Edit| -> Result<i64> {
        costs.of(name, || fixture.record(AUTHOR, edit))?;
        costs.of("undo", || fixture.step(AUTHOR, false))?;
        let undo_steps = costs.0["undo"];
        let id = costs.of("redo", || fixture.step(AUTHOR, true))?;
        // Each kind of edit answers for its own undo and redo too.
        let total_steps = costs.0[name] + undo_steps + costs.0["redo"];
        costs.0.insert(name, total_steps);
        Ok(id)
    };
    edit("rename", rename(1))?;
    edit("remove", Edit::DeleteObject { frame: 5, track: 1 })?;
    edit("draw", drawing(1, 5, 2.0, true))?;
    let new_track = fixture.new_track()?;
    edit("split", Edit::SplitTrack { track: 3, frame: 3, new_track })?;
    edit("merge", fixture.merge(vec![new_track], 3)?)?;
    edit("draw under a correction", drawing(2, 5, 2.0, true))?;
    let pass = edit("correct", correction(2, span(4, 5, 6, true)))?;
    edit("annotate", fixture.exclusion("glare", Some(3), 0, 9))?;
    let track = fixture.new_track()?;
    edit("start a track", drawing(track, 5, 2.0, false))?;
    edit("delete a track", Edit::DeleteTrack { track })?;

    costs.of("store a mask", || fixture.append(pass, 5, vec![output(0, 0.5, 3.0)]))?;
    fixture.record(AUTHOR, rename(4))?;
    fixture.step(AUTHOR, false)?;
    costs.of("discard", || fixture.record(AUTHOR, rename(4)))?;
    fixture.step(AUTHOR, false)?;
    costs.of("read a frame", || view.collect(5..=5))?;
    costs.of("find tracks", || (1..=DETECTED_TRACKS).try_for_each(|track| view.check_track(track)))?;
    costs.of("find an object", || view.object_of(2, 5))?;
    costs.of("plan a merge", || fixture.merge(vec![4], 3))?;
    costs.of("annotations", || view.annotations())?;
    costs.of("prompts", || view.prompts())?;
    costs.of("plan a correction", || view.followed_frames(2).and(view.prompts_beside(2, 6)).and(view.extent(2)))?;
    costs.of("describe the layer", || fixture.layer.clone().with_state(fixture.db, &fixture.media))?;
    Ok(())
}

#[test]
fn work_after_10_000_edits_costs_what_it_does_after_100() {
    with_layer(10, |fixture| {
        for frame in 0..10 {
            fixture.append(
                DETECTION_PASS,
                frame,
                (1..=DETECTED_TRACKS).map(|track| output(track, 0.9, 1.0)).collect(),
            )?;
        }
        let (mut early, mut late) = (Costs::new(fixture), Costs::new(fixture));
        for number in 0..10_000 / EDITS_PER_ROUND {
            round(fixture, if number * EDITS_PER_ROUND < 100 { &mut early } else { &mut late })?;
        }
        late.assert_near(&early);
        Ok(())
    });
}

#[test]
fn work_on_short_tracks_costs_the_same_in_a_long_layer() {
    let costs_in = |frames: u32| {
        with_layer(frames, |fixture| {
            for frame in 0..frames {
                let tracks = if frame + 10 < frames { 1..=2 } else { 3..=4 };
                fixture.append(DETECTION_PASS, frame, tracks.map(|track| output(track, 0.9, 1.0)).collect())?;
            }
            let (view, mut costs) = (fixture.view(), Costs::new(fixture));
            costs.of("find a track", || view.check_track(3))?;
            costs.of("find an object", || view.object_of(3, 0))?;
            costs.of("miss a track", || view.nearest(9, 0, 0..=u32::MAX))?;
            costs.of("merge", || fixture.record(AUTHOR, fixture.merge(vec![4], 3)?))?;
            Ok(costs)
        })
    };
    costs_in(3000).assert_near(&costs_in(30));
}

#[test]
fn a_planned_merge_is_outdated_only_by_edits_to_its_tracks_or_their_annotations() {
    with_layer(10, |fixture| {
        let (view, objects) = (fixture.view(), || vec![output(1, 0.9, 1.0), output(2, 0.8, 1.0), output(3, 0.7, 1.0)]);
        fixture.append(DETECTION_PASS, 0, objects())?;
        let plan = Plan::new(&view, vec![2], 1)?;
        fixture.append(DETECTION_PASS, 1, objects())?;
        fixture.record(AUTHOR, rename(3))?;
        assert!(plan.is_current(&view)?);
        for edit in [rename(2), fixture.exclusion("glare", Some(1), 0, 0)] {
            let plan = Plan::new(&view, vec![2], 1)?;
            fixture.record(AUTHOR, edit)?;
            assert!(!plan.is_current(&view)?);
        }
        Ok(())
    });
}
