"""Writes SmolVLM's language model as a Q8_0 GGUF, for timing with `llama-bench`.

It has the real weights and shapes but no tokenizer, which `llama-bench` does not use.
"""

import sys

import gguf
import torch
from transformers import Idefics3ForConditionalGeneration

from smolvlm import MODEL, REVISION

model = Idefics3ForConditionalGeneration.from_pretrained(MODEL, revision=REVISION, dtype=torch.float32)
config = model.config.text_config
writer = gguf.GGUFWriter(sys.argv[1], "llama")
writer.add_tokenizer_model("none")
writer.add_vocab_size(config.vocab_size)
writer.add_context_length(config.max_position_embeddings)
writer.add_embedding_length(config.hidden_size)
writer.add_feed_forward_length(config.intermediate_size)
writer.add_block_count(config.num_hidden_layers)
writer.add_head_count(config.num_attention_heads)
writer.add_head_count_kv(config.num_key_value_heads)
writer.add_layer_norm_rms_eps(config.rms_norm_eps)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
for name, tensor in model.state_dict().items():
    if target := names.get_name(name.replace("model.text_model.", "model."), try_suffixes=[".weight"]):
        kind = gguf.GGMLQuantizationType.Q8_0 if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(target, gguf.quantize(tensor.numpy(), kind), raw_dtype=kind)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
