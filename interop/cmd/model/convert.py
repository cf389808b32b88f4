"""Writes a dense Granite 4.0 model as GGUF with 8-bit weights.

    python convert.py FOLDER OUT.gguf

llama.cpp's own converter does the same, but needs PyTorch. This needs only the gguf package.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Weights = NDArray[np.float32]
ARCH = gguf.MODEL_ARCH.GRANITE


def describe(out: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["shared_intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_attention_scale(config["attention_multiplier"])
    out.add_embedding_scale(config["embedding_multiplier"])
    out.add_residual_scale(config["residual_multiplier"])
    out.add_logit_scale(config["logits_scaling"])


def add_tokenizer(out: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    vocabulary: dict[str, int] = tokenizer["model"]["vocab"]
    types = [gguf.TokenType.NORMAL] * len(vocabulary)
    for added in tokenizer["added_tokens"]:
        types[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("dbrx")  # llama.cpp's name for this tokenizer's splitting rule
    out.add_token_list(sorted(vocabulary, key=vocabulary.__getitem__))
    out.add_token_types(types)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(out)


def tensors(folder: Path, config: dict[str, Any]) -> Iterator[tuple[str, Weights]]:
    """Yields the weights in the layout of a Llama model."""
    for name, stored in gguf.utility.SafetensorsLocal(folder / "model.safetensors").tensors.items():
        weights = gguf.dequantize(stored.mmap_bytes(), gguf.GGMLQuantizationType.BF16).reshape(stored.shape)
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, not halves
            half = config["hidden_size"] // config["num_attention_heads"] // 2
            yield name, weights.reshape(-1, 2, half, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        elif "input_linear" in name:
            for part, rows in zip(("gate", "up"), np.split(weights, 2)):
                yield name.replace("shared_mlp.input_linear", f"mlp.{part}_proj"), rows
        else:
            yield name.replace("shared_mlp.output_linear", "mlp.down_proj"), weights


def convert(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    if set(config.get("layer_types", [])) != {"attention"} or config.get("num_local_experts") != 0:
        sys.exit(f"{folder} is not a dense Granite 4.0 model")
    out = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[ARCH])
    describe(out, config)
    add_tokenizer(out, folder)
    names = gguf.get_tensor_name_map(ARCH, config["num_hidden_layers"])
    for name, weights in tensors(folder, config):
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        out.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(weights, kind), raw_dtype=kind)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
