//! Which packet is which frame, when each frame is shown, and where decoding can start.

use serde::{Deserialize, Serialize};

use crate::media::Index;

#[derive(Serialize, Deserialize)]
pub struct Timeline {
    /// The container's index of the video stream.
    pub stream: usize,
    /// Seconds per tick, as a fraction.
    pub time_base: (i32, i32),
    /// When each frame is first shown. Strictly increasing.
    pub ticks: Vec<i64>,
    pub end_tick: i64,
    /// What was subtracted from the file's timestamps to give `ticks`.
    pub origin_tick: i64,
    /// For each packet in file order, the frame that it shows, if any.
    pub packet_frames: Vec<Option<u32>>,
    pub keyframes: Vec<Keyframe>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(from = "KeyframeFields", into = "KeyframeFields")]
pub struct Keyframe {
    pub packet: u32,
    /// The earliest frame that comes out right when decoding starts here.
    pub first_frame: u32,
    /// The packet's place in the file and its size, by which it is recognized after a seek.
    pub position: i64,
    pub bytes: u32,
    /// As the demuxer reports it.
    pub timestamp: i64,
}

/// Stored without field names, since every frame can be a keyframe.
type KeyframeFields = (u32, u32, i64, u32, i64);

impl From<KeyframeFields> for Keyframe {
    fn from((packet, first_frame, position, bytes, timestamp): KeyframeFields) -> Self {
        Self { packet, first_frame, position, bytes, timestamp }
    }
}

impl From<Keyframe> for KeyframeFields {
    fn from(keyframe: Keyframe) -> Self {
        (keyframe.packet, keyframe.first_frame, keyframe.position, keyframe.bytes, keyframe.timestamp)
    }
}

impl Timeline {
    pub fn of(index: &Index) -> &Self {
        index.timeline.as_ref().expect("only videos are read as video")
    }

    /// One division of exact integers, so a time that is a short decimal comes out as that decimal.
    pub fn secs(&self, ticks: i64) -> f64 {
        ticks as f64 * f64::from(self.time_base.0) / f64::from(self.time_base.1)
    }

    pub fn frame_of_packet(&self, packet: u32) -> Option<u32> {
        *self.packet_frames.get(packet as usize)?
    }

    /// The last keyframe from which `frame` decodes, or `None` for the start of the file.
    pub fn keyframe_for(&self, frame: u32) -> Option<usize> {
        self.keyframes.partition_point(|keyframe| keyframe.first_frame <= frame).checked_sub(1)
    }

    /// How long `frame` is shown.
    pub fn duration_ticks(&self, frame: u32) -> i64 {
        self.ticks.get(frame as usize + 1).unwrap_or(&self.end_tick) - self.ticks[frame as usize]
    }

    pub fn size_bytes(&self) -> usize {
        size_of_val(&self.ticks[..]) + size_of_val(&self.packet_frames[..]) + size_of_val(&self.keyframes[..])
    }
}
