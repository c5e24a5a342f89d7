"""One agent's episodes in a store: the authority, from which the index can be built again.

Workers share it without locks. Whatever changes after an episode is stored (its feedback, each
use) is a field of its own, so that no write has to read first and none undoes another.
"""

import hashlib
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence

from ai_sdk.memory.episode import Episode, Feedback, Use
from ai_sdk.memory.store import Entry, VectorStore, batches

_USE = "use:"
_USES_KEPT = 20
_PAGE = 200


def digest(*parts: object) -> str:
    """A name that any database accepts, and that differs for `None`, `""` and `"None"`."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def key_of(id: str, scope: str | None) -> str:
    """Where an episode is stored. One run may be taught to several scopes."""
    return digest(id, scope)


def document(key: str, fields: Mapping[str, str | None]) -> Entry:
    """An entry that is only read by its key. Equal vectors would slow the store's index."""
    return Entry(key, [byte + 1.0 for byte in zlib.crc32(key.encode()).to_bytes(4)], fields)


class Catalog:
    def __init__(self, store: VectorStore, agent_id: str) -> None:
        self._store = store
        self._name = f"episodes-{digest(agent_id)}"

    def keys(self) -> Sequence[str]:
        """Oldest first, like the two below."""
        return self._store.ids(self._name)

    def keys_in(self, scope: str | None) -> Sequence[str]:
        return self._store.ids(self._name, ("scope", digest(scope)))

    def keys_for(self, id: str) -> Sequence[str]:
        return self._store.ids(self._name, ("id", digest(id)))

    def scopes(self) -> list[str | None]:
        """Every scope that has an episode, found by reading one episode of each."""
        scopes: list[str | None] = []
        unseen = set(self.keys())
        while unseen:
            for episode in self.read([unseen.pop()]):
                scopes.append(episode.scope)
                unseen.difference_update(self.keys_in(episode.scope))
        return scopes

    def read(self, keys: Sequence[str]) -> Iterator[Episode]:
        """The episodes that exist among `keys`, in that order, fetched as they are needed."""
        for page in batches(keys, _PAGE):
            found = {it.id: it.fields for it in self._store.get(self._name, page)}
            # A mark that raced with `forget` leaves an entry without an episode.
            yield from (_episode(found[key]) for key in page if "episode" in found.get(key, ()))

    def write(self, episodes: Sequence[Episode]) -> None:
        """Store episodes. One that is already there keeps the marks that the new copy lacks."""
        entries = [document(key_of(it.id, it.scope), _fields(it)) for it in episodes]
        self._store.put(self._name, entries)

    def set_feedback(self, episode: Episode, feedback: Feedback) -> None:
        self._mark(episode, {"feedback": feedback.model_dump_json()})

    def set_use(self, episode: Episode, run_id: str, use: Use) -> None:
        oldest_first = sorted(episode.uses.keys() - {run_id}, key=lambda it: episode.uses[it].at)
        dropped = {_USE + it: None for it in oldest_first[: 1 - _USES_KEPT]}
        self._mark(episode, {**dropped, _USE + run_id: use.model_dump_json()})

    def delete(self, keys: Sequence[str]) -> None:
        self._store.delete(self._name, keys)

    def _mark(self, episode: Episode, fields: Mapping[str, str | None]) -> None:
        self._store.put(self._name, [document(key_of(episode.id, episode.scope), fields)])


def _fields(episode: Episode) -> dict[str, str]:
    fixed = set(Episode.model_fields) - {"feedback", "uses"}
    fields = {
        "id": digest(episode.id),
        "scope": digest(episode.scope),
        "episode": episode.model_dump_json(include=fixed),
        **{_USE + run_id: use.model_dump_json() for run_id, use in episode.uses.items()},
    }
    if episode.feedback:
        fields["feedback"] = episode.feedback.model_dump_json()
    return fields


def _episode(fields: Mapping[str, str | None]) -> Episode:
    data = {name: json.loads(text or "null") for name, text in fields.items() if _is_json(name)}
    uses = {name.removeprefix(_USE): it for name, it in data.items() if name.startswith(_USE)}
    return Episode(**data["episode"], feedback=data.get("feedback"), uses=uses)


def _is_json(field: str) -> bool:
    return field not in ("id", "scope")
