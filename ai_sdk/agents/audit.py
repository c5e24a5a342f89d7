"""Plays recorded conversations through an agent's checks and judge, to see what they would hold.

The recording supplies each reply and each result, and the agent's own hooks look at them as they
do in a run. No tool runs, and the records go to no store, memory or observer.
"""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ai_sdk.agents.history import message_from_chat
from ai_sdk.agents.plans import PlannerHook
from ai_sdk.agents.settings import Settings
from ai_sdk.checks.confidence import doubts_of
from ai_sdk.core import records as r
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.errors import ConfigurationError, ToolError, expect_count
from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.ids import new_id, new_run_id
from ai_sdk.core.messages import Action, Message, ToolCall
from ai_sdk.core.state import SessionState
from ai_sdk.core.step import Step
from ai_sdk.core.text import MAX_CHARACTERS, as_json, json_or_text
from ai_sdk.core.usage import Usage
from ai_sdk.reflection import GateHook
from ai_sdk.reflection.gate import is_accepted, reasons_for
from ai_sdk.runtime.config import AgentConfig, Budget, Handoff
from ai_sdk.runtime.effects import effect_of, outcome_for
from ai_sdk.runtime.executor import validated
from ai_sdk.runtime.interrupts import Interrupts
from ai_sdk.runtime.prompt import begin_prompt
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.session import Session
from ai_sdk.runtime.signals import CallError
from ai_sdk.tools import Tool, ToolRegistry

Conversation = Sequence[Mapping[str, Any] | Message]


@dataclass(frozen=True)
class Finding:
    """A call that would have been held, or an answer that would have been sent back.

    Attributes:
        conversation: The conversation's index.
        message: The index of the assistant's message in it.
        tool: `None` for an answer, as are `arguments`.
        codes: Those of the doubts behind it; the judge's objection to a call is `judge_objects`.
    """

    conversation: int
    message: int
    tool: str | None
    arguments: dict[str, Any] | None
    reason: str
    codes: list[str]


@dataclass
class Audit:
    """What an audit found among so many `calls` and `answers`, and the judge's `usage`.

    Attributes:
        warnings: What could not be done, such as a call that the judge gave no verdict on.
        undeclared: The tools with calls that went unjudged, as nothing says whether they write.
    """

    findings: list[Finding] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    calls: int = 0
    answers: int = 0
    warnings: list[str] = field(default_factory=list)
    undeclared: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Recording:
    """A conversation that has been read, with each message at its own index."""

    index: int
    messages: tuple[Message, ...]
    scope: str | None = None


def read_conversations(conversations: Iterable[Conversation], scope: str | None) -> list[Recording]:
    """Read them all first, so that a faulty one is named before the judge has cost anything."""
    recordings = []
    for index, conversation in enumerate(conversations):
        try:
            recordings.append(Recording(index, read_messages(conversation), scope))
        except ValueError as fault:
            raise ConfigurationError(f"Conversation {index} cannot be read: {fault}.") from None
    return recordings


def read_messages(conversation: object) -> tuple[Message, ...]:
    """Read Chat Completions messages, or raise a `ValueError` that says what is wrong."""
    if isinstance(conversation, Mapping):
        conversation = conversation.get("messages")
    if not isinstance(conversation, list | tuple) or not conversation:
        raise ValueError("it is no list of messages")
    messages = tuple(_read_message(index, item) for index, item in enumerate(conversation))
    called: set[str | None] = set()
    for index, message in enumerate(messages):
        called.update(call.id for call in message.tool_calls)
        if message.role == "tool" and message.tool_call_id not in called:
            raise ValueError(f"message {index} is the result of no call before it")
    return messages


def _read_message(index: int, item: Any) -> Message:
    try:
        message = item if isinstance(item, Message) else message_from_chat(_as_text(item))
    except (KeyError, TypeError, AttributeError):
        raise ValueError(f"message {index} is no Chat Completions message") from None
    if message.role not in ("system", "user", "assistant", "tool"):
        raise ValueError(f"message {index} has the role {message.role!r:.40}")
    if not all(
        isinstance(call.name, str) and isinstance(call.id, str) for call in message.tool_calls
    ):
        raise ValueError(f"message {index} has a call without a name or an id")
    if len(message.content) > MAX_CHARACTERS:
        raise ValueError(f"message {index} has more than {MAX_CHARACTERS:,} characters")
    return message


