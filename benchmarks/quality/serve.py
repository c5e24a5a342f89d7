"""Serves the engine over Chat Completions on loopback: python serve.py PORT CACHE_FOLDER

Replies are kept by request, so configurations that send the same request share one reply.
"""

import hashlib
import json
import re
import sys
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

import torch
from engine import WINDOW, Engine, Request, model_folder
from llguidance import LLMatcher
from llguidance.hf import from_tokenizer
from transformers import AutoTokenizer

MAX_TOKENS = 160
# The tool prompt that the model was trained on stands once, in Ollama's template.
TOOL_PROMPT = re.search(
    r"You are an expert.*?\]</tool_call>", Path(__file__).with_name("Modelfile").read_text(), re.S
)[0]
tokenizer = AutoTokenizer.from_pretrained(model_folder())
vocabulary = from_tokenizer(tokenizer)
turns = defaultdict(threading.Lock)


def prompt_of(body):
    messages = [turn_of(it) for it in body["messages"]]
    if tools := body.get("tools"):
        listed = f"<tools>{json.dumps(tools)}</tools>"
        own = [messages.pop(0)[1]] if messages[0][0] == "system" else []
        text = re.sub("<tools>.*</tools>", lambda _: listed, TOOL_PROMPT)
        messages.insert(0, ("system", "\n\n".join([*own, text])))
    written = "".join(f"<|im_start|>{role}\n{text}<|im_end|>\n" for role, text in messages)
    return f"{written}<|im_start|>assistant\n"


def turn_of(message):
    if message["role"] == "tool":
        return "user", f"<tool_response>{message['content']}</tool_response>"
    if calls := [it["function"] for it in message.get("tool_calls") or ()]:
        calls = [{"name": it["name"], "arguments": json.loads(it["arguments"])} for it in calls]
        return "assistant", f"<tool_call>{json.dumps(calls)}</tool_call>"
    return message["role"], message.get("content") or ""


def generate(prompt, stops, limit, temperature, schema, seed):
    tokens = tokenizer.encode(prompt)
    start, limit = len(tokens), min(limit, WINDOW - len(tokens))
    if limit < 1:
        raise ValueError(f"The maximum context length is {WINDOW} tokens.")

    def has_ended(tokens):
        text = tokenizer.decode(tokens[start:])
        return tokens[-1] == tokenizer.eos_token_id or any(it in text for it in stops)

    def is_done(tokens):
        return has_ended(tokens) or len(tokens) - start >= limit

    layout = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
    grammar = schema and LLMatcher(vocabulary, LLMatcher.grammar_from_json_schema(schema, layout))
    request = Request(tokens, is_done, temperature, torch.Generator().manual_seed(seed), grammar)
    engine.requests.put(request)
    request.finished.result()
    text = tokenizer.decode(tokens[start:], skip_special_tokens=True)
    for stop in stops:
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
    message = {"role": "assistant", "content": text}
    if body.get("tools") and (calls := calls_in(text)):
        message, reason = {**message, "content": None, "tool_calls": calls}, "tool_calls"
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    choices = [{"index": 0, "message": message, "finish_reason": reason}]
    head = {"id": key, "object": "chat.completion", "created": 1, "model": body["model"]}
    return {**head, "choices": choices, "usage": usage}


def calls_in(text):
    try:
        calls = json.loads(re.search(r"<tool_call>(.*?)</tool_call>", text, re.S)[1])
        named = [{"name": it["name"], "arguments": json.dumps(it["arguments"])} for it in calls]
    except (TypeError, ValueError, KeyError):
        return []
    return [{"id": uuid4().hex[:9], "type": "function", "function": it} for it in named]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            status, reply = 200, completion(body)
        except ValueError as error:
            status, reply = 400, {"error": {"message": str(error)}}
        data = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


if __name__ == "__main__":
    torch.set_num_threads(1)
    (cache := Path(sys.argv[2])).mkdir(parents=True, exist_ok=True)
    engine = Engine()
    ThreadingHTTPServer.request_queue_size = 128
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print("Ready.", flush=True)
    engine.run()
