"""Runs a Llama-shaped model for many requests at once on one CPU core.

The experiment needs some hundred runs, and Ollama takes most of a minute for each. This is
several times faster through 8-bit matrix products, batches, shared prefixes, and drafts copied
from the prompt, which the model checks. `python engine.py` compares it with transformers.
"""

import json
import queue
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from os.path import commonprefix
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from llguidance import LLMatcher
from safetensors.torch import load_file
from scipy.linalg import hadamard
from torch.nn import functional

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
WINDOW = 2560
_SLOTS, _BATCH_TOKENS, _LONGEST_MATCH = 20, 256, 9
_ROTATION = torch.tensor(hadamard(64), dtype=torch.float32) / 8


def model_folder() -> Path:
    return Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors", "*.txt"]))


def _quantised(rows):
    """A rotation spreads each row's outliers, so that one scale a row loses little."""
    rows = (rows.float().reshape(-1, len(_ROTATION)) @ _ROTATION).view(rows.shape)
    scale = rows.abs().amax(1, keepdim=True).clamp_(min=1e-9) / 127
    return rows.div_(scale).round_(), scale


class Linear:
    def __init__(self, *weights):
        rows, scale = _quantised(torch.cat(weights))
        self.scale = scale.flatten()
        self.bias = -128 * rows.sum(1) * self.scale  # the kernel takes unsigned inputs
        self.zeros = torch.zeros(len(rows), dtype=torch.long)
        self.packed = torch.ops.onednn.qlinear_prepack(rows.to(torch.int8), [16, rows.shape[1]])

    def __call__(self, x):
        rows, scale = _quantised(x)
        return torch.ops.onednn.qlinear_pointwise(
            rows.add_(128).to(torch.uint8), 1.0, 0, self.packed, self.scale, self.zeros,
            self.bias, 1.0, 0, torch.float32, "none", [], "",
        ).mul_(scale)  # fmt: skip


@dataclass(eq=False)
class Slot:
    cache: torch.Tensor
    tokens: list[int] = field(default_factory=list)


class Network:
    def __init__(self):
        config = json.loads((model_folder() / "config.json").read_text())
        weights = load_file(model_folder() / "model.safetensors")
        self.heads, self.epsilon = config["num_attention_heads"], config["rms_norm_eps"]
        self.width = config["hidden_size"] // self.heads
        self.embedding = weights["model.embed_tokens.weight"]
        self.norm, self.head = weights["model.norm.weight"].float(), Linear(self.embedding)
        self.layers = [self._layer(weights, n) for n in range(config["num_hidden_layers"])]
        speeds = config["rope_theta"] ** -(torch.arange(0, self.width, 2) / self.width)
        self.angles = torch.outer(torch.arange(WINDOW), speeds).repeat(1, 2)[:, None, None]

    @staticmethod
    def _layer(weights, number):
        def named(*names):
            return [weights[f"model.layers.{number}.{name}.weight"] for name in names]

        return (
            *(it.float() for it in named("input_layernorm", "post_attention_layernorm")),
            Linear(*named("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj")),
            Linear(*named("self_attn.o_proj")),
            Linear(*named("mlp.gate_proj", "mlp.up_proj")),
            Linear(*named("mlp.down_proj")),
        )

    def slot(self):
        shape = len(self.layers), 2, self.heads, WINDOW, self.width
        return Slot(torch.empty(shape, dtype=torch.bfloat16))

    def read(self, batch: list[tuple[Slot, list[int]]]):
        """Append tokens to slots, and return the last hidden state of each token."""
        spans = [torch.arange(len(slot.tokens), len(slot.tokens) + len(new)) for slot, new in batch]
        masks = [torch.arange(it[-1] + 1) <= it[:, None] for it in spans]
        angles = self.angles[torch.cat(spans)]
        cos, sin = angles.cos(), angles.sin()
        x = self.embedding[[token for _, new in batch for token in new]].float()
        for n, (before, between, project, merge, widen, narrow) in enumerate(self.layers):
            qkv = project(self._normed(x, before)).view(len(x), 3, self.heads, self.width)
            low, high = qkv[:, :2].chunk(2, -1)
            qkv[:, :2] = qkv[:, :2] * cos + torch.cat((-high, low), -1) * sin
            parts = qkv.bfloat16().split([len(it) for it in spans])
            caches = (slot.cache[n] for slot, _ in batch)
            x += merge(torch.cat(list(map(_attend, parts, caches, masks))))
            gate, up = widen(self._normed(x, between)).chunk(2, -1)
            x += narrow(functional.silu(gate) * up)
        for slot, new in batch:
            slot.tokens += new
        return self._normed(x, self.norm).split([len(it) for it in spans])

    def _normed(self, x, weight):
        return functional.rms_norm(x, weight.shape, weight, self.epsilon)


