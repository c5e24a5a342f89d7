"""The review queue, and marking a run from any page."""

from aiohttp import web
from yarl import URL

from ai_sdk.core.errors import AgentError
from ai_sdk.display import words
from ai_sdk.viewer import overview
from ai_sdk.viewer.catalog import NOT_FOUND
from ai_sdk.viewer.forms import MarkForm, QueueQuery, UndoForm
from ai_sdk.viewer.links import PageLinks
from ai_sdk.viewer.marks import LOG, Change, Mark, Marks
from ai_sdk.viewer.queue import queue_of
from ai_sdk.viewer.site import Notice, Site, address_of, parse

_UP_NEXT = 8


class ReviewPages:
    def __init__(self, site: Site, marks: Marks) -> None:
        self._site = site
        self._marks = marks

    async def queue(self, request: web.Request) -> web.Response:
        query = parse(QueueQuery, request.query)
        rows, _ = await self._site.catalog.rows()
        queue = queue_of(rows, query.filter)
        named = (place for place, entry in enumerate(queue) if entry.row.run.id == query.run)
        place = next(named, min(query.at, len(queue)))
        shown = queue[place : place + _UP_NEXT]
        run = (await self._site.catalog.find(shown[0].row.run.id))[0] if shown else None
        return await self._site.render(
            request,
            "review.html",
            query=query,
            run=run,
            entries=shown,
            before=queue[place - 1] if place else None,
            place=place,
            waiting=len(queue),
            choices=overview.choices(rows),
            links=PageLinks(run),
        )

    async def mark(self, request: web.Request) -> web.Response:
        form = parse(MarkForm, await request.post())
        mark = None if form.success == "remove" else Mark(bool(form.success), form.note)
        change = await self._marks.set(form.id, form.named_scope, mark)
        back = undone_at = address_of(request, f"/{form.back}")
        if form.back == "run":
            back = undone_at = URL(PageLinks().run(form.id), encoded=True).with_query(back.query)
        elif form.back == "review":
            back, undone_at = back.without_query_params("run"), back.update_query(run=form.id)
        text = self._report(change, mark)
        self._site.confirm(Notice(text, change, undone_at) if change.places else Notice(text), back)

    async def undo(self, request: web.Request) -> web.Response:
        notice = self._site.notices.get(parse(UndoForm, await request.post()).notice)
        if not (notice and notice.change and notice.undone_at):
            message = "That can no longer be undone. Open the run, and change its mark there."
            raise AgentError(message, code=NOT_FOUND)
        await self._marks.undo(notice.change)
        text = f"Undone: “{words.line(notice.change.task, 60)}” is as it was."
        self._site.confirm(Notice(text), notice.undone_at)

    def _report(self, change: Change, mark: Mark | None) -> str:
        task = f"“{words.line(change.task, 60)}”"
        state = "unmarked" if mark is None else f"marked {'right' if mark.success else 'wrong'}"
        if not change.places:
            return f"{task} was already {state}, so nothing changed."
        agents = [place for place in change.after if place is not LOG]
        places = ["its log"] if LOG in change.after else []
        if agents:
            scope = "" if change.scope is None else f" (scope {change.scope})"
            memory = "memories" if agents[1:] else "memory"
            places.append(f"the {memory} of {' and '.join(agents)}{scope}")
        said = [f"{task} is {state} in {' and '.join(places)}."]
        if self._site.memories is None:
            said.append("No memory was changed: the viewer was started without --memory.")
        elif not agents:
            where = " in its own scope" if change.other_scopes else ""
            said.append(f"It has no episode{where}, so no memory was changed.")
        if change.other_scopes:
            others = words.count(change.other_scopes, "other scope")
            said.append(f"Its episode in {others} was left as it is.")
        return " ".join(said)
