from functools import partial
from types import SimpleNamespace

import pytest

from ai_sdk.toolkits import file_tools
from tests.support.tool_calls import call


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def files(root):
    tools = file_tools(root, exclude=["*.db", root / "state"])
    return SimpleNamespace(**{tool.name: partial(call, tool) for tool in tools})
