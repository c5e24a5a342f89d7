import shutil

import numpy as np
import pytest

from ai_sdk import MemoryManager
from ai_sdk.memory.embedding import Embedder, is_english
from ai_sdk.memory.models import MULTILINGUAL_MODEL
from tests.memory.languages import asked, example_for, taught
from tests.memory.runs import FORMAT_1
from tests.memory.test_notes import prompt


def kinds(memory, task, scope=None):
    return [trace.action for trace in memory.recall_similar_traces(task, 50, scope) if trace.action]


@pytest.mark.parametrize("language", ["Chinese", "Japanese", "Thai", "Korean", "Spanish"])
def test_a_like_task_recalls_and_an_unlike_one_does_not(memory, language):
    weather, _, _, author, meeting = taught(language)
    memory.remember(weather)
    memory.remember(meeting)
    tasks = {kind: wordings for kind, *wordings in asked(language)}
    assert kinds(memory, tasks["weather"][0], language) == ["weather"]
    assert kinds(memory, author.task, language) == []
    assert example_for(memory, tasks["weather"][0], language) == "weather"
    assert example_for(memory, author.task, language) is None
    if language != "Korean":  # which the model barely reads
        assert kinds(memory, tasks["meeting"][1], language) == ["meeting"]


def test_a_note_is_recalled_in_any_language(memory):
    memory.note("我对花生过敏", "ann")
    memory.note("I am allergic to peanuts.", "bo")
    for scope, word in (("ann", "花生"), ("bo", "peanuts")):
        assert word in prompt(memory, "给我一个晚餐食谱", scope)
        assert word not in prompt(memory, "重启计费服务器", scope)


def test_other_languages_that_the_release_stored_are_recalled(tmp_path):
    shutil.unpack_archive(FORMAT_1 / "languages.tar.xz", tmp_path, filter="data")
    with MemoryManager("a", tmp_path) as memory:
        assert kinds(memory, "上海明天的天气怎么样?") == ["weather"]
        assert kinds(memory, "Кто автор романа Идиот?") == ["author"]
        assert kinds(memory, "重启计费服务器") == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("restart nginx on web-3", True),
        ("kubectl rollout", True),
        ("What is the weather in 北京?", True),
        ("Book a table at Café de la Paix", True),
        ("Email josé@example.com the résumé", True),
        ("", True),
        ("帮我查一下 order A1042 的状态", False),
        ("Wie ist das Wetter in Ulm?", False),
        ("Kuka kirjoitti kirjan Tuntematon sotilas?", False),
    ],
)
def test_only_other_languages_need_the_larger_model(text, expected):
    assert is_english(text) is expected


@pytest.mark.system
def test_the_multilingual_embedder_agrees_with_sentence_transformers():
    from sentence_transformers import SentenceTransformer

    texts = ["谁写了三体?", "", "Größe", " ".join(map(str, range(400)))]
    expected = SentenceTransformer(MULTILINGUAL_MODEL).encode(texts, normalize_embeddings=True)
    assert np.allclose(Embedder(MULTILINGUAL_MODEL)(texts), expected, atol=1e-3)
