//! Causal attention with rotary positions, over keys and values that are kept between steps.
//!
//! They are kept in blocks that copies share until written, so conversations with a common start
//! hold it once, and branching one costs a block.

use std::sync::Arc;

use candle_core::{Result, Tensor, bail};
use rten_gemm::GemmInputB;

use super::buffer::{Output, Scratch, Table, View};
use super::matrix::multiply_floats;
use super::pool;
use super::simd::turn_rows;
use super::softmax::{self, Mass};

const BLOCK_TOKENS: usize = 64;
const TILE_TOKENS: usize = 32;
const MASKED_SCORE: f32 = -1e30;

/// One layer's keys and values for one sequence.
#[derive(Clone, Default)]
pub struct KvCache {
    /// For each key head: keys as `[head_width, BLOCK_TOKENS]`, then values as `[BLOCK_TOKENS, head_width]`.
    blocks: Vec<Arc<Vec<f32>>>,
    tokens: usize,
}

impl KvCache {
    pub fn tokens(&self) -> usize {
        self.tokens
    }

    pub fn truncate(&mut self, tokens: usize) {
        self.tokens = self.tokens.min(tokens);
        self.blocks.truncate(self.tokens.div_ceil(BLOCK_TOKENS));
    }

    pub fn size_bytes(&self) -> usize {
        self.blocks.iter().map(|block| size_of_val(&block[..])).sum()
    }
}

/// Rows hold the query heads, the key heads and then the value heads. Query heads share key heads in groups.
pub struct CausalAttention {
    query_heads: usize,
    key_heads: usize,
    head_width: usize,
    /// For each position, the cosines and then the sines of its angles.
    rotations: Vec<f32>,
}

impl CausalAttention {
    pub fn new(query_heads: usize, key_heads: usize, head_width: usize, theta: f32, max_tokens: usize) -> Self {
        let frequencies: Vec<f32> =
            (0..head_width / 2).map(|pair| theta.powf((2 * pair) as f32 / head_width as f32).recip()).collect();
        let rotations = (0..max_tokens).flat_map(|position| {
            let angles = frequencies.iter().map(move |frequency| position as f32 * frequency);
            angles.clone().map(f32::cos).chain(angles.map(f32::sin))
        });
        Self { query_heads, key_heads, head_width, rotations: rotations.collect() }
    }

    /// `rows` holds each sequence's new tokens in turn; `sequences` has their caches and counts.
    pub fn forward(&self, rows: &Tensor, sequences: &mut [(&mut KvCache, usize)]) -> Result<Tensor> {
        let rows = View::of(rows)?;
        let rows = rows.table()?;
        let fits =
            |(cache, count): &(&mut KvCache, usize)| (cache.tokens + count) * self.head_width <= self.rotations.len();
        if rows.rows != sequences.iter().map(|(_, count)| count).sum::<usize>() || !sequences.iter().all(fits) {
            bail!("the tokens do not fit their sequences");
        }
        // Each is a sequence, a row, that row's position, and a count.
        let (mut tiles, mut first_row) = (Vec::new(), 0);
        for (sequence, (cache, count)) in sequences.iter_mut().enumerate() {
            tiles.extend(
                (0..*count)
                    .step_by(TILE_TOKENS)
                    .map(|done| (sequence, first_row + done, cache.tokens + done, TILE_TOKENS.min(*count - done))),
            );
            (first_row..first_row + *count).for_each(|row| self.append(cache, rows.row(row)));
            first_row += *count;
        }
        let group_width = self.query_heads / self.key_heads * self.head_width;
        let output = Output::new(rows.rows, self.query_heads * self.head_width);
        pool::for_each_tile(tiles.len() * self.key_heads, |index| {
            let ((sequence, first_row, position, count), head) =
                (tiles[index / self.key_heads], index % self.key_heads);
            let mut queries = rows.columns(head * group_width, group_width).gather(first_row..first_row + count);
            for (position, group) in (position..).zip(queries.chunks_exact_mut(group_width)) {
                self.rotate(group, position);
            }
            let attended = self.attend(Table::new(&queries, self.head_width), sequences[sequence].0, head, position);
            for (row, group) in (first_row..).zip(attended.chunks_exact(group_width)) {
                // SAFETY: each tile has its own rows of its own group of heads.
                unsafe { output.write((row * self.key_heads + head) * group_width, group) };
            }
        })?;
        // SAFETY: the tiles cover every row and head, and all have run.
        unsafe { output.finish() }
    }

    fn rotate(&self, heads: &mut [f32], position: usize) {
        turn_rows(
            heads,
            Table::repeating(
                &self.rotations[position * self.head_width..][..self.head_width],
                heads.len() / self.head_width,
            ),
        );
    }

    fn append(&self, cache: &mut KvCache, row: &[f32]) {
        let (width, place) = (self.head_width, cache.tokens % BLOCK_TOKENS);
        if place == 0 {
            cache.blocks.push(Arc::new(vec![0.0; self.key_heads * 2 * width * BLOCK_TOKENS]));
        }
        let block = Arc::make_mut(&mut cache.blocks[cache.tokens / BLOCK_TOKENS]);
        let mut key = Scratch::new(width);
        for (head, stored) in block.chunks_exact_mut(2 * width * BLOCK_TOKENS).enumerate() {
            let (keys, values) = stored.split_at_mut(width * BLOCK_TOKENS);
            key.copy_from_slice(&row[(self.query_heads + head) * width..][..width]);
            self.rotate(&mut key, cache.tokens);
            keys[place..].iter_mut().step_by(BLOCK_TOKENS).zip(key.iter()).for_each(|(stored, key)| *stored = *key);
            values[place * width..][..width]
                .copy_from_slice(&row[(self.query_heads + self.key_heads + head) * width..][..width]);
        }
        cache.tokens += 1;
    }

    /// One group of heads, for tokens from `position` on.
    fn attend(&self, queries: Table, cache: &KvCache, head: usize, position: usize) -> Scratch<f32> {
        let (width, group) = (self.head_width, self.query_heads / self.key_heads);
        let (mut masses, mut block_masses) = (vec![Mass::NONE; queries.rows], vec![Mass::NONE; queries.rows]);
        let (mut sums, mut block_sums) = (Scratch::new(queries.rows * width), Scratch::new(queries.rows * width));
        let mut weights = Scratch::new(queries.rows * BLOCK_TOKENS);
        sums.fill(0.0);
        for (first, block) in (0..position + queries.rows / group).step_by(BLOCK_TOKENS).zip(&cache.blocks) {
            let (keys, values) =
                block[head * 2 * width * BLOCK_TOKENS..][..2 * width * BLOCK_TOKENS].split_at(width * BLOCK_TOKENS);
            multiply_floats(
                queries.matrix(),
                GemmInputB::Unpacked(Table::new(keys, BLOCK_TOKENS).matrix()),
                &mut weights,
            );
            for (row, scores) in weights.chunks_exact_mut(BLOCK_TOKENS).enumerate() {
                scores[(position + row / group + 1).saturating_sub(first).min(BLOCK_TOKENS)..].fill(MASKED_SCORE);
            }
            softmax::exponentiate(&mut weights, (width as f32).sqrt().recip(), &mut block_masses);
            multiply_floats(
                Table::new(&weights, BLOCK_TOKENS).matrix(),
                GemmInputB::Unpacked(Table::new(values, width).matrix()),
                &mut block_sums,
            );
            softmax::accumulate(&mut sums, &mut masses, &block_sums, &block_masses);
        }
        softmax::divide_by_mass(&mut sums, &masses);
        sums
    }
}
