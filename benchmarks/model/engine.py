"""Runs Granite 3.3 2B for many requests at once on a CPU.

The office needs some hundred runs. They become affordable through 8-bit matrix products, batches,
shared prefixes, and drafts copied from the prompt or from earlier replies, which the model checks.
"""

import queue
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from os.path import commonprefix

import torch
from llguidance import LLMatcher

from benchmarks.model.network import WINDOW, Network, Slot

_SLOTS, _BATCH_TOKENS, _LONGEST_MATCH, _LONGEST_DRAFT = 16, 256, 24, 12


@dataclass(eq=False)
class Request:
    """`tokens` grows until `is_done` says so, and then `finished` is set."""

    tokens: list[int]
    preamble: int  # how many of the tokens are the system prompt and the tools
    is_done: Callable[[list[int]], bool]
    temperature: float
    random: torch.Generator
    grammar: LLMatcher | None
    finished: Future = field(default_factory=Future)

    def draft(self, replies):
        """What followed the longest earlier occurrence of the last tokens, here or in `replies`."""
        text, draft = replies + "".join(map(chr, self.tokens)), ""
        for length in range(1, _LONGEST_MATCH):
            if (start := text.rfind(text[-length:], 0, -1)) < 0:
                break
            draft = text[start + length : start + length + min(length + 1, _LONGEST_DRAFT)]
        return list(map(ord, draft))[: WINDOW - len(self.tokens)]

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
        self._preambles: deque[Slot] = deque(maxlen=_SLOTS)
        self._replies = ""  # a character for each token

    def draft_from(self, tokens):
        self._replies = self._replies[-100_000:] + "".join(map(chr, tokens))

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
            slot: len(commonprefix([slot.tokens, request.tokens[:-1]]))  # noqa: RUF071
            for slot in (own, *self._idle, *self._active.values(), *self._preambles)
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
        """Replies go first, and prompts fill the batch: the kernels are fastest at a round size."""
        batch, drafts, room = [], {}, _BATCH_TOKENS
        for request in sorted(self._active, key=self._is_reading):
            if room <= 0:
                break
            if self._is_reading(request):
                self._take_over_prefix(request)  # another request may have read it by now
            slot = self._active[request]
            unread = request.tokens[len(slot.tokens) :]
            new = unread[:room]
            if new == unread:
                drafts[len(batch), request] = request.draft(self._replies)[: room - len(new)]
                new = new + drafts[len(batch), request]
            room -= len(new)
            batch.append((slot, new))
        states = self.network.read(batch)
        if drafts:
            last = [states[n][-1 - len(draft) :] for (n, _), draft in drafts.items()]
            logits = self.network.head(torch.cat(last)).split(list(map(len, last)))
            for ((_, request), draft), rows in zip(drafts.items(), logits, strict=True):
                self._advance(request, draft, rows)

    def _is_reading(self, request):
        return len(request.tokens) - len(self._active[request].tokens) > 1

    def _advance(self, request, draft, logits):
        for guess, row in zip([*draft, None], logits, strict=True):
            is_as_drafted = request.choose(row) == guess
            if (is_done := request.is_done(request.tokens)) or not is_as_drafted:
                break
        del self._active[request].tokens[len(request.tokens) - 1 :]
        if is_done:
            self._keep_preamble(request)
            self._idle.append(self._active.pop(request))
            request.finished.set_result(None)

    def _keep_preamble(self, request):
        tokens = request.tokens[: request.preamble]
        if tokens and all(slot.tokens != tokens for slot in self._preambles):
            cache = self._active[request].cache[..., : len(tokens), :]
            self._preambles.append(Slot(cache.clone(), tokens))
