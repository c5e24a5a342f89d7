"""A note as memory keeps it. Field names and defaults are the stored format."""

import re
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.ids import new_id
from ai_sdk.core.secrets import key_format_in
from ai_sdk.core.text import well_formed
from ai_sdk.memory.storable import MAX_TEXT

Origin = Literal["application", "user", "feedback", "tool"]


class Note(BaseModel):
    """A fact or a rule.

    Attributes:
        always: Whether every run of the scope is shown it, whatever its task.
        origin: `application` for `memory.note`, and `feedback` for a rule in a mark's note. What
            an agent saved is from its `user`, or else counts as from a `tool`.
        created_at: When it was last stated.
        episode_id: The run whose feedback made it.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    id: str
    text: str
    scope: str | None = None
    always: bool = False
    origin: Origin = "application"
    created_at: datetime
    episode_id: str | None = None

    @property
    def is_trusted(self) -> bool:
        """Whether it is evidence, and may be a rule."""
        return self.origin != "tool"


def is_note_id(id: str) -> bool:
    return re.fullmatch(r"note-[0-9a-f]{10}", id) is not None


def new_note(text: str, scope: str | None, always: bool, origin: Origin) -> Note:
    text = text.strip()
    if not 0 < len(text) <= MAX_TEXT:
        raise ConfigurationError(
            f"A note has 1 to {MAX_TEXT:,} characters, not {len(text):,}. Keep one fact in each."
        )
    if key := key_format_in(text):
        raise ConfigurationError(
            f"This note holds {key}, and a note is stored as given and shown to the model. "
            "Keep the key in the environment instead."
        )
    return Note(
        id=f"note-{new_id(5)}",
        text=well_formed(text),
        scope=scope,
        always=always,
        origin=origin,
        created_at=datetime.now(UTC),
    )
