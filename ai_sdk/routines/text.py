"""Goes with its last caller."""

from collections.abc import Iterator
from typing import Any

from ai_sdk.routines import transcript


def leaves(value: Any) -> Iterator[str]:
    return (text for _, text in transcript.leaves(value))
