"""Writes runs for memory to be taught: the suite's route, played through a real agent."""

import json

from ai_sdk import AgentBuilder
from ai_sdk.testing import ScriptedModel


def steps_of(case, *, is_wrong=False):
    """The calls and the answer. A wrong run stops a call early and gives the value in hand."""
    lookups = {it.name: it for it in case.domain.lookups}
    route = [lookups[name] for name in case.kind.route.split()]
    answer = case.facts[case.kind.answer] if case.kind.answer else "That is not recorded."
    if is_wrong:
        answer = case.facts[route.pop().key]
    return [(it.name, {it.key: case.facts[it.accepts or it.key]}) for it in route], answer


async def demonstration(case, *, is_wrong=False):
    calls, answer = steps_of(case, is_wrong=is_wrong)
    model = ScriptedModel(*(ScriptedModel.call(name, **it) for name, it in calls), answer)
    teacher = AgentBuilder("teacher").with_model(model).with_tools(case.task.tools).build()
    return await teacher.aexecute(case.task.input)


async def as_history(case):
    """The same run as earlier turns of a conversation."""
    run = await demonstration(case)
    history = [{"role": "user", "content": run.task}]
    for trace in run.traces[:-1]:
        function = {"name": trace.action, "arguments": json.dumps(trace.action_input)}
        id = f"example{trace.step}"
        history.append({"role": "assistant", "tool_calls": [{"id": id, "function": function}]})
        history.append({"role": "tool", "tool_call_id": id, "content": trace.observation})
    return [*history, {"role": "assistant", "content": run.final_output}]
