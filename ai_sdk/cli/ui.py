"""`ai-sdk ui`: the web viewer."""

import asyncio
import gc
from contextlib import suppress
from typing import Annotated

import typer

from ai_sdk.cli import browsing, signals
from ai_sdk.cli.browsing import Embedder, State
from ai_sdk.cli.loading import DEFAULT_STATE
from ai_sdk.core.extras import require
from ai_sdk.stores import StateStore
from ai_sdk.viewer import DEFAULT_PORT
from ai_sdk.viewer.memories import Memories

app = typer.Typer()


@app.command()
def ui(
    state: State = DEFAULT_STATE,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")
    ] = DEFAULT_PORT,
    memory: Annotated[
        str | None, typer.Option(metavar="DIR|URL", help="By default, the one that the runs used.")
    ] = None,
    embedder: Embedder = None,
    json: Annotated[bool, typer.Option("--json", help="Print the address as JSON.")] = False,
) -> None:
    """See and review runs in a browser, on this machine only."""
    memories = Memories(memory, embedder)
    if memory is not None:
        memories.check()
    with browsing.existing_store(state) as store, signals.as_ctrl_c(), suppress(KeyboardInterrupt):
        asyncio.run(_serve(store, memories, port, state, json))


async def _serve(store: StateStore, memories: Memories, port: int, state: str, json: bool) -> None:
    require("viewer")
    from ai_sdk.viewer.server import listening

    async with listening(store, memories, port, state) as url:
        gc.freeze()  # or each collection would walk the summaries of all runs
        said = browsing.as_json({"url": url}, None) if json else f"Open {url} (Ctrl-C to stop)"
        if memories.folders:
            browsing.note(f"Marks also go to the memory in {', '.join(memories.folders)}.")
        print(said, flush=True)
        await asyncio.Event().wait()
