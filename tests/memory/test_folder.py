import os
import random
import shutil
from contextlib import closing

import pytest

from ai_sdk.memory import Entry
from ai_sdk.memory.chroma import ChromaFolder
from ai_sdk.memory.store import batches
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


@pytest.mark.parametrize("saves", [0, 2])
@pytest.mark.parametrize("cut", ["data_level0.bin", "index_metadata.pickle"])
def test_a_save_that_was_killed_halfway_loses_nothing(tmp_path, saves, cut):
    """The folder is put into that state: the log is ahead, and the index partly overwritten."""
    rng = random.Random(0)
    entries = [Entry(str(n), [rng.random() for _ in range(4)]) for n in range(20 * saves + 30)]
    folder, ahead = tmp_path / "memory", tmp_path / "ahead"
    with closing(ChromaFolder.shared(folder)) as store:
        for batch in [*batches(entries[:-30], 20), entries[-30:-20]]:
            store.put("all", batch)
    shutil.copytree(folder, ahead)
    with closing(ChromaFolder.shared(ahead)) as store:
        store.put("all", entries[-20:])
    [saved] = ahead.glob(f"*/{cut}")
    shutil.copytree(saved.parent, folder / saved.parent.name, dirs_exist_ok=True)
    os.truncate(folder / saved.parent.name / cut, 200)
    with closing(ChromaFolder.shared(folder)) as store:
        store.put("all", entries[-20:])
        assert len(store.nearest("all", [1.0] * 4, 100)) == len(entries)
