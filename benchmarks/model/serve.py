"""Serves Granite over Chat Completions on loopback: python -m benchmarks.model.serve PORT FOLDER

Replies are kept in the folder by prompt, so agents that send the same prompt share one reply.
"""

import hashlib
import json
import re
import sys
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import torch
from llguidance import LLMatcher
from llguidance.hf import from_tokenizer
from transformers import AutoTokenizer

from benchmarks.model.engine import Engine, Request
from benchmarks.model.network import WINDOW, model_folder

MAX_TOKENS = 320
CALL = "<|tool_call|>"
tokenizer = AutoTokenizer.from_pretrained(model_folder(), clean_up_tokenization_spaces=False)
vocabulary = from_tokenizer(tokenizer)
# The model's template says how to call a tool only where there is no system prompt.
TOOL_PROMPT = re.search(r"You are a helpful assistant with .*?request\.", tokenizer.chat_template)[
    0
]
# Tools on one line make the prompt a third shorter.
tokenizer.chat_template = tokenizer.chat_template.replace("tojson(indent=4)", "tojson")
turns = defaultdict(threading.Lock)


def prompt_of(body):
    messages = [turn_of(message) for message in body["messages"]]
    tools = [tool_of(tool["function"]) for tool in body.get("tools") or ()]
    system = messages.pop(0)["content"] if messages[0]["role"] == "system" else ""
    system = f"{system} {TOOL_PROMPT if tools else ''}".strip() or "You are a helpful AI assistant."
    messages.insert(0, {"role": "system", "content": system})
    return tokenizer.apply_chat_template(
        messages, tools=tools or None, add_generation_prompt=True, tokenize=False
    )


def tool_of(function):
    """Without the marks of strictness that some clients add, so that all get the same prompt."""
    fields = {name: function.get(name, {}) for name in ("name", "description", "parameters")}
    fields["parameters"].pop("additionalProperties", None)
    return {"type": "function", "function": fields}


def turn_of(message):
    text = message.get("content") or ""
    if calls := [call["function"] for call in message.get("tool_calls") or ()]:
        calls = [{"name": c["name"], "arguments": json.loads(c["arguments"])} for c in calls]
        text += CALL + json.dumps(calls, ensure_ascii=False)
    return {"role": message["role"], "content": text}


def generate(prompt, stops, limit, temperature, schema, seed):
    tokens = tokenizer.encode(prompt)
    start, limit = len(tokens), min(limit, WINDOW - len(tokens))
    if limit < 1:
        raise ValueError(f"The maximum context length is {WINDOW} tokens.")

    def has_ended(tokens):
        text = tokenizer.decode(tokens[start:])
        return tokens[-1] == tokenizer.eos_token_id or any(stop in text for stop in stops)

    def is_done(tokens):
        return has_ended(tokens) or len(tokens) - start >= limit

    layout = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
    grammar = schema and LLMatcher(vocabulary, LLMatcher.grammar_from_json_schema(schema, layout))
    head = prompt.partition("<|start_of_role|>user")[0]
    preamble = len(tokenizer.encode(head)) if "available_tools" in head else 0
    chance = torch.Generator().manual_seed(seed)
    request = Request(tokens, preamble, is_done, temperature, chance, grammar)
    engine.requests.put(request)
    request.finished.result()
    text = tokenizer.decode(tokens[start:])
    for stop in (*stops, tokenizer.eos_token):
        text = text.partition(stop)[0]
    return text, "stop" if has_ended(tokens) else "length", start, len(tokens) - start


def completion(body):
    limit = body.get("max_tokens") or body.get("max_completion_tokens") or MAX_TOKENS
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    job = [prompt_of(body), body.get("stop") or [], limit, body.get("temperature") or 0, schema]
    key = hashlib.sha256(json.dumps([*job, body.get("seed")]).encode()).hexdigest()
    with turns[key]:
        if not (kept := cache / key).exists():
            kept.write_text(json.dumps(generate(*job, seed=int(key[:8], 16))))
        text, reason, read, written = json.loads(kept.read_text())
    engine.draft_from(tokenizer.encode(job[0][-40:] + text + tokenizer.eos_token))
    message = {"role": "assistant", "content": text}
    if body.get("tools") and (calls := calls_in(text, key)):
        message, reason = {**message, "content": None, "tool_calls": calls}, "tool_calls"
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    choices = [{"index": 0, "message": message, "finish_reason": reason}]
    head = {"id": key, "object": "chat.completion", "created": 1, "model": body["model"]}
    return {**head, "choices": choices, "usage": usage}


def calls_in(text, key):
    """The JSON list after each call token, which the model sometimes spells out or omits."""
    lists = re.split(r"<\|?tool_call\|?>", text)[1:] or [text]
    try:
        calls = [call for part in lists for call in json.JSONDecoder().raw_decode(part.strip())[0]]
        named = [{"name": c["name"], "arguments": json.dumps(c["arguments"])} for c in calls]
    except (TypeError, ValueError, KeyError):
        return []
    return [
        {"id": f"{key[:7]}{number:02}", "type": "function", "function": function}
        for number, function in enumerate(named)
    ]


def as_stream(reply):
    """The whole reply in one piece."""
    (choice,) = reply["choices"]
    delta = choice.pop("message")
    for index, call in enumerate(delta.get("tool_calls", ())):
        call["index"] = index
    chunk = reply | {"object": "chat.completion.chunk", "choices": [choice | {"delta": delta}]}
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            status, reply = 200, completion(body)
        except ValueError as error:
            status, reply = 400, {"error": {"message": str(error)}}
        is_stream = status == 200 and body.get("stream")
        data = (as_stream if is_stream else json.dumps)(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


if __name__ == "__main__":
    (cache := Path(sys.argv[2])).mkdir(parents=True, exist_ok=True)
    engine = Engine()
    ThreadingHTTPServer.request_queue_size = 128
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print("Ready.", flush=True)
    engine.run()
