import subprocess
import sys

import pytest

from tests.routines.shop import REFUND_LAST, reply
from tests.support.command import ai_sdk  # noqa: F401

APP = """
from ai_sdk import MemoryManager, ReflectionEngine
from ai_sdk.testing import ScriptedModel
from tests.routines.shop import Shop

teacher = ScriptedModel({replies})
shop = Shop(MemoryManager("shop", "memory"))
agent = shop.builder().with_reflection_engine(ReflectionEngine(teacher))
"""


@pytest.mark.system
def test_the_command_reports_each_kind_with_its_cost(shop, tmp_path, pytestconfig, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))

    def learn(*replies):
        (tmp_path / "app.py").write_text(APP.format(replies=list(replies)))
        command = [
            sys.executable,
            "-B",
            "-c",
            "from ai_sdk.cli import start; start()",
            "learn",
            "app:agent",
        ]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    shop.refunded_last()
    declined = learn("NO PROGRAM: too hard.")
    assert declined.returncode == 1 and "not learnt: NO PROGRAM: too hard." in declined.stdout
    learnt = learn(reply(REFUND_LAST, "Ann Lee"))
    assert learnt.returncode == 0 and "learnt refund_last_order (1 model call, " in learnt.stdout
    assert "Learnt 1 of 1 kind (" in learnt.stdout
    assert "Nothing to learn" in learn().stderr


def test_a_program_is_listed_exported_forgotten_and_imported(shop, ai_sdk, tmp_path):  # noqa: F811
    routine = shop.agent.teach(REFUND_LAST, runs={shop.refunded_last(): {"customer": "Ann Lee"}})

    def command(*words):
        return ai_sdk("memory", *words, "--memory", str(tmp_path / "memory")).out

    assert routine.id in command("routines") and REFUND_LAST in command("routines")
    command("export", "--output", str(file := tmp_path / "export.jsonl"))
    assert "1 routine" in command("forget", routine.id)
    assert REFUND_LAST not in command("routines")
    command("import", str(file))
    assert shop.memory.routines() == [routine]
