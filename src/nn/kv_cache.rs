//! Causal attention with rotary positions, over keys and values that are kept between steps.
//!
//! They are kept in blocks that copies share until written, so conversations with a common start
//! hold it once, and branching one costs a block. In integer precisions, each whole span of blocks
//! is quantized for the tokens after it. What a token reads depends on its position alone, so cached
//! and fresh prompts agree.

use std::sync::Arc;

use candle_core::{Result, Tensor, bail};
use rten_gemm::GemmInputB;

use super::attending::{Attending, KeyBlock};
use super::buffer::{Output, Scratch, Table, View};
use super::matrix::multiply_floats;
use super::simd::turn_rows;
use super::{Precision, device, pool, softmax};

const BLOCK_TOKENS: usize = 64;
const SPAN_BLOCKS: usize = 4;
const SPAN_TOKENS: usize = SPAN_BLOCKS * BLOCK_TOKENS;
/// Only this many of the latest spans keep their blocks too, so that a branch can start inside them.
const BRANCHABLE_SPANS: usize = 2;
const TILE_TOKENS: usize = 32;
const MASKED_SCORE: f32 = -1e30;

/// One layer's keys and values for one sequence.
#[derive(Clone, Default)]
pub struct KvCache {
    /// For each key head: keys as `[head_width, BLOCK_TOKENS]`, then values as `[BLOCK_TOKENS, head_width]`.
    /// Those of older spans are empty.
    blocks: Vec<Arc<Vec<f32>>>,
    /// For each key head. The first block is in no span: the first token draws so much attention that
    /// its neighbours' weights would round to nothing.
    spans: Vec<Arc<[KeyBlock]>>,
    /// In place of the blocks on a GPU: `[key heads and then value heads, tokens or more, head_width]`.
    /// For CUDA's kernels it is `[tokens or more, keys and then values]`, and its only owner appends in place.
    whole: Option<Arc<Tensor>>,
    tokens: usize,
}

impl KvCache {
    pub fn tokens(&self) -> usize {
        self.tokens
    }

    /// A cut inside an older span moves back to that span's start.
    pub fn truncate(&mut self, tokens: usize) {
        self.tokens = self.tokens.min(tokens);
        if self.blocks.get(self.tokens / BLOCK_TOKENS).is_some_and(|block| block.is_empty()) {
            self.tokens = BLOCK_TOKENS + spans_before(self.tokens) * SPAN_TOKENS;
        }
        self.blocks.truncate(self.tokens.div_ceil(BLOCK_TOKENS));
        self.spans.truncate(spans_before(self.tokens));
    }

    pub fn size_bytes(&self) -> usize {
        let whole_bytes = self.whole.as_ref().map_or(0, |whole| whole.elem_count() * whole.dtype().size_in_bytes());
        let span_bytes = self.blocks.first().map_or(0, |block| block.len()) * SPAN_BLOCKS;
        whole_bytes
            + span_bytes * self.spans.len()
            + self.blocks.iter().map(|block| size_of_val(&block[..])).sum::<usize>()
    }

    /// Adds `count` tokens, and returns all of the keys and values, with the new rows still to be filled.
    #[cfg(feature = "cuda")]
    fn extend_whole(&mut self, count: usize, key_width: usize) -> Result<[Tensor; 2]> {
        let total = self.tokens + count;
        let whole = match &self.whole {
            Some(whole) if Arc::strong_count(whole) == 1 && whole.dim(0)? >= total => whole.clone(),
            earlier => {
                let shape = (total.next_multiple_of(SPAN_TOKENS), 2 * key_width);
                let grown = Tensor::zeros(shape, candle_core::DType::F16, device())?;
                if let Some(earlier) = earlier.as_ref().filter(|_| self.tokens > 0) {
                    grown.slice_set(&earlier.narrow(0, 0, self.tokens)?, 0, 0)?;
                }
                Arc::new(grown)
            }
        };
        let rows = whole.narrow(0, 0, total)?;
        (self.whole, self.tokens) = (Some(whole), total);
        Ok([rows.narrow(1, 0, key_width)?, rows.narrow(1, key_width, key_width)?])
    }

    fn free_older_blocks(&mut self) {
        let older = &mut self.blocks[1..][..self.spans.len().saturating_sub(BRANCHABLE_SPANS) * SPAN_BLOCKS];
        older.iter_mut().rev().take_while(|block| !block.is_empty()).for_each(|block| *block = Arc::default());
    }
}

/// How many whole spans lie before `position`.
fn spans_before(position: usize) -> usize {
    position.saturating_sub(BLOCK_TOKENS) / SPAN_TOKENS
}

