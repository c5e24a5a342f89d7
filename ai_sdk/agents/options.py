"""The options of one run."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

from ai_sdk.agents.history import History
from ai_sdk.core.attachments import Attachment
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.events import EventHandler
from ai_sdk.runtime.cancel import CancelToken


class RunOptions(TypedDict, total=False):
    """What `execute`, `stream` and `resume` all take.

    Attributes:
        scope: The user or tenant that the session and the memories belong to.
        deps: Any object, passed to tools and policies and never stored.
        timeout: Seconds after which the run raises `AgentError` with the code `timeout`.
        cancel: A token that ends the run as `cancelled`.
        on_event: Called with each event in order, sync or async. The run waits for it.
    """

    scope: str | None
    deps: Any
    timeout: float | None
    cancel: CancelToken | None
    on_event: EventHandler | None


class TaskOptions(RunOptions, total=False):
    """What a new task takes besides.

    Attributes:
        session_id: A conversation to begin or go on with in the agent's state store.
        history: Earlier turns that the application keeps itself.
        attachments: Images and files that belong to the task.
    """

    session_id: str | None
    history: History | None
    attachments: Sequence[Attachment]


class ResumeOptions(RunOptions, total=False):
    """What `resume` takes besides.

    Attributes:
        approve: Ids of pending approvals.
        deny: Ids of pending approvals, or a mapping from ids to reasons for the model.
    """

    approve: Iterable[str]
    deny: Iterable[str] | Mapping[str, str]


_KINDS = {"scope": str, "cancel": CancelToken, "session_id": str}


def check_options(options: Mapping[str, Any], kind: type[RunOptions]) -> None:
    for name in options.keys() - kind.__annotations__.keys():
        raise TypeError(f"Unexpected keyword argument {name!r}.")
    for name, wanted in _KINDS.items():
        if (value := options.get(name)) is not None and not isinstance(value, wanted):
            raise ConfigurationError(f"{name} must be a {wanted.__name__}, not {value!r:.80}.")
    if (on_event := options.get("on_event")) is not None and not callable(on_event):
        raise ConfigurationError(f"on_event must be a function, not {on_event!r:.80}.")
    timeout = options.get("timeout")
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
        raise ConfigurationError(f"timeout must be seconds above 0, not {timeout!r:.80}.")
    attachments = options.get("attachments") or ()
    if not isinstance(attachments, Sequence) or not all(
        isinstance(it, Attachment) for it in attachments
    ):
        raise ConfigurationError("attachments must be a list such as [Attachment.from_path(path)].")


def decisions_in(options: ResumeOptions) -> tuple[list[str], dict[str, str]]:
    """The approved ids, and the denied ones with their reasons. One id needs no list."""
    approve, deny = options.get("approve") or (), options.get("deny") or ()
    if not isinstance(deny, Mapping):
        deny = dict.fromkeys(_ids(deny, "deny"), "")
    return _ids(approve, "approve"), dict(deny)


def _ids(given: object, option: str) -> list[str]:
    """A mapping is refused: its keys would be approved even where it says False."""
    ids: list[Any] = [given]
    if isinstance(given, Iterable) and not isinstance(given, str | Mapping):
        ids = list(given)
    if not all(isinstance(it, str) for it in ids):
        raise ConfigurationError(
            f"{option} takes ids, such as [execution.pending[0].id], not {given!r:.80}."
        )
    return ids
