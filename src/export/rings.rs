//! Masks as single rings, for formats that have no holes, or only one polygon for an object.

use crate::mask::{Runs, polygons};
use crate::protocol::Polygon;

pub type Ring = Vec<[u32; 2]>;

const TOLERANCE_PIXELS: f32 = 0.75;
/// Short bridges look best, but looking for them in a speckled mask would take quadratic time.
const MAX_SEARCHED_CORNERS: usize = 4096;

/// One ring for each piece of the mask, with its holes bridged in.
pub fn of_pieces(mask: &Runs) -> Vec<Ring> {
    let ring = |flat: &Vec<u32>| flat.as_chunks().0.to_vec();
    polygons(mask, TOLERANCE_PIXELS)
        .iter()
        .map(|Polygon { outer, holes }| holes.iter().map(ring).fold(ring(outer), bridge))
        .collect()
}

/// Joins two rings by going from one to the other and back along the same line, which encloses nothing.
pub fn bridge(mut first: Ring, second: Ring) -> Ring {
    let distance =
        |a: [u32; 2], b: [u32; 2]| u64::from(a[0].abs_diff(b[0])).pow(2) + u64::from(a[1].abs_diff(b[1])).pow(2);
    let nearest =
        |ring: &Ring, to: [u32; 2]| (0..ring.len()).min_by_key(|place| distance(ring[*place], to)).unwrap_or(0);
    let (entry, exit) = if first.len() > MAX_SEARCHED_CORNERS {
        (0, first.len() - 1)
    } else {
        let entry = nearest(&second, first[nearest(&first, second[0])]);
        (entry, nearest(&first, second[entry]))
    };
    let detour = [&first[exit..=exit], &second[entry..], &second[..=entry]].concat();
    first.splice(exit..exit, detour);
    first
}
