"""One entry for each agent: the format of its memory, its embedder, and the index in use."""

import functools
import json
from dataclasses import asdict, dataclass

from ai_sdk.core.errors import AgentError
from ai_sdk.memory.embedding import Embedder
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

    @staticmethod
    def read(store: VectorStore, agent_id: str) -> "Header | None":
        for entry in store._get_without_vectors(_HEADERS, [digest(agent_id)]):
            return _parsed(entry.fields["header"])
        return None

    @staticmethod
    def write(store: VectorStore, agent_id: str, embedder: Embedder, generation: int) -> "Header":
        fingerprint = embedder.fingerprint.astype(float).round(4).tolist()
        header = Header(FORMAT, agent_id, generation, embedder.name, fingerprint)
        store.put(_HEADERS, [document(digest(agent_id), {"header": json.dumps(asdict(header))})])
        return header

    def check(self, embedder: Embedder) -> None:
        if not embedder.has_fingerprint(self.fingerprint):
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
