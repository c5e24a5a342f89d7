import json

from ai_sdk import MemoryManager
from tests.memory.runs import wrote
from tests.support.command import ai_sdk  # noqa: F401


def test_notes_are_added_listed_and_forgotten(ai_sdk):  # noqa: F811
    assert "no memory in" in ai_sdk("memory", "note", "Be brief.").err
    id = ai_sdk("memory", "note", "Be \x1b[2Jbrief.", "--agent=a", "--always").out.strip()
    assert ai_sdk("memory", "note", "I am vegan.", "--scope=ann").code == 0
    listed = ai_sdk("memory", "notes").out
    assert id in listed and "vegan" in listed and "\x1b" not in listed
    [note] = json.loads(ai_sdk("memory", "notes", "--scope=ann", "--json").out)
    assert (note["agent_id"], note["text"], note["always"]) == ("a", "I am vegan.", False)
    assert ai_sdk("memory", "forget", id).out == "1 note forgotten.\n"


def test_routines_and_calibration(ai_sdk):  # noqa: F811
    with MemoryManager("a") as memory:
        memory.remember(wrote("right", scope="ann", confidence=0.9))
        memory.remember(wrote("wrong", scope="bo", confidence=0.4))
        assert "both kinds of feedback" in ai_sdk("memory", "calibration").err
        assert "No routines yet" in ai_sdk("memory", "routines").err
        memory.feedback("right", True)
        memory.feedback("wrong", False)
    points = json.loads(ai_sdk("memory", "calibration", "--json").out)
    costs = {p["threshold"]: (p["right_refused"], p["wrong_accepted"], p["runs"]) for p in points}
    assert [costs[threshold] for threshold in (0.3, 0.7, 1)] == [(0, 1, 2), (0, 0, 2), (1, 0, 2)]
    assert "both kinds" in ai_sdk("memory", "calibration", "--scope=ann").err
    assert "Right refused" in ai_sdk("memory", "calibration").out
    shown = ai_sdk("memory", "routines").out
    assert "1 confirmed, 0 failed (a, scope ann)" in shown and "author_of(title" in shown
    [routine] = json.loads(ai_sdk("memory", "routines", "--scope=ann", "--json").out)
    assert (routine["example"], routine["steps"][0]["tool"]) == ("Who wrote Salt?", "author_of")
