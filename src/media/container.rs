//! The outer structure of a video file, where FFmpeg does not report it: demuxers end quietly on
//! a file that is cut short, and do not say that one is fragmented.

use std::fs::File;
use std::io::{self, BufReader, Read};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Mp4,
    Matroska,
    Avi,
    MpegTs,
}

/// FFmpeg's names for the containers above. No other demuxer may open a file, since playlists and
/// concat lists would have it read other files and URLs.
pub const DEMUXERS: &str = "mov,matroska,avi,mpegts";

#[derive(Default)]
pub struct Structure {
    pub is_cut_short: bool,
    /// A player must read through the file to seek in it.
    pub lacks_seek_table: bool,
}

impl Container {
    pub fn of_demuxer(name: &str) -> Self {
        match name.split(',').next() {
            Some("mov") => Self::Mp4,
            Some("matroska") => Self::Matroska,
            Some("avi") => Self::Avi,
            _ => Self::MpegTs,
        }
    }

    pub fn content_type(self, head: &[u8]) -> &'static str {
        match self {
            Self::Mp4 if head.get(4..8) == Some(b"ftyp") && head.get(8..10) != Some(b"qt") => "video/mp4",
            Self::Mp4 => "video/quicktime",
            Self::Matroska if head.windows(4).take(64).any(|word| word == b"webm") => "video/webm",
            Self::Matroska => "video/x-matroska",
            Self::Avi => "video/x-msvideo",
            Self::MpegTs => "video/mp2t",
        }
    }

    pub fn inspect(self, file: File) -> io::Result<Structure> {
        let file_bytes = file.metadata()?.len();
        let mut walk = Walk { reader: BufReader::new(file), remaining: file_bytes };
        let mut structure = Structure { lacks_seek_table: self != Self::Mp4, ..Structure::default() };
        let outcome = match self {
            Self::Mp4 => walk.boxes(&mut structure),
            Self::Matroska => walk.elements(&mut structure),
            Self::Avi => walk.riff_chunks(),
            // Packets are 188 bytes, with 4 more from camcorders or 16 more from tuners.
            Self::MpegTs if [188, 192, 204].iter().any(|packet| file_bytes % packet == 0) => Ok(()),
            Self::MpegTs => Err(io::ErrorKind::UnexpectedEof.into()),
        };
        match outcome {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Ok(Structure { is_cut_short: true, ..structure })
            }
            outcome => outcome.map(|()| structure),
        }
    }
}

/// Whether the file is a HEIC or AVIF photo, which share MP4's outer structure.
pub fn is_heif(head: &[u8]) -> bool {
    const BRANDS: [&[u8]; 8] = [b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1", b"avif"];
    head.get(4..8) == Some(b"ftyp") && head.get(8..12).is_some_and(|brand| BRANDS.contains(&brand))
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
        while self.remaining > 0 {
            let Some(id) = self.ebml_number()? else { break };
            structure.lacks_seek_table &= id != CUES;
            match self.ebml_number()? {
                Some(body_bytes) if id != SEGMENT || body_bytes > self.remaining => self.skip(body_bytes)?,
                // The segment, and a live recording's clusters of unknown size, are entered.
                _ => {}
            }
        }
        Ok(())
    }
}
