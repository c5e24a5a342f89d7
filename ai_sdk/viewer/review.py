"""The review queue, and marking a run from any page."""

import heapq
from typing import Literal, NamedTuple

from aiohttp import web
from pydantic import BaseModel, Field
from yarl import URL

from ai_sdk.core.errors import AgentError
from ai_sdk.core.records import Reach
from ai_sdk.display import words
from ai_sdk.display.endings import UNSCORED
from ai_sdk.display.links import Links, run_path
from ai_sdk.display.view import Mark
from ai_sdk.viewer import overview
from ai_sdk.viewer.catalog import NOT_FOUND, Filter, Row
from ai_sdk.viewer.marks import Change
from ai_sdk.viewer.site import ItemForm, Notice, Site, address_of, parse

_UP_NEXT = 6
_LATELY_MARKED = 3


class Position(BaseModel):
    at: int = Field(0, ge=0)  # How many runs were skipped.
    run: str | None = None


class MarkForm(ItemForm):
    success: bool | Literal["remove"]
    note: str = ""
    reach: Reach = "run"
    back: Literal["run", "memory", "review"] = "run"


class Entry(NamedTuple):
    """A run without a mark, with the reasons to review it, the weightiest first."""

    is_in_doubt: bool
    is_new_kind: bool
    had_effects: bool
    row: Row


async def queue(site: Site, request: web.Request) -> web.Response:
    query, asked = parse(Filter, request.query), parse(Position, request.query)
    rows, _ = await site.rows()
    queue = _ranked(rows, query)
    named = (place for place, entry in enumerate(queue) if entry.row.run.id == asked.run)
    place = next(named, min(asked.at, len(queue)))
    shown = queue[place : place + _UP_NEXT]
    run, audience = await site.run(shown[0].row.run.id) if shown else (None, None)
    marked = [row.run for row in query.select(rows) if row.run.feedback is not None]
    latest = heapq.nlargest(_LATELY_MARKED, marked, key=lambda run: run.marked_at)
    return await site.render(
        request,
        "review.html",
        query=query,
        run=run,
        audience=audience,
        entries=shown,
        before=queue[place - 1] if place else None,
        place=place,
        waiting=len(queue),
        lately=[(await site.run(each.id))[0] for each in latest],
        choices=overview.choices(rows),
        links=Links(run),
    )


async def mark(site: Site, request: web.Request) -> web.Response:
    form = parse(MarkForm, await request.post())
    mark = None if form.success == "remove" else Mark(form.success, form.note, form.reach)
    change = await site.marks.set(form.id, form.named_scope, mark)
    back = undone_at = address_of(request, f"/{form.back}")
    if form.back == "run":
        back = undone_at = URL(run_path(form.id), encoded=True).with_query(back.query)
    elif form.back == "review":
        back, undone_at = back.without_query_params("run"), back.update_query(run=form.id)
    undoable = change if change.before != change.after else None
    site.confirm(Notice(_report(change), undoable, undone_at), back)


async def undo(site: Site, request: web.Request) -> web.Response:
    notice = site.notices.get(str((await request.post()).get("notice")))
    if notice is None or notice.change is None:
        message = "That can no longer be undone. Open the run, and change its mark there."
        raise AgentError(message, code=NOT_FOUND)
    await site.marks.undo(notice.change)
    text = f"Undone: “{words.line(notice.change.task, 60)}” is as it was."
    site.confirm(Notice(text), notice.undone_at)


def _ranked(rows: list[Row], wanted: Filter) -> list[Entry]:
    """Return the finished runs that lack a mark, the most useful first. `rows` are newest first.

    Runs of one agent that called the same tools are one kind. One run of each kind that has no
    mark yet counts as new, so that a few marks cover every kind.
    """
    known = {_kind(row) for row in rows if row.run.feedback is not None}
    unmarked = (row for row in wanted.select(rows) if row.run.feedback is None)
    waiting = [row for row in unmarked if row.status not in UNSCORED]
    waiting.sort(key=lambda row: (not _is_in_doubt(row), not row.run.effects, row.run.confidence))
    entries = []
    for row in waiting:
        is_new_kind = _kind(row) not in known
        entries.append(Entry(_is_in_doubt(row), is_new_kind, bool(row.run.effects), row))
        known.add(_kind(row))
    return sorted(entries, key=lambda entry: entry[:3], reverse=True)


def _is_in_doubt(row: Row) -> bool:
    return row.status != "completed" or bool(row.run.held or row.run.doubt_codes)


def _kind(row: Row) -> tuple[str, tuple[str, ...]]:
    return row.run.agent_name, row.run.tools


def _report(change: Change) -> str:
    """Tell the reviewer where a mark went, and where it did not."""
    task, before, mark = f"“{words.line(change.task, 60)}”", change.before, change.after
    places = ["its log"] if change.is_logged else []
    if agents := change.agents:
        scope = "" if change.scope is None else f" (scope {change.scope})"
        memory = "memories" if agents[1:] else "memory"
        places.append(f"the {memory} of {' and '.join(agents)}{scope}")
    if before == mark:
        return f"{task} was already {_state(mark)}, so nothing changed."
    said = [f"{task} is {_state(mark)} in {' and '.join(places)}."]
    if before and mark and before.success != mark.success:
        said.append(f"It was {_state(before)} before.")
    if mark and mark.reach != "run":
        whom = "everyone" if mark.reach == "shared" else "every run of its scope"
        said.append(f"The note is a rule for {whom}.")
    elif before and before.reach != "run":
        said.append("Its rule is gone.")
    if change.failure and change.is_logged:
        said.append(f"Memory will get it once the viewer can reach it: {change.failure.message}")
    elif change.failure:
        said.append(f"It could not be saved everywhere: {change.failure.message}")
    elif not agents:
        said.append("No memory that the viewer has found holds this run, so it teaches nothing.")
    return " ".join(said)


def _state(mark: Mark | None) -> str:
    return "unmarked" if mark is None else f"marked {'right' if mark.success else 'wrong'}"
