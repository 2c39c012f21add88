"""Writes a GGUF file of a model that answers `OK` to everything, so that no download is needed."""

import struct

import numpy as np

WIDTH = 32
TOKENS = ["<unk>", "<s>", "</s>", "OK", *(f"<0x{byte:02X}>" for byte in range(256))]
UNKNOWN, CONTROL, NORMAL, BYTE = 2, 3, 1, 6
END, OK = 2, 3
TYPES = {int: (5, "<i"), float: (6, "<f"), str: (8, None), list: (9, None)}


def packed(value):
    if isinstance(value, str):
        return struct.pack("<Q", len(value)) + value.encode()
    if isinstance(value, list):
        head = struct.pack("<IQ", TYPES[type(value[0])][0], len(value))
        return head + b"".join(map(packed, value))
    return struct.pack(TYPES[type(value)][1], value)


def weights():
    """The one block adds nothing, so each token depends on the last alone: OK, then the end."""
    embedding, output = np.zeros((2, len(TOKENS), WIDTH))
    embedding[:, 0], embedding[OK] = 1, np.eye(WIDTH)[1]
    output[OK, 0] = output[END, 1] = 10
    matrices = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    return {
        "token_embd": embedding,
        "output": output,
        **dict.fromkeys(("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"), np.ones(WIDTH)),
        **{f"blk.0.{name}": np.zeros((WIDTH, WIDTH)) for name in matrices},
    }


def write_model(path):
    sizes = {"context_length": 512, "embedding_length": WIDTH, "feed_forward_length": WIDTH}
    sizes |= {"block_count": 1, "attention.head_count": 1}
    settings = {
        "general.architecture": "llama",
        "llama.attention.layer_norm_rms_epsilon": 1e-5,
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": TOKENS,
        "tokenizer.ggml.token_type": [UNKNOWN, CONTROL, CONTROL, NORMAL] + [BYTE] * 256,
    }
    tensors = weights()
    head = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(sizes) + len(settings))
    for name, size in sizes.items():
        head += packed(f"llama.{name}") + struct.pack("<II", 4, size)
    for name, value in settings.items():
        head += packed(name) + struct.pack("<I", TYPES[type(value)][0]) + packed(value)
    data = b""
    for name, tensor in tensors.items():
        shape = struct.pack(f"<I{tensor.ndim}Q", tensor.ndim, *reversed(tensor.shape))
        head += packed(f"{name}.weight") + shape + struct.pack("<IQ", 0, len(data))
        data += tensor.astype("<f4").tobytes()
    path.write_bytes(head + bytes(-len(head) % 32) + data)
    return path
