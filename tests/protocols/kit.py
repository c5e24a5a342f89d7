"""The tools that the protocol tests offer, and a short way to state what a reply means."""

from ai_sdk.core.model import ModelReply
from ai_sdk.protocols import PROTOCOLS
from ai_sdk.tools import ToolRegistry

RETRY = "retry"


def search(query: str):
    """Search the web."""


def calculator(expression: str):
    """Work out an expression."""


def get_time():
    """Read the clock."""


def write_note(title: str, body: str):
    """Save a note."""


def set_alarm(hour: int, enabled: bool = True):
    """Set an alarm."""


TOOLS = ToolRegistry([search, calculator, get_time, write_note, set_alarm])


def parse(protocol, reply, tools=TOOLS.specs, used=()):
    reply = ModelReply(reply) if isinstance(reply, str) else reply
    return PROTOCOLS[protocol].parse(reply, tools, used)


def meaning(protocol, reply, tools=TOOLS.specs):
    """RETRY, `answer(text)`, or a list with a tool's name and arguments for each call."""
    turn = parse(protocol, reply, tools)
    if turn.problem:
        return RETRY
    return answer(turn.answer) if turn.answer else [(it.tool, it.arguments) for it in turn.actions]


def call(tool, /, **arguments):
    return [(tool, arguments)]


def answer(text):
    return {"answer": text}


def streamed(protocol, reply, size=1):
    stream = PROTOCOLS[protocol].answer_stream()
    return "".join(stream.feed(reply[at : at + size]) for at in range(0, len(reply), size))
