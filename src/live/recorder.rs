//! Writes a source's frames into segments, and each result into the journal of its frame's segment.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::archive::Archive;
use super::journal::{Header, Journal};
use super::source::{Feed, Source};
use crate::error::{Error, Result};
use crate::hub::Kind;
use crate::layers::OutputObject;
use crate::media::live::{Recording, Sample};
use crate::protocol::Recorded;
use crate::runtime::ModelStamp;

/// Past this, a source waits for the disk rather than losing a frame.
pub const BACKLOG_FRAMES: usize = 128;
const FLUSH_INTERVAL: Duration = Duration::from_millis(500);
/// How long a finished segment waits for the result of its last frame.
const LATE_RESULT: Duration = Duration::from_secs(10);
const RETRY_AFTER_FAILURE: Duration = Duration::from_secs(10);
/// Frames are reordered by less than this. A sender whose time falls by more has started again.
const MAX_STEP_BACK_SECS: f64 = 2.0;
const MAX_LEAD_IN_BYTES: usize = 32 << 20;

pub enum Entry {
    Frame { serial: u64, sample: Option<Sample>, is_recorded: bool },
    Result { serial: u64, objects: Vec<OutputObject> },
    End,
}

struct Segment {
    id: String,
    journal: Journal,
    model: Option<ModelStamp>,
    /// Every frame in this range is in the file, in this order.
    serials: Range<u64>,
    last_time_secs: f64,
    started: Instant,
}

pub struct Recorder<'a> {
    source: &'a Source,
    archive: &'a Archive,
    segment_length: Duration,
    open: Option<(Segment, Recording)>,
    /// Each with when it ended, oldest first.
    ended: VecDeque<(Segment, Instant)>,
    /// A stream's packets since its last keyframe. Recording can only start there.
    lead_in: Vec<(u64, Sample)>,
    lead_in_bytes: usize,
    analysed_serial: Option<u64>,
    flushed: Instant,
    failed: Option<Instant>,
}

