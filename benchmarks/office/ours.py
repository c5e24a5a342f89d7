"""Our agent: plain, at its defaults, and taught one run of each kind, or three."""

from contextlib import asynccontextmanager
from functools import partial

from ai_sdk import JsonlStateStore, LLMManager, MemoryManager, ReactAgentBuilder, Tool
from ai_sdk.testing import ScriptedModel
from benchmarks.office.applications import Office
from benchmarks.office.data import MAX_STEPS, SYSTEM_PROMPT, legal, taught
from benchmarks.office.lessons import ANSWER, calls_of, published_lessons

BUILDER = (
    ReactAgentBuilder("office").with_system_prompt(SYSTEM_PROMPT).with_max_iterations(MAX_STEPS)
)


def tools_of(office):
    def offered(tool):
        async def invoke(**arguments):
            return office.call(tool["name"], arguments)

        described = {name: tool[name] for name in ("description", "parameters", "side_effect")}
        return Tool(legal(tool["name"]), func=invoke, **described)

    return list(map(offered, office.tools))


def plain(builder):
    return builder.with_reflection_interval(0).with_confidence_threshold(0)


async def teach(memory, task, calls, answer):
    replies = (ScriptedModel.call(legal(name), **given) for name, given in calls)
    teacher = plain(BUILDER).with_model(ScriptedModel(*replies, answer))
    teacher = teacher.with_max_iterations(len(calls) + 1)
    run = await teacher.with_tools(tools_of(Office(task.domains))).build().aexecute(task.task)
    await memory.aremember(run.raise_for_status())
    await memory.afeedback(run.id, success=True)


async def solve(builder, task, office):
    agent = builder.with_tools(tools_of(office)).build()
    run = await agent.aexecute(task.task)
    if agent.memory:  # no task of the test may learn from another
        await agent.memory.aforget(run.id)
    return {
        "status": run.status.value,
        "answer": run.final_output,
        "model_calls": run.usage.model_calls,
        "held": sum(trace.outcome == "held" for trace in run.traces),
        "session": run.session_id,
    }


@asynccontextmanager
async def solver(arm, url, folder, tested):
    builder = (
        BUILDER.with_llm_manager(LLMManager(base_url=url, timeout=3600))
        .with_model("granite")
        .with_temperature(0)
        .with_state_store(JsonlStateStore(folder / f"{arm}.sessions"))
    )
    if not arm.startswith("taught"):
        yield partial(solve, plain(builder) if arm == "plain" else builder)
        return
    if arm.endswith("+steering"):
        builder = builder.with_steering(True)
    async with MemoryManager("office", folder / f"{arm}.memory") as memory:
        if not await memory.acount():
            lessons = [(task, calls_of(task), ANSWER) for task in taught().values()]
            if arm == "taught-thrice":
                lessons += published_lessons(tested, 2)
            for lesson in lessons:
                await teach(memory, *lesson)
        yield partial(solve, builder.with_memory_manager(memory))
