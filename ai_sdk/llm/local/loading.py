"""Fetches a model, and lays out its weights for the processor."""

import contextlib
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging as transformers_logging

from ai_sdk.core.errors import AgentError, describe

_USUAL_ROWS = 8  # tokens in one pass; oneDNN picks the layout for it


def load(source: str) -> tuple[Any, Any]:
    """The tokenizer and the model. What is on disk loads without a request or a progress bar."""
    if (folder := Path(source).expanduser()).is_dir():
        source = str(folder)
    try:
        with contextlib.suppress(OSError, ValueError):
            return _from_disk(source)
        return _load(source)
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
        return _load(source, local_files_only=True)
    finally:
        transformers_logging.set_tqdm_hook(previous)


def _load(source: str, **options: bool) -> tuple[Any, Any]:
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


def pack_weights(model: Any) -> None:
    """Give linear layers oneDNN's own layout once. Otherwise each pass converts them again."""
    if model.device.type != "cpu" or model.dtype != torch.bfloat16:
        return
    for layer in model.modules():
        if type(layer) is torch.nn.Linear and layer.weight.dtype == torch.bfloat16:
            packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight, _USUAL_ROWS)
            layer.forward = lambda rows, weight=packed, bias=layer.bias: (
                torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
            )