def _as_text(item: Mapping[str, Any]) -> dict[str, Any]:
    """Logs hold more than a history may: a refusal, an image, a result that is still parsed."""
    if item.get("function_call"):
        raise TypeError("passing over it would hide a call")
    role, content = item["role"], item.get("content")
    content = item.get("refusal") if content is None else content
    match role, content:
        case (_, None | str()):
            pass
        case ("tool", [{"type": "text"}, *_]) | ("user" | "assistant" | "system" | "developer", _):
            content = [_text_part(part) for part in content]
        case _:
            content = as_json(content)
    return {**item, "role": "system" if role == "developer" else role, "content": content}


def _text_part(part: Mapping[str, Any]) -> Mapping[str, Any]:
    if part.get("type") in ("image_url", "input_audio", "file"):
        return {"text": "[an attachment]"}
    return {"text": part["refusal"]} if part.get("type") == "refusal" else part


async def audit(
    agent: AgentConfig,
    settings: Settings,
    recordings: Sequence[Recording],
    deps: Any,
    concurrency: int,
    on_done: Callable[[Audit], None] | None = None,
) -> Audit:
    """Play the recordings. `on_done` is given each one's own result as it is finished."""
    expect_count("concurrency", concurrency, 1)
    agent = _for_playing(agent, settings)
    waiting, total = iter(recordings), Audit()

    async def work() -> None:
        for recording in waiting:
            part = await _Player(agent, recording, deps).play()
            total.findings += part.findings
            total.warnings += part.warnings
            total.undeclared = sorted({*total.undeclared, *part.undeclared})
            total.usage += part.usage
            total.calls += part.calls
            total.answers += part.answers
            if on_done:
                on_done(part)

    workers = [asyncio.create_task(work()) for _ in range(min(concurrency, len(recordings)))]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
    total.findings.sort(key=lambda finding: finding.conversation)
    if total.undeclared:
        total.warnings.append(
            f"Calls of {', '.join(total.undeclared)} were not judged, as nothing says whether they "
            "write. Give the agent these tools, with side_effect=True or False."
        )
    return total


def _for_playing(agent: AgentConfig, settings: Settings) -> AgentConfig:
    """A recording has its calls natively, and a planner's has those of its steps."""
    return replace(
        agent,
        protocol="native",
        tools=ToolRegistry({**agent.tools, **ToolRegistry(settings.tools)}.values()),
        tool_filter=None,
        budget=Budget(),
        hooks=tuple(hook for hook in agent.hooks if not isinstance(hook, PlannerHook)),
        observers=(),
    )


