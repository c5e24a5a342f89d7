"""The `<think>` blocks of reasoning models."""

import re

_OPENS = re.compile(
    r"""^[ \t]*+(<think(?:ing)?>)|```|answer\W{0,3}:|input\W{0,3}:\s{0,9}["'{]""", re.I | re.M
)
_CLOSES = re.compile(r"</think(?:ing)?>\s*+", re.I)
# Some chat templates write the opening tag themselves, so that only the closing one is seen.
_CLOSES_ALONE = re.compile(
    r"(?:^[ \t]*+|(?<=\w[.!?\u3002]))</think(?:ing)?>|</think(?:ing)?>"
    r"""(?=[ \t\r]*+\n\s*+\S| ?(?:\{["']|(?:Thought|Action|Final Answer):|<tool_call))""",
    re.I | re.M,
)


def split_thinking(text: str) -> tuple[str, str]:
    """A reply's thinking, and the rest. Tags that an answer only mentions stay in it."""
    thinking, rest, position = [], [], 0
    text = text.removeprefix("\ufeff").strip()
    alone = _CLOSES_ALONE.search(text)
    if alone and "<think" not in text[: alone.start()].lower():
        thinking.append(text[: alone.start()])
        position = alone.end()
    # After the start of a code block, the arguments or the answer, a tag is content.
    while (opening := _OPENS.search(text, position)) and opening[1]:
        closing = _CLOSES.search(text, opening.end())
        if not closing and opening.start() and text.startswith(" ", opening.end()):
            break
        rest.append(text[position : opening.start()])
        thinking.append(text[opening.end() : closing.start() if closing else None])
        position = closing.end() if closing else len(text)
    return "\n".join(thinking).strip(), "".join([*rest, text[position:]]).strip()
