//! Appends frames to a Matroska file as they came. Whatever was flushed plays, finished or not.

use std::fs::File;
use std::sync::Arc;

use bytes::Bytes;
use ffmpeg_next::codec::{Id, Parameters};
use ffmpeg_next::format::context::{Output, StreamIo};
use ffmpeg_next::media::Type;
use ffmpeg_next::{Error as AvError, Packet, ffi, packet};
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::media::geometry::{Geometry, turned};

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
        (raw.width, raw.height) = (width as i32, height as i32);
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
    /// The first sample's time, which is zero in the file.
    pub start_secs: f64,
}

impl Recording {
    /// `first` must be a keyframe, and is not written yet.
    pub fn start(file: File, first: &Sample) -> Result<Self> {
        crate::media::video::silence_ffmpeg();
        let mut output = ffmpeg_next::format::output_to_stream(
            StreamIo::from_write_seek(file.try_clone()?)?,
            None,
            Some("matroska"),
        )?;
        let mut stream = output.add_stream(Id::None)?;
        stream.set_parameters(first.coding.parameters());
        stream.set_time_base((1, 1000));
        output.write_header().map_err(write_failure)?;
        Ok(Self { output, file, coding: first.coding.clone(), start_secs: first.time_secs })
    }

    pub fn append(&mut self, sample: &Sample) -> Result<()> {
        let mut packet = Packet::copy(&sample.bytes);
        packet.set_pts(Some(((sample.time_secs - self.start_secs) * 1000.0).round().max(0.0) as i64));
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
