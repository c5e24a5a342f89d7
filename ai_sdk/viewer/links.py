"""The viewer's addresses."""

from dataclasses import dataclass
from urllib.parse import quote

from ai_sdk.core.attachments import Attachment
from ai_sdk.display.html import Links, anchor
from ai_sdk.display.steps import StepView
from ai_sdk.display.view import RunView

_STEPS_A_PAGE = 100


@dataclass(frozen=True)
class PageLinks(Links):
    """As seen from the page of `run_id` that has the step `at_step`."""

    run_id: str = ""
    at_step: int = 1

    def run(self, run_id: str) -> str:
        return f"/runs/{quote(run_id, safe='')}"

    def step(self, run_id: str, number: int) -> str:
        is_here = run_id == self.run_id and _page(number) == _page(self.at_step)
        page = "" if is_here else f"{self.run(run_id)}?step={number}"
        return f"{page}#{anchor(run_id, number)}"

    def request(self, run_id: str, number: int) -> str:
        return f"{self.run(run_id)}/requests/{number}"

    def doubt(self, code: str) -> str:
        return f"/?doubt={quote(code, safe='')}"

    def file(self, run_id: str, attachment: Attachment) -> str:
        return f"{self.run(run_id)}/files/{attachment.sha256}"

    def shown(self, run: RunView) -> list[StepView]:
        page = _page(self.at_step) if run.execution.id == self.run_id else 0
        return run.steps[page * _STEPS_A_PAGE :][:_STEPS_A_PAGE]


def _page(step: int) -> int:
    return (step - 1) // _STEPS_A_PAGE
