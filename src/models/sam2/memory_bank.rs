//! What is remembered of one object: the frame that it was prompted on, and the last few since.
//! Its size does not grow with the video.

use std::collections::VecDeque;

use candle_core::{DType, Result, Tensor};
use serde::{Deserialize, Serialize};

use super::config::Config;
use crate::nn::{Linear, Weights, device};

const TEMPERATURE: f32 = 10_000.0;

#[derive(Serialize, Deserialize)]
pub struct Memory {
    /// The bits of bfloat16 values, the precision that the model was trained to read back.
    features: Vec<u16>,
    /// A summary of the object as a whole.
    pointer: Vec<f32>,
}

impl Memory {
    pub(super) fn new(features: &Tensor, pointer: Vec<f32>) -> Result<Self> {
        let rounded = features.flatten_all()?.to_dtype(DType::BF16)?.to_dtype(DType::F32)?.to_vec1::<f32>()?;
        Ok(Self { features: rounded.into_iter().map(|value| (value.to_bits() >> 16) as u16).collect(), pointer })
    }
}

/// This is part of a job's checkpoint, so a change to it needs a store migration.
#[derive(Serialize, Deserialize)]
pub struct MemoryBank {
    anchor: Memory,
    /// Newest first. The older ones keep only their pointers.
    recent: VecDeque<Memory>,
    frames_since_anchor: usize,
}

impl MemoryBank {
    pub fn new(anchor: Memory) -> Self {
        Self { anchor, recent: VecDeque::new(), frames_since_anchor: 0 }
    }
}

/// Lays a bank out as tokens, each marked with how long ago it was made.
pub struct Recall {
    /// By age less one. The last is the anchor's.
    ages: Vec<Vec<f32>>,
    pointer_age: Linear,
    max_pointers: usize,
}

pub struct Tokens {
    pub memories: Tensor,
    pub placed: Tensor,
    /// How many whole frames come before the pointers.
    pub frames: usize,
}

impl Recall {
    pub fn load(root: &Weights, config: &Config) -> Result<Self> {
        let narrow = config.memory_encoder_output_channels;
        Ok(Self {
            ages: root
                .tensor("memory_temporal_positional_encoding", &[config.num_maskmem, 1, 1, narrow])?
                .flatten_from(1)?
                .to_vec2()?,
            pointer_age: root.float().linear(
                "temporal_positional_encoding_projection_layer",
                config.mask_decoder_config.hidden_size,
                narrow,
            )?,
            max_pointers: config.max_object_pointers_in_encoder,
        })
    }

    pub fn max_frames(&self) -> usize {
        self.ages.len()
    }

    pub fn max_pointers(&self) -> usize {
        self.max_pointers
    }

    pub fn add(&self, bank: &mut MemoryBank, memory: Memory) {
        bank.frames_since_anchor += 1;
        bank.recent.push_front(memory);
        bank.recent.truncate(self.max_pointers - 1);
        bank.recent.iter_mut().skip(self.ages.len() - 1).for_each(|older| older.features = Vec::new());
    }

    /// `positions` marks each token's place in its frame.
    pub fn tokens(&self, bank: &MemoryBank, positions: &[f32]) -> Result<Tokens> {
        let (narrow, anchor_age) = (self.ages[0].len(), &self.ages[self.ages.len() - 1]);
        let recent = bank.recent.iter().zip(&self.ages).take(self.ages.len() - 1);
        let (mut memories, mut placed) = (Vec::new(), Vec::new());
        let mut frames = 0;
        for (memory, age) in [(&bank.anchor, anchor_age)].into_iter().chain(recent) {
            memories.extend(memory.features.iter().map(|bits| f32::from_bits(u32::from(*bits) << 16)));
            for (token, position) in memories[placed.len()..].chunks_exact(narrow).zip(positions.chunks_exact(narrow)) {
                placed
                    .extend(token.iter().zip(position).zip(age).map(|((value, position), age)| value + position + age));
            }
            frames += 1;
        }

        let pointers: Vec<_> =
            [(bank.frames_since_anchor + 1, &bank.anchor)].into_iter().chain((1..).zip(&bank.recent)).collect();
        let half = bank.anchor.pointer.len() / 2;
        let waves = pointers.iter().flat_map(|(age, _)| {
            let angles = (0..half).map(move |channel| {
                *age as f32 / (self.max_pointers - 1) as f32 / TEMPERATURE.powf((channel & !1) as f32 / half as f32)
            });
            angles.clone().map(f32::sin).chain(angles.map(f32::cos))
        });
        let ages = self
            .pointer_age
            .forward(&Tensor::from_iter(waves, device())?.reshape((pointers.len(), ()))?)?
            .to_vec2::<f32>()?;
        for ((_, memory), age) in pointers.iter().zip(&ages) {
            memories.extend(&memory.pointer);
            placed.extend(memory.pointer.iter().zip(age.iter().cycle()).map(|(value, age)| value + age));
        }
        let as_rows = |values| Tensor::from_vec(values, ((), narrow), device());
        Ok(Tokens { memories: as_rows(memories)?, placed: as_rows(placed)?, frames })
    }
}
