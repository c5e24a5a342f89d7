"""One entry for each agent: the format of its memory, its embedder, and the index in use."""

import functools
import json
from dataclasses import asdict, dataclass

import numpy as np

from ai_sdk.core.errors import AgentError
from ai_sdk.memory.embedding import Embedder, Vectors
from ai_sdk.memory.episode import FORMAT, check_format
from ai_sdk.memory.store import VectorStore, digest, document

_HEADERS = "ai-sdk-memory"


@dataclass(frozen=True)
class Header:
    format: int
    agent_id: str
    generation: int
    embedder: str
    fingerprint: list[list[float]]
    shared_scope: str | None = None  # for the viewer, which has no application to tell it

    @staticmethod
    def read(store: VectorStore, agent_id: str) -> "Header | None":
        for entry in store._get_without_vectors(_HEADERS, [digest(agent_id)]):
            return _parsed(entry.fields["header"])
        return None

    @staticmethod
    def new(agent_id: str, embedder: Embedder, generation: int = 0) -> "Header":
        fingerprint = embedder.fingerprint.astype(float).round(4).tolist()
        return Header(FORMAT, agent_id, generation, embedder.name, fingerprint)

    def write(self, store: VectorStore) -> None:
        store.put(_HEADERS, [document(digest(self.agent_id), {"header": json.dumps(asdict(self))})])

    @functools.cached_property
    def _vectors(self) -> Vectors:
        return np.array(self.fingerprint, np.float32)

    def check(self, embedder: Embedder) -> None:
        if not embedder.has_fingerprint(self._vectors):
            raise AgentError(
                f"The memory of {self.agent_id!r} was written with another embedder "
                f"({self.embedder}) than this one ({embedder.name}); use that one, "
                "or call reindex() to change over.",
                code="embedder_changed",
            )


def agent_ids(store: VectorStore) -> list[str]:
    entries = store._get_without_vectors(_HEADERS, store.ids(_HEADERS))
    return sorted(json.loads(entry.fields["header"] or "")["agent_id"] for entry in entries)


@functools.lru_cache(64)
def _parsed(text: str) -> Header:
    fields = json.loads(text)
    check_format(fields["format"])
    return Header(**fields)
