"""A loaded model. One thread owns it and answers requests in turn."""

import contextlib
import copy
import functools
import math
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import llguidance.hf
import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache
from transformers.cache_utils import DynamicLayer
from transformers.utils import logging as transformers_logging

from ai_sdk.core.errors import AgentError, ConfigurationError, describe, expect, is_amount, is_count
from ai_sdk.core.messages import Message
from ai_sdk.core.model import CONTEXT_OVERFLOW, ModelReply, ModelRequest
from ai_sdk.core.text import well_formed
from ai_sdk.core.usage import Usage
from ai_sdk.llm.apis.base import as_text
from ai_sdk.llm.capabilities import stop_strings

Write = Callable[[str], object]

# With free white space, a small model can write nothing else until its limit.
_JSON_STYLE: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
_READ_AT_ONCE = 256  # tokens of a prompt; a cancel takes effect between passes
_PARAMETERS = ("max_tokens", "seed", "stop", "temperature", "top_p")
_MAX_KEPT = 8  # an agent, its judge and a few other runs
_MAX_KEPT_BYTES = 2 * 1024**3


@dataclass(frozen=True)
class Sampling:
    stop: list[str]
    max_tokens: int = 1024
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int | None = None

    def __post_init__(self) -> None:
        is_stop = all(it and isinstance(it, str) for it in self.stop)
        expect(is_stop, "stop", "text or a list of it", self.stop)
        expect(is_count(self.max_tokens, 1), "max_tokens", "above 0", self.max_tokens)
        expect(is_amount(self.temperature), "temperature", "0 or more", self.temperature)
        expect(is_amount(self.top_p) and self.top_p <= 1, "top_p", "from 0 to 1", self.top_p)
        expect(self.seed is None or is_count(self.seed, 0), "seed", "0 or more", self.seed)

    @classmethod
    def of(cls, request: ModelRequest) -> Self:
        given = {"temperature": request.temperature, **request.params}
        if "max_completion_tokens" in given:
            given["max_tokens"] = given.pop("max_completion_tokens")
        if unknown := sorted(given.keys() - _PARAMETERS):
            raise ConfigurationError(
                f"A local model has no parameter {', '.join(unknown)}: "
                f"it takes {', '.join(_PARAMETERS)}."
            )
        given["stop"] = stop_strings(request)
        return cls(**{name: value for name, value in given.items() if value is not None})

    def begin(self) -> dict[str, Any]:
        """Seed torch, and return the options of `generate`, which replace the model's own."""
        if self.seed is not None:
            torch.manual_seed(self.seed)
        options = {"do_sample": self.temperature > 0, "repetition_penalty": 1.0}
        drawn = {"temperature": float(self.temperature), "top_p": self.top_p, "top_k": 0}
        return options | drawn if self.temperature else options


