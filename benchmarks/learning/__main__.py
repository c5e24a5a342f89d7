"""What feedback teaches, with no live model: python -m benchmarks.learning PART [ARGUMENT]

marks [TASKS]    replay recorded runs, after marks on so many tasks of each kind
offers           is a task offered its kind's program?
questions        print what a model needs to write the arguments for each task
programs < FILE  run each program with those arguments, and then faulty variants of it
"""

import asyncio
import sys
import tempfile

from ai_sdk import MemoryManager
from benchmarks.learning import marks, programs

PARTS = {
    "marks": marks.measure,
    "offers": programs.offers,
    "questions": programs.questions,
    "programs": programs.measure,
}


async def main(part, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        async with MemoryManager("office", folder) as memory:
            await PARTS[part](memory, *arguments)


if __name__ == "__main__":
    if not sys.argv[1:] or sys.argv[1] not in PARTS:
        sys.exit(__doc__)
    asyncio.run(main(*sys.argv[1:]))