def _attend(qkv, cache, mask):
    count, end = mask.shape
    by_head = qkv.permute(1, 2, 0, 3)
    cache[:, :, end - count : end] = by_head[1:]
    q, k, v = by_head[:1], *cache[:, None, :, :end]
    return functional.scaled_dot_product_attention(q, k, v, mask)[0].transpose(0, 1).flatten(1)


@dataclass(eq=False)
class Request:
    """`tokens` grows until `is_done` says so, and then `finished` is set."""

    tokens: list[int]
    is_done: Callable[[list[int]], bool]
    temperature: float
    random: torch.Generator
    grammar: LLMatcher | None
    finished: Future = field(default_factory=Future)

    def draft(self):
        """What followed the longest earlier occurrence of the last tokens."""
        text, draft = "".join(map(chr, self.tokens)), ""
        for length in range(1, _LONGEST_MATCH):
            if (start := text.rfind(text[-length:], 0, -1)) < 0:
                break
            draft = text[start + length : start + 2 * length + 3]
        return list(map(ord, draft))[: WINDOW - len(text)]

    def choose(self, logits):
        if self.grammar:
            allowed = torch.frombuffer(
                bytearray(self.grammar.compute_logit_bias()), dtype=torch.uint8
            )
            logits = logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf)
        if self.temperature:
            logits = (logits / self.temperature).softmax(0)
            logits /= torch.empty_like(logits).exponential_(generator=self.random)
        self.tokens.append(token := int(logits.argmax()))
        if self.grammar:
            self.grammar.consume_token(token)
        return token


class Engine:
    def __init__(self):
        self.network = Network()
        self.requests: queue.Queue[Request] = queue.Queue()
        self._idle = [self.network.slot() for _ in range(_SLOTS)]  # the longest unused first
        self._active: dict[Request, Slot] = {}

    @torch.inference_mode()
    def run(self):
        while True:
            while not self._active or (self._idle and not self.requests.empty()):
                self._active[self.requests.get()] = self._idle.pop(0)
                self._take_over_prefix(next(reversed(self._active)))
            self._step()

    def _take_over_prefix(self, request):
        """Continue an idle slot that holds an earlier turn, or copy the longest known prefix."""
        own = self._active[request]
        shared = {
            it: len(commonprefix([it.tokens, request.tokens[:-1]]))  # noqa: RUF071
            for it in (own, *self._idle, *self._active.values())
        }
        best = max(shared, key=shared.get)
        size = shared[best]
        if best in self._idle and size > len(best.tokens) - 60:
            self._idle.remove(best)
            self._idle.insert(0, own)
            own = self._active[request] = best
        elif best is not own:
            own.cache[..., :size, :] = best.cache[..., :size, :]
        own.tokens = request.tokens[:size]

    def _step(self):
        batch, drafts, room = [], {}, _BATCH_TOKENS
        for request in self._active:
            if len(request.tokens) - len(self._active[request].tokens) > 1:
                if room <= 0:
                    continue
                self._take_over_prefix(request)  # another request may have read it by now
            slot = self._active[request]
            unread = request.tokens[len(slot.tokens) :]
            new = unread[: max(room, 1)]
            room -= len(new)
            if new == unread:
                drafts[len(batch), request] = request.draft()
            batch.append((slot, new + drafts.get((len(batch), request), [])))
        states = self.network.read(batch)
        if drafts:
            last = [states[n][-1 - len(draft) :] for (n, _), draft in drafts.items()]
            logits = self.network.head(torch.cat(last)).split([len(it) for it in last])
            for ((_, request), draft), rows in zip(drafts.items(), logits, strict=True):
                self._advance(request, draft, rows)

    def _advance(self, request, draft, logits):
        for guess, row in zip([*draft, None], logits, strict=True):
            is_as_drafted = request.choose(row) == guess
            if (is_done := request.is_done(request.tokens)) or not is_as_drafted:
                break
        del self._active[request].tokens[len(request.tokens) - 1 :]
        if is_done:
            self._idle.append(self._active.pop(request))
            request.finished.set_result(None)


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
