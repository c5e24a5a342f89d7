"""One agent's episodes in a store: the authority, from which the index can be built again.

Workers may share a store that has no transactions. So an episode's feedback and each of its uses
are fields of their own, and no write undoes another.
"""

import functools
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from pydantic import TypeAdapter

from ai_sdk.memory.episode import Episode, Feedback, Mark, Scopes, Use, key_of
from ai_sdk.memory.storable import storable
from ai_sdk.memory.store import Entry, VectorStore, batches, digest, document

_USES_KEPT = 20
_SLOTS = 256
_PAGE = 200
_COMPLETE = "complete"  # an entry among the marks, once they are all there
_USES = TypeAdapter(dict[str, Use], config={"defer_build": True})

Fields = Mapping[str, str | None]


def collection_of(agent_id: str) -> str:
    """Holds episodes and loose vectors, so that a run is stored by one write."""
    return f"episodes-{digest(agent_id)}"


class Catalog:
    def __init__(self, store: VectorStore, agent_id: str) -> None:
        self._store = store
        self._name = collection_of(agent_id)
        self._marks = f"marks-{digest(agent_id)}"

    def keys(self, scope: Scopes = ..., id: str | None = None) -> Sequence[str]:
        """A scope's keys, oldest first. With `id`, only that run's, which need not exist."""
        if id is not None and scope is not ...:
            return [key_of(id, scope)]
        if id is not None:
            return self._store.ids(self._name, ("id", digest(id)))
        if scope is not ...:
            return self._store.ids(self._name, ("scope", digest(scope)))
        return [key for key in self._store.ids(self._name) if "/" not in key]

    def scopes(self) -> dict[str | None, int]:
        """How many episodes each scope has. Those of a large scope are counted without reading."""
        names: dict[str | None, str | None] = {}
        counts: Counter[str | None] = Counter()
        unseen = set(self.keys())
        while page := [unseen.pop() for _ in range(min(_PAGE, len(unseen)))]:
            found = list(self._fields(page))
            for fields in found:
                if fields["scope"] not in names:
                    names[fields["scope"]] = json.loads(fields["episode"] or "")["scope"]
            for scope, count in Counter(names[fields["scope"]] for fields in found).items():
                counts[scope] += count
                if count > 2 and (rest := unseen.intersection(self.keys(scope))):
                    counts[scope] += len(rest)
                    unseen -= rest
        return dict(counts)

    def read(self, keys: Sequence[str]) -> Iterator[Episode]:
        """The episodes that exist among `keys`, in order. Callers share their traces."""
        return map(_episode, self._fields(keys))

    def that_called(self, tool: str, scope: str | None) -> Iterator[Episode]:
        """A scope's episodes with a call of this tool. The others are not parsed."""
        found = self._fields(self.keys(scope))
        return (_episode(it) for it in found if f'"action":"{tool}"' in (it["episode"] or ""))

    def marks(self, scope: Scopes, *, with_note: bool = False) -> list[Mark]:
        """Those of a scope, or with `...` of all, whether or not they were withdrawn."""
        if not self._store._get_without_vectors(self._marks, [_COMPLETE]):
            with self._store.transaction():  # the released versions kept no marks apart
                marked = (fields for fields in self._fields(self.keys()) if "feedback" in fields)
                self.write_marks(map(_episode, marked))
                self._store.put(self._marks, [document(_COMPLETE, {})])
        where = None if scope is ... else ("noted" if with_note else "scope", digest(scope))
        entries = self._store._get_without_vectors(self._marks, self._store.ids(self._marks, where))
        return [_mark(text) for entry in entries if (text := entry.fields.get("mark"))]

    def write_marks(self, episodes: Iterable[Episode]) -> None:
        entries = []
        for episode in episodes:
            scope, note = digest(episode.scope), episode.feedback and episode.feedback.note.strip()
            fields = {"scope": scope, "mark": Mark.of(episode).model_dump_json()}
            entries.append(document(episode.key, fields | {"noted": scope if note else ""}))
        self._store.put(self._marks, entries)

    def query(
        self, wanted: Mapping[str, Any], scope: Scopes, offset: int, limit: int | None
    ) -> list[Episode]:
        """The episodes with these attributes, the latest first."""
        skipped = 0 if wanted else offset  # without a filter these need not be read
        found = (
            episode
            for episode in self.read(self.keys(scope, wanted.get("id"))[::-1][skipped:])
            if all(getattr(episode, name) == value for name, value in wanted.items())
        )
        page = islice(islice(found, offset - skipped, None), limit)
        return [episode.model_copy(deep=True) for episode in page]

    def write(self, episodes: Sequence[Episode], beside: Sequence[Entry] = ()) -> list[Episode]:
        """Store episodes, and give those that were there before. They keep their marks."""
        keyed = {episode.key: episode for episode in episodes}
        known = {old.key: old for old in self.read(list(keyed))}
        entries = [document(key, _fields(new, known.get(key))) for key, new in keyed.items()]
        self._store.put(self._name, [*beside, *entries])
        return list(known.values())

    def write_feedback(self, episode: Episode) -> None:
        fields = {"feedback": None, "withdrawn_at": repr(episode.withdrawn_at)}
        if episode.feedback:
            fields = {"feedback": episode.feedback.model_dump_json(), "withdrawn_at": None}
        self._store.put(self._name, [document(episode.key, fields)])

    def delete(self, keys: Sequence[str]) -> None:
        self._store.delete(self._name, keys)
        self._store.delete(self._marks, keys)

    def count_use(self, episode: Episode, run: Episode) -> None:
        """Note how a run went that was shown this episode, and drop the uses that are too old.

        Chroma slows down with each name of a field, so a use takes one of a few slots. The
        search for a free one begins at its id's hash, which keeps two workers apart.
        """
        use = {run.id: Use(success=run.outcome == "success", at=run.created_at.timestamp())}
        for fields in self._fields([episode.key]):
            taken = _uses_by_field(fields)
            kept = _latest(_episode(fields).uses | use).keys()
            stale = (name for name, uses in taken.items() if kept.isdisjoint(uses.keys() - use))
            first = int(digest(run.id), 16)
            slots = (f"uses{(first + number) % _SLOTS}" for number in range(_SLOTS))
            free = next(slot for slot in slots if run.id in taken.get(slot, use))
            changes = dict.fromkeys(stale) | {free: _USES.dump_json(use).decode()}
            self._store.put(self._name, [document(episode.key, changes)])

    def _fields(self, keys: Sequence[str]) -> Iterator[Fields]:
        for page in batches(keys, _PAGE):
            found = {it.id: it.fields for it in self._store._get_without_vectors(self._name, page)}
            # A mark that raced with `forget` leaves an entry without an episode.
            yield from (found[key] for key in page if "episode" in found.get(key, ()))


