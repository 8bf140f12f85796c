"""Convert a small Llama-style model with a byte-level BPE tokenizer, such as SmolLM2, to a Q8_0 GGUF file.

Usage: llama_to_gguf.py MODEL OUTPUT. It needs the `gguf` package, and does nothing if OUTPUT exists.
"""

import json
import os
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download


def tensors(path: Path) -> Iterator[tuple[str, Any]]:
    """A safetensors file is the length of a JSON index, the index, and the data."""
    data = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    for name, about in json.loads(data[8:start]).items():
        if name == "__metadata__":
            continue
        if about["dtype"] != "BF16":
            sys.exit(f"{name} is {about['dtype']}, and only BF16 is supported")
        halves = np.frombuffer(data, np.uint16, int(np.prod(about["shape"])), start + about["data_offsets"][0])
        # BF16 is the upper half of a float32.
        yield name, np.left_shift(halves, 16, dtype=np.uint32).view(np.float32).reshape(about["shape"])


def interleaved(weights: Any, head_size: int) -> Any:
    """transformers rotates each head's first half with its second. ggml rotates neighbouring rows."""
    within_head = np.arange(head_size).reshape(2, -1).T.ravel()
    return weights.reshape(-1, head_size, weights.shape[1])[:, within_head].reshape(weights.shape)


def describe(writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any], template: str) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    by_id = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    kinds = {token["id"]: gguf.TokenType.CONTROL for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in range(len(by_id))])
    writer.add_token_types([kinds.get(number, gguf.TokenType.NORMAL) for number in range(len(by_id))])
    writer.add_token_merges(
        [" ".join(pair) if isinstance(pair, list) else pair for pair in tokenizer["model"]["merges"]]
    )
    writer.add_add_bos_token(False)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(template)


def convert(model: str, output: Path) -> None:
    def file(name: str) -> Path:
        return Path(model, name) if Path(model).is_dir() else Path(hf_hub_download(model, name))

    config, tokenizer, extras = (
        json.loads(file(f"{n}.json").read_bytes()) for n in ("config", "tokenizer", "tokenizer_config")
    )
    output.parent.mkdir(parents=True, exist_ok=True)
    draft = output.with_suffix(f".{os.getpid()}")
    writer = gguf.GGUFWriter(draft, "llama")
    describe(writer, config, tokenizer, extras["chat_template"])
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in tensors(file("model.safetensors")):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = interleaved(weights, config["hidden_size"] // config["num_attention_heads"])
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim > 1 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(
            f"{names.get_name(name.removesuffix('.weight'))}.weight", gguf.quantize(weights, kind), raw_dtype=kind
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    draft.replace(output)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    if not Path(sys.argv[2]).exists():
        convert(sys.argv[1], Path(sys.argv[2]))
