"""A loaded model. One thread owns it and answers requests in turn."""

import contextlib
import functools
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import llguidance.hf
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging as transformers_logging

from ai_sdk.core.errors import AgentError, describe
from ai_sdk.core.messages import Message
from ai_sdk.core.model import CONTEXT_OVERFLOW, ModelReply, ModelRequest
from ai_sdk.core.text import well_formed
from ai_sdk.core.usage import Usage
from ai_sdk.llm.apis.base import as_text
from ai_sdk.llm.local.decoding import Caches, Chooser, continuation
from ai_sdk.llm.local.sampling import Sampling

Write = Callable[[str], object]

# With free white space, a small model can write nothing else until its limit.
_JSON_STYLE: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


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
        self, request: ModelRequest, sampling: Sampling, write: Write, abandoned: threading.Event
    ) -> Future[ModelReply]:
        return self._thread.submit(self._answer, request, sampling, write, abandoned)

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
        tokens = self._prompt(request)
        start, cache = len(tokens), self._caches.begin(tokens)
        limit = min(filter(None, (start + sampling.max_tokens, self.window)))
        chooser = Chooser(sampling, request.json_schema and self._grammar(request.json_schema))
        text, written, has_ended = "", 0, False
        for token in continuation(
            self._model, cache, tokens, chooser,
            limit=limit, may_guess=self._caches.can_rewind, abandoned=abandoned,
        ):  # fmt: skip
            if has_ended := token in self._ends:
                break
            text = self._tokenizer.decode(tokens[start:], skip_special_tokens=True)
            if stops := [text.index(it) for it in sampling.stop if it in text]:
                text, has_ended = text[: min(stops)], True
                break
            if (settled := _settled(text, sampling.stop)) > written:
                write(text[written : (written := settled)])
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

    def _grammar(self, schema: dict[str, Any]) -> Any:
        grammar = llguidance.LLMatcher.grammar_from_json_schema(schema, defaults=_JSON_STYLE)
        matcher = llguidance.LLMatcher(self._vocabulary, grammar, log_level=0)
        if matcher.is_error():
            raise ValueError(matcher.get_error())
        return matcher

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