def _fields(episode: Episode, known: Episode | None) -> dict[str, str]:
    fields = {
        "id": digest(episode.id),
        "scope": digest(episode.scope),
        "episode": episode.model_dump_json(
            include=set(Episode.model_fields) - {"feedback", "uses"}
        ),
    }
    if episode.feedback:
        fields["feedback"] = episode.feedback.model_dump_json()
    if episode.uses:
        uses = _latest((known.uses if known else {}) | episode.uses)
        fields["uses"] = _USES.dump_json(uses).decode()
    return fields


def _episode(fields: Fields) -> Episode:
    uses = {id: use for each in _uses_by_field(fields).values() for id, use in each.items()}
    changing = {
        "feedback": _feedback(text) if (text := fields.get("feedback")) else None,
        "withdrawn_at": float(fields.get("withdrawn_at") or 0),
        "uses": _latest(uses),
    }
    return _parsed(fields["episode"] or "").model_copy(update=changing)


@functools.lru_cache(256)
def _parsed(text: str) -> Episode:
    """The first release, which stored no `error`, knew fewer kinds of secret."""
    stored = json.loads(text)
    return Episode(**stored) if "error" in stored else Episode(**stored).without_secrets()


@functools.lru_cache(512)
def _feedback(text: str) -> Feedback:
    stored = json.loads(text)
    return Feedback(**stored if "reach" in stored else storable(stored))


_mark = functools.lru_cache(8_192)(Mark.model_validate_json)


def _uses_by_field(fields: Fields) -> dict[str, dict[str, Use]]:
    """The field `uses` holds several, from an import. The first release wrote `use:<id>`."""
    return {
        name: {name.removeprefix("use:"): Use.model_validate_json(text)}
        if name.startswith("use:")
        else _USES.validate_json(text)
        for name, text in sorted(fields.items())  # so that a slot comes last, and holds
        if name.startswith("use") and text
    }


def _latest(uses: Mapping[str, Use]) -> dict[str, Use]:
    return dict(sorted(uses.items(), key=lambda item: (item[1].at, item[0]))[-_USES_KEPT:])
