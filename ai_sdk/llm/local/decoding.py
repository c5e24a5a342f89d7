"""Chooses tokens, several in one pass where the text repeats itself.

A pass over a few tokens costs little more than one over a single token, because the time goes into
reading the weights. Agents repeat much: labels, tool names, ids. So each pass also carries a guess
at what follows, and keeps as much of it as the model would have written anyway.
"""

import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from transformers import TopPLogitsWarper

from ai_sdk.llm.local.sampling import Sampling

_READ_AT_ONCE = 256  # tokens of a prompt; a cancel takes effect between passes
_GUESS_LENGTHS = {3: 7, 2: 5, 1: 3}  # by how many of the last tokens were seen before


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
