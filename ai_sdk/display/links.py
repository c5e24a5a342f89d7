"""Links in a rendered run: where they point, and the checked values that they start from."""

import base64
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.doubts import Place, ValueSource
from ai_sdk.display import words
from ai_sdk.display.steps import StepView
from ai_sdk.display.view import RunView

# In an <img>, none of these can run script or load anything.
IMAGE_TYPES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml"})

_STEPS_A_PAGE = 100
_SPAN_ID = re.compile(r"(.+)-(\d{1,9})-(\d{1,9})", re.ASCII)
_IN_A_STEP = ("result", "provider_result", "edit", "call")
_NOT_SHOWN = ("summary", "tools")

Span = tuple[int, int]
Piece = tuple[str, ValueSource | None]

_ORIGINS = {
    "system": "From the system prompt",
    "user": "From the user",
    "note": "From a note",
    "result": "From an earlier result",
    "derived": "Worked out from the evidence",
}


class Target(NamedTuple):
    """A text that values were taken from: its element's id, and the spans of those values."""

    id: str
    spans: set[Span]

    def cut(self, text: str) -> Iterator[tuple[str, list[str]]]:
        """Split the text into parts, each with the ids of the spans that it covers."""
        done, waiting = 0, sorted(self.spans, reverse=True)
        while waiting:
            start, end = waiting[-1]
            ids: list[str] = []
            while waiting and (not ids or waiting[-1][0] < end):  # overlapping spans share a part
                span = waiting.pop()
                ids.append(f"{self.id}-{span[0]}-{span[1]}")
                end = max(end, span[1])
            yield text[done:start], []
            yield text[start:end], ids
            done = end
        yield text[done:], []


@dataclass(frozen=True)
class Links:
    """The links of a page that shows the run `root`. A method returns `None` for no link.

    Attributes:
        is_served: The page is the viewer's. Any other, such as an export, stands alone.
        at_step: The viewer shows the page of steps that has this one.
        asked: The id that another page linked to, so that this one gives that span an element.
    """

    root: RunView | None = None
    is_served: bool = True
    at_step: int = 1
    asked: str = ""

    def run(self, run_id: str) -> str | None:
        return run_path(run_id) if self.is_served else None

    def request(self, run_id: str, number: int) -> str | None:
        return f"{run_path(run_id)}/requests/{number}" if self.is_served else None

    def doubt(self, code: str) -> str | None:
        return f"/?doubt={quote(code, safe='')}" if self.is_served else None

    def file(self, run_id: str, attachment: Attachment) -> str:
        if self.is_served:
            return f"{run_path(run_id)}/files/{attachment.sha256}"
        return f"data:{served_type(attachment)};base64,{base64.b64encode(attachment.data).decode()}"

    def shown(self, run: RunView) -> list[StepView]:
        """Return those of a run's steps that are on this page."""
        page = (self.at_step - 1) // _STEPS_A_PAGE if run is self.root else 0
        return run.steps[page * _STEPS_A_PAGE :][:_STEPS_A_PAGE] if self.is_served else run.steps

    def step(self, run_id: str, number: int) -> str | None:
        return self._to(run_id, number, anchor(run_id, number))

    def source(self, run: RunView, source: ValueSource) -> str | None:
        """Link to a value where the model read it, or as near to that as the page can show."""
        place = source.place
        if place is None:
            return self.step(run.execution.id, source.step) if source.step else None
        step = place.step if place.kind in _IN_A_STEP else None
        if run.log is None and step:  # an `Execution` does not know its calls' ids
            return self.step(place.run_id, step)
        if place.kind in _NOT_SHOWN or (run.log is None and place.kind != "task"):
            return None
        span = "" if place.start is None else f"-{place.start}-{place.end}"
        return self._to(place.run_id, step, _id_of(run, place) + span)

    def target(self, run: RunView, kind: str, step: int = 0, key: object = None) -> Target:
        """Return a text's link target. `key` is a call's or a note's id, or a message's index."""
        id = _text_id(run.execution.id, kind, step, key)
        return Target(id, self.cited.get(id, set()))

    @cached_property
    def cited(self) -> defaultdict[str, set[Span]]:
        """The spans that this page links to, by the id of their text."""
        spans = defaultdict(set)
        for run in self.root.family() if self.root else ():
            for place in (each.place for trace in run.execution.traces for each in trace.sources):
                if place and place.start is not None and place.end is not None:
                    spans[_id_of(run, place)].add((place.start, place.end))
        if asked := _SPAN_ID.fullmatch(self.asked):
            start, end = sorted((int(asked[2]), int(asked[3])))
            spans[asked[1]].add((start, end))
        return spans

    @cached_property
    def _on_page(self) -> set[tuple[str, int | None]]:
        """Each run on the page as `(id, None)`, and each step as `(id, number)`."""
        found: set[tuple[str, int | None]] = set()
        runs = [self.root] if self.root else []
        for run in runs:
            steps = self.shown(run)
            found |= {(run.execution.id, n) for n in (None, *(step.number for step in steps))}
            calls = {None, *(call.id for step in steps for call in step.calls)}
            runs += [child for id in calls for child in run.children_by_call.get(id, ())]
        return found

    def _to(self, run_id: str, step: int | None, id: str) -> str | None:
        if (run_id, step) in self._on_page:
            return f"#{id}"
        cite = f"&cite={id}" if _SPAN_ID.fullmatch(id) else ""
        return f"{run_path(run_id)}?step={step or 1}{cite}#{id}" if self.is_served else None


