from pathlib import Path

import pytest


@pytest.mark.system
def test_a_tool_keeps_its_functions_signature(tmp_path):
    from mypy import api

    file = Path(__file__).with_name("typed_use.py")
    report, _, status = api.run(["--follow-imports=silent", f"--cache-dir={tmp_path}", str(file)])
    assert status == 0, report
