"""Tells whether a note that an agent saves comes from its user."""

import re
from collections.abc import Iterator

from ai_sdk.core.state import RunState
from ai_sdk.core.text import stem
from ai_sdk.memory.notes.note import Origin
from ai_sdk.tools.search import words_of

_FROM_THE_USER = 0.6  # of a note's words, where a tool could have inspired the rest
_FRAMING = """a about always am an and are as asked at be by called customer for from had has have
    he her his i in is it its likes me my named note now of on or our prefers remember s said says
    she that the their they this to told user wants was we were with"""
_JOINED = r"(?a)\w+(?:[-.@/:+]\w+)+"  # an address or a code counts only whole
_OWN_TOOLS = ("save_note", "forget_note")


def origin_of(text: str, run: RunState) -> Origin:
    """A sub-agent's task was written by a model, so only the outermost run has a user."""
    root = run
    while root.parent:
        root = root.parent
    words = _stems(text) - _stems(_FRAMING)
    added = words - _stems(" ".join(_user_texts(root)))
    if any(character.isdigit() or not character.isalnum() for character in "".join(added)):
        return "tool"  # a number, code or address that the user never gave
    results = " ".join(_tool_texts(run))
    if not results and run is root:
        return "user"
    is_mostly_theirs = len(added) <= (1 - _FROM_THE_USER) * len(words)
    return "user" if is_mostly_theirs and added.isdisjoint(_stems(results)) else "tool"


def _stems(text: str) -> set[str]:
    words = {stem(word) for word in words_of(re.sub(_JOINED, " ", text))}
    return words.union(re.findall(_JOINED, text.lower()))


def _user_texts(root: RunState) -> Iterator[str]:
    for turn in root.turns():
        yield turn.started.task
        yield from (message.text for message in turn.received)
        yield from (message.content for message in turn.started.history if message.role == "user")
        yield from (message.content for message in turn.inherited if message.tag == "task")


def _tool_texts(run: RunState) -> Iterator[str]:
    """Whatever the model has read that neither its user nor the application wrote."""
    if run.parent:
        yield from _tool_texts(run.parent)
    for turn in run.turns():
        yield from (message.content for message in turn.started.history if message.role != "user")
        yield from (message.content for message in turn.inherited if message.tag != "task")
        if turn.started.attachments:
            yield "attachment"
        if past := turn.recalled:
            yield from (it.content for it in past.quoted or past.messages if it.role == "tool")
        if turn.notes:
            yield from (note.text for note in turn.notes.notes if not note.is_trusted)
        for step in turn.steps:
            yield from step.reply.provider_results
            yield from (r.observation for r in step.results.values() if r.tool not in _OWN_TOOLS)
