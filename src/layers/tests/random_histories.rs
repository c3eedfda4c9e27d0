//! Two authors edit, undo and redo at random while jobs write. After every step, the stored state must
//! answer as a replay of the whole log does.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::json;

use super::dependence::depends_on;
use super::overlay::Overlay;
use super::{DETECTED_TRACKS, Fixture, drawing, output, span, with_layer};
use crate::error::{Code, Result};
use crate::layers::edit::Edit;
use crate::layers::history::{self, Entry};
use crate::layers::{Annotation, DETECTION_PASS, Followed, Layer, upgrade};
use crate::protocol::{FrameResult, Object, Track};

const FRAMES: u32 = 6;
const HISTORIES: u64 = 40;
const STEPS_PER_HISTORY: u32 = 120;

struct Logged {
    entry: Entry,
    author: &'static str,
    is_undone: bool,
}

/// Keeps a log of its own beside the stored one.
struct Run<'a> {
    fixture: &'a Fixture<'a>,
    random: Rng,
    log: Vec<Logged>,
}

impl Run<'_> {
    fn in_force(&self) -> impl Iterator<Item = &Entry> {
        self.log.iter().filter(|logged| !logged.is_undone).map(|logged| &logged.entry)
    }

    fn overlay(&self) -> Overlay {
        Overlay::of(self.in_force().map(|entry| (entry.id, entry.edit.clone())))
    }

    fn replayed_results(&self) -> Result<Vec<FrameResult>> {
        let (overlay, Fixture { db, layer, .. }) = (self.overlay(), self.fixture);
        let mut results = Vec::new();
        for frame in 0..FRAMES {
            let drawn = overlay.drawn.get(&frame).filter(|drawn| !drawn.objects.is_empty());
            let (mut time, mut from_model) = (drawn.map(|drawn| drawn.time_secs), Vec::new());
            let passes = [DETECTION_PASS].into_iter().chain(self.log.iter().map(|logged| logged.entry.id));
            for pass in passes.filter(|pass| overlay.is_in_force(*pass)) {
                if let Some(stored) = Layer::stored_output(db, &layer.id, pass, frame)? {
                    time = Some(stored.time_secs);
                    from_model.extend(stored.objects.into_iter().map(|object| (pass, Object::from(object))));
                }
            }
            results.extend(time.map(|time| FrameResult { frame, time, objects: overlay.apply(frame, from_model) }));
        }
        Ok(results)
    }

    fn replayed_annotations(&self) -> Vec<Annotation> {
        let mut annotations: Vec<Annotation> = Vec::new();
        for entry in self.in_force() {
            let id = match &entry.edit {
                Edit::SetAnnotation { id, .. } | Edit::DeleteAnnotation { id } => Some(id),
                _ => None,
            };
            let is_concerned = |known: &Annotation| id.is_none_or(|id| *id == known.id);
            if annotations.iter().any(is_concerned) {
                let after = |known: Annotation| {
                    if is_concerned(&known) { Annotation::after(Some(known), entry) } else { Some(known) }
                };
                annotations = annotations.into_iter().filter_map(after).collect();
            } else {
                annotations.extend(Annotation::after(None, entry));
            }
        }
        annotations
    }

    fn act(&mut self) -> Result<()> {
        let author = if self.random.bool() { "ann" } else { "bob" };
        match self.random.u32(..20) {
            0..3 => self.detect(),
            3..7 => self.add_masks(),
            7..10 => self.step(author, false),
            10..12 => self.step(author, true),
            _ => match self.random_edit()? {
                Some(edit) => self.record(author, edit),
                None => Ok(()),
            },
        }
    }

    fn detect(&mut self) -> Result<()> {
        let (Fixture { db, layer, .. }, frame) = (self.fixture, self.random.u32(..FRAMES));
        if Layer::stored_output(db, &layer.id, DETECTION_PASS, frame)?.is_some() {
            return Ok(());
        }
        let random = &mut self.random;
        let tracks = Vec::from_iter((1..=DETECTED_TRACKS).filter(|_| random.u32(..3) > 0));
        let objects = tracks.into_iter().map(|track| output(track, random.f32(), 1.0));
        self.fixture.append(DETECTION_PASS, frame, objects.collect())
    }

    /// A job may still be writing for a propagation that is undone, or under later edits.
    fn add_masks(&mut self) -> Result<()> {
        let Fixture { db, layer, .. } = self.fixture;
        for Logged { entry, .. } in &self.log {
            let Edit::Propagate { objects } = &entry.edit else { continue };
            for (number, object) in (0_u32..).zip(objects) {
                let span = &object.spans[self.random.usize(..object.spans.len())];
                let frame = self.random.u32(span.first..=span.last);
                if Layer::outputs_on(db, &layer.id, entry.id, frame)?.iter().all(|stored| stored.track != number) {
                    let masks = match self.random.u32(..8) {
                        0 => Vec::new(),
                        1 => vec![output(number, 0.0, 0.0)],
                        _ => vec![output(number, self.random.f32(), 2.0)],
                    };
                    self.fixture.append(entry.id, frame, masks)?;
                }
            }
        }
        Ok(())
    }

    fn random_edit(&mut self) -> Result<Option<Edit>> {
        let (fixture, results, annotations) = (self.fixture, self.replayed_results()?, self.replayed_annotations());
        let shown: BTreeSet<Track> =
            results.iter().flat_map(|result| &result.objects).map(|object| object.track).collect();
        let (mut tracks, random) = (Vec::from_iter(shown), &mut self.random);
        random.shuffle(&mut tracks);
        let (frame, width, word) = (random.u32(..FRAMES), 1.0 + random.f32(), format!("word {}", random.u32(..100)));
        let Some(track) = tracks.pop() else { return Ok(Some(drawing(fixture.new_track()?, frame, width, false))) };
        let known = random.choice(&annotations);
        Ok(match random.u32(..17) {
            0 => Some(Edit::UpdateTrack {
                track,
                name: Some(if random.bool() { word } else { String::new() }),
                label: None,
            }),
            1 => Some(Edit::UpdateTrack { track, name: None, label: Some(word) }),
            2..4 if tracks.is_empty() => None,
            2..4 => {
                tracks.truncate(random.usize(1..=2));
                Some(fixture.merge(tracks, track)?)
            }
            4..6 => Some(Edit::SplitTrack { track, frame: frame.max(1), new_track: fixture.new_track()? }),
            6 => Some(Edit::DeleteTrack { track }),
            7 => Some(drawing(fixture.new_track()?, frame, width, false)),
            8 => Some(drawing(track, frame, width, true)),
            9 => Some(Edit::DeleteObject { frame, track }),
            10 => Some(fixture.exclusion(&crate::ids::new_id(), (frame > 0).then_some(track), frame / 2, frame)),
            11 => known.map(|known| {
                fixture.exclusion(&known.id, if random.bool() { known.fields.track } else { Some(track) }, frame, frame)
            }),
            12 => known.map(|known| Edit::DeleteAnnotation { id: known.id.clone() }),
            _ => {
                let mut followed = vec![track];
                if random.u32(..3) == 0 {
                    followed.push(fixture.new_track()?);
                }
                let mut objects = Vec::new();
                for track in followed {
                    let mut spans = vec![span(random.u32(..=frame), frame, random.u32(frame..FRAMES), random.bool())];
                    if spans[0].last + 1 < FRAMES && random.bool() {
                        spans.push(span(spans[0].last + 1, FRAMES - 1, FRAMES - 1, random.bool()));
                    }
                    objects.push(Followed { track, label: word.clone(), spans });
                }
                Some(Edit::Propagate { objects })
            }
        })
    }

    fn record(&mut self, author: &'static str, edit: Edit) -> Result<()> {
        let mut discarded: Vec<Entry> = Vec::new();
        for logged in std::mem::take(&mut self.log) {
            let rests_on_discarded = discarded.iter().any(|earlier| depends_on(&logged.entry, earlier));
            if logged.is_undone && (logged.author == author || rests_on_discarded) {
                discarded.push(logged.entry);
            } else {
                self.log.push(logged);
            }
        }
        let entry = history::entry(self.fixture.db, self.fixture.record(author, edit)?)?;
        self.log.push(Logged { entry, author, is_undone: false });
        Ok(())
    }

    fn step(&mut self, author: &str, is_redo: bool) -> Result<()> {
        let is_own = |logged: &Logged| logged.author == author && logged.is_undone == is_redo;
        let place = if is_redo { self.log.iter().position(is_own) } else { self.log.iter().rposition(is_own) };
        let place = place.filter(|&place| {
            let own = &self.log[place].entry;
            !self.log[place + 1..].iter().any(|later| !later.is_undone && depends_on(&later.entry, own))
                && !self.log[..place]
                    .iter()
                    .any(|earlier| is_redo && earlier.is_undone && depends_on(own, &earlier.entry))
        });
        let expected = place.map(|place| self.log[place].entry.id).ok_or(Code::Conflict);
        assert_eq!(self.fixture.step(author, is_redo).map_err(|error| error.code), expected);
        if let Some(place) = place {
            self.log[place].is_undone = !is_redo;
        }
        Ok(())
    }

    fn check(&mut self, at: &str) -> Result<()> {
        let (fixture, results) = (self.fixture, self.replayed_results()?);
        let (db, view) = (fixture.db, fixture.view());
        assert_eq!(view.collect(0..=u32::MAX)?, results, "{at}");
        assert_eq!(view.annotations()?, self.replayed_annotations(), "{at}");
        let is_edited = self.in_force().any(|entry| entry.layer.is_some());
        assert_eq!(history::has_edits(db, "layer", &fixture.layer.id)?, is_edited, "{at}");
        let stored_edits: u32 = db.query_one("SELECT count(*) FROM edits", [], |row| row.get(0))?;
        assert_eq!(stored_edits as usize, self.log.len(), "{at}");
        let mut orphans =
            db.prepare_cached("SELECT 1 FROM results WHERE pass > 0 AND pass NOT IN (SELECT id FROM edits)")?;
        assert!(!orphans.exists([])?, "{at}");

        let tracks: BTreeSet<Track> =
            self.in_force().flat_map(|entry| entry.edit.tracks()).chain(1..=DETECTED_TRACKS).collect();
        self.check_prompts(&tracks, at)?;
        for track in tracks {
            let (frame, first) = (self.random.u32(..FRAMES), self.random.u32(..FRAMES / 2));
            let within = first..=self.random.u32(first..FRAMES);
            let own = |result: &FrameResult| {
                result.objects.iter().find(|object| object.track == track).map(|object| (result.frame, object.clone()))
            };
            let objects: Vec<(u32, Object)> = results.iter().filter_map(own).collect();
            let nearest =
                objects.iter().filter(|found| within.contains(&found.0)).min_by_key(|found| found.0.abs_diff(frame));
            assert_eq!(view.nearest(track, frame, within.clone())?.as_ref(), nearest, "{at}");
            assert_eq!(view.has_object(track, within)?, nearest.is_some(), "{at}");
            let mut visited: Vec<(u32, Object)> = Vec::new();
            view.for_each_of(&[track], 0..=u32::MAX, |result| {
                visited.extend(own(&result));
                Ok(())
            })?;
            assert_eq!(visited, objects, "{at}");
        }
        Ok(())
    }

    fn check_prompts(&self, tracks: &BTreeSet<Track>, at: &str) -> Result<()> {
        let (overlay, view) = (self.overlay(), self.fixture.view());
        let stored = view.prompts()?;
        assert!(stored.keys().eq(overlay.prompts.keys()), "{at}");
        let none = BTreeMap::new();
        for &track in tracks {
            let expected = overlay.prompts.get(&track);
            let by_frame = expected.map_or(&none, |prompts| &prompts.by_frame);
            let found = stored.get(&track).into_iter().flat_map(|prompts| prompts.by_frame.values());
            let found: Vec<_> = found.map(|prompted| json!(prompted.prompt)).collect();
            assert_eq!(found, by_frame.values().map(|prompted| json!(prompted.prompt)).collect::<Vec<_>>(), "{at}");
            let first = by_frame.values().map(|prompted| *prompted.frames.start()).min();
            let last = by_frame.values().map(|prompted| *prompted.frames.end()).max();
            assert_eq!(view.followed_frames(track)?, first.zip(last), "{at}");
            assert_eq!(view.prompt_label(track)?, expected.and_then(|prompts| prompts.label.clone()), "{at}");
            assert_eq!(view.extent(track)?, overlay.extent(track), "{at}");
        }
        for Logged { entry, .. } in &self.log {
            let mut prompted = overlay.prompts.values().flat_map(|prompts| prompts.by_frame.values());
            assert_eq!(
                view.state().has_prompts_from(entry.id)?,
                prompted.any(|prompted| prompted.pass == entry.id),
                "{at}"
            );
        }
        Ok(())
    }

    /// Leaves only what an older format stored, and upgrades it.
    fn index_again(&self) -> Result<()> {
        for table in
            ["placements", "track_states", "detected_frames", "masks", "corrections", "claims", "annotation_states"]
        {
            self.fixture.db.execute(&format!("DELETE FROM {table}"), [])?;
        }
        upgrade::index_media(self.fixture.db, &self.fixture.media.id)
    }
}

#[test]
fn the_stored_state_answers_as_a_replay_of_the_log_does() {
    for seed in 0..HISTORIES {
        with_layer(FRAMES, |fixture| {
            let mut run = Run { fixture, random: Rng::with_seed(seed), log: Vec::new() };
            for step in 0..STEPS_PER_HISTORY {
                run.act()?;
                if step == STEPS_PER_HISTORY / 2 && seed.is_multiple_of(2) {
                    run.index_again()?;
                }
                run.check(&format!("seed {seed}, step {step}"))?;
            }
            Ok(())
        });
    }
}
