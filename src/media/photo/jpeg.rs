//! What a JPEG's decoder does not say: whether the picture is whole, and whether more follow it.

use std::io::{self, BufRead, Read};

const START_OF_IMAGE: u8 = 0xd8;
const END_OF_IMAGE: u8 = 0xd9;
/// Cameras put padding, or a part's HTTP headers, between their frames.
const MAX_BYTES_BETWEEN_FRAMES: u64 = 64 << 10;
const MAX_PICTURES_IN_A_PHOTO: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Photo,
    CutShort,
    /// Motion JPEG: pictures of one size, one after another.
    Video,
}

#[derive(Default)]
struct Headers {
    /// The height and width, as stored.
    size: Option<[u8; 4]>,
    /// Phones append previews, gain maps and depth maps to a photo, and announce them in its metadata.
    announces_more: bool,
}

pub fn inspect(mut file: impl BufRead) -> io::Result<Content> {
    let Some(first) = until_end(read_picture(&mut file))? else { return Ok(Content::CutShort) };
    // Cameras' frames can have metadata too, but a photo has few extra pictures of its own size.
    for _ in 0..if first.announces_more { MAX_PICTURES_IN_A_PHOTO } else { 1 } {
        let mut between = file.by_ref().take(MAX_BYTES_BETWEEN_FRAMES);
        let has_next = until_end(next_marker(&mut between))? == Some(START_OF_IMAGE);
        if !has_next || until_end(read_picture(&mut file))?.is_none_or(|next| next.size != first.size) {
            return Ok(Content::Photo);
        }
    }
    Ok(Content::Video)
}

fn until_end<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Reads up to the picture's end marker.
fn read_picture(file: &mut impl BufRead) -> io::Result<Headers> {
    let (mut headers, mut segment) = (Headers::default(), Vec::new());
    loop {
        let marker = match next_marker(file)? {
            END_OF_IMAGE => return Ok(headers),
            START_OF_IMAGE => continue,
            marker => marker,
        };
        let mut length = [0; 2];
        file.read_exact(&mut length)?;
        segment.resize(usize::from(u16::from_be_bytes(length)).saturating_sub(2), 0);
        file.read_exact(&mut segment)?;
        match marker {
            0xc0..=0xc3 => headers.size = segment.get(1..).and_then(|rest| rest.first_chunk().copied()),
            0xe1 | 0xe2 => {
                headers.announces_more |= segment.starts_with(b"MPF") || segment.starts_with(b"http://ns.adobe.com/")
            }
            _ => {}
        }
    }
}

/// Steps over coded data, with its escaped bytes and restart markers.
fn next_marker(file: &mut impl BufRead) -> io::Result<u8> {
    loop {
        file.skip_until(0xff)?;
        let mut marker = [0xff];
        while marker == [0xff] {
            file.read_exact(&mut marker)?;
        }
        if !matches!(marker, [0 | 1 | 0xd0..=0xd7]) {
            return Ok(marker[0]);
        }
    }
}
