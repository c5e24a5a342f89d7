"""Granite's forward pass, with 8-bit weights. Run this file to compare it with transformers."""

import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from scipy.linalg import hadamard
from torch.nn import functional

MODEL = "ibm-granite/granite-3.3-2b-instruct"
WINDOW = 8192
_ROTATION = torch.tensor(hadamard(64), dtype=torch.float32) / 8
_fused = torch.compile(dynamic=True)  # one pass over the rows; it needs a C++ compiler


@cache
def model_folder() -> Path:
    return Path(snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors", "*.txt"]))


def _rotated(rows):
    """A rotation spreads each row's outliers, so that one scale a row loses little."""
    return (rows.reshape(-1, len(_ROTATION)) @ _ROTATION.to(rows.dtype)).view(rows.shape)


def _quantised(rows):
    scale = rows.abs().amax(1, keepdim=True).clamp(min=1e-9) / 127
    return (rows / scale).round(), scale


@_fused
def _as_bytes(rows):
    rows, scale = _quantised(rows.float())
    return (rows + 128).to(torch.uint8), scale


@_fused
def _scaled(rows, scale):
    return rows * scale


@_fused
def _gated(rows, scale):
    gate, up = (rows * scale).chunk(2, -1)
    return (functional.silu(gate) * up).bfloat16()


@_fused
def _normed(x, weight, epsilon):
    return functional.rms_norm(x, weight.shape, weight, epsilon).bfloat16()


class Linear:
    def __init__(self, *weights):
        rows, scale = _quantised(_rotated(torch.cat(weights).float()))
        self.scale = scale.flatten()
        self.bias = -128 * rows.sum(1) * self.scale  # the kernel takes unsigned inputs
        self.zeros = torch.zeros(len(rows), dtype=torch.long)
        self.packed = torch.ops.onednn.qlinear_prepack(rows.to(torch.int8), [16, rows.shape[1]])

    def __call__(self, x, then=_scaled):
        rows, scale = _as_bytes(_rotated(x))
        product = torch.ops.onednn.qlinear_pointwise(
            rows, 1.0, 0, self.packed, self.scale, self.zeros,
            self.bias, 1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        return then(product, scale)


@dataclass(eq=False)
class Slot:
    cache: torch.Tensor
    tokens: list[int] = field(default_factory=list)


class Network:
    def __init__(self):
        self.config = config = json.loads((model_folder() / "config.json").read_text())
        weights = {}
        for file in model_folder().glob("*.safetensors"):
            weights |= load_file(file)
        self.heads, self.groups = config["num_attention_heads"], config["num_key_value_heads"]
        self.width = config["hidden_size"] // self.heads
        self.embedding = weights["model.embed_tokens.weight"].clone()
        self.norm = weights["model.norm.weight"].float() / config["logits_scaling"]
        self.head = Linear(self.embedding)
        self.layers = [self._layer(weights, n) for n in range(config["num_hidden_layers"])]
        speeds = config["rope_theta"] ** -(torch.arange(0, self.width, 2) / self.width)
        self.angles = torch.outer(torch.arange(WINDOW), speeds).repeat(1, 2)[:, None]

    @staticmethod
    def _layer(weights, number):
        def named(*names):
            return [weights[f"model.layers.{number}.{name}.weight"] for name in names]

        return (
            *(norm.float() for norm in named("input_layernorm", "post_attention_layernorm")),
            Linear(*named("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj")),
            Linear(*named("self_attn.o_proj")),
            Linear(*named("mlp.gate_proj", "mlp.up_proj")),
            Linear(*named("mlp.down_proj")),
        )

    def slot(self):
        shape = len(self.layers), 2, self.groups, WINDOW, self.width
        return Slot(torch.empty(shape, dtype=torch.bfloat16))

    def read(self, batch: list[tuple[Slot, list[int]]]):
        """Append tokens to slots, and return the last hidden state of each token."""
        spans = [torch.arange(len(slot.tokens), len(slot.tokens) + len(new)) for slot, new in batch]
        sizes, masks = list(map(len, spans)), list(map(self._mask, spans))
        angles = self.angles[torch.cat(spans)]
        cos, sin = angles.cos(), angles.sin()
        x = self.embedding[[token for _, new in batch for token in new]].float()
        x *= self.config["embedding_multiplier"]
        share, epsilon = self.config["residual_multiplier"], self.config["rms_norm_eps"]
        for n, (before, between, project, merge, widen, narrow) in enumerate(self.layers):
            qkv = project(_normed(x, before, epsilon)).view(len(x), -1, self.width)
            qk = qkv[:, : -self.groups]
            low, high = qk.chunk(2, -1)
            qk.copy_(qk * cos + torch.cat((-high, low), -1) * sin)
            caches = (slot.cache[n] for slot, _ in batch)
            attended = map(self._attend, qkv.bfloat16().split(sizes), caches, masks)
            x.add_(merge(torch.cat(list(attended))), alpha=share)
            x.add_(narrow(widen(_normed(x, between, epsilon), then=_gated)), alpha=share)
        for slot, new in batch:
            slot.tokens += new
        return _normed(x, self.norm, epsilon).split(sizes)

    def _mask(self, span):
        is_later = torch.arange(span[-1] + 1) > span[:, None]
        mask = torch.zeros(is_later.shape, dtype=torch.bfloat16).masked_fill_(is_later, -torch.inf)
        return mask.repeat(self.heads // self.groups, 1)

    def _attend(self, qkv, cache, mask):
        """The heads of a group share their keys, so they go in as further rows of one head."""
        count, end, by_head = len(qkv), mask.shape[1], qkv.transpose(0, 1)
        cache[:, :, end - count : end] = by_head[self.heads :].unflatten(0, (2, -1))
        queries = by_head[: self.heads].reshape(1, self.groups, -1, self.width)
        attended = functional.scaled_dot_product_attention(
            queries, *cache[:, None, :, :end], mask, scale=self.config["attention_multiplier"]
        )
        return attended.reshape(self.heads, count, -1).transpose(0, 1).flatten(1)


@torch.inference_mode()
def compare_with_transformers():
    from transformers import AutoModelForCausalLM, AutoTokenizer

    text = (Path(__file__).parents[2] / "ai_sdk/evals/suites/smoke.py").read_text()
    tokens = AutoTokenizer.from_pretrained(model_folder()).encode(text)[:512]
    network = Network()
    ours = network.head(network.read([(network.slot(), tokens)])[0]).log_softmax(1)
    reference = AutoModelForCausalLM.from_pretrained(model_folder(), dtype=torch.bfloat16)
    theirs = reference(torch.tensor([tokens])).logits[0].float().log_softmax(1)
    agreement = (ours.argmax(1) == theirs.argmax(1)).float().mean()
    divergence = (theirs.exp() * (theirs - ours)).sum(1).mean()
    print(f"Same next token: {agreement:.1%}. Mean KL divergence: {divergence:.4f}.")


if __name__ == "__main__":
    torch.set_num_threads(1)
    compare_with_transformers()
