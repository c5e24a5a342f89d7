"""The vectors by which episodes are found.

Each scope has collections of its own: no search can reach another's, and none needs a filter,
which would be forty times slower. Within a scope each standing has a shelf, so that many
failures cannot crowd out the one success, nor many self-judged successes the confirmed one.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ai_sdk.memory.catalog import digest, key_of
from ai_sdk.memory.episode import Episode
from ai_sdk.memory.store import Entry, VectorStore

ACTIVE_SHELVES = ("confirmed", "success", "failure")
SHELVES = (*ACTIVE_SHELVES, "retired")


def shelf_of(episode: Episode) -> str:
    if episode.retired:
        return "retired"
    return "confirmed" if episode.feedback and episode.feedback.success else episode.outcome


class Index:
    """One generation of an agent's vectors. `reindex` builds the next beside it."""

    def __init__(self, store: VectorStore, agent_id: str, generation: int) -> None:
        self._store = store
        self._owner = (agent_id, generation)

    def add(self, episodes: Sequence[Episode], vectors: Iterable[Sequence[float]]) -> None:
        shelves = defaultdict(list)
        for episode, vector in zip(episodes, vectors, strict=True):
            entry = Entry(key_of(episode.id, episode.scope), vector)
            shelves[self._name(episode.scope, shelf_of(episode))].append(entry)
        for name, entries in shelves.items():
            self._store.put(name, entries)

    def nearest(
        self, scope: str | None, vector: Sequence[float], k: int, shelves: Sequence[str]
    ) -> list[Entry]:
        """The nearest `k` of each shelf."""
        names = (self._name(scope, shelf) for shelf in shelves)
        return [entry for name in names for entry in self._store.nearest(name, vector, k)]

    def reshelve(self, episode: Episode) -> None:
        """Move an episode's vector to where it now belongs, copying before removing."""
        key = key_of(episode.id, episode.scope)
        target = self._name(episode.scope, shelf_of(episode))
        for name in (self._name(episode.scope, shelf) for shelf in SHELVES):
            if name != target and (entries := self._store.get(name, [key])):
                self._store.put(target, entries)
                self._store.delete(name, [key])

    def remove(self, scope: str | None, keys: Sequence[str] | None = None) -> None:
        """Remove these vectors, or all of the scope's."""
        for shelf in SHELVES:
            self._store.delete(self._name(scope, shelf), keys)

    def _name(self, scope: str | None, shelf: str) -> str:
        return f"{shelf}-{digest(*self._owner, scope)}"
