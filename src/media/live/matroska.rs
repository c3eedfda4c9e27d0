//! Appends frames to a Matroska file as they came. Whatever was flushed plays, finished or not.

use std::fs::File;
use std::sync::Arc;

use bytes::Bytes;
use ffmpeg_next::codec::{Id, Parameters};
use ffmpeg_next::format::context::{Output, StreamIo};
use ffmpeg_next::media::Type;
use ffmpeg_next::{Error as AvError, Packet, Rational, ffi, packet};
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::media::geometry::{Geometry, turned};

/// A stream's first keyframe has this time, so that frames which are shown before it stay before it.
const LEAD_MS: i64 = 2000;

/// How frames are coded. One file holds one coding.
#[derive(Clone)]
pub struct Coding(Form);

#[derive(Clone)]
enum Form {
    Jpeg(Geometry),
    Stream(Arc<Mutex<Parameters>>),
}

impl Coding {
    pub(super) fn jpeg(geometry: Geometry) -> Self {
        Self(Form::Jpeg(geometry))
    }

    /// It equals only its own clones.
    pub(super) fn stream(parameters: Parameters) -> Self {
        Self(Form::Stream(Arc::new(Mutex::new(parameters))))
    }

    fn parameters(&self) -> Parameters {
        let geometry = match &self.0 {
            Form::Stream(parameters) => return parameters.lock().clone(),
            Form::Jpeg(geometry) => geometry,
        };
        let (mut parameters, (width, height)) =
            (Parameters::new(), turned((geometry.width, geometry.height), geometry.orientation()));
        parameters.set_medium(Type::Video);
        parameters.set_id(Id::MJPEG);
        // SAFETY: the parameters are ours, and the wrapper has no setter for a size.
        let raw = unsafe { &mut *parameters.as_mut_ptr() };
        // Browsers ignore a JPEG's density, which FFmpeg would take for its pixels' shape.
        (raw.width, raw.height, raw.sample_aspect_ratio) = (width as i32, height as i32, Rational(1, 1).into());
        parameters
    }
}

impl PartialEq for Coding {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Form::Jpeg(ours), Form::Jpeg(theirs)) => ours == theirs,
            (Form::Stream(ours), Form::Stream(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => false,
        }
    }
}

/// One frame's coded bytes.
#[derive(Clone)]
pub struct Sample {
    pub coding: Coding,
    pub bytes: Bytes,
    pub time_secs: f64,
    pub is_key: bool,
}

pub struct Recording {
    output: Output,
    file: File,
    pub coding: Coding,
    /// The first sample's time.
    pub start_secs: f64,
    latest_ms: i64,
}

impl Recording {
    /// `first` must be a keyframe, and is not written yet.
    pub fn start(file: File, first: &Sample) -> Result<Self> {
        crate::media::video::prepare_ffmpeg();
        let mut output = ffmpeg_next::format::output_to_stream(
            StreamIo::from_write_seek(file.try_clone()?)?,
            None,
            Some("matroska"),
        )?;
        let mut stream = output.add_stream(Id::None)?;
        stream.set_parameters(first.coding.parameters());
        stream.set_time_base((1, 1000));
        // SAFETY: the stream has its parameters, and the muxer reads the aspect from the stream.
        unsafe { (*stream.as_mut_ptr()).sample_aspect_ratio = (*(*stream.as_ptr()).codecpar).sample_aspect_ratio };
        output.write_header().map_err(write_failure)?;
        Ok(Self { output, file, coding: first.coding.clone(), start_secs: first.time_secs, latest_ms: 0 })
    }

    pub fn append(&mut self, sample: &Sample) -> Result<()> {
        let mut packet = Packet::copy(&sample.bytes);
        let since_start_ms = ((sample.time_secs - self.start_secs) * 1000.0).round() as i64;
        self.latest_ms = self.latest_ms.max(since_start_ms);
        packet.set_pts(Some(match self.coding.0 {
            // JPEGs are shown in the order that they came, whatever times their sender gives.
            Form::Jpeg(_) => self.latest_ms,
            Form::Stream(_) => since_start_ms.saturating_add(LEAD_MS).max(0),
        }));
        // Matroska stores no decode times, and the muxer only checks that they never fall.
        packet.set_dts(Some(0));
        packet.set_flags(if sample.is_key { packet::Flags::KEY } else { packet::Flags::empty() });
        packet.write(&mut self.output).map(drop).map_err(write_failure)
    }

    /// Puts everything so far on disk.
    pub fn flush(&mut self) -> Result<()> {
        // SAFETY: the header has been written, and a null packet asks the muxer to end its cluster.
        let status = unsafe {
            let context = self.output.as_mut_ptr();
            let status = ffi::av_write_frame(context, std::ptr::null_mut());
            ffi::avio_flush((*context).pb);
            status.min((*(*context).pb).error)
        };
        if status < 0 {
            return Err(write_failure(status.into()));
        }
        Ok(self.file.sync_data()?)
    }

    pub fn finish(mut self) -> Result<()> {
        self.output.write_trailer().map_err(write_failure)?;
        Ok(self.file.sync_all()?)
    }
}

/// So that a full disk is named as one.
fn write_failure(error: AvError) -> Error {
    match error {
        AvError::Other { errno } => std::io::Error::from_raw_os_error(errno).into(),
        error => error.into(),
    }
}
