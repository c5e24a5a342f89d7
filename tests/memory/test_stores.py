"""The two stores that come with the package keep the contract of a `VectorStore`."""

import random
from contextlib import closing

import numpy as np
import pytest

from ai_sdk import ConfigurationError, MemoryManager
from ai_sdk.memory import ChromaStore, Entry
from ai_sdk.memory.folder import FolderStore
from tests.memory.runs import DictStore, word_counts, wrote


@pytest.fixture(params=["folder", "chroma"])
def stores(request, tmp_path):
    """Two stores on the same data, as two workers have."""
    if request.param == "folder":
        with closing(FolderStore(tmp_path)) as one, closing(FolderStore(tmp_path)) as other:
            yield one, other
    else:
        import chromadb

        settings = chromadb.Settings(anonymized_telemetry=False)
        with closing(chromadb.PersistentClient(tmp_path, settings)) as client:
            yield ChromaStore(client), ChromaStore(client)


def test_a_store_agrees_with_a_dictionary(stores, monkeypatch):
    monkeypatch.setattr("ai_sdk.memory.folder._BLOCK", 3)
    rng, model, values = random.Random(0), DictStore(), ["x", "é\u2028", "long " * 30]

    def vector():
        drawn = np.array([rng.gauss(0, 1) for _ in range(4)])
        return (drawn / np.linalg.norm(drawn)).tolist()

    def assert_same(found, expected):
        assert {it.id: (it.fields, list(it.vector)) for it in found} == {
            it.id: (it.fields, pytest.approx(it.vector, abs=1e-5)) for it in expected
        }

    for _ in range(70):
        name, ids = rng.choice(["one", "two"]), rng.sample("abcdefghijklmno", 3)
        fields = {"kept": "yes", rng.choice("pq"): rng.choice([*values, None])}
        entries = [Entry(id, vector(), fields) for id in ids]
        method, argument = rng.choices(
            [("put", entries), ("delete", ids), ("delete", None)], [20, 8, 1]
        )[0]
        for store in (model, rng.choice(stores)):
            getattr(store, method)(name, argument)
        store, query, where = rng.choice(stores), vector(), ("p", rng.choice(values))
        assert (store.ids(name), store.ids(name, where)) == (
            model.ids(name),
            model.ids(name, where),
        )
        assert_same(store.get(name, ids), model.get(name, ids))
        assert_same(store.nearest(name, query, 4), model.nearest(name, query, 4))


def test_a_memory_works_on_it(stores):
    one, other = (MemoryManager("a", store=it, embedder=word_counts) for it in stores)
    one.remember(wrote("a"))
    assert other.feedback("a", False, "Always name the translator.")
    assert other.recall_similar_traces("Who wrote Hunger?") == wrote("a").traces
    assert (len(one.notes()), one.forget("a"), other.notes(), other.count()) == (1, 1, [], 0)


def test_a_failed_transaction_leaves_nothing(tmp_path):
    with closing(FolderStore(tmp_path)) as store:
        with pytest.raises(ZeroDivisionError), store.transaction():
            store.put("one", [Entry("a", [1.0])])
            assert store.ids("one") == ["a"]
            raise ZeroDivisionError
        assert store.ids("one") == store.nearest("one", [1.0], 1) == []


def test_chroma_store_takes_a_client():
    with pytest.raises(ConfigurationError, match="chromadb client"):
        ChromaStore("http://localhost:8000")
