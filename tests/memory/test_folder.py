import random

from ai_sdk.memory import Entry
from ai_sdk.memory.chroma import ChromaFolder
from tests.memory.runs import DictStore


def test_a_folder_and_its_cache_answer_as_a_plain_store_does(folder):
    rng, ids = random.Random(0), list("abcdefgh")
    stores = ChromaFolder.shared(folder), DictStore()
    for _ in range(40):
        collection, chosen = rng.choice(["one", "two"]), rng.sample(ids, 2)
        fields = {"kept": "yes", rng.choice("xy"): rng.choice(["1", "2", None])}
        kind, answers = rng.random(), []
        for store in stores:
            if kind < 0.85:
                store.put(collection, [Entry(id, [1.0, 2.0], fields) for id in chosen])
            else:
                store.delete(collection, chosen if kind < 0.95 else None)
            found = {entry.id: entry.fields for entry in store.get(collection, ids[:6])}
            answers.append([found, *(set(store.ids(collection, (name, "1"))) for name in "xy")])
        assert answers[0] == answers[1]
    stores[0].close()
