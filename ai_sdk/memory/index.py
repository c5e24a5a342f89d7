"""The vectors by which episodes are found.

Each scope has collections of its own: no search can reach another's, and none needs a filter,
which would be forty times slower. Within a scope each standing has a shelf, so that many
failures cannot crowd out the one success, nor many self-judged successes the confirmed one.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ai_sdk.memory.catalog import key_of
from ai_sdk.memory.episode import Episode
from ai_sdk.memory.pool import Pool
from ai_sdk.memory.store import Entry, VectorStore, digest

SHELVES = ("confirmed", "success", "failure", "retired")


def shelf_of(episode: Episode) -> str:
    if episode.retired:
        return "retired"
    return "confirmed" if episode.feedback and episode.feedback.success else episode.outcome


class Index:
    """One generation of an agent's vectors. `reindex` builds the next beside it."""

    def __init__(self, store: VectorStore, agent_id: str, generation: int) -> None:
        self._owner = (agent_id, generation)
        self._pool = Pool(store, f"pool-{digest(*self._owner)}")

    def add(self, episodes: Sequence[Episode], vectors: Iterable[Sequence[float]]) -> None:
        shelves = defaultdict(list)
        for episode, vector in zip(episodes, vectors, strict=True):
            entry = Entry(key_of(episode.id, episode.scope), vector)
            shelves[self._name(episode.scope, shelf_of(episode))].append(entry)
        for name, entries in shelves.items():
            self._pool.put(name, entries)

    def nearest(
        self, scope: str | None, vector: Sequence[float], counts: Mapping[str, int]
    ) -> list[Entry]:
        """The nearest of each shelf in `counts`, as many as it says."""
        return [
            entry
            for shelf, k in counts.items()
            for entry in self._pool.nearest(self._name(scope, shelf), vector, k)
        ]

    def reshelve(self, episode: Episode) -> None:
        """Move an episode's vector to where it now belongs, copying before removing."""
        key = key_of(episode.id, episode.scope)
        target = self._name(episode.scope, shelf_of(episode))
        for name in (self._name(episode.scope, shelf) for shelf in SHELVES):
            if name != target and (entries := self._pool.get(name, key)):
                self._pool.put(target, entries)
                self._pool.delete(name, key)

    def remove(self, scope: str | None, key: str | None = None) -> None:
        """Remove this vector, or all of the scope's."""
        for shelf in SHELVES:
            self._pool.delete(self._name(scope, shelf), key)

    def drop(self, scopes: Iterable[str | None]) -> None:
        """Remove the whole generation, which has vectors of these scopes."""
        self._pool.drop(self._name(scope, shelf) for scope in scopes for shelf in SHELVES)

    def _name(self, scope: str | None, shelf: str) -> str:
        return f"{shelf}-{digest(*self._owner, scope)}"
