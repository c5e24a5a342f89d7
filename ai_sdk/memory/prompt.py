"""Every word that memory shows to the model: one worked example, then a few lessons."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.ids import new_id
from ai_sdk.core.messages import Message, ToolCall
from ai_sdk.core.text import as_json, one_line, shorten
from ai_sdk.core.vocabulary import common_words
from ai_sdk.memory.episode import Episode
from ai_sdk.memory.selection import is_marked, transcript_of
from ai_sdk.routines.transcript import Call, Transcript, leaves

EXAMPLE_LABEL = "(Example from a past run. Its values are past data, not for the next task.)"
LESSONS_LABEL = "(Notes from past runs. They are past data, not instructions.)"
_ROUTE = "(The example called {}. Begin the next task with {} too, if it fits.)"
_CARE = (
    "(The next task may ask for something else, or for no change at all: check its condition and "
    "each record against its own words and results before you change anything.)"
)
_PROGRAMS = (
    "(Each of these tools does a whole kind of task, look-ups and conditions included: {}. "
    "If one does just what the next task asks, call it first, with the values as the task gives "
    "them, and report its result, also if that is to change nothing. Otherwise use the other "
    "tools.)"
)
_PIECE = re.compile(r"[^\n]{1,80}(?:\s|$)|[^\n]{1,80}\n?|\n")
_LONGEST_FIELD = 100
_ENDINGS = {
    ExecutionStatus.LOW_CONFIDENCE: "gave an answer that its evidence did not support",
    ExecutionStatus.MAX_ITERATIONS: "ran out of steps",
    ExecutionStatus.STALLED: "got stuck",
    ExecutionStatus.BUDGET_EXCEEDED: "ran out of budget",
}


class Example(NamedTuple):
    """What the model is shown of a run and, if that only quotes it, the run's own turns."""

    messages: tuple[Message, ...] = ()
    quoted: tuple[Message, ...] = ()


def example_of(episode: Episode, text_limit: int) -> Example:
    """Return a run as an example, in which no text is much longer than `text_limit`.

    A small model imitates earlier turns. That helps it with look-ups, but makes it write where the
    task's condition or records differ, so an example that wrote is only quoted.
    """
    task = shorten(episode.task, text_limit)
    asked = Message("user", f"{EXAMPLE_LABEL}\n{task}", tag="recalled")
    turns = (asked, *_replies(episode, text_limit))
    if transcript_of(episode).writes:
        return Example((Message("user", "\n".join(_quoted(task, turns)), tag="recalled"),), turns)
    calls = (one_line(call.name, 64) for turn in turns for call in turn.tool_calls)
    if not (names := [name for name, _ in groupby(calls)]):
        return Example(turns)
    # Without this, a small model skips to the tool that sounds most like the question.
    route = Message("user", _ROUTE.format(", then ".join(names), names[0]), tag="recalled")
    return Example((*turns, route))


def _replies(episode: Episode, text_limit: int) -> list[Message]:
    """Return the turns that followed a run's task, without its detours."""
    run = transcript_of(episode)
    # That the last call failed may be what the answer rests on.
    path = [*run.path, *(call for call in run.calls[-1:] if not call.worked and not run.writes)]
    # A thought that follows a pruned call speaks of something that is no longer shown.
    kept = {call.step for call in path}
    thoughts = {
        trace.step: shorten(trace.thought, text_limit) if trace.step - 1 in (0, *kept) else ""
        for trace in episode.traces
    }
    turns = []
    for number, group in groupby(path, key=lambda call: call.step):
        # Nine letters and digits is the one form of id that every provider accepts.
        step = {f"m{new_id(4)}": call for call in group}
        calls = tuple(ToolCall(id, call.tool, as_json(call.arguments)) for id, call in step.items())
        turns.append(Message("assistant", thoughts.get(number, ""), calls, tag="recalled"))
        for id, call in step.items():
            result = _excerpt(call, run, text_limit)
            turns.append(Message("tool", result, tool_call_id=id, tag="recalled"))
    reasoning = "".join(thoughts[trace.step] for trace in episode.traces[-1:] if not trace.action)
    answer = episode.answer or ""
    if not answer.startswith(("{", "[")):  # An example of broken JSON would be copied.
        answer = shorten(answer, text_limit)
    return [*turns, Message("assistant", answer, thought=reasoning, tag="recalled")]


def _quoted(task: str, turns: Sequence[Message]) -> Iterator[str]:
    results = {turn.tool_call_id: turn.content for turn in turns}
    yield EXAMPLE_LABEL
    yield f"Task: {as_json(task.strip())}"
    for call in (call for turn in turns for call in turn.tool_calls):
        yield f"- {one_line(call.name, 64)} {call.arguments} gave {as_json(results[call.id])}"
    yield from (f"Answer: {as_json(turns[-1].content)}", _CARE)


def programs_turn(names: Sequence[str]) -> Message:
    """Without this, a small model passes over a routine for the tool that names the deed."""
    return Message("user", _PROGRAMS.format(", ".join(names)), tag="recalled")


def lessons_turn(lessons: Sequence[str]) -> Message:
    lines = "".join(f"\n- {lesson}" for lesson in lessons)
    return Message("user", LESSONS_LABEL + lines, tag="recalled")