/// Rows hold the query heads, the key heads and then the value heads. Query heads share key heads in groups.
pub struct CausalAttention {
    query_heads: usize,
    key_heads: usize,
    head_width: usize,
    precision: Precision,
    /// For each position, the cosines and then the sines of its angles.
    rotations: Vec<f32>,
    /// The same cosines and sines, on the device.
    waves: [Tensor; 2],
}

impl CausalAttention {
    pub fn new(
        query_heads: usize,
        key_heads: usize,
        head_width: usize,
        theta: f32,
        max_tokens: usize,
        precision: Precision,
    ) -> Result<Self> {
        let frequencies: Vec<f32> =
            (0..head_width / 2).map(|pair| theta.powf((2 * pair) as f32 / head_width as f32).recip()).collect();
        let rotations = (0..max_tokens).flat_map(|position| {
            let angles = frequencies.iter().map(move |frequency| position as f32 * frequency);
            angles.clone().map(f32::cos).chain(angles.map(f32::sin))
        });
        let rotations: Vec<f32> = rotations.collect();
        let waves =
            Tensor::from_slice(&rotations, (max_tokens, 2, head_width / 2), device())?.transpose(0, 1)?.contiguous()?;
        Ok(Self { query_heads, key_heads, head_width, precision, rotations, waves: [waves.get(0)?, waves.get(1)?] })
    }

    /// `rows` holds each sequence's new tokens in turn; `sequences` has their caches and counts.
    pub fn forward(&self, rows: &Tensor, sequences: &mut [(&mut KvCache, usize)]) -> Result<Tensor> {
        let fits =
            |(cache, count): &(&mut KvCache, usize)| (cache.tokens + count) * self.head_width <= self.rotations.len();
        let tokens: usize = sequences.iter().map(|(_, count)| count).sum();
        let row_width = (self.query_heads + 2 * self.key_heads) * self.head_width;
        if rows.dims() != [tokens, row_width] || !sequences.iter().all(fits) {
            bail!("the tokens do not fit their sequences");
        }
        #[cfg(feature = "cuda")]
        if self.precision == Precision::Half
            && self.query_heads.is_multiple_of(self.key_heads)
            && super::cuda::fits_heads(self.head_width, self.head_width)
            && super::cuda::serves(rows)
        {
            let mut caches = Vec::new();
            for (cache, count) in sequences.iter_mut() {
                caches.push((cache.extend_whole(*count, self.key_heads * self.head_width)?, *count));
            }
            return super::cuda::attend_causally(self.query_heads, rows, &self.waves, &caches);
        }
        if rows.device().is_cpu() { self.forward_fused(rows, sequences) } else { self.forward_plain(rows, sequences) }
    }

    pub(super) fn forward_plain(&self, rows: &Tensor, sequences: &mut [(&mut KvCache, usize)]) -> Result<Tensor> {
        let Self { query_heads, key_heads, head_width, .. } = *self;
        let (mut first_row, mut outputs) = (0, Vec::new());
        for (cache, count) in sequences.iter_mut().map(|(cache, count)| (cache, *count)) {
            let (past, total) = (cache.tokens, cache.tokens + count);
            let heads =
                rows.narrow(0, first_row, count)?.reshape((count, (), head_width))?.transpose(0, 1)?.contiguous()?;
            let [cosines, sines] = self.waves.each_ref().map(|wave| wave.narrow(0, past, count));
            let turned = candle_nn::rotary_emb::rope(
                &heads.narrow(0, 0, query_heads + key_heads)?.unsqueeze(0)?,
                &cosines?,
                &sines?,
            )?
            .squeeze(0)?;
            let mut whole = Tensor::cat(
                &[turned.narrow(0, query_heads, key_heads)?, heads.narrow(0, query_heads + key_heads, key_heads)?],
                0,
            )?;
            if let Some(earlier) = cache.whole.as_ref().filter(|_| past > 0) {
                whole = Tensor::cat(&[earlier.narrow(1, 0, past)?.contiguous()?, whole], 1)?;
            }
            let queries = (turned.narrow(0, 0, query_heads)? / (head_width as f64).sqrt())?.reshape((
                key_heads,
                (),
                head_width,
            ))?;
            let mut scores = queries.matmul(&whole.narrow(0, 0, key_heads)?.t()?)?;
            if count > 1 {
                let mask = (past..total)
                    .flat_map(|query| (0..total).map(move |key| if key > query { MASKED_SCORE } else { 0.0 }));
                let mask = Tensor::from_iter(mask, rows.device())?.reshape((count, total))?;
                scores = scores.reshape((query_heads, count, total))?.broadcast_add(&mask)?.reshape(scores.shape())?;
            }
            let attended = softmax::plain(&scores, 2)?.matmul(&whole.narrow(0, key_heads, key_heads)?)?;
            outputs.push(attended.reshape((query_heads, count, head_width))?.transpose(0, 1)?.flatten_from(1)?);
            (cache.whole, cache.tokens, first_row) = (Some(Arc::new(whole)), total, first_row + count);
        }
        Tensor::cat(&outputs, 0)
    }

