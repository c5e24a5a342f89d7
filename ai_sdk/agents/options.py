"""The options of one run."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

from pydantic_core import PydanticSerializationError, to_json

from ai_sdk.agents.history import History
from ai_sdk.core.attachments import Attachment
from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import ConfigurationError, expect, is_amount
from ai_sdk.core.events import EventHandler
from ai_sdk.runtime.decisions import Answer
from ai_sdk.runtime.interrupts import CancelToken, Inbox
from ai_sdk.tools import render_result


class RunOptions(TypedDict, total=False):
    """What `execute`, `stream` and `resume` all take.

    Attributes:
        scope: The user or tenant that the session and the memories belong to.
        deps: Any object, passed to tools and policies and never stored.
        timeout: Seconds after which the run raises `AgentError` with the code `timeout`.
        cancel: A token that ends the run as `cancelled`.
        on_event: Called with each event in order, sync or async. The run waits for it.
        inbox: Where the user's messages arrive while the agent works.
    """

    scope: str | None
    deps: Any
    timeout: float | None
    cancel: CancelToken | None
    on_event: EventHandler | None
    inbox: Inbox | None


class TaskOptions(RunOptions, total=False):
    """What a new task takes besides.

    Attributes:
        session_id: A conversation to begin or go on with in the agent's state store.
        history: Earlier turns that the application keeps itself.
        attachments: Images and files that belong to the task.
        parent: Inside a tool, its context: the run is then a child of the calling run.
    """

    session_id: str | None
    history: History | None
    attachments: Sequence[Attachment]
    parent: ToolContext[Any] | None


class ResumeOptions(RunOptions, total=False):
    """What `resume` takes besides.

    Attributes:
        approve: Ids of pending approvals, or a mapping from ids to the arguments to run with.
        deny: Ids of pending approvals, or a mapping from ids to reasons for the model.
        results: From the ids of external tools' pending calls to their results.
    """

    approve: Iterable[str] | Mapping[str, Mapping[str, Any] | None]
    deny: Iterable[str] | Mapping[str, str]
    results: Mapping[str, Any]


_KINDS = {
    "scope": (str, "a str"),
    "session_id": (str, "a str"),
    "cancel": (CancelToken, "a CancelToken"),
    "inbox": (Inbox, "an Inbox"),
}


def check_options(options: Mapping[str, Any], kind: type[RunOptions]) -> None:
    for name in options.keys() - kind.__annotations__.keys():
        raise TypeError(f"Unexpected keyword argument {name!r}.")
    for name, (type_, wanted) in _KINDS.items():
        expect(isinstance(value := options.get(name), type_ | None), name, wanted, value)
    on_event, timeout = options.get("on_event"), options.get("timeout")
    expect(on_event is None or callable(on_event), "on_event", "a function", on_event)
    expect(
        timeout is None or (is_amount(timeout) and timeout), "timeout", "seconds above 0", timeout
    )
    attachments = options.get("attachments") or ()
    if not isinstance(attachments, Sequence) or not all(
        isinstance(each, Attachment) for each in attachments
    ):
        raise ConfigurationError("attachments must be a list such as [Attachment.from_path(path)].")


def answers_in(options: ResumeOptions) -> dict[str, Answer]:
    """What the options say to each pending id. One id needs no list."""
    approve = _by_id(options.get("approve") or (), "approve")
    deny = _by_id(options.get("deny") or (), "deny")
    results = options.get("results") or {}
    if not isinstance(results, Mapping):
        raise ConfigurationError(f"results maps pending ids to values, not {results!r:.80}.")
    if both := approve.keys() & deny.keys():
        raise ConfigurationError(f"Both approved and denied: {', '.join(sorted(both))}.")
    if both := (approve.keys() | deny.keys()) & results.keys():
        raise ConfigurationError(f"Both decided and given a result: {', '.join(sorted(both))}.")
    return {
        **{id: Answer(True, arguments=_edited(edit)) for id, edit in approve.items()},
        **{id: Answer(False, reason=str(reason or "")) for id, reason in deny.items()},
        **{id: Answer(True, result=_result(value)) for id, value in results.items()},
    }


def _by_id(given: object, option: str) -> Mapping[str, Any]:
    ids = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(id, str) for id in ids):
        raise ConfigurationError(
            f"{option} takes ids, such as [execution.pending[0].id], not {given!r:.80}."
        )
    return given if isinstance(given, Mapping) else dict.fromkeys(map(str, ids))


def _edited(arguments: object) -> dict[str, Any] | None:
    """Anything else is refused: `{id: False}` must not approve."""
    if arguments is None:
        return None
    if not isinstance(arguments, Mapping):
        raise ConfigurationError(
            f"approve takes ids, or maps each to the call's arguments, not to {arguments!r:.80}."
        )
    try:
        return dict(json.loads(to_json(dict(arguments))))
    except PydanticSerializationError as error:
        raise ConfigurationError(f"Edited arguments must be JSON values: {error}.") from None


def _result(value: object) -> str:
    text, attachments = render_result(value)
    if attachments:
        raise ConfigurationError("An external tool's result cannot hold attachments.")
    return text