class Engine:
    def __init__(self, source: str) -> None:
        self._name = f"local/{source}"
        self._tokenizer, self._model = _load(source)
        self._thread = ThreadPoolExecutor(1, "ai-sdk-model")
        config = self._model.config.get_text_config()
        self.window: int | None = getattr(config, "max_position_embeddings", None)
        self._caches = Caches(self._model.config)
        ends = self._model.generation_config.eos_token_id
        ends = [self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        self._ends = [it for it in dict.fromkeys(ends) if it is not None]
        marks = (it.content for it in self._tokenizer.added_tokens_decoder.values() if it.special)
        self._role_marks = re.compile("|".join(map(re.escape, marks)) or "(?!)")

    def submit(
        self, request: ModelRequest, write: Write, abandoned: threading.Event
    ) -> Future[ModelReply]:
        return self._thread.submit(self._answer, request, Sampling.of(request), write, abandoned)

    def _answer(
        self, request: ModelRequest, sampling: Sampling, write: Write, abandoned: threading.Event
    ) -> ModelReply:
        try:
            with torch.inference_mode():
                return self._generate(request, sampling, write, abandoned)
        except AgentError:
            raise
        except Exception as error:  # out of memory, or a conversation that its template refuses
            raise AgentError(f"{self._name} failed: {describe(error)}", code="provider") from error

    def _generate(
        self, request: ModelRequest, sampling: Sampling, write: Write, abandoned: threading.Event
    ) -> ModelReply:
        tokens, schema = self._prompt(request), request.json_schema
        start, cache = len(tokens), self._caches.begin(tokens)
        prompt = torch.tensor([tokens], device=self._model.device)
        for at in range(cache.get_seq_length(), start - _READ_AT_ONCE, _READ_AT_ONCE):
            if not abandoned.is_set():
                self._model(prompt[:, at : at + _READ_AT_ONCE], cache=cache, logits_to_keep=1)
        text, written, has_ended = "", 0, False

        def is_over(ids: Any, *_: Any, **__: Any) -> Any:
            nonlocal text, written, has_ended
            if not has_ended:
                tokens.append(int(ids[0, -1]))
                has_ended = tokens[-1] in self._ends
                said = tokens[start : -1 if has_ended else None]
                text = self._tokenizer.decode(said, skip_special_tokens=True)
                if stops := [text.index(it) for it in sampling.stop if it in text]:
                    text, has_ended = text[: min(stops)], True
                elif (settled := _settled(text, sampling.stop)) > written:
                    write(text[written : (written := settled)])
            return torch.tensor([has_ended or abandoned.is_set()], device=ids.device)

        if not abandoned.is_set():
            with torch.random.fork_rng(enabled=sampling.seed is not None):
                self._model.generate(
                    prompt,
                    attention_mask=torch.ones_like(prompt),
                    cache=cache,
                    max_new_tokens=min(sampling.max_tokens, (self.window or math.inf) - start),
                    eos_token_id=self._ends,
                    pad_token_id=self._ends[0],
                    logits_processor=[self._held_to(schema, start)] if schema else [],
                    stopping_criteria=[is_over],
                    **sampling.begin(),
                )
        self._caches.keep(tokens[:-1], cache)
        write(text[written:])
        usage = Usage(start, len(tokens) - start)
        return ModelReply(text, stop_reason="end" if has_ended else "length", usage=usage)

    def _prompt(self, request: ModelRequest) -> list[int]:
        turns = [{"role": it.role, "content": self._content(it)} for it in request.messages]
        text = self._tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, tokenize=False
        )
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False, verbose=False)
        if self.window and len(tokens) >= self.window:
            raise AgentError(
                f"The request is too long for {self._name}: shorten the task, the prompt or the "
                f"tools ({len(tokens):,} tokens, and it takes {self.window:,}).",
                code=CONTEXT_OVERFLOW,
                metadata={"window": self.window},
            )
        return tokens

    def _content(self, message: Message) -> str:
        """A zero-width space breaks up marks such as `<|im_end|>`, so no text can forge a turn."""
        text = well_formed("\n\n".join([message.content, *map(as_text, message.attachments)]))
        return self._role_marks.sub(lambda it: f"{it[0][0]}\u200b{it[0][1:]}", text)

    def _held_to(self, schema: dict[str, Any], start: int) -> Callable[[Any, Any], Any]:
        """Return a logits processor that allows only the tokens that fit the schema."""
        grammar = llguidance.LLMatcher.grammar_from_json_schema(schema, defaults=_JSON_STYLE)
        matcher = llguidance.LLMatcher(self._vocabulary, grammar, log_level=0)
        if matcher.is_error():
            raise ValueError(matcher.get_error())

        def mask(ids: Any, scores: Any) -> Any:
            if ids.shape[1] > start:
                matcher.consume_token(int(ids[0, -1]))
            bits = np.frombuffer(matcher.compute_bitmask(), np.uint8)
            allowed = np.unpackbits(bits, count=scores.shape[1], bitorder="little")
            return scores.masked_fill(torch.from_numpy(allowed == 0).to(scores.device), -torch.inf)

        return mask

    @functools.cached_property
    def _vocabulary(self) -> Any:
        return llguidance.hf.from_tokenizer(self._tokenizer, eos_token=self._ends)


def _load(source: str) -> tuple[Any, Any]:
    """The tokenizer and the model. What is on disk loads without a request or a progress bar."""
    if (folder := Path(source).expanduser()).is_dir():
        source = str(folder)
    try:
        with contextlib.suppress(OSError, ValueError):
            return _from_disk(source)
        return _from_hub(source)
    except (OSError, ValueError) as error:
        reason = describe(error).splitlines()[0].rstrip(".")
        raise AgentError(
            f"Cannot load local/{source}: name a chat model on the Hugging Face hub or a folder "
            f"that holds one, and check the connection ({reason:.300}).",
            code="unknown_model",
        ) from None


def _from_disk(source: str) -> tuple[Any, Any]:
    previous = transformers_logging.set_tqdm_hook(
        lambda bar, args, options: bar(*args, **{**options, "disable": True})
    )
    try:
        return _from_hub(source, local_files_only=True)
    finally:
        transformers_logging.set_tqdm_hook(previous)


def _from_hub(source: str, **options: bool) -> tuple[Any, Any]:
    options["trust_remote_code"] = False
    tokenizer = AutoTokenizer.from_pretrained(source, **options)
    if not tokenizer.chat_template:
        raise ValueError("it has no chat template")
    device = torch.accelerator.current_accelerator(check_available=True)
    dtype = "auto" if device else torch.bfloat16 if _has_fast_bfloat16() else torch.float32
    model = AutoModelForCausalLM.from_pretrained(source, dtype=dtype, **options)
    return tokenizer, model.to(device or "cpu").requires_grad_(False)


def _has_fast_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _settled(text: str, stops: list[str]) -> int:
    """How much of `text` is final: its end may be half a character, or the start of a stop."""
    text = text.rstrip("\ufffd")
    begun = (size for it in stops for size in range(len(it)) if text.endswith(it[:size]))
    return len(text) - max(begun, default=0)


class Caches:
    """The attention keys and values of recent requests, so that a step reads only what is new."""

    def __init__(self, config: Any) -> None:
        self._config = config
        self._kept: list[tuple[list[int], Any]] = []  # the most recent last
        layers = DynamicCache(config=config).layers
        # Sliding windows and recurrent states forget, so they cannot go back to an earlier token.
        self._can_rewind = all(type(it) is DynamicLayer for it in layers)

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
        if not self._can_rewind or not (held := tokens[: cache.get_seq_length()]):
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
