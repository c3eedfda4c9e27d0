//! What is remembered of one object: the frame that it was prompted on, and the last few since.
//! Its size does not grow with the video.

use std::collections::VecDeque;
use std::sync::OnceLock;

use candle_core::{DType, Result, Tensor};
use serde::{Deserialize, Serialize};

use super::cached;
use super::config::Config;
use crate::nn::{Linear, Precision, Weights, device};

const TEMPERATURE: f32 = 10_000.0;

#[derive(Serialize, Deserialize)]
pub struct Memory {
    /// The bits of bfloat16 values, the precision that the model was trained to read back.
    features: Vec<u16>,
    /// A summary of the object as a whole.
    pointer: Vec<f32>,
    /// The features again, so that a GPU is not sent them for every frame.
    #[serde(skip)]
    on_device: OnceLock<Tensor>,
}

impl Memory {
    pub(super) fn new(features: &Tensor, pointer: Vec<f32>) -> Result<Self> {
        let rounded = features.to_dtype(DType::BF16)?.to_dtype(DType::F32)?;
        let bits = rounded.flatten_all()?.to_vec1::<f32>()?.into_iter().map(|value| (value.to_bits() >> 16) as u16);
        let on_device = if device().is_cpu() { OnceLock::new() } else { OnceLock::from(rounded) };
        Ok(Self { features: bits.collect(), pointer, on_device })
    }

    fn values(&self) -> impl Iterator<Item = f32> {
        self.features.iter().map(|bits| f32::from_bits(u32::from(*bits) << 16))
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
    precision: Precision,
}

/// What is added to the tokens of remembered frames.
pub enum Places {
    /// Each token's position in a frame.
    Host(Vec<f32>),
    /// That plus its frame's age, for the most frames that are remembered.
    Device(Tensor),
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
            precision: root.precision,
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
        for older in bank.recent.iter_mut().skip(self.ages.len() - 1) {
            (older.features, older.on_device) = (Vec::new(), OnceLock::new());
        }
    }

    /// `positions` marks each token's place in its frame.
    pub fn places(&self, positions: &Tensor) -> Result<Places> {
        if !self.precision.is_plain() {
            return Ok(Places::Host(positions.flatten_all()?.to_vec1()?));
        }
        let frames = self.frame_ages().map(|age| positions.broadcast_add(&Tensor::new(age, device())?));
        Ok(Places::Device(Tensor::cat(&frames.collect::<Result<Vec<_>>>()?, 0)?))
    }

    /// The anchor's, and then from the newest frame on.
    fn frame_ages(&self) -> impl Iterator<Item = &[f32]> {
        self.ages.iter().map(Vec::as_slice).cycle().skip(self.ages.len() - 1).take(self.ages.len())
    }

    pub fn tokens(&self, bank: &MemoryBank, places: &Places) -> Result<Tokens> {
        let all: Vec<&Memory> = std::iter::once(&bank.anchor).chain(&bank.recent).collect();
        let (frames, narrow) = (&all[..all.len().min(self.ages.len())], self.ages[0].len());
        let pointer_ages = self.pointer_ages(bank)?;
        let as_rows = |values: Vec<f32>| Tensor::from_vec(values, ((), narrow), device());
        let (memories, placed) = match places {
            Places::Host(positions) => {
                let (mut memories, mut placed) = (Vec::<f32>::new(), Vec::<f32>::new());
                for (memory, age) in frames.iter().zip(self.frame_ages()) {
                    memories.extend(memory.values());
                    for (token, position) in
                        memories[placed.len()..].chunks_exact(narrow).zip(positions.chunks_exact(narrow))
                    {
                        placed.extend(
                            token.iter().zip(position).zip(age).map(|((value, position), age)| value + position + age),
                        );
                    }
                }
                for (memory, age) in all.iter().zip(&pointer_ages.to_vec2::<f32>()?) {
                    memories.extend(&memory.pointer);
                    placed.extend(memory.pointer.iter().zip(age.iter().cycle()).map(|(value, age)| value + age));
                }
                (as_rows(memories)?, as_rows(placed)?)
            }
            Places::Device(frame_places) => {
                let mut parts = Vec::new();
                for memory in frames {
                    parts.push(cached(&memory.on_device, || as_rows(memory.values().collect()))?.clone());
                }
                parts.push(as_rows(all.iter().flat_map(|memory| &memory.pointer).copied().collect())?);
                let memories = Tensor::cat(&parts, 0)?;
                let pointer_places =
                    pointer_ages.repeat((1, bank.anchor.pointer.len() / narrow))?.reshape(((), narrow))?;
                let frame_places = frame_places.narrow(0, 0, memories.dim(0)? - pointer_places.dim(0)?)?;
                let placed = memories.add(&Tensor::cat(&[frame_places, pointer_places], 0)?)?;
                (memories, placed)
            }
        };
        Ok(Tokens { memories, placed, frames: frames.len() })
    }

    /// One row for the anchor's pointer, and then one for each since.
    fn pointer_ages(&self, bank: &MemoryBank) -> Result<Tensor> {
        let half = bank.anchor.pointer.len() / 2;
        let waves = std::iter::once(bank.frames_since_anchor + 1).chain(1..=bank.recent.len()).flat_map(|age| {
            let angles = (0..half).map(move |channel| {
                age as f32 / (self.max_pointers - 1) as f32 / TEMPERATURE.powf((channel & !1) as f32 / half as f32)
            });
            angles.clone().map(f32::sin).chain(angles.map(f32::cos))
        });
        self.pointer_age.forward(&Tensor::from_iter(waves, device())?.reshape((bank.recent.len() + 1, ()))?)
    }
}