class _Player:
    """Plays one recording as a session, with a run for each turn of the user."""

    def __init__(self, agent: AgentConfig, recording: Recording, deps: Any) -> None:
        self._recording, self._messages = recording, recording.messages
        self._agent = _as_recorded(agent, recording.messages)
        interrupts = Interrupts(None, None)
        self._session = Session(
            new_id(), SessionState(), None, recording.scope, deps, None, interrupts
        )
        self._audit = Audit()

    async def play(self) -> Audit:
        run, said = None, []
        for index, message in enumerate(self._messages):
            if message.role == "user":
                said.append(message.content)
            elif message.role == "assistant" and (message.tool_calls or message.content.strip()):
                if said or run is None:
                    run, said = await self._begin_turn(run, "\n".join(said)), []
                await self._play_step(run, index)
            await asyncio.sleep(0)  # without a judge nothing waits, and a cancel would not come
        for state in self._session.state.runs.values():
            self._audit.usage += state.usage
            place = f"Conversation {self._recording.index}"
            self._audit.warnings += [f"{place}: {warning}" for warning in state.warnings]
        return self._audit

    async def _begin_turn(self, last: Run | None, task: str) -> Run:
        if last:
            answer = last.state.steps[-1].reply.answer
            ended = r.Ended(status=ExecutionStatus.COMPLETED, output=answer)
            await self._session.append(last.stamp(ended))
        run = Run(new_run_id(self._session.id), self._agent, self._session)
        await run.record(run.starting(task))
        await begin_prompt(run, 1)
        for hook in run.hooks:
            await hook.start(run)
        return run

    async def _play_step(self, run: Run, index: int) -> None:
        message, number = self._messages[index], len(run.state.steps) + 1
        calls = message.tool_calls
        actions = tuple(_action(f"call_{index}_{at}", call) for at, call in enumerate(calls))
        reply = r.ModelReplied(
            step=number,
            message=replace(message, tool_calls=tuple(each.as_tool_call() for each in actions)),
            thought=message.content if actions else "",
            actions=actions,
            answer=None if actions else message.content,
            model="recorded",
        )
        self._audit.calls += len(actions)
        self._audit.answers += not actions
        try:
            await run.typed(reply.answer)
        except ValueError as problem:
            reply = replace(reply, answer=None, problem=str(problem))
            self._find(index, None, str(problem), [])
        await run.record(reply)
        step = run.state.steps[-1]
        results = self._results_after(index)
        for action, result in zip(actions, results, strict=True):
            await self._play_call(run, step, action, result, index)
        if None in results and index == len(self._messages) - 1:
            return  # the log ends before the results, which is no failure to review
        for hook in run.hooks:
            if not isinstance(hook, GateHook):  # it would send the answer back, or end the run
                await hook.after_step(run, step)
        if reply.answer is not None and not is_accepted(run, step):
            self._find(index, None, reasons_for(doubts_of(step), step.reflected), doubts_of(step))

    def _results_after(self, index: int) -> list[str | None]:
        """Return the result of each of a message's calls. Ids may repeat, even in one message."""
        results: dict[str | None, list[str]] = {}
        for message in self._messages[index + 1 :]:
            if message.role == "assistant":
                break
            if message.role == "tool":
                results.setdefault(message.tool_call_id, []).append(message.content)
        calls = self._messages[index].tool_calls
        return [results[call.id].pop(0) if results.get(call.id) else None for call in calls]

    async def _play_call(
        self, run: Run, step: Step, action: Action, result: str | None, index: int
    ) -> None:
        of_call: dict[str, Any] = {"step": step.number, "call_id": action.id, "tool": action.tool}
        tool = run.agent.tools.get(action.tool)
        if tool is None or action.error:
            await run.record(
                r.ToolFinished(
                    **of_call, observation=result or "", is_error=True, outcome="invalid"
                )
            )
            return
        if await _would_be_held(run, step, tool, action):
            doubts = step.checks[action.id].doubts
            self._find(index, action, reasons_for(doubts, step.call_reviews.get(action.id)), doubts)
            # It did run, so what follows is read as after a person's approval.
            await run.record(r.ApprovalDecided(call_id=action.id, approved=True))
        if effect_of(tool) == "undeclared" and action.id not in step.call_reviews:
            self._audit.undeclared.append(tool.name)
        await run.record(
            r.ToolStarted(**of_call, arguments=action.arguments, side_effect=tool.side_effect)
        )
        if isinstance(tool.func, Handoff):
            await run.record(tool.func.record(step.number, tool.name))
        outcome = "unknown" if result is None else outcome_for(tool, action.arguments, result)
        await run.record(r.ToolFinished(**of_call, observation=result or "", outcome=outcome))

    def _find(self, index: int, call: Action | None, reason: str, doubts: Sequence[Doubt]) -> None:
        tool, arguments = (call.tool, call.arguments) if call else (None, None)
        codes = [doubt.code for doubt in doubts]
        self._audit.findings.append(
            Finding(self._recording.index, index, tool, arguments, reason, codes)
        )


async def _would_be_held(run: Run, step: Step, tool: Tool[..., Any], action: Action) -> bool:
    try:
        arguments = validated(tool, action.arguments)
    except ToolError:  # the recorded tool took them, whatever this agent's would say
        arguments = action.arguments
    try:
        for hook in run.hooks:
            await hook.check_call(run, step, action, arguments)
        for hook in run.hooks:
            await hook.review_calls(run, step, [action])
        for hook in run.hooks:
            await hook.gate_call(run, step, action)
    except CallError:
        return True
    return False


def _action(id: str, call: ToolCall) -> Action:
    arguments = json_or_text(call.arguments or "{}")
    if isinstance(arguments, dict):
        return Action(id, call.name, arguments)
    return Action(id, call.name, {}, error="The arguments are no JSON object.")


def _as_recorded(agent: AgentConfig, messages: Sequence[Message]) -> AgentConfig:
    """Add the recording's own instructions, and a stand-in for each tool that the agent lacks."""
    own = agent.system_prompt
    if told := [message.content for message in messages if message.role == "system"]:
        added = [own] if isinstance(own, str) and not any(own in text for text in told) else []
        agent = replace(agent, system_prompt="\n\n".join(dict.fromkeys([*told, *added])))
    called = dict.fromkeys(call.name for message in messages for call in message.tool_calls)
    if stand_ins := [_stand_in(name) for name in called if name not in agent.tools]:
        tools = [*agent.tools.values(), *filter(None, stand_ins)]
        agent = replace(agent, tools=ToolRegistry(tools))
    return agent


def _stand_in(name: str) -> Tool[..., Any] | None:
    try:
        return Tool(name, "A tool of the recorded agent.", None, parameters={"type": "object"})
    except ConfigurationError:  # no tool can have this name, so the call was refused
        return None
