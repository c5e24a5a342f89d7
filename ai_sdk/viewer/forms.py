"""The fields that the viewer's addresses and forms take."""

from types import EllipsisType
from typing import ClassVar, Literal, TypeVar

from pydantic import BaseModel, Field

from ai_sdk.memory.episode import Reach

T = TypeVar("T")


class Paged(BaseModel):
    page_size: ClassVar[int] = 50

    page: int = Field(1, ge=1, le=1_000_000)

    @property
    def end(self) -> int:
        return self.page * self.page_size

    def shown(self, items: list[T]) -> list[T]:
        return items[self.end - self.page_size : self.end]


class Scoped(BaseModel):
    """An agent and a scope. A field cannot say `None`, so `unscoped` stands for that scope."""

    agent: str | None = None
    scope: str | None = None
    unscoped: bool = False

    @property
    def named_scope(self) -> str | EllipsisType | None:
        return self.scope if self.scope is not None or self.unscoped else ...


class RunQuery(BaseModel):
    """Which part of a run to show: the page with `step`, or a request's `whole` conversation."""

    step: int = Field(1, ge=1)
    cite: str = ""
    whole: bool = False


class QueueQuery(BaseModel):
    at: int = Field(0, ge=0)  # How many runs were skipped.
    run: str | None = None


class MemoryQuery(Paged, Scoped):
    page_size = 20

    search: str = ""
    id: str | None = None


class ItemForm(Scoped):
    """Names a run, an episode, a note or a routine."""

    id: str


class MarkForm(ItemForm):
    success: bool | Literal["remove"]
    note: str = ""
    reach: Reach = "run"
    back: Literal["run", "memory", "review"] = "run"


class NoteForm(Scoped):
    agent: str
    text: str
    always: bool = False
