"""What models can take, from litellm's table. It is read as a file: importing litellm is slow."""

import functools
import importlib.util
import json
from pathlib import Path

from ai_sdk.llm.wire import Json, kind_of

_FLAGS = {"image": "supports_vision", "pdf": "supports_pdf_input", "audio": "supports_audio_input"}


def takes(facts: Json, media_type: str) -> bool:
    """Of a model that the table does not know, only its server can say no."""
    kind = kind_of(media_type)
    return kind == "text" or (kind in _FLAGS and (not facts or bool(facts.get(_FLAGS[kind]))))


@functools.cache
def openai_facts(name: str) -> Json:
    """Only OpenAI's names: on another server, `llama3` can be anything."""
    package = importlib.util.find_spec("litellm")
    assert package and package.origin
    table = Path(package.origin).with_name("model_prices_and_context_window_backup.json")
    facts: Json = json.loads(table.read_bytes()).get(name, {})
    return facts if facts.get("litellm_provider") == "openai" else {}
