//! The outer structure of a video file, where FFmpeg does not report it: demuxers end quietly on
//! a file that is cut short, and do not say that one is fragmented.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Mp4,
    Matroska,
    Avi,
    MpegTs,
    MpegPs,
    /// Coded pictures one after another, with no timestamps.
    Raw,
    Other,
}

const UNNAMED_TYPE: &str = "application/octet-stream";

/// FFmpeg's names for the demuxers that may open a file, with what they read and its content type.
/// Each needs only the file itself. Playlists and concat lists would have it read other files and URLs.
const DEMUXERS: [(&str, Container, &str); 16] = [
    ("mov", Container::Mp4, "video/quicktime"),
    ("matroska", Container::Matroska, "video/x-matroska"),
    ("avi", Container::Avi, "video/x-msvideo"),
    ("mpegts", Container::MpegTs, "video/mp2t"),
    ("mpeg", Container::MpegPs, "video/mpeg"),
    ("h264", Container::Raw, "video/h264"),
    ("hevc", Container::Raw, "video/h265"),
    ("mjpeg,jpeg_pipe,mpjpeg,mjpeg_2000,ingenient", Container::Raw, "video/x-motion-jpeg"),
    ("av1,avs2,avs3,cavsvideo,dirac,dnxhd,evc,h261,h263,m4v,mpegvideo,obu,vc1,vvc", Container::Raw, UNNAMED_TYPE),
    ("asf", Container::Other, "video/x-ms-asf"),
    ("flv,live_flv", Container::Other, "video/x-flv"),
    ("ogg", Container::Other, "video/ogg"),
    ("dv", Container::Other, "video/dv"),
    ("mxf", Container::Other, "application/mxf"),
    // Security recorders' own formats.
    ("dhav,ifv,iv8,lmlm4,luodat,lvf,mxg,nc,sdr2", Container::Other, UNNAMED_TYPE),
    (
        "bink,cine,flic,gxf,ivf,lxf,nsv,nut,nuv,pva,r3d,rm,ser,smk,swf,ty,wtv,yuv4mpegpipe",
        Container::Other,
        UNNAMED_TYPE,
    ),
];

pub fn allowed_demuxers() -> String {
    DEMUXERS.map(|(names, ..)| names).join(",")
}

/// `demuxer` is FFmpeg's name for the one that opened the file, and `head` the file's start.
pub fn content_type(demuxer: &str, head: &[u8]) -> &'static str {
    match describe(demuxer) {
        (Container::Mp4, _) if brand(head).is_some_and(|brand| !brand.starts_with(b"qt")) => "video/mp4",
        (Container::Matroska, _) if head.windows(4).take(64).any(|word| word == b"webm") => "video/webm",
        (_, content_type) => content_type,
    }
}

fn describe(demuxer: &str) -> (Container, &'static str) {
    let known =
        DEMUXERS.iter().find(|(names, ..)| names.split(',').any(|name| demuxer.split(',').next() == Some(name)));
    known.map_or((Container::Other, UNNAMED_TYPE), |(_, container, content_type)| (*container, content_type))
}

/// The major brand of a file with MP4's outer structure.
pub fn brand(head: &[u8]) -> Option<&[u8]> {
    head.get(8..12).filter(|_| &head[4..8] == b"ftyp")
}

#[derive(Default)]
pub struct Structure {
    pub is_cut_short: bool,
    /// A player must read through the file to seek in it.
    pub lacks_seek_table: bool,
}

impl Container {
    pub fn of_demuxer(name: &str) -> Self {
        describe(name).0
    }

    /// Whether the file is a plain run of bytes, with no index and no record of each picture's length.
    pub fn is_stream(self) -> bool {
        matches!(self, Self::MpegTs | Self::MpegPs | Self::Raw)
    }

    pub fn inspect(self, file: File) -> io::Result<Structure> {
        let file_bytes = file.metadata()?.len();
        let mut walk = Walk { reader: BufReader::new(file), remaining: file_bytes };
        let mut structure = Structure { lacks_seek_table: self != Self::Mp4, ..Structure::default() };
        let outcome = match self {
            Self::Mp4 => walk.boxes(&mut structure),
            Self::Matroska => walk.elements(&mut structure),
            Self::Avi => walk.riff_chunks(),
            Self::MpegTs => walk.transport_packets(),
            Self::MpegPs | Self::Raw | Self::Other => Ok(()),
        };
        match outcome {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Ok(Structure { is_cut_short: true, ..structure })
            }
            outcome => outcome.map(|()| structure),
        }
    }
}

