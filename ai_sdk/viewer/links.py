"""The viewer's addresses."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote

from ai_sdk.core.attachments import Attachment
from ai_sdk.display.links import Links, Span
from ai_sdk.display.steps import StepView
from ai_sdk.display.view import RunView

_STEPS_A_PAGE = 100
_SPAN_ID = re.compile(r"(.+)-(\d{1,9})-(\d{1,9})", re.ASCII)


@dataclass(frozen=True)
class PageLinks(Links):
    """The links of the page of `root` that has the step `at_step`.

    `asked` is the id that another page linked to, so that this one gives that span an element.
    """

    at_step: int = 1
    asked: str = ""

    def run(self, run_id: str) -> str:
        return f"/runs/{quote(run_id, safe='')}"

    def request(self, run_id: str, number: int) -> str:
        return f"{self.run(run_id)}/requests/{number}"

    def doubt(self, code: str) -> str:
        return f"/?doubt={quote(code, safe='')}"

    def elsewhere(self, run_id: str, step: int | None, id: str) -> str:
        cite = f"&cite={id}" if _SPAN_ID.fullmatch(id) else ""
        return f"{self.run(run_id)}?step={step or 1}{cite}#{id}"

    def file(self, run_id: str, attachment: Attachment) -> str:
        return f"{self.run(run_id)}/files/{attachment.sha256}"

    def shown(self, run: RunView) -> list[StepView]:
        page = (self.at_step - 1) // _STEPS_A_PAGE if run is self.root else 0
        return run.steps[page * _STEPS_A_PAGE :][:_STEPS_A_PAGE]

    @cached_property
    def cited(self) -> defaultdict[str, set[Span]]:
        spans = super().cited
        if asked := _SPAN_ID.fullmatch(self.asked):
            start, end = sorted((int(asked[2]), int(asked[3])))
            spans[asked[1]].add((start, end))
        return spans
