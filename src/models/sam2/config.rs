//! The sizes in a checkpoint's `config.json`.

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Config {
    pub vision_config: Vision,
    pub mask_decoder_config: Decoder,
    pub num_maskmem: usize,
    pub max_object_pointers_in_encoder: usize,
    pub memory_attention_num_layers: usize,
    pub memory_attention_feed_forward_hidden_size: usize,
    pub memory_encoder_output_channels: usize,
    pub memory_fuser_num_layers: usize,
    pub memory_fuser_intermediate_dim: usize,
    pub memory_fuser_kernel_size: usize,
    pub memory_attention_rope_theta: f32,
}

#[derive(Deserialize)]
pub struct Vision {
    pub backbone_config: Backbone,
    pub fpn_hidden_size: usize,
}

#[derive(Deserialize)]
pub struct Backbone {
    pub blocks_per_stage: [usize; 4],
    pub embed_dim_per_stage: [usize; 4],
    pub num_attention_heads_per_stage: [usize; 4],
    pub window_size_per_stage: [usize; 4],
    pub global_attention_blocks: Vec<usize>,
    pub window_positional_embedding_background_size: [usize; 2],
    pub mlp_ratio: f32,
    pub layer_norm_eps: f32,
}

#[derive(Deserialize)]
pub struct Decoder {
    pub hidden_size: usize,
    pub mlp_dim: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub attention_downsample_rate: usize,
    pub num_multimask_outputs: usize,
    pub iou_head_depth: usize,
    pub iou_head_hidden_dim: usize,
}