    fn forward_fused(&self, rows: &Tensor, sequences: &mut [(&mut KvCache, usize)]) -> Result<Tensor> {
        let rows = View::of(rows)?;
        let rows = rows.table()?;
        // Each is a sequence, a row, that row's position, and a count.
        let (mut tiles, mut first_row) = (Vec::new(), 0);
        for (sequence, (cache, count)) in sequences.iter_mut().enumerate() {
            let end_row = first_row + *count;
            while first_row < end_row {
                let span_end = BLOCK_TOKENS + (spans_before(cache.tokens) + 1) * SPAN_TOKENS;
                let tile_tokens = TILE_TOKENS.min(end_row - first_row).min(span_end - cache.tokens);
                tiles.push((sequence, first_row, cache.tokens, tile_tokens));
                (first_row..first_row + tile_tokens).for_each(|row| self.append(cache, rows.row(row)));
                first_row += tile_tokens;
            }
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
        sequences.iter_mut().for_each(|(cache, _)| cache.free_older_blocks());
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
        if self.precision.is_integer() && spans_before(cache.tokens) > cache.spans.len() {
            let blocks = &cache.blocks[cache.blocks.len() - SPAN_BLOCKS..];
            cache.spans.push((0..self.key_heads).map(|head| self.quantized(blocks, head)).collect());
        }
    }

    fn keys_and_values<'a>(&self, block: &'a [f32], head: usize) -> (Table<'a>, Table<'a>) {
        let half = self.head_width * BLOCK_TOKENS;
        let (keys, values) = block[2 * head * half..][..2 * half].split_at(half);
        (Table::new(keys, BLOCK_TOKENS), Table::new(values, self.head_width))
    }

    fn quantized(&self, blocks: &[Arc<Vec<f32>>], head: usize) -> KeyBlock {
        let half = self.head_width * BLOCK_TOKENS;
        let (mut all_keys, mut all_values) = (Scratch::new(blocks.len() * half), Scratch::new(blocks.len() * half));
        for (index, block) in blocks.iter().enumerate() {
            let (keys, values) = self.keys_and_values(block, head);
            keys.transpose_into(&mut all_keys[index * half..][..half]);
            all_values[index * half..][..half].copy_from_slice(values.flat(0, BLOCK_TOKENS));
        }
        let [keys, values] = [&all_keys, &all_values].map(|all| Table::new(all, self.head_width));
        KeyBlock::new(keys, values, self.precision)
    }

    /// One group of heads, for tokens from `position` on that have the same spans before them.
    fn attend(&self, queries: Table, cache: &KvCache, head: usize, position: usize) -> Scratch<f32> {
        let (group, mut attending) = (self.query_heads / self.key_heads, Attending::new(queries, self.head_width, 0));
        let spans = &cache.spans[..spans_before(position).min(cache.spans.len())];
        spans.iter().for_each(|span| attending.add(&span[head]));
        let mut scores = Scratch::new(queries.rows * BLOCK_TOKENS);
        let block_count = (position + queries.rows / group).div_ceil(BLOCK_TOKENS);
        for index in std::iter::once(0).chain(1 + spans.len() * SPAN_BLOCKS..block_count) {
            let (keys, values) = self.keys_and_values(&cache.blocks[index], head);
            multiply_floats(queries.matrix(), GemmInputB::Unpacked(keys.matrix()), &mut scores);
            for (row, scores) in scores.chunks_exact_mut(BLOCK_TOKENS).enumerate() {
                let seen_keys = (position + row / group + 1).saturating_sub(index * BLOCK_TOKENS);
                scores[seen_keys.min(BLOCK_TOKENS)..].fill(MASKED_SCORE);
            }
            attending.add_scores(&mut scores, |weights, sums| {
                multiply_floats(Table::new(weights, BLOCK_TOKENS).matrix(), GemmInputB::Unpacked(values.matrix()), sums)
            });
        }
        attending.finish()
    }
}
