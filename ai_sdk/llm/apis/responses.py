"""OpenAI's Responses API, used without state: each request holds the whole conversation."""

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.messages import Message, ToolCall
from ai_sdk.core.model import ModelReply, StopReason
from ai_sdk.llm.apis.base import Api, Reader, ReportedError, call_id, kept_in_order, replayed
from ai_sdk.llm.apis.chat import content_part
from ai_sdk.llm.backend import Chunks
from ai_sdk.llm.providers import Json, Rule

_ONLY_IN_CHAT = ("frequency_penalty", "presence_penalty", "seed", "stop", "stream_options")
_THINKING_EVENTS = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")
_LAST_EVENTS = ("response.completed", "response.failed", "response.incomplete")


def _tool(function: Json) -> Json:
    # A tool that does not say so is made strict, and its optional arguments become required.
    return {"type": "function", "strict": False, **function}


def _items(message: Message, own: Json, rules: frozenset[Rule]) -> list[Json]:
    def write(call: ToolCall) -> Json:
        fields = {"call_id": call_id(call.id, rules), "name": call.name}
        return {"type": "function_call", **fields, "arguments": call.arguments}

    text = message.content
    if message.role == "tool":
        id = call_id(message.tool_call_id or "", rules)
        return [{"type": "function_call_output", "call_id": id, "output": text}]
    if message.attachments:
        parts = [{"type": "input_text", "text": text}] if text else []
        return [{"role": message.role, "content": parts + list(map(_part, message.attachments))}]
    said = [{"role": message.role, "content": text}] if text or not message.tool_calls else []
    as_it_came = replayed(message, own, "output", "function_call", write)
    return as_it_came or [*said, *map(write, message.tool_calls)]


def _part(file: Attachment) -> Json:
    part = content_part(file)
    match part["type"]:
        case "text":
            return {"type": "input_text", "text": part["text"]}
        case "image_url":
            return {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}
        case "file":
            return {"type": "input_file", **part["file"]}
    return part


def _options(given: Json) -> Json:
    options = {name: value for name, value in given.items() if name not in _ONLY_IN_CHAT}
    options.setdefault("store", False)  # or OpenAI would keep each conversation for 30 days
    for name in ("max_tokens", "max_completion_tokens"):
        if name in options:
            options["max_output_tokens"] = options.pop(name)
    if effort := options.pop("reasoning_effort", None):
        effort = effort if isinstance(effort, dict) else {"effort": effort}
        options["reasoning"] = effort | options.get("reasoning", {})
    if verbosity := options.pop("verbosity", None):
        options["text"] = {"verbosity": verbosity, **options.get("text", {})}
    if form := options.pop("response_format", None):
        schema = {"strict": False, **form["json_schema"]} if "json_schema" in form else {}
        options["text"] = {"format": {"type": form["type"], **schema}, **options.get("text", {})}
    if isinstance(choice := options.get("tool_choice"), dict) and "function" in choice:
        options["tool_choice"] = {"type": "function", "name": choice["function"]["name"]}
    return options


class ResponsesReader(Reader):
    """Reads a response. Commentary is the model's thought, and never a part of its answer."""

    def __init__(self, chunks: Chunks) -> None:
        super().__init__(chunks)
        self._response: Json = {}
        self._streamed: list[Json] = []
        self._is_commentary = False

    def read(self, body: Json) -> None:
        kind = body.get("type")
        if kind == "response.output_text.delta":
            (self.chunks.think if self._is_commentary else self.chunks.write)(body["delta"])
        elif kind in _THINKING_EVENTS:
            self.chunks.think(body["delta"])
        elif kind == "response.output_item.added":
            self._is_commentary = body["item"].get("phase") == "commentary"
        elif kind == "response.output_item.done":
            self._streamed.append(body["item"])
        elif kind == "error":
            raise ReportedError(body)
        elif kind in _LAST_EVENTS or "output" in body:
            self._end(body.get("response", body))

    def _end(self, response: Json) -> None:
        if response.get("error"):
            raise ReportedError(response["error"])
        self._response, self.is_complete, self.is_last = response, True, True
        if usage := response.get("usage"):
            self.counts = {
                "prompt_tokens": usage.get("input_tokens"),
                "completion_tokens": usage.get("output_tokens"),
                "prompt_tokens_details": usage.get("input_tokens_details"),
                "completion_tokens_details": usage.get("output_tokens_details"),
                "service_tier": response.get("service_tier"),
            }

    def reply(self) -> ModelReply:
        stop_reason = self._stop_reason()
        items: list[Json] = self._response.get("output") or self._streamed
        answers: list[str] = []
        thoughts, said, refusals, calls = [], [], [], []
        for item in items:
            parts = item.get("content") or ()
            if item["type"] == "reasoning":
                thoughts += [part["text"] for part in item.get("summary") or parts]
            elif item["type"] == "function_call":
                calls.append(ToolCall(item.get("call_id") or "", item["name"], item["arguments"]))
            elif item["type"] == "message":
                refusals += [part["refusal"] for part in parts if part["type"] == "refusal"]
                said.append(text := "".join(part.get("text") or "" for part in parts))
                (thoughts if item.get("phase") == "commentary" else answers).append(text)
                for part in parts:
                    self._note_found(part.get("annotations"))
            else:  # a call of one of OpenAI's own tools
                self._note_found((item.get("action") or {}).get("sources"))
                self._note_found(item.get("results") or item.get("outputs") or item.get("output"))
        if refusals:
            return ModelReply("".join(refusals), stop_reason="refusal")
        content = "\n\n".join(said if calls else answers)
        return ModelReply(
            content,
            tuple(calls),
            stop_reason,
            provider_fields=kept_in_order("output", _without_state(items), content),
            thinking="\n\n".join(thoughts),
            provider_results=tuple(self._found),
        )

    def _stop_reason(self) -> StopReason:
        status = self._response.get("status", "completed")
        if status == "incomplete":
            reason = (self._response.get("incomplete_details") or {}).get("reason")
            return "refusal" if reason == "content_filter" else "length"
        if status != "completed" or not self.is_complete:
            raise ValueError("the response was not completed")
        return "end"


def _without_state(items: list[Json]) -> list[Json]:
    """Return the items as a server that has stored nothing can take them back.

    Reasoning that came without its content is a mere reference, and the ids of the items after
    it would refer to it too.
    """
    whole = [
        item
        for item in items
        if item["type"] != "reasoning" or item.get("encrypted_content") or item.get("content")
    ]
    left_out = ("arguments", "id") if len(whole) < len(items) else ("arguments",)
    return [
        {name: value for name, value in item.items() if name not in left_out}
        if item["type"] in ("function_call", "message")
        else item
        for item in whole
    ]


RESPONSES = Api("responses", "input", _tool, _items, _options, ResponsesReader)