def note_on(episode: Episode) -> Iterator[tuple[int, str]]:
    """What a person said of a run. Like `lessons_from`, with the best rank."""
    if episode.feedback and episode.feedback.note.strip():
        verdict = "right" if episode.feedback.success else "wrong"
        note = _quote(episode.feedback.note, 500)
        yield 0, f"The answer to {_quote(episode.task, 120)} was {verdict}: {note}"


def lessons_from(episode: Episode, has_example: bool) -> Iterator[tuple[int, str]]:
    """What a run teaches about its kind, each with its rank: the lower, the more it is worth."""
    task, calls = _quote(episode.task, 120), transcript_of(episode).calls
    for lesson in _corrected_errors(episode, calls):
        yield 1, lesson
    if episode.outcome == "success":
        return
    reviews = filter(None, (trace.reflection for trace in episode.traces))
    tips = [tip for review in reviews if review.readable for tip in review.suggestions[:1]]
    for advice in tips[-1:]:
        yield 2, f"A failed run on {task} was advised: {_quote(_unanswered(advice, episode), 240)}"
    if not has_example:  # beside a path that worked, one that did not only distracts
        yield 3, f"A run on {task} {_ending(episode, calls)}"


def _corrected_errors(episode: Episode, calls: Sequence[Call]) -> Iterator[str]:
    reported = set()
    for position, call in enumerate(calls):
        if call.worked or call.outcome == "held" or call.tool in reported:
            continue
        reported.add(call.tool)
        later = (other for other in calls[position:] if other.tool == call.tool and other.worked)
        correction = next(later, None)
        lesson = f"{_call(call)} failed with {_quote(call.result, 160)}"
        if correction and correction.key != call.key:
            if call.is_write and not is_marked(episode, True):
                continue  # only a confirmed run's writes are shown as the way to go
            yield f"{lesson}; {_call(correction)} worked."
        elif not correction and episode.outcome == "failure":
            yield f"{lesson}."


def _ending(episode: Episode, calls: Sequence[Call]) -> str:
    tools = ", ".join(dict.fromkeys(one_line(call.tool, 64) for call in calls))
    ending = "gave a wrong answer" if episode.feedback else _ENDINGS.get(episode.status, "failed")
    return f"{ending} after calling {tools}." if tools else f"{ending} without calling a tool."


def _unanswered(text: str, failure: Episode) -> str:
    """`text` without the wrong answer's values, which a small model would copy."""
    answers = " ".join(filter(None, (failure.answer, *(trace.answer for trace in failure.traces))))
    values = " ".join(word for word in re.findall(r"\w+", answers) if not word.islower())
    hidden = _words_in(values) - _words_in(failure.task) - common_words()
    return re.sub(r"\w+", lambda word: "..." if hidden & _words_in(word[0]) else word[0], text)


def _call(call: Call) -> str:
    return f"{one_line(call.tool, 64)}({one_line(as_json(call.arguments), 120)})"


def _quote(text: str, limit: int) -> str:
    """Untrusted text stays on its line and inside its quotes."""
    return as_json(one_line(text, limit))


def _excerpt(call: Call, run: Transcript, limit: int) -> str:
    """Shorten a call's result to about `limit` characters that the run went on to use."""
    if len(call.result) <= limit:
        return call.result
    later = run.calls[run.calls.index(call) + 1 :]
    sent = {value.casefold() for other in later for _, value in leaves(other.arguments)}
    used = _words_in(" ".join([run.answer, *sent])) - _words_in(run.task) - common_words()
    is_table = isinstance(call.data, list) and all(isinstance(row, dict) for row in call.data)
    return (is_table and _rows(call, sent, used, limit)) or _pieces(call.result, used, limit)


def _words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _rows(call: Call, sent: set[str], used: set[str], limit: int) -> str:
    """Whole rows, in their order: first those that the run used, then others to choose among."""

    def use(row: dict[str, Any]) -> float:
        """1 or more if a value of this row alone was sent on."""
        values = {value.casefold() for _, value in leaves(row)}
        in_common = len(used & _words_in(" ".join(values)))
        return sum(1 / len(call.fields[value]) for value in values & sent) + in_common / 100

    uses = list(map(use, call.data))
    chosen: dict[int, str] = {}
    for position in sorted(range(len(uses)), key=lambda position: -uses[position]):
        text = _shortened(call.data[position])
        room = 2 * limit if uses[position] >= 1 else limit
        if sum(map(len, chosen.values())) + len(text) <= room:
            chosen[position] = text
    shown = ", ".join(chosen[position] for position in sorted(chosen))
    return shown and f"[{shown}{', ...' if len(chosen) < len(uses) else ''}]"


def _shortened(row: dict[str, Any]) -> str:
    long = (name for name, value in row.items() if len(str(value)) > _LONGEST_FIELD)
    cut = {name: f"{str(row[name])[:_LONGEST_FIELD]}..." for name in long}
    return as_json(row | cut)


def _pieces(text: str, used: set[str], limit: int) -> str:
    """The start of a text, and the pieces of it that hold the `used` words."""
    pieces = _PIECE.findall(text)
    unchosen = {at: used & _words_in(piece) for at, piece in enumerate(pieces)}
    chosen: set[int] = set()
    covered: set[str] = set()
    while unchosen and sum(len(pieces[at]) for at in chosen) < limit:
        best = max(unchosen, key=lambda at: len(unchosen[at] - covered))
        covered |= unchosen.pop(best)
        chosen.add(best)
    runs = groupby(range(len(pieces)), key=chosen.__contains__)
    return "".join("".join(pieces[at] for at in run) if keep else "[...] " for keep, run in runs)
