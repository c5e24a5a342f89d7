"""Picking the answer out of a reply while it is being written.

A stream may show less than the answer, since the loop adds the rest once the reply is parsed.
So on any doubt it falls silent for good. Each holds back only a few characters.
"""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Container

from ai_sdk.core.text import well_formed
from ai_sdk.protocols.parsed import LABEL, kind_of, leaves_bold_open

_OPEN_THINKING = ("<think>", "<thinking>")
_CLOSE_THINKING = ("</think>", "</thinking>")
_CALL_TAGS = ("<tool_call", "<function_call", "<function=", "<|python_tag|>", "[tool_calls]")
_TAGS = (*_OPEN_THINKING, *_CLOSE_THINKING, *_CALL_TAGS)
_TAG = re.compile("|".join(map(re.escape, _TAGS)), re.I)
_TAG_STARTS = frozenset(tag[:size] for tag in _TAGS for size in range(1, len(tag)))
_LAST_BRACKET = re.compile(r"[<\[][^<\[]{0,14}\Z")

_LABELS = ("thoughts", "actioninput", "observation", "finalanswer", "answer")
_HEAD_CHARS = 48  # a line's kind is decided within this many
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_CALL_KEYS = "name|tool|tool_calls|action|thought|type|function|id|arguments|parameters"
_JSON_CALL = re.compile(rf"""(?:```(?:json)?)?[\s\[]*+\{{\s*+["']({_CALL_KEYS})["']""")
_MAY_BE_JSON_CALL = re.compile(r"""\s*+`{0,3}(?:j|js|jso|json)?[\s\[]*+(?:\{\s*+(?:["']\w*+)?)?""")
_PYTHON_CALL = re.compile(r"[\s\[]*+[\w.-]++\(", re.A)
_MAY_BE_PYTHON_CALL = re.compile(r"[ \[]*+[\w.-]*+", re.A)

_JSON_KEY = re.compile(
    r"""(?<!\\)"(?:(final_answer)"\s{0,9}:\s{0,9}(["{\[])|action(?:_input)?"\s{0,9}:\s{0,9}["{])"""
    r"""|observation[ \d"]{0,4}:""",
    re.I,
)
_WHOLE_CHARACTERS = re.compile(
    r'(?:[^"\\]++|\\["\\/bfnrt]'
    r"|\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})|\\u(?i:(?!d[89a-f])[0-9a-f]{4}))*+"
)


class AnswerStream(ABC):
    """Takes a reply piece by piece, and gives back what can be shown of its answer."""

    def __init__(self) -> None:
        self._is_silent = False
        self._is_thinking = False
        self._has_shown = False
        self._part_of_a_tag = ""
        self._spaces: list[str] = []
        self._thinking: list[str] = []

    def feed(self, delta: str) -> str:
        if self._is_silent:
            return ""
        text, ends_here = self._without_tags(self._part_of_a_tag + well_formed(delta))
        shown = self._trimmed(self._answer_in(text))
        self._is_silent |= ends_here
        return shown

    def take_thinking(self) -> str:
        """What was fed between `<think>` tags since the last call."""
        thinking, self._thinking = self._thinking, []
        return "".join(thinking)

    @abstractmethod
    def _answer_in(self, text: str) -> str:
        """The answer's part of this piece, which holds no thinking."""

    def _without_tags(self, text: str) -> tuple[str, bool]:
        if not (self._is_thinking or "<" in text or "[" in text):
            return text, False
        kept, position = [], 0
        for tag in _TAG.finditer(text):
            if self._is_thinking:
                self._thinking.append(text[position : tag.start()])
                if tag[0].lower() in _CALL_TAGS:
                    self._thinking.append(tag[0])
            else:
                kept.append(text[position : tag.start()])
                if tag[0].lower() not in _OPEN_THINKING or self._has_shown or kept[-1].strip():
                    return "".join(kept), True
            self._is_thinking = tag[0].lower() not in _CLOSE_THINKING
            position = tag.end()
        last = _LAST_BRACKET.search(text, max(position, len(text) - 16))
        self._part_of_a_tag = last[0] if last and last[0].lower() in _TAG_STARTS else ""
        rest = text[position : len(text) - len(self._part_of_a_tag)]
        (self._thinking if self._is_thinking else kept).append(rest)
        return "".join(kept), False

    def _trimmed(self, text: str) -> str:
        """An answer has no space at either end, so space waits for what follows it."""
        text = text if self._has_shown else text.lstrip()
        shown = text.rstrip()
        if not shown:
            self._spaces.append(text)
            return ""
        spaces, self._spaces = self._spaces, [text[len(shown) :]]
        self._has_shown = True
        return "".join(spaces) + shown


