"""A run as HTML, for a notebook, a file of its own, or the viewer."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.doubts import ValueSource
from ai_sdk.core.execution import Execution
from ai_sdk.core.text import printable
from ai_sdk.display import values, words
from ai_sdk.display.endings import ENDINGS, tone
from ai_sdk.display.steps import StepView
from ai_sdk.display.view import RunView

# In an <img>, none of these can run script or load anything.
_IMAGE_TYPES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml"})


class Links:
    """Where a rendering points. This one stands alone; the viewer's points at its pages."""

    def run(self, run_id: str) -> str | None:
        return None

    def step(self, run_id: str, number: int) -> str:
        return f"#{anchor(run_id, number)}"

    def request(self, run_id: str, number: int) -> str | None:
        return None

    def doubt(self, code: str) -> str | None:
        return None

    def source(self, run: RunView, source: ValueSource) -> str | None:
        """Where a value can be read as the model read it."""
        id, log = run.execution.id, run.log
        if source.step is not None:
            return self.step(id, source.step)
        if source.origin == "note" and log and log.notes:
            return f"#{anchor(id, 'notes')}"
        if source.origin == "system" and run.system_prompt:
            return f"#{anchor(id, 'system')}"
        if source.origin not in ("user", "result"):
            return None
        said = run.saying(source)
        if said is None or said is log:
            return f"#{anchor(id, 'task')}" if source.origin == "user" else None
        return self.run(said.id)

    def file(self, run_id: str, attachment: Attachment) -> str:
        return f"data:{served_type(attachment)};base64,{base64.b64encode(attachment.data).decode()}"

    def shown(self, run: RunView) -> list[StepView]:
        """The steps that are on this page."""
        return run.steps


def fragment(execution: Execution[Any]) -> str:
    """For a notebook cell: no script, and styles that reach nothing outside it."""
    return _render("fragment.html", RunView(execution))


def page(execution: Execution[Any]) -> str:
    """A whole document that loads nothing and runs nothing."""
    return page_of(RunView(execution))


def page_of(run: RunView) -> str:
    return _render("page.html", run)


def anchor(run_id: str, part: int | str) -> str:
    """The id of a step, or of a named part of a run's report."""
    name = part if isinstance(part, str) else f"step-{part}"
    return f"{name}-{run_id.rpartition('.')[2]}"


def served_type(attachment: Attachment) -> str:
    """An image's own type. Anything else is mere bytes, so that no browser interprets it."""
    is_image = attachment.media_type in _IMAGE_TYPES
    return attachment.media_type if is_image else "application/octet-stream"


@cache
def stylesheet() -> str:
    return (files(__package__) / "templates" / "run.css").read_text("utf-8")


@cache
def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader("ai_sdk.display"),
        autoescape=True,
        finalize=lambda shown: printable(shown) if type(shown) is str else shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    for name in ("seconds", "dollars", "score", "moment", "ago", "label", "line", "value"):
        templates.filters[name] = getattr(words, name)
    templates.globals.update(
        count=words.count,
        share=words.share,
        values=values,
        written_call=words.call,
        tone=tone,
        endings=ENDINGS,
        anchor=anchor,
        images=_IMAGE_TYPES,
        zip=zip,
    )
    return templates


def _render(template: str, run: RunView) -> str:
    style_hash = base64.b64encode(hashlib.sha256(stylesheet().encode()).digest()).decode()
    chosen = environment().get_template(template)
    return chosen.render(run=run, links=Links(), style=Markup(stylesheet()), style_hash=style_hash)
