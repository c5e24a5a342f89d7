"""What the lean client and litellm share: the options of a request, and doing without some."""

import re
from abc import abstractmethod

from ai_sdk.core.errors import AgentError
from ai_sdk.core.model import TOOLS_UNSUPPORTED, ModelReply, ModelRequest
from ai_sdk.llm.backend import Backend, OnText
from ai_sdk.llm.failures import CONTENT_REFUSED
from ai_sdk.llm.model import Model
from ai_sdk.llm.wire import Json

MAX_RESPONSE_BYTES = 64 * 1024 * 1024

# Options that a run can do without, and how a provider that refuses one names it.
_DISPENSABLE = {
    "temperature": re.compile(r"temperature", re.I),
    "stop": re.compile(r"\bstop(?:_?sequences)?\b", re.I),
    "response_format": re.compile(
        r"response.?(?:format|schema)|json.?(?:schema|mode)|grammar|output_(?:format|config)", re.I
    ),
    "stream_options": re.compile(r"stream_options|include_usage", re.I),
}


class ChatBackend(Backend):
    def __init__(self, model: Model, name: str) -> None:
        super().__init__(model, name)
        self._refused: set[str] = set()

    @abstractmethod
    async def _send(
        self, request: ModelRequest, options: Json, on_text: OnText | None
    ) -> ModelReply:
        """One HTTP request."""

    async def complete(self, request: ModelRequest, on_text: OnText | None = None) -> ModelReply:
        while True:
            options = self._options(request, on_text is not None)
            try:
                return await self._send(request, options, on_text)
            except AgentError as error:
                if error.code == CONTENT_REFUSED:
                    return ModelReply(error.message, stop_reason="refusal")
                if error.code == TOOLS_UNSUPPORTED and request.tools:
                    self.supports_tools = False
                reason = error.message.partition("(HTTP")[2] if error.code == "bad_request" else ""
                named = {name for name, words in _DISPENSABLE.items() if words.search(reason)}
                if not (refused := named & options.keys()):
                    raise
                self._refused |= refused

    def _options(self, request: ModelRequest, is_streamed: bool) -> Json:
        options: Json = {}
        if request.temperature is not None:
            options["temperature"] = request.temperature
        if request.json_schema:
            schema = {"name": "reply", "schema": request.json_schema}
            options["response_format"] = {"type": "json_schema", "json_schema": schema}
        options |= request.params
        if request.stop:
            options["stop"] = stop_strings(request)
        if not request.tools:  # providers refuse these on their own
            options.pop("tool_choice", None)
            options.pop("parallel_tool_calls", None)
        options.pop("stream", None)
        if is_streamed:
            options |= {"stream": True, "stream_options": {"include_usage": True}}
        return {name: value for name, value in options.items() if name not in self._refused}


def stop_strings(request: ModelRequest) -> list[str]:
    """The protocol's and the user's own."""
    own = request.params.get("stop") or ()
    return list(dict.fromkeys([*request.stop, *([own] if isinstance(own, str) else own)]))