class _LineStream(AnswerStream):
    """Holds the start of each line back until it is clear what kind of line it is."""

    _in_answer = False

    def __init__(self) -> None:
        super().__init__()
        self._head: str | None = ""  # None once the line's kind is known

    def _answer_in(self, text: str) -> str:
        if self._head is None and "\n" not in text:  # most pieces: the middle of a line
            return text if self._in_answer else ""
        shown = []
        for piece in re.findall(r"[^\n]*+\n|[^\n]++", text):
            if self._is_silent:
                break
            if self._head is not None:
                head = self._head = self._head + piece
                if len(head) <= _HEAD_CHARS and self._is_unclear(head):
                    continue
                shown.append(self._begin_line(head))
            elif self._in_answer:
                shown.append(piece)
            self._head = "" if piece[-1] == "\n" else None
        return "".join(shown)

    def _is_unclear(self, head: str) -> bool:
        if head[-1] == "\n":
            return False
        if label := LABEL.match(head):
            return not head[label.end() :].strip("*_")
        letters = _NOT_LETTERS.sub("", head).lower()
        return any(name.startswith(letters) for name in _LABELS)

    @abstractmethod
    def _begin_line(self, head: str) -> str:
        """Act on the start of a line, and return the answer's part of it."""

    def _fall_silent(self) -> str:
        self._is_silent = True
        return ""


class LabelStream(_LineStream):
    """Shows what follows "Final Answer:"."""

    _in_fence = False

    def _begin_line(self, head: str) -> str:
        label = LABEL.match(head)
        kind = kind_of(label) if label else None
        is_fence = head.lstrip().startswith("```")
        if self._in_answer:
            is_doubtful = kind not in (None, "answer") or (is_fence and self._in_fence)
            return self._fall_silent() if is_doubtful else head
        self._in_fence ^= is_fence
        if not label or kind == "thought":
            return ""
        if kind not in ("finalanswer", "answer") or leaves_bold_open(label):
            return self._fall_silent()
        self._in_answer = True
        return head[label.end() :]


class ProseStream(_LineStream):
    """Shows everything up to the first line that could begin a call."""

    _in_answer = True

    def __init__(self, output_fields: Container[str] = ()) -> None:
        super().__init__()
        self._output_fields = output_fields
        self._is_output = False

    def _is_unclear(self, head: str) -> bool:
        may_be_python = not self._has_shown and _MAY_BE_PYTHON_CALL.fullmatch(head)
        may_be_json = head.strip() and _MAY_BE_JSON_CALL.fullmatch(head)
        return bool(may_be_python or may_be_json) or super()._is_unclear(head)

    def _begin_line(self, head: str) -> str:
        call = _JSON_CALL.match(head)
        self._is_output |= bool(call and call[1] in self._output_fields)
        if self._is_output:
            return head
        label = LABEL.search(head)
        is_step = label and not label["heading"] and kind_of(label) != "answer"
        is_call = call or (not self._has_shown and _PYTHON_CALL.match(head))
        return self._fall_silent() if is_step or is_call else head


class JsonStream(AnswerStream):
    """Shows the string under "final_answer" or, if the output is typed, the object or array."""

    def __init__(self, is_typed: bool = False) -> None:
        super().__init__()
        self._openers = '"{[' if is_typed else '"'
        self._nested: _NestedValue | None = None
        self._held = ""
        self._in_answer = False

    def _answer_in(self, text: str) -> str:
        text = self._held + text
        if not self._in_answer:
            key = _JSON_KEY.search(text)
            if not key or not key[1] or key[2] not in self._openers:
                self._held, self._is_silent = text[-_HEAD_CHARS:], key is not None
                return ""
            self._in_answer, self._held = True, ""
            self._nested = None if key[2] == '"' else _NestedValue()
            text = text[key.start(2) if self._nested else key.end() :]
        if self._nested:
            shown = self._nested.part_of(text)
            self._is_silent = not self._nested.depth
            return shown
        whole = _WHOLE_CHARACTERS.match(text)
        assert whole
        self._held = text[whole.end() :]
        self._is_silent = self._held.startswith('"') or len(self._held) > len(r"\ud83d\ude00")
        return str(json.loads(f'"{whole[0]}"', strict=False))


class _NestedValue:
    """Follows a JSON object or array, piece by piece, to its closing bracket."""

    depth = 0
    _in_string = False
    _is_escaped = False

    def part_of(self, text: str) -> str:
        for position, character in enumerate(text):
            if self._in_string:
                self._in_string = self._is_escaped or character != '"'
                self._is_escaped = character == "\\" and not self._is_escaped
                continue
            self._in_string = character == '"'
            self.depth += (character in "{[") - (character in "}]")
            if not self.depth:
                return text[: position + 1]
        return text
