"""What every page shares: templates, the fields of its address, error pages and notices."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from types import EllipsisType
from typing import Any, NoReturn, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from jinja2 import ChoiceLoader, Environment, PackageLoader
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from yarl import URL

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.ids import new_id
from ai_sdk.display import html
from ai_sdk.display.links import Links
from ai_sdk.display.view import Mark, RunView
from ai_sdk.stores import SessionSummary
from ai_sdk.viewer.catalog import NOT_FOUND, Catalog, Row
from ai_sdk.viewer.marks import MARK_CHANGED, Audience, Change, Marks
from ai_sdk.viewer.memories import Memories
from ai_sdk.viewer.overview import similar_scopes

M = TypeVar("M")

_NOTICES_KEPT = 200
_HTTP_STATUS = {
    NOT_FOUND: 404,
    "invalid_configuration": 400,
    MARK_CHANGED: 409,
    "session_busy": 409,
    "memory_unavailable": 503,
}


class Query(BaseModel):
    """The fields that the viewer's addresses and forms share."""

    id: str | None = None
    agent: str | None = None
    scope: str | None = None
    unscoped: bool = False  # A field cannot say `None`, so this stands for that scope.
    search: str = ""
    page: int = Field(1, ge=1, le=1_000_000)

    @property
    def named_scope(self) -> str | EllipsisType | None:
        return self.scope if self.scope is not None or self.unscoped else ...


class ItemForm(Query):
    id: str  # Of a run, an episode, a note or a routine.


@dataclass(frozen=True)
class Notice:
    """A message about what a form did. Undoing `change` leads to the page `undone_at`."""

    text: str
    change: Change | None = None
    undone_at: URL = field(default_factory=URL)
    key: str = field(default_factory=new_id)


class Site:
    """The runs, memories and marks that the pages show, and how a page is rendered."""

    def __init__(self, catalog: Catalog, memories: Memories) -> None:
        self.catalog = catalog
        self.memories = memories
        self.marks = Marks(catalog, memories)
        # An address carries only a notice's key, so that no link can put words on a page.
        self.notices: dict[str, Notice] = {}

    async def rows(self) -> tuple[list[Row], list[SessionSummary]]:
        """Return the catalog's rows, each with its newest mark."""
        rows, damaged = await self.catalog.rows()
        return await self.marks.merged(rows), damaged

    async def run(self, id: str) -> tuple[RunView, Audience | None]:
        """Return a run with its newest mark, and whom a note on it can reach."""
        run = await self.catalog.load(id)
        return run, await self.marks.attach(run)

    @web.middleware
    async def explain_errors(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except AgentError as error:
            is_form = request.method == "POST"
            response = await self.render(request, "error.html", error=error, is_form=is_form)
            response.set_status(_HTTP_STATUS.get(error.code, 500))
            return response

    async def render(self, request: web.Request, template: str, **values: Any) -> web.Response:
        key = request.query.get("notice", "")
        shared = {"links": Links(), "url": address_of(request), "notice": self.notices.get(key)}
        text = await in_thread(templates().get_template(template).render, shared | values)
        return web.Response(text=text, content_type="text/html")

    def confirm(self, notice: Notice, at: URL) -> NoReturn:
        """Send the browser on to a page that says what was done."""
        self.notices[notice.key] = notice
        if len(self.notices) > _NOTICES_KEPT:
            del self.notices[next(iter(self.notices))]
        raise web.HTTPSeeOther(at.update_query(notice=notice.key))


@cache
def templates() -> Environment:
    """Compile all templates at once, so that no page has to wait for its own."""
    loaders = [PackageLoader(package) for package in ("ai_sdk.viewer", "ai_sdk.display")]
    environment = html.environment().overlay(loader=ChoiceLoader(loaders))
    environment.globals.update(similar_scopes=similar_scopes, mark_of=Mark.of)
    for name in environment.list_templates(["html"]):
        environment.get_template(name)
    return environment


def address_of(request: web.Request, path: str | None = None) -> URL:
    """Return the request's address, or another page's with the query that a form passed along."""
    url = request.rel_url.with_path(path, keep_query=True) if path else request.rel_url
    return url.without_query_params("notice")


def parse(shape: type[M], fields: Mapping[str, object]) -> M:
    """Validate a query or a form. An empty field counts as one that was not given."""
    given = {name: value for name, value in fields.items() if value != ""}
    try:
        return TypeAdapter(shape).validate_python(given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise ConfigurationError(f"{problem['loc'][0]}: {problem['msg']}.") from None
