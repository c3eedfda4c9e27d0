//! A mask's outline as polygons, traced along pixel edges and then simplified.
//!
//! Each run gives two edges one pixel long: its top, followed rightwards, and its bottom, followed
//! leftwards. On the line between two columns, edges pair off in order of row, and each pair is
//! joined by a vertical side. Pixels that touch only at a corner stay apart.

use super::Runs;
use crate::protocol::Polygon;

type Corner = [u32; 2];

pub fn polygons(runs: &Runs, tolerance_pixels: f32) -> Vec<Polygon> {
    let (next, columns) = link_edges(runs);
    let mut polygons: Vec<Polygon> = Vec::new();
    let mut owners = vec![None; next.len()];
    for first in 0..next.len() {
        if owners[first].is_some() {
            continue;
        }
        // A ring is met at its top left. If that is the bottom of a run, the ring is a hole, and
        // belongs to whatever the top of that run does.
        let hole_of = (first % 2 == 1).then(|| owners[first - 1]).flatten();
        let (mut ring, mut edge) = (Vec::<Corner>::new(), first);
        while owners[edge].is_none() {
            owners[edge] = hole_of.or(Some(polygons.len()));
            let (x, y) = (columns[edge], runs.edges[edge]);
            let [from, to] = if edge % 2 == 0 { [[x, y], [x + 1, y]] } else { [[x + 1, y], [x, y]] };
            if ring.last() == Some(&from) {
                ring.pop();
            } else {
                ring.push(from);
            }
            ring.push(to);
            edge = next[edge];
        }
        if ring.first() == ring.last() {
            ring.pop();
        }
        let ring = simplify(&ring, tolerance_pixels).into_flattened();
        match hole_of {
            Some(owner) => polygons[owner].holes.push(ring),
            None => polygons.push(Polygon { outer: ring, holes: Vec::new() }),
        }
    }
    polygons
}

/// For each edge, the one that follows it, and its column.
fn link_edges(runs: &Runs) -> (Vec<usize>, Vec<u32>) {
    let (mut next, mut columns) = (vec![0; runs.edges.len()], vec![0; runs.edges.len()]);
    let starts = &runs.column_starts;
    let mut meeting = Vec::new();
    for line in 0..starts.len() {
        let (left_start, right_start, right_end) =
            (starts[line.saturating_sub(1)], starts[line], starts[(line + 1).min(starts.len() - 1)]);
        columns[right_start..right_end].fill(line as u32);
        meeting.clear();
        meeting.extend(left_start..right_end);
        // At one row, bottoms come before tops, which keeps diagonal neighbours apart.
        meeting.sort_by_key(|edge| (runs.edges[*edge], edge % 2 == 0));
        for pair in meeting.chunks_exact(2) {
            let first_arrives = (pair[0] < right_start) == (pair[0] % 2 == 0);
            let (from, to) = if first_arrives { (pair[0], pair[1]) } else { (pair[1], pair[0]) };
            next[from] = to;
        }
    }
    (next, columns)
}

/// Douglas-Peucker on a closed ring. One too small to survive it is kept as it is.
fn simplify(ring: &[Corner], tolerance_pixels: f32) -> Vec<Corner> {
    let point = |index: usize| ring[index % ring.len()].map(f64::from);
    let mut is_kept = vec![false; ring.len()];
    is_kept[0] = true;
    let mut spans = vec![(0, ring.len())];
    while let Some((start, end)) = spans.pop() {
        let distances = (start + 1..end).map(|index| (index, squared_distance(point(index), point(start), point(end))));
        if let Some((furthest, distance)) = distances.max_by(|a, b| a.1.total_cmp(&b.1))
            && distance > f64::from(tolerance_pixels).powi(2)
        {
            is_kept[furthest] = true;
            spans.extend([(start, furthest), (furthest, end)]);
        }
    }
    let kept: Vec<Corner> =
        ring.iter().zip(is_kept).filter_map(|(corner, is_kept)| is_kept.then_some(*corner)).collect();
    match kept.len() {
        3.. => kept,
        _ if tolerance_pixels > 0.5 => simplify(ring, tolerance_pixels.min(ring_extent(ring)) / 2.0),
        _ => ring.to_vec(),
    }
}

fn ring_extent(ring: &[Corner]) -> f32 {
    ring.iter().map(|corner| corner[0].abs_diff(ring[0][0]) + corner[1].abs_diff(ring[0][1])).max().unwrap_or(0) as f32
}

/// From a point to the segment between `start` and `end`.
fn squared_distance(point: [f64; 2], start: [f64; 2], end: [f64; 2]) -> f64 {
    let (along, to_point) = ([end[0] - start[0], end[1] - start[1]], [point[0] - start[0], point[1] - start[1]]);
    let share = ((to_point[0] * along[0] + to_point[1] * along[1]) / (along[0].powi(2) + along[1].powi(2)).max(1.0))
        .clamp(0.0, 1.0);
    (to_point[0] - share * along[0]).powi(2) + (to_point[1] - share * along[1]).powi(2)
}
