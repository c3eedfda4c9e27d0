//! Finds a file's zeroed disk blocks, for demuxers that step over them without a word.

use std::io::{self, Read};
use std::ops::Range;

const SECTOR_BYTES: usize = 512;
/// A run of 4 KiB holds this many whole sectors, wherever it starts. Padding is shorter.
const MIN_SECTORS: i64 = 7;

/// The runs of zeros that have data after them, as places in the file, in order.
pub fn find(file: impl Read) -> io::Result<Vec<Range<i64>>> {
    let (mut file, mut sector) = (io::BufReader::with_capacity(1 << 20, file), [0; SECTOR_BYTES]);
    let (mut runs, mut start, mut position) = (Vec::new(), 0, 0);
    loop {
        match file.read_exact(&mut sector) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(runs),
            outcome => outcome?,
        }
        let end = position + SECTOR_BYTES as i64;
        if sector != [0; SECTOR_BYTES] {
            runs.extend((position - start >= MIN_SECTORS * SECTOR_BYTES as i64).then_some(start..position));
            start = end;
        }
        position = end;
    }
}
