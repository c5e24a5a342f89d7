"""A teacher that replies from files: python -m benchmarks.office.teacher MEMORY FOLDER

`replies/` holds what a model that played the teacher wrote, unchanged. With another FOLDER, each
request that has no reply yet is written there, and the command is run again once it has one.
"""

import asyncio
import json
import re
import sys
from pathlib import Path

from ai_sdk import MemoryManager, ModelBackend, ModelReply, ReactAgentBuilder, Tool
from ai_sdk.testing import ScriptedModel
from benchmarks.office.applications import Office
from benchmarks.office.data import MAX_STEPS, SYSTEM_PROMPT, legal, taught
from benchmarks.office.lessons import ANSWER, calls_of

REPLIES = Path(__file__).with_name("replies")
BUILDER = (
    ReactAgentBuilder("office").with_system_prompt(SYSTEM_PROMPT).with_max_iterations(MAX_STEPS)
)


class FileTeacher(ModelBackend):
    name = "played-teacher"

    def __init__(self, folder):
        self.folder, self.waiting = folder, []

    async def complete(self, request, on_text=None):
        system, *turns = (message.content for message in request.messages)
        asked = json.loads(re.search(r"^Task: (.*)$", turns[0], re.M)[1])
        id = next(task.id for task in taught().values() if task.task == asked)
        path = self.folder / f"{id.replace('/', '-')}.{len(turns) // 2 + 1}.reply.txt"
        if path.exists():
            return ModelReply(path.read_text())
        self.waiting.append(path.with_name(path.name.replace("reply", "request")))
        self.waiting[-1].write_text(turns[-1])
        (self.folder / "system.txt").write_text(system)
        return ModelReply("NO PROGRAM: there is no reply yet.")


def tools_of(office):
    def offered(tool):
        async def invoke(**arguments):
            return office.call(tool["name"], arguments)

        described = {name: tool[name] for name in ("description", "parameters", "side_effect")}
        return Tool(legal(tool["name"]), func=invoke, **described)

    return list(map(offered, office.tools))


def plain(builder):
    return builder.with_reflection_interval(0).with_confidence_threshold(0)


def whole_office(memory):
    """An agent with the tools of every application, for teaching."""
    office = Office({domain for task in taught().values() for domain in task.domains})
    builder = BUILDER.with_model(ScriptedModel()).with_tools(tools_of(office))
    return builder.with_memory_manager(memory).build()


async def confirm_lessons(memory):
    """Give an empty memory one confirmed run of each kind."""
    for task in () if await memory.acount() else taught().values():
        calls = [ScriptedModel.call(legal(name), **given) for name, given in calls_of(task)]
        builder = plain(BUILDER).with_model(ScriptedModel(*calls, ANSWER))
        builder = builder.with_max_iterations(len(calls) + 1)
        run = await builder.with_tools(tools_of(Office(task.domains))).build().aexecute(task.task)
        await memory.aremember(run.raise_for_status())
        await memory.afeedback(run.id, success=True)


async def learn(memory, folder=REPLIES):
    """Return the requests that have no reply."""
    await confirm_lessons(memory)
    await whole_office(memory).alearn(teacher := FileTeacher(folder))
    return teacher.waiting


async def main(place, folder):
    async with MemoryManager("office", place) as memory:
        waiting = await learn(memory, Path(folder))
        programs = [routine for routine in await memory.aroutines() if routine.program]
    print(
        f"{len(programs)} programs. {len(waiting)} requests wait for a reply:", *waiting, sep="\n"
    )


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
