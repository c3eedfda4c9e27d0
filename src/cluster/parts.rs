//! A NATS message holds a megabyte by default, so longer ones go in parts. Each part starts with
//! its message's random number, its own place and the number of parts, as big-endian `u32`.

use bytes::{Buf, BufMut, Bytes};

/// Room for a part's own header.
const HEADER_BYTES: usize = 12;

pub fn split(whole: &[u8], max_payload_bytes: usize) -> impl Iterator<Item = Bytes> {
    let chunks = whole.chunks(max_payload_bytes.saturating_sub(HEADER_BYTES).max(1));
    let (message, count) = (fastrand::u32(..), chunks.len() as u32);
    (0..).zip(chunks).map(move |(place, chunk)| {
        let mut part = Vec::with_capacity(HEADER_BYTES + chunk.len());
        part.put_u32(message);
        part.put_u32(place);
        part.put_u32(count);
        part.extend_from_slice(chunk);
        part.into()
    })
}

/// Joins one sender's parts. A message that lost a part is lost whole.
#[derive(Default)]
pub struct Joiner {
    message: u32,
    bytes: Vec<u8>,
    next_place: u32,
}

impl Joiner {
    pub fn push(&mut self, mut part: &[u8]) -> Option<Vec<u8>> {
        let (message, place, count) = (part.try_get_u32().ok()?, part.try_get_u32().ok()?, part.try_get_u32().ok()?);
        if (message, place) != (self.message, self.next_place) {
            *self = Self { message, ..Self::default() };
        }
        if place == self.next_place {
            self.bytes.extend_from_slice(part);
            self.next_place += 1;
        }
        (self.next_place == count).then(|| std::mem::take(self).bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_that_lost_a_part_is_dropped_and_the_next_is_whole() {
        let (first, second): (Vec<u8>, Vec<u8>) = ((0..50).collect(), (100..130).collect());
        for lost in 0..5 {
            let damaged = split(&first, 22).enumerate().filter(|(place, _)| *place != lost).map(|(_, part)| part);
            let mut joiner = Joiner::default();
            let joined: Vec<_> = damaged.chain(split(&second, 22)).filter_map(|part| joiner.push(&part)).collect();
            assert_eq!(joined, std::slice::from_ref(&second));
        }
        let mut joiner = Joiner::default();
        assert!(split(&first, 22).take(2).chain(split(&first, 22).skip(2)).all(|part| joiner.push(&part).is_none()));
    }
}