impl<'a> Recorder<'a> {
    /// Blocks until the queue ends, or runs dry once `abandoned`, and its last segment is media. At
    /// `shutdown`, that is left to the next start.
    pub fn run(
        source: &'a Source,
        archive: &'a Archive,
        segment_length: Duration,
        shutdown: &CancellationToken,
        abandoned: &CancellationToken,
        recorder_queue: flume::Receiver<Entry>,
    ) -> Result<Recorded> {
        let mut recorder = Self {
            source,
            archive,
            segment_length,
            open: None,
            ended: VecDeque::new(),
            lead_in: Vec::new(),
            lead_in_bytes: 0,
            analysed_serial: None,
            flushed: Instant::now(),
            failed: None,
        };
        let (complete, to_keep) = flume::unbounded::<String>();
        // Indexing a segment takes seconds, which the next one's frames must not wait for.
        let keep = move || {
            let mut last = Ok(Recorded::default());
            for outcome in
                to_keep.iter().filter(|_| !shutdown.is_cancelled()).filter_map(|id| archive.keep(&id).transpose())
            {
                last = outcome.map_err(|error| error.during("a recording could not be added to the library"));
                match &last {
                    Ok(recorded) => source.publish(Kind::Recorded, recorded),
                    Err(error) => source.warn(error.clone(), None),
                }
            }
            last
        };
        std::thread::scope(|scope| {
            let keeper = scope.spawn(keep);
            let mut has_ended = false;
            while !has_ended {
                let entry =
                    recorder_queue.recv_timeout(FLUSH_INTERVAL).ok().or(abandoned.is_cancelled().then_some(Entry::End));
                has_ended = matches!(entry, Some(Entry::End));
                if let Err(error) = recorder.take(entry) {
                    recorder.give_up(error);
                }
                let analysed = recorder.analysed_serial;
                let is_complete = |(segment, since): &mut (Segment, Instant)| {
                    has_ended || analysed >= segment.serials.end.checked_sub(1) || since.elapsed() > LATE_RESULT
                };
                while let Some((segment, _)) = recorder.ended.pop_front_if(is_complete) {
                    drop(complete.send(segment.id));
                }
            }
            drop(complete);
            keeper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn take(&mut self, entry: Option<Entry>) -> Result<()> {
        match entry {
            Some(Entry::Frame { serial, sample: Some(sample), is_recorded }) => {
                self.frame(serial, sample, is_recorded)?
            }
            Some(Entry::Frame { sample: None, .. } | Entry::End) => self.end_segment()?,
            Some(Entry::Result { serial, objects }) => {
                self.analysed_serial = Some(serial);
                let mut segments = self
                    .open
                    .iter_mut()
                    .map(|(segment, _)| segment)
                    .chain(self.ended.iter_mut().map(|(segment, _)| segment));
                if let Some(segment) = segments.find(|segment| segment.serials.contains(&serial)) {
                    segment.journal.append(&((serial - segment.serials.start) as u32, objects))?;
                }
            }

            None if self.has_idled_out() => self.end_segment()?,
            None => {}
        }
        if let Some((_, recording)) = self.open.as_mut().filter(|_| self.flushed.elapsed() >= FLUSH_INTERVAL) {
            self.flushed = Instant::now();
            recording.flush()?;
            self.archive.store().check_space(0)?;
        }
        Ok(())
    }

    /// For when no frame comes to say that recording is off, or that the segment is long enough.
    fn has_idled_out(&self) -> bool {
        let is_due = |(segment, _): &(Segment, _)| {
            matches!(self.source.feed, Feed::Stream(_)) || segment.started.elapsed() >= self.segment_length
        };
        !self.source.state.lock().settings.record
            || (!self.source.is_online() && self.open.as_ref().is_some_and(is_due))
    }

    fn frame(&mut self, serial: u64, sample: Sample, is_recorded: bool) -> Result<()> {
        self.remember(serial, &sample);
        let is_recorded = is_recorded && self.failed.is_none_or(|failed| failed.elapsed() >= RETRY_AFTER_FAILURE);
        let belongs = |(segment, recording): &(Segment, Recording)| {
            let is_due = sample.time_secs - recording.start_secs >= self.segment_length.as_secs_f64()
                || sample.time_secs < segment.last_time_secs - MAX_STEP_BACK_SECS
                // The sender's clock stands still.
                || segment.started.elapsed() >= self.segment_length * 2 + LATE_RESULT;
            is_recorded
                && segment.serials.end == serial
                && recording.coding == sample.coding
                // A layer names one detector, so a change of it starts a segment.
                && !(sample.is_key && (is_due || segment.model != self.archive.model_of(self.source)))
        };
        if self.open.as_ref().is_some_and(belongs) {
            return self.append(&sample);
        }
        self.end_segment()?;
        let lead_in = if is_recorded { self.lead_in.clone() } else { Vec::new() };
        lead_in.first().map(|(serial, first)| self.start_segment(*serial, first)).transpose()?;
        lead_in.iter().try_for_each(|(_, sample)| self.append(sample))
    }

    fn remember(&mut self, serial: u64, sample: &Sample) {
        let breaks_lead_in =
            |(_, first): &(u64, Sample)| first.coding != sample.coding || self.lead_in_bytes > MAX_LEAD_IN_BYTES;
        if sample.is_key || self.lead_in.first().is_some_and(breaks_lead_in) {
            (self.lead_in, self.lead_in_bytes) = Default::default();
        }
        if sample.is_key || !self.lead_in.is_empty() {
            self.lead_in_bytes += sample.bytes.len();
            self.lead_in.push((serial, sample.clone()));
        }
    }

    fn start_segment(&mut self, serial: u64, first: &Sample) -> Result<()> {
        let (id, store) = (crate::ids::new_id(), self.archive.store());
        let header = Header {
            source: self.source.name.clone(),
            started_at: jiff::Timestamp::now().strftime("%Y-%m-%d %H.%M.%S UTC").to_string(),
            model: self.archive.model_of(self.source),
            settings: self.source.state.lock().settings.clone(),
        };
        store.check_space(0)?;
        let journal = Journal::start(store.create_journal(&id)?, &header)?;
        let segment = Segment {
            id,
            journal,
            model: header.model,
            serials: serial..serial,
            last_time_secs: first.time_secs,
            started: Instant::now(),
        };
        match store.create_original(&segment.id).and_then(|file| Recording::start(file, first)) {
            Ok(recording) => self.open = Some((segment, recording)),
            Err(error) => {
                self.ended.push_back((segment, Instant::now()));
                return Err(error);
            }
        }
        Ok(())
    }

    fn append(&mut self, sample: &Sample) -> Result<()> {
        let Some((segment, recording)) = &mut self.open else { return Ok(()) };
        recording.append(sample)?;
        (segment.serials.end, segment.last_time_secs) = (segment.serials.end + 1, sample.time_secs);
        Ok(())
    }

    fn end_segment(&mut self) -> Result<()> {
        let Some((segment, recording)) = self.open.take() else { return Ok(()) };
        self.ended.push_back((segment, Instant::now()));
        recording.finish()
    }

    /// Keeps what was written, and tries again later.
    fn give_up(&mut self, error: Error) {
        drop(self.end_segment());
        self.failed = Some(Instant::now());
        tracing::warn!(source = self.source.name, %error, "recording is paused");
        self.source.warn(error.during("recording is paused"), None);
    }
}
