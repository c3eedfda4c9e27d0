//! Takes specks and pinholes out of a model's mask, before it is scaled to the picture.
//!
//! Size alone does not tell a speck from a hand seen beyond a railing. The model is sure of a real
//! piece or hole somewhere inside it, and barely leans either way over a speck.

use crate::models::sam2::Point;

/// About 95%.
const SURE_LOGIT: f32 = 3.0;
/// A region of fewer cells is noise, however sure.
const MIN_CELLS: usize = 6;
/// A region of this share of the largest piece stays, however unsure.
const LARGE_SHARE: f32 = 0.1;

/// `logits` is a square, column by column. A piece or hole that a point was put on always stays.
pub fn remove_specks(logits: &mut [f32], side: usize, points: &[Point]) {
    let cell_of = |point: &Point| {
        let [column, row] = point.at.map(|fraction| ((fraction * side as f32) as usize).min(side - 1));
        column * side + row
    };
    let mut largest_piece = 0;
    for is_object in [true, false] {
        let regions = regions(logits, side, is_object);
        let largest = regions.iter().map(Vec::len).max().unwrap_or(0);
        largest_piece = if is_object { largest } else { largest_piece };
        for region in regions {
            let is_sure = region.len() >= MIN_CELLS && region.iter().any(|cell| logits[*cell].abs() >= SURE_LOGIT);
            let is_large = region.len() > 1 && region.len() as f32 >= LARGE_SHARE * largest_piece as f32;
            let is_marked =
                || points.iter().any(|point| point.is_object == is_object && region.contains(&cell_of(point)));
            if !(is_sure || is_large || (is_object && region.len() == largest) || is_marked()) {
                // Sure enough that no sliver is left between this cell and a neighbour when they are blended.
                region.into_iter().for_each(|cell| logits[cell] = if is_object { -SURE_LOGIT } else { SURE_LOGIT });
            }
        }
    }
}

/// The cells of each connected piece, or of each part of the background.
fn regions(logits: &[f32], side: usize, is_object: bool) -> Vec<Vec<usize>> {
    let mut is_open: Vec<bool> = logits.iter().map(|logit| (*logit > 0.0) == is_object).collect();
    let mut regions = Vec::new();
    for start in 0..logits.len() {
        if !std::mem::take(&mut is_open[start]) {
            continue;
        }
        let (mut region, mut visited) = (vec![start], 0);
        while let Some(&cell) = region.get(visited) {
            let row = cell % side;
            let neighbours = [
                (row > 0, cell.wrapping_sub(1)),
                (row + 1 < side, cell + 1),
                (cell >= side, cell.wrapping_sub(side)),
                (cell + side < logits.len(), cell + side),
            ];
            for (exists, neighbour) in neighbours {
                if exists && std::mem::take(&mut is_open[neighbour]) {
                    region.push(neighbour);
                }
            }
            visited += 1;
        }
        regions.push(region);
    }
    regions
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mask::{Runs, polygons};

    #[test]
    fn sure_pieces_and_holes_stay_and_doubtful_ones_go_unless_they_were_clicked() {
        const SIDE: usize = 64;
        let mut logits = vec![-8.0; SIDE * SIDE];
        // Left, top, side and logit: the object, a real hole, a real piece, then a pinhole and three specks.
        for (left, top, side, logit) in [
            (8, 8, 30, 9.0),
            (12, 12, 3, -6.0),
            (44, 8, 3, 6.0),
            (25, 25, 4, -1.0),
            (50, 50, 5, 1.5),
            (60, 2, 1, 7.0),
            (2, 56, 2, 0.5),
        ] {
            (left..left + side).for_each(|x| logits[x * SIDE + top..][..side].fill(logit));
        }
        let shape = |points: &[Point]| {
            let mut logits = logits.clone();
            remove_specks(&mut logits, SIDE, points);
            let runs = Runs::from_logits(&logits, SIDE, (640, 640));
            (
                Vec::from_iter(polygons(&runs, 1.0).iter().map(|piece| piece.holes.len())),
                runs.bounds().map(|edge| (edge + 5) / 10),
            )
        };
        assert_eq!(shape(&[]), (vec![1, 0], [8, 8, 47, 38]));
        let clicks = [Point { at: [0.82, 0.82], is_object: true }, Point { at: [0.42, 0.42], is_object: false }];
        assert_eq!(shape(&clicks).0, [2, 0, 0]);
    }
}
