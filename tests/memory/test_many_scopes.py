import os

import pytest

from ai_sdk import MemoryManager
from tests.memory.runs import DictStore, word_counts, wrote


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="counts descriptors as Linux does")
def test_a_small_scope_keeps_no_files_open(folder):
    with MemoryManager("many", folder, embedder=word_counts) as memory:
        memory.remember(wrote("first"))
        before = len(os.listdir("/proc/self/fd"))
        for user in range(20):
            memory.remember(wrote(f"run{user}"), scope=str(user))
            [match] = memory.search("Who wrote Hunger?", scope=str(user))
            assert match.episode.id == f"run{user}"
        assert len(os.listdir("/proc/self/fd")) < before + 20


def test_a_scope_that_outgrows_its_loose_vectors_loses_none(monkeypatch):
    monkeypatch.setattr("ai_sdk.memory.index._MOST_LOOSE", 3)
    with MemoryManager("grows", store=DictStore(), embedder=word_counts) as memory:
        for number in range(10):
            memory.remember(wrote(str(number)))
        memory.feedback("0", False)
        memory.feedback("9", True)
        memory.forget("1")
        found = {match.episode.id for match in memory.search("Who wrote Hunger?", k=20)}
        assert found == set("023456789")
        assert memory.forget(scope=None) == 9
        assert memory.search("Who wrote Hunger?") == []
