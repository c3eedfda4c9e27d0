//! A video decoder whose pictures carry the number of the packet that made them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ffmpeg_next::codec::{Context, Id, Parameters};
use ffmpeg_next::frame::Video;
use ffmpeg_next::{Dictionary, Discard, Error as AvError, Packet, decoder};

use crate::error::{Code, Result};

/// Each thread holds frames of its own, and more of them lengthen every seek.
const MAX_THREADS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// To look at the first few pictures.
    Probe,
    /// To learn which packets give a picture.
    Index,
    /// To learn which packets are damaged.
    Check,
    /// To read frames that the index knows to be whole.
    Read,
    /// To read frames near damage. With one thread, a failure belongs to the packet just sent.
    ReadDamaged,
    /// To show each picture as soon as its packet has come.
    Live,
}

pub struct Decoder {
    decoder: decoder::Opened,
    /// Only in H.264 is a frame marked as unreferenced certain to be so.
    can_skip: bool,
    has_ended: bool,
    /// The log sets this too. It is declared after `decoder`, so that it is dropped later.
    has_failed: Arc<AtomicBool>,
    notes_failures: bool,
    last_sent: u32,
    /// The packet last sent, at each time that one was refused or patched up.
    pub failed_packets: Vec<u32>,
}

impl Decoder {
    pub fn open(parameters: Parameters, purpose: Purpose) -> Result<Self> {
        let id = parameters.id();
        let unsupported = |_| {
            Code::UnsupportedMedia
                .because(format!("this FFmpeg cannot decode the video's codec ({}); convert it to H.264", id.name()))
        };
        // Threads wait on each other's frames, so one more than the cores keeps those busy.
        let threads = if matches!(purpose, Purpose::Probe | Purpose::Check | Purpose::ReadDamaged) {
            1
        } else {
            std::thread::available_parallelism().map_or(1, usize::from) + 1
        };
        let mut options = Dictionary::new();
        options.set("threads", &threads.min(MAX_THREADS).to_string());
        if purpose == Purpose::Live {
            // A thread for each frame would hold that many frames back.
            options.set("thread_type", "slice");
        }
        if purpose == Purpose::Index {
            // Nobody looks at these pictures.
            options.set("skip_loop_filter", "all");
        }
        // H.264's decoder marks a picture that it had to patch up. Others only tell if made to fail.
        if purpose == Purpose::Check && id != Id::H264 {
            options.set("err_detect", "+explode");
        }
        if matches!(purpose, Purpose::Read | Purpose::ReadDamaged | Purpose::Check) {
            // The decoder doubts some whole pictures after a seek, and would drop them.
            options.set("flags", "+output_corrupt");
        }
        let (has_failed, mut context) = (Arc::<AtomicBool>::default(), Context::from_parameters(parameters)?);
        // SAFETY: the context is ours, and `opaque` is its user's to set.
        unsafe { (*context.as_mut_ptr()).opaque = Arc::as_ptr(&has_failed).cast_mut().cast() };
        let decoder = context.decoder().open_as_with(id, options).map_err(unsupported)?;
        let (can_skip, notes_failures) = (id == Id::H264, matches!(purpose, Purpose::Read | Purpose::ReadDamaged));
        Ok(Self {
            decoder,
            can_skip,
            has_ended: false,
            has_failed,
            notes_failures,
            last_sent: 0,
            failed_packets: Vec::new(),
        })
    }

    /// Shows the decoder a stream's first packet, whose headers some encoders never repeat.
    pub fn prime(&mut self, first_packet: &Packet) {
        self.decoder.skip_frame(Discard::All);
        // Damage here shows when a frame is asked for.
        let _ = self.decoder.send_packet(first_packet);
        self.decoder.flush();
        self.has_failed.store(false, Ordering::Release);
    }

    /// The next picture and its packet's number. `feed` gives packets, each with its number and
    /// whether its own picture is wanted. Packets that do not decode give no picture.
    pub fn next_picture(
        &mut self,
        mut feed: impl FnMut() -> Result<Option<(Packet, u32, bool)>>,
    ) -> Result<Option<(u32, Video)>> {
        let mut errors_at_end = 0;
        loop {
            let mut picture = Video::empty();
            let received = self.decoder.receive_frame(&mut picture);
            let is_refused = received == Err(AvError::InvalidData);
            if (self.has_failed.swap(false, Ordering::AcqRel) || is_refused) && self.notes_failures {
                self.failed_packets.push(self.last_sent);
            }
            match received {
                Ok(()) => match picture.pts().and_then(|number| u32::try_from(number).ok()) {
                    Some(number) => return Ok(Some((number, picture))),
                    None => continue,
                },
                Err(AvError::Eof) => return Ok(None),
                Err(error @ AvError::Other { errno: libc::ENOMEM }) => return Err(error.into()),
                // Each thread may still hold one damaged packet.
                Err(_) if self.has_ended && errors_at_end <= MAX_THREADS => errors_at_end += 1,
                Err(_) if self.has_ended => return Ok(None),
                // A packet that is refused is damaged, and the pictures around it still count.
                Err(AvError::Other { errno: libc::EAGAIN }) => {
                    let is_taken = self.send(feed()?);
                    self.has_failed.fetch_or(!is_taken, Ordering::AcqRel);
                }
                Err(_) => {}
            }
        }
    }

    /// The numbers of those packets that are refused, or whose pictures had to be patched up.
    pub fn failures<'a>(&mut self, packets: impl Iterator<Item = &'a (u32, Packet)>) -> Vec<u32> {
        let (mut failures, mut picture) = (Vec::new(), Video::empty());
        for numbered in packets.map(Some).chain([None]) {
            if !self.send(numbered.map(|(number, packet)| (packet.clone(), *number, true))) {
                failures.extend(numbered.map(|(number, _)| number));
            }
            while self.decoder.receive_frame(&mut picture).is_ok() {
                failures.extend(picture.pts().filter(|_| was_patched_up(&picture)).map(|number| number as u32));
            }
        }
        failures
    }

    /// Returns whether the packet was taken.
    fn send(&mut self, packet: Option<(Packet, u32, bool)>) -> bool {
        let outcome = match packet {
            Some((mut packet, number, is_wanted)) => {
                packet.set_pts(Some(number.into()));
                packet.set_dts(None);
                self.last_sent = number;
                self.decoder.skip_frame(if self.can_skip && !is_wanted {
                    Discard::NonReference
                } else {
                    Discard::Default
                });
                self.decoder.send_packet(&packet)
            }
            None => {
                self.has_ended = true;
                self.decoder.send_eof()
            }
        };
        outcome.is_ok()
    }
}

/// Whether the decoder filled in parts of the picture that it could not decode.
pub fn was_patched_up(picture: &Video) -> bool {
    // SAFETY: the frame is live, and the wrapper has no getter for this.
    unsafe { (*picture.as_ptr()).decode_error_flags != 0 }
}
