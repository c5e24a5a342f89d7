"""A local web viewer for the runs in any state store: what `ai-sdk ui` serves."""

import asyncio
from os import PathLike, fspath

from ai_sdk.core.bridge import wait
from ai_sdk.core.extras import require
from ai_sdk.stores import StateStore
from ai_sdk.viewer.memories import Memories

__all__ = ["aserve", "serve"]

DEFAULT_PORT = 8765


async def aserve(
    store: StateStore, *, memory: str | PathLike[str] | None = None, port: int = DEFAULT_PORT
) -> None:
    """Serve the viewer at `http://127.0.0.1:port` until cancelled.

    Args:
        memory: A memory folder, or the address of a memory server. By default, the folders that
            the runs' logs name.
    """
    require("viewer")
    from ai_sdk.viewer.server import listening

    async with listening(store, Memories(None if memory is None else fspath(memory)), port):
        await asyncio.Event().wait()


def serve(
    store: StateStore, *, memory: str | PathLike[str] | None = None, port: int = DEFAULT_PORT
) -> None:
    """The blocking form of `aserve`. Ctrl-C ends it."""
    wait(aserve(store, memory=memory, port=port))
