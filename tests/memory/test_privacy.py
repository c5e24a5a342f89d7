import shutil

import pytest

from ai_sdk import AgentError, MemoryManager
from tests.memory.runs import FORMAT_1, on_disk, run, word_counts, wrote

PEM = "-----BEGIN PRIVATE KEY-----\n" + "MIIEvQIBADANBgkq\n" * 900 + "-----END PRIVATE KEY-----"
KEY = "sk_live_" + "4eC39HqLyjWDarjtT1zdp7dc"


def test_no_secret_is_stored(memory, folder):
    execution = run(
        "a",
        "Log in with swordfish and unlock with 4471",
        ("login", {"user": "ann", "auth": {"password": "swordfish"}, "pin": "4471"}, KEY),
        ("read", {"path": "id.pem"}, f"{'x ' * 2_000}{PEM}"),
        answer=f"I used swordfish, and the key is {KEY}.",
    )
    memory.remember(execution)
    memory.feedback("a", False, f"Use {KEY}.")
    with pytest.raises(AgentError, match="holds .*key"):
        memory.note(f"The billing key is {KEY}.")
    [episode] = memory.query()
    assert episode.task == "Log in with [redacted] and unlock with [redacted]"
    assert episode.traces[0].action_input["user"] == "ann"
    assert not any(on_disk(folder, secret) for secret in ("swordfish", KEY, "MIIEvQ"))


def test_a_password_column_is_masked(memory, folder):
    table = "user,password,city\nann,Hawkbit77,Ulm\nbo,Cudweed42,Cork"
    memory.remember(run("a", "List the users", ("users", {}, table), answer="Ann has Hawkbit77."))
    assert "Cork" in memory.export_episodes()
    assert not any(on_disk(folder, password) for password in ("Hawkbit77", "Cudweed42"))


def test_what_is_forgotten_is_gone_from_the_files(tmp_path):
    with MemoryManager("a", tmp_path, embedder=word_counts) as memory:
        memory.remember(wrote("kept", title="Marigold"))
        memory.remember(wrote("a", title="Quillwort", author="Bladderwrack " * 900))
        memory.feedback("a", False, "Always cite Sneezeweed.")
        memory.feedback("a", False, "Never cite Toadflax.")
        memory.remember(wrote("b", title="Moonseed", scope="ann"))
        outdated = memory.note("My address is Hawkbit Lane.")
        note = memory.note("My address is Cudweed Road.")
        steps = [
            ({"id": outdated}, ["Hawkbit"]),
            ({"id": "a"}, ["Quillwort", "Bladderwrack", "Sneezeweed", "Toadflax"]),
            ({"id": note}, ["Cudweed"]),
            ({"scope": "ann"}, ["Moonseed"]),
        ]
        for arguments, words in steps:
            assert on_disk(tmp_path, words[0])
            memory.forget(**arguments)
            assert not any(on_disk(tmp_path, word) for word in words)
        memory.remember(wrote("later"))
    with MemoryManager("a", tmp_path, embedder=word_counts) as memory:
        found = memory.search("Who wrote Marigold?")
        assert [match.episode.id for match in found] == ["kept", "later"]


@pytest.mark.parametrize("by", ["the next process", "another forget"])
def test_erasing_that_was_cut_short_is_finished(tmp_path, monkeypatch, by):
    with MemoryManager("a", tmp_path, embedder=word_counts) as memory:
        memory.remember(wrote("a", title="Quillwort", author="Quillwort " * 900))
        assert memory.count() == 1
        with monkeypatch.context() as patch:
            patch.setattr("ai_sdk.memory.folder._erase", lambda _: None)
            memory.forget("a")
        size = (tmp_path / "memory.sqlite3").stat().st_size
        with MemoryManager("a", tmp_path, embedder=word_counts) as following:
            assert (memory.forget("a") if by == "another forget" else following.count()) == 0
        assert (tmp_path / "memory.sqlite3").stat().st_size < size  # so it was written anew
        assert not on_disk(tmp_path, "Quillwort")


def test_a_memory_of_the_release_shows_no_secret_and_forgets(tmp_path):
    shutil.unpack_archive(FORMAT_1 / "languages.tar.xz", tmp_path, filter="data")
    with MemoryManager("a", tmp_path) as memory:
        traces = memory.recall_similar_traces("Log in to the portal as bo")
        assert traces[0].action_input == {"user": "ann", "password": "[redacted]"}
        assert memory.forget("login") == 1
        assert not on_disk(tmp_path, "tulip-4471")
        memory.remember(wrote("new", shown=["shown"], status="stalled"))
        [shown] = memory.query({"id": "shown"})
        assert (shown.helped, shown.misled) == (1, 1)
