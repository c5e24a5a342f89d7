"""Our agent: plain, without the review of writes, at its defaults, and taught one run of each kind.

The taught agent has those runs as examples, or has programs for them.
"""

from contextlib import asynccontextmanager
from functools import partial

from ai_sdk import JsonlStateStore, LLMManager, MemoryManager
from benchmarks.office.teacher import BUILDER, confirm_lessons, learn, plain, tools_of


async def solve(builder, task, office):
    agent = builder.with_tools(tools_of(office)).build()
    run = await agent.aexecute(task.task)
    if agent.memory:  # no task of the test may learn from another
        await agent.memory.aforget(run.id)
    return {
        "status": run.status.value,
        "answer": run.final_output,
        "model_calls": run.usage.model_calls,
        "tokens": run.usage.total_tokens,
        "programs": [child.agent_name for child in run.children],
        "held": sum(trace.outcome == "held" for trace in run.traces),
        "session": run.session_id,
    }


@asynccontextmanager
async def solver(arm, url, folder):
    builder = (
        BUILDER.with_llm_manager(LLMManager(base_url=url, timeout=3600))
        .with_model("granite")
        .with_temperature(0)
        .with_state_store(JsonlStateStore(folder / f"{arm}.sessions"))
    )
    untaught = {"plain": plain(builder), "unreviewed": builder.with_call_review(False)}
    if arm in (*untaught, "defaults"):
        yield partial(solve, untaught.get(arm, builder))
        return
    async with MemoryManager("office", folder / f"{arm}.memory") as memory:
        await (learn if arm == "programs" else confirm_lessons)(memory)
        yield partial(solve, builder.with_memory_manager(memory))