def run_path(run_id: str) -> str:
    return f"/runs/{quote(run_id, safe='')}"


def anchor(run_id: str, part: int | str) -> str:
    """Return the element id of a step, or of a named part of a run's report."""
    name = part if isinstance(part, str) else f"step-{part}"
    return f"{name}-{run_id.rpartition('.')[2]}"


def served_type(attachment: Attachment) -> str:
    """Return an image's own type. Anything else is plain bytes, so no browser interprets it."""
    is_image = attachment.media_type in IMAGE_TYPES
    return attachment.media_type if is_image else "application/octet-stream"


def _id_of(run: RunView, place: Place) -> str:
    kind = "call" if place.kind == "edit" else place.kind
    step = (place.step or 0) if kind in _IN_A_STEP else 0
    if kind == "system":
        step = run.prompt_since(place.run_id, place.step)
    return _text_id(place.run_id, kind, step, place.index if place.id is None else place.id)


def _text_id(run_id: str, kind: str, step: int, key: object) -> str:
    # A provider may put any text, and kilobytes of it, into a call's id.
    digest = "" if key is None else f".{zlib.crc32(ascii(key).encode()):x}"
    return anchor(run_id, f"{kind}{step or ''}{digest}")


def pieces(text: str, sources: Sequence[ValueSource]) -> list[Piece]:
    """Split a text at each value. A value comes with its source, and the rest with `None`."""
    by_form = {form: source for source in sources for form in _forms(source.value) if form}
    if not by_form:
        return [(text, None)]
    forms = "|".join(map(re.escape, sorted(by_form, key=len, reverse=True)))
    # 12 is not a value of its own in A12, 120 or 3.12, but it is in "12kg" and in Chinese.
    parts = re.split(rf"(?<![A-Za-z\d])(?<!\d[.,])({forms})(?![.,]?\d)", text)
    return [(part, by_form[part] if n % 2 else None) for n, part in enumerate(parts) if part]


def call_pieces(
    tool: str, arguments: dict[str, object] | None, sources: Sequence[ValueSource]
) -> list[Piece]:
    """Write a call as in Python, and split it at the values in its arguments."""
    found: list[Piece] = [(f"{tool}(", None)]
    for position, (name, value) in enumerate((arguments or {}).items()):
        found.append((f"{', ' if position else ''}{name}=", None))
        found += [("…", None)] if is_block(value) else pieces(words.as_json(value), sources)
    return [*found, (")", None)]


def is_block(argument: object) -> bool:
    """Whether an argument is long enough to stand beneath its call, as code and letters do."""
    return isinstance(argument, str) and ("\n" in argument or len(argument) > 300)


def unsourced(sources: Sequence[ValueSource]) -> list[str]:
    return list(dict.fromkeys(source.value for source in sources if source.origin is None))


def origin_of(source: ValueSource) -> str:
    """Say where a value came from, for its tooltip."""
    if source.origin is None:
        return "No source was found for this value"
    if source.origin == "result" and source.tool:
        return f"From {'the free text of ' if source.in_free_text else ''}a result of {source.tool}"
    return _ORIGINS.get(source.origin, f"From: {source.origin}")


def _forms(value: str) -> tuple[str, str]:
    return value, words.as_json(value)[1:-1]
