"""A run as HTML, for a notebook, a file of its own, or the viewer."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ai_sdk.core.execution import Execution
from ai_sdk.core.text import printable
from ai_sdk.display import links, words
from ai_sdk.display.endings import ENDINGS, tone
from ai_sdk.display.links import IMAGE_TYPES, Links, anchor
from ai_sdk.display.view import RunView, python_call, shell_command


def fragment(execution: Execution[Any]) -> str:
    """Render a run for a notebook cell, with no script and no style that reaches outside it."""
    return _render("fragment.html", RunView(execution))


def page(execution: Execution[Any]) -> str:
    """Render a run as a whole document that loads nothing and runs nothing."""
    return page_of(RunView(execution))


def page_of(run: RunView) -> str:
    return _render("page.html", run)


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
        values=links,
        python_call=python_call,
        shell_command=shell_command,
        written_call=words.call,
        tone=tone,
        endings=ENDINGS,
        anchor=anchor,
        images=IMAGE_TYPES,
        zip=zip,
    )
    return templates


def _render(name: str, run: RunView) -> str:
    style_hash = base64.b64encode(hashlib.sha256(stylesheet().encode()).digest()).decode()
    template = environment().get_template(name)
    own = Links(run, is_served=False)
    return template.render(run=run, links=own, style=Markup(stylesheet()), style_hash=style_hash)
