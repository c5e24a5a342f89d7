import pytest

from ai_sdk import MemoryManager
from tests.routines.shop import Shop


@pytest.fixture
def memory(tmp_path):
    with MemoryManager("shop", tmp_path / "memory", shared_scope="everyone") as manager:
        yield manager


@pytest.fixture
def shop(memory):
    return Shop(memory)