/// Steps over a file's top-level parts. One that runs past the end is `UnexpectedEof`.
struct Walk {
    reader: BufReader<File>,
    remaining: u64,
}

impl Walk {
    fn consume(&mut self, bytes: u64) -> io::Result<()> {
        self.remaining = self.remaining.checked_sub(bytes).ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(())
    }

    fn read<const BYTES: usize>(&mut self) -> io::Result<[u8; BYTES]> {
        let mut bytes = [0; BYTES];
        self.consume(BYTES as u64)?;
        self.reader.read_exact(&mut bytes).map(|()| bytes)
    }

    fn skip(&mut self, bytes: u64) -> io::Result<()> {
        self.consume(bytes)?;
        self.reader.seek_relative(bytes as i64)
    }

    fn boxes(&mut self, structure: &mut Structure) -> io::Result<()> {
        while self.remaining >= 8 {
            let (size, kind) = (u32::from_be_bytes(self.read()?), self.read::<4>()?);
            structure.lacks_seek_table |= &kind == b"moof";
            let body_bytes = match size {
                0 => self.remaining,
                1 => u64::from_be_bytes(self.read()?).saturating_sub(16),
                _ => u64::from(size).saturating_sub(8),
            };
            // Some cameras append data that is not a box.
            if body_bytes > self.remaining && ![b"mdat", b"moov", b"moof"].contains(&&kind) {
                break;
            }
            self.skip(body_bytes)?;
        }
        Ok(())
    }

    /// Only the file's end is looked at. Padding, or a recorder's trailer, is not a packet cut short.
    fn transport_packets(&mut self) -> io::Result<()> {
        const SYNC_BYTE: u8 = 0x47;
        const PAYLOAD_BYTES: usize = 188;
        let mut tail = vec![0; self.remaining.min(1024) as usize];
        self.reader.get_ref().read_exact_at(&mut tail, self.remaining - self.remaining.min(1024))?;
        // Camcorders put 4 more bytes before each packet, and tuners 16 after it.
        let last_starts_at = |bytes_from_end: usize| {
            [PAYLOAD_BYTES, 192, 204].into_iter().any(|packet_bytes| {
                tail.iter().rev().skip(bytes_from_end - 1).step_by(packet_bytes).all(|byte| *byte == SYNC_BYTE)
            })
        };
        if !(PAYLOAD_BYTES..=204).any(last_starts_at) && (1..PAYLOAD_BYTES).any(last_starts_at) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(())
    }

    fn riff_chunks(&mut self) -> io::Result<()> {
        while self.remaining >= 8 && &self.read()? == b"RIFF" {
            let body_bytes = u32::from_le_bytes(self.read()?);
            self.skip(body_bytes.into())?;
        }
        Ok(())
    }

    /// An EBML number without its length marker. `None` is "unknown", or not a number at all.
    fn ebml_number(&mut self) -> io::Result<Option<u64>> {
        let [first] = self.read()?;
        let length = first.leading_zeros() + 1;
        if length > 8 {
            return Ok(None);
        }
        let mut number = u64::from(first) & (0xff >> length);
        for _ in 1..length {
            number = number << 8 | u64::from(self.read::<1>()?[0]);
        }
        Ok((number != (1 << (7 * length)) - 1).then_some(number))
    }

    fn elements(&mut self, structure: &mut Structure) -> io::Result<()> {
        const SEGMENT: u64 = 0x0853_8067;
        const CUES: u64 = 0x0C53_BB6B;
        let mut is_whole = false;
        while self.remaining > 0 {
            let Some(id) = self.ebml_number()? else { break };
            structure.lacks_seek_table &= id != CUES;
            match self.ebml_number()? {
                // In a segment that is all there, a part that runs past the end is damaged, not cut.
                Some(body_bytes) if is_whole && body_bytes > self.remaining => break,
                Some(body_bytes) if id != SEGMENT || body_bytes > self.remaining => self.skip(body_bytes)?,
                Some(_) => is_whole = true,
                // A live recording's segment and clusters have no size, and are entered too.
                None => {}
            }
        }
        Ok(())
    }
}
