"""Small logs for the tests of the stores."""

import os
import signal

from ai_sdk import ExecutionStatus, Message, Usage
from ai_sdk.core import records as r
from ai_sdk.core.bridge import wait


def started(session, run="1", **fields):
    fields = {"agent_id": "a", "agent_name": "clerk", "task": "Count.", "at": 100.0, **fields}
    return r.RunStarted(run_id=f"{session}.{run}", **fields)


def warned(session, message):
    return r.Warned(run_id=f"{session}.1", message=message, at=101.0)


def whole_run(session, run="1", at=100.0, **fields):
    id = f"{session}.{run}"
    reply = Message("assistant", "Three.")
    return [
        started(session, run, at=at, **fields),
        r.ModelReplied(
            run_id=id, at=at + 1, step=1, message=reply, answer="Three.", usage=Usage(7, 2, 1)
        ),
        r.Ended(run_id=id, at=at + 2, status=ExecutionStatus.COMPLETED, confidence=0.9),
    ]


async def awrite(store, session, records):
    async with store.open(session) as writer:
        for record in records:
            await writer.append(record)


def write(store, session, records):
    wait(awrite(store, session, records))


class Child:
    """A forked process that runs `work(ready)`; entering waits for it to call `ready()`."""

    def __init__(self, work):
        self._work = work
        self.status = None

    def __enter__(self):
        reading, writing = os.pipe()
        self.pid = os.fork()
        if not self.pid:
            try:
                self._work(lambda: os.write(writing, b"."))
                os._exit(0)
            finally:
                os._exit(1)
        os.close(writing)
        with open(reading, "rb") as pipe:
            assert pipe.read(1), "the child ended before it was ready"
        return self

    def join(self):
        self.status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return self.status

    def __exit__(self, *_):
        if self.status is None:
            os.kill(self.pid, signal.SIGKILL)
            self.join()
