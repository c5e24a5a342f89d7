"""Chooses tokens, several in one pass where the text repeats itself.

A pass over a few tokens costs little more than one over a single token, because the time goes into
reading the weights. Agents repeat much: labels, tool names, ids. So each pass also carries a guess
at what follows, and keeps as much of it as the model would have written anyway.
"""

import copy
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from transformers import DynamicCache, TopPLogitsWarper
from transformers.cache_utils import DynamicLayer

from ai_sdk.llm.local.sampling import Sampling

_READ_AT_ONCE = 256  # tokens of a prompt; a cancel takes effect between passes
_GUESS_LENGTHS = {3: 7, 2: 5, 1: 3}  # by how many of the last tokens were seen before
_MAX_KEPT = 8  # an agent, its judge and a few other runs
_MAX_KEPT_BYTES = 2 * 1024**3


class Caches:
    """Keeps the KV caches of recent requests, so that a step reads only what is new."""

    def __init__(self, config: Any) -> None:
        self._config = config
        self._kept: list[tuple[list[int], Any]] = []  # the most recent last
        layers = DynamicCache(config=config).layers
        # Sliding windows and recurrent states forget, so they cannot go back to an earlier token.
        self.can_rewind = all(type(it) is DynamicLayer for it in layers)

    def begin(self, tokens: list[int]) -> Any:
        """A cache that holds the longest known beginning of `tokens`, short of the last one."""
        shared = [_shared_length(known, tokens[:-1]) for known, _ in self._kept]
        if not any(shared):
            return DynamicCache(config=self._config)
        known, original = self._kept[shared.index(max(shared))]
        cache = copy.copy(original)
        cache.layers = [copy.copy(it) for it in original.layers]  # tensors are never overwritten
        cache.crop(max(shared) - len(known))
        return cache

    def keep(self, tokens: list[int], cache: Any) -> None:
        """`cache` holds `tokens`, and perhaps guesses after them."""
        if not self.can_rewind or not (held := tokens[: cache.get_seq_length()]):
            return
        cache.crop(len(held) - cache.get_seq_length())
        self._kept = [it for it in self._kept if it[0] != held[: len(it[0])]]
        self._kept = [*self._kept, (held, cache)][-_MAX_KEPT:]
        while len(self._kept) > 1 and sum(_size(it) for _, it in self._kept) > _MAX_KEPT_BYTES:
            del self._kept[0]


def _shared_length(one: list[int], other: list[int]) -> int:
    differences = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _size(cache: Any) -> int:
    return sum(it.keys.nbytes + it.values.nbytes for it in cache.layers if it.is_initialized)


class Chooser:
    """Picks a token from its scores. With a `grammar` (llguidance), only one that fits it."""

    def __init__(self, sampling: Sampling, grammar: Any) -> None:
        self._sampling = sampling
        self._grammar = grammar
        self._random = torch.Generator()
        self._random.manual_seed(self._random.seed() if sampling.seed is None else sampling.seed)

    def forced(self) -> list[int]:
        return list(self._grammar.compute_ff_tokens()) if self._grammar else []

    def choose(self, scores: Any) -> int:
        scores = scores.float().cpu()
        if self._grammar:
            bits = np.frombuffer(self._grammar.compute_bitmask(), np.uint8)
            allowed = np.unpackbits(bits, count=len(scores), bitorder="little")
            scores = scores.masked_fill(torch.from_numpy(allowed == 0), -torch.inf)
        token = int(self._sampled(scores) if self._sampling.temperature else scores.argmax())
        if self._grammar:
            self._grammar.consume_token(token)
        return token

    def _sampled(self, scores: Any) -> Any:
        scores = (scores[None] - scores.max()) / self._sampling.temperature
        if self._sampling.top_p < 1:
            scores = TopPLogitsWarper(self._sampling.top_p)(None, scores)
        return torch.multinomial(scores.softmax(-1), 1, generator=self._random)


def continuation(
    model: Any,
    cache: Any,
    tokens: list[int],
    chooser: Chooser,
    *,
    limit: int,
    may_guess: bool,
    abandoned: threading.Event,
) -> Iterator[int]:
    """Append each new token to `tokens` and yield it, until there are `limit` in all."""

    def read(ids: list[int], scored: int) -> Any:
        batch = torch.tensor([ids], device=model.device)
        output = model(input_ids=batch, cache=cache, logits_to_keep=scored)
        return output.logits[0, -scored:]

    held = cache.get_seq_length()
    while len(tokens) < limit and not abandoned.is_set():
        if len(tokens) - held > _READ_AT_ONCE:
            read(tokens[held : (held := held + _READ_AT_ONCE)], 1)
            continue
        guess = (chooser.forced() or _guess(tokens))[: limit - len(tokens) - 1] if may_guess else []
        rows = read(tokens[held:] + guess, len(guess) + 1)
        for scores, guessed in zip(rows, [*guess, None], strict=True):
            tokens.append(chooser.choose(scores))
            yield tokens[-1]
            if tokens[-1] != guessed:
                break
        held = len(tokens) - 1
        if guess:
            cache.crop(held - cache.get_seq_length())


def _guess(tokens: list[int]) -> list[int]:
    """What followed the last few tokens when they last occurred."""
    ends = [end for end, it in enumerate(tokens[:-1], 1) if it == tokens[-1]]
    for seen, length in _GUESS_LENGTHS.items():
        for end in reversed(ends):
            if tokens[end - seen : end] == tokens[-seen:]:
                return tokens[end : end + length]
    return tokens[-1:]  # any guess will do: on a CPU, torch attends faster for two than for one
